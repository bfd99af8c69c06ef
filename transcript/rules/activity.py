"""Classifying a screen with no model, from the live bottom up: dialog, work, prompt, failure."""

import re
from collections.abc import Sequence
from itertools import dropwhile
from pathlib import PurePosixPath
from typing import Any

from transcript.rules import cues
from transcript.rules.dialogs import live_dialog
from transcript.screen.frame import Screen

_LINES = 60  # nothing higher up is live
_LINE_CHARS = 400
_BOX_LINES = 9  # an agent's input box and footer
_STATUS_LINES = 7  # above the box, where an agent says that it is working
_LAST_WORDS = 3  # the lines that end an agent's turn
_LAST_OUTPUT = 5  # and a command's output, which may have a summary and a prompt's first line
_HEADLINE_CHARS = 100

_Finding = tuple[str, str]  # the activity, and the line that shows it


def classify(screen: Screen, before: Screen | None = None) -> dict[str, Any]:
    """The fields of a verdict. `before` is the pane's previous screen, if it had one."""
    half = _LINE_CHARS // 2
    lines = [
        line if len(line) <= _LINE_CHARS else line[:half] + line[-half:]
        for line in screen.lines[-_LINES:]
    ]
    command = PurePosixPath(screen.command.partition(" ")[0].lstrip("-")).name
    finding = _at_shell(lines, command, screen.entered)
    verdict: dict[str, Any] = {"tool": command} if command else {}
    if finding is None and (dialog := live_dialog(lines, entered=screen.entered)):
        finding = "waiting", dialog.prompt
        verdict["question"] = {"prompt": dialog.prompt, "options": list(dialog.options)}
    activity, evidence = finding or _in_program(lines, command, screen.entered, before)
    if activity == "waiting":
        verdict.setdefault("question", {"prompt": evidence.strip(), "options": []})
    return {"activity": activity, "headline": _headline(evidence), "events": [], **verdict}


def _is_shell(command: str) -> bool:
    """With no command named, the pane may well be a shell."""
    return not command or command in cues.SHELLS


def _at_shell(lines: Sequence[str], command: str, entered: bool) -> _Finding | None:
    if not lines:
        return "idle" if _is_shell(command) else "running", "The screen is empty"
    prompt = cues.SHELL_PROMPT.match(lines[-1])
    if not prompt and command in cues.SHELLS and not cues.YES_OR_NO.search(lines[-1]):
        prompt = cues.THEMED_PROMPT.match(lines[-1])
    if not prompt:
        return None
    if prompt["typed"] and (entered or not (_is_shell(command) or command in cues.REMOTE_SHELLS)):
        return "running", prompt["typed"]
    return _after_output(lines, prompt)


def _after_output(lines: Sequence[str], prompt: re.Match[str]) -> _Finding:
    """At a prompt: an error if the last command's output ended in one, and nothing is typed."""
    if prompt["typed"]:
        return "idle", f"Typing: {prompt['typed']}"
    starts = [row for row, line in enumerate(lines[:-1]) if prompt.re.match(line)]
    output = lines[starts[-1] + 1 if starts else 0 : -1]
    # A tool that refuses to start says so first, and then gives advice.
    opening = output[:1] if starts and len(output) < 12 else []
    ending = [line for line in output if not cues.STACK_FRAME.match(line)][-_LAST_OUTPUT:]
    if failure := _failure([*opening, *ending]):
        return "error", failure
    return "idle", output[-1] if output else "At the prompt"


def _in_program(
    lines: Sequence[str], command: str, entered: bool, before: Screen | None
) -> _Finding:
    if command in cues.VIEWERS:
        return "idle", f"In {command}"
    if prompt := cues.REPL_PROMPT.match(lines[-1]):
        # Where the cursor is not known: few people sit on a finished call without pressing Enter.
        typed = prompt["typed"] or ""
        finished = typed.endswith((")", "]", ";")) and typed.count("(") == typed.count(")")
        if typed and (entered or finished):
            return "running", typed
        return _after_output(lines, prompt)
    # A command on a themed shell's prompt looks like a message in an agent's input box.
    prompt = cues.INPUT_PROMPT.match(lines[-1])
    if prompt and (typed := prompt["typed"]) and not typed.startswith("[placeholder"):
        program = command.rstrip("0123456789.")
        if entered or (program and PurePosixPath(typed.partition(" ")[0]).name.startswith(program)):
            return "running", typed

    box = _input_box(lines)
    said = [line for line in lines[:box] if not _is_furniture(line)] or [""]
    above = [line for line in lines[:box] if not cues.DETAIL.match(line)][-_STATUS_LINES:]
    for line in reversed([*above, *(() if box is None else lines[box:])]):
        if cues.SPINNER.search(line):
            return "running", line
        if _offers_to_interrupt(line):
            return "running", said[-1]
    if box is None:
        return _without_prompt(lines, command, entered, before)
    status = next((line for line in reversed(said) if not cues.DETAIL.match(line)), "")
    if status.endswith("…") and not cues.INPUT_PROMPT.match(status):  # cut short before its hint
        return "running", status
    failure = _failure(_since_last_prompt(said[-_LAST_WORDS:]))
    return ("error", failure) if failure else ("idle", status)


def _offers_to_interrupt(line: str) -> bool:
    """Not the same words under a menu, or in a list of all the keys."""
    elsewhere = cues.CHOOSING_HINT.search(line) or cues.QUIT_HINT.search(line)
    return bool(cues.INTERRUPT_HINT.search(line)) and not elsewhere


def _without_prompt(
    lines: Sequence[str], command: str, entered: bool, before: Screen | None
) -> _Finding:
    last = lines[-1]
    # A prompt of no known shape is still the start of the lines on which commands were typed.
    typed_on = any(line.startswith(f"{last} ") for line in lines[:-1])
    if command in cues.SHELLS and typed_on and not last[-1].isalnum():
        failure = _failure(lines[-1 - _LAST_WORDS : -1])
        return ("error", failure) if failure else ("idle", "At the prompt")
    previous = before.lines[-1] if before and before.lines else ""
    streaming = bool(previous) and previous != last and last.startswith(previous)
    asks = last.endswith("?") and last[0] != " " and any(map(str.isalpha, last))
    if not entered and (asks or (cues.FIELD.match(last) and not streaming)):
        return "waiting", last
    if last in (":", "(END)") or last.startswith("--More--"):
        return "idle", "In a pager"
    if not command and (failure := _failure(lines[-_LAST_WORDS:])):
        return "error", failure
    return "running", last


def _input_box(lines: Sequence[str]) -> int | None:
    """The first row of the place where the user types, if that is still live."""
    rows = range(len(lines) - 1, max(-1, len(lines) - 1 - _BOX_LINES), -1)
    prompt = next((row for row in rows if cues.INPUT_PROMPT.match(lines[row])), None)
    if prompt is not None:
        below = lines[prompt + 1 :]
        # A border closes the box, after any further lines of the message. Any footer may follow.
        closing = next(dropwhile(lambda line: line.startswith(" "), below), "")
        framed = prompt > 0 and cues.BORDER.match(lines[prompt - 1]) and cues.BORDER.match(closing)
        footer = all(_is_furniture(line) or cues.COLUMNS.search(line) for line in below)
        if framed or not below or (footer and _is_furniture(below[-1])):
            return prompt

    top = None
    for row in rows:
        line, below = lines[row], lines[row + 1 :]
        if cues.BORDER.match(line):
            empty_box = len(below) == 1 and cues.BORDER.match(below[0])
            if top is not None or empty_box or any(map(cues.FOOTER.search, below)):
                top = row
        elif not below and cues.KEY_HINT.search(line):
            top = row
        elif not _is_furniture(line) and not cues.COLUMNS.search(line):
            being_typed = row > 0 and top == row + 1 and cues.BORDER.match(lines[row - 1])
            if not being_typed:
                break
    return top


def _is_furniture(line: str) -> bool:
    footer = cues.FOOTER.search(line) and not cues.DETAIL.match(line)
    return bool(cues.BORDER.match(line) or footer)


def _since_last_prompt(lines: Sequence[str]) -> Sequence[str]:
    starts = [row for row, line in enumerate(lines) if cues.INPUT_PROMPT.match(line)]
    return lines[starts[-1] + 1 :] if starts else lines


def _failure(lines: Sequence[str]) -> str | None:
    """The last line that reports a failure, unless one after it reports success."""
    for line in reversed(lines):
        if cues.FAILURE.search(line):
            return line
        if cues.SUCCESS.search(line):
            return None
    return None


def _headline(line: str) -> str:
    words = re.sub(r"^[^\w(\[$/~'\"`]+|[ ─=╮]+$", "", line)
    return " ".join(words.split())[:_HEADLINE_CHARS]
