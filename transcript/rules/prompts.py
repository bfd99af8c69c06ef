"""The prompts of shells and REPLs, and the programs that fill the screen."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import PurePosixPath

from transcript.rules import cues, failures, layout
from transcript.rules.finding import Finding, Grade, recognised_if
from transcript.screen.frame import Screen

SHELLS = frozenset(
    ["sh", "bash", "zsh", "fish", "dash", "ash", "ksh", "csh", "tcsh", "nu", "pwsh", "xonsh"]
)
PLAIN_SHELLS = frozenset(["sh", "dash", "ash"])  # with no line editor
# What shows a shell that runs somewhere else. With no command named, the pane may be one too.
REMOTE = frozenset(["", "ssh", "mosh-client", "docker", "podman", "kubectl", "sudo", "su"])
NESTING = REMOTE | {"tmux", "tmux:", "screen", "byobu"}  # what may show a multiplexer
# Editors, pagers and monitors: they fill the screen, and nothing waits on them.
_VIEWERS = frozenset(
    ["vi", "vim", "nvim", "view", "nano", "emacs", "hx", "micro", "kak", "less", "more", "man"]
) | frozenset(["top", "htop", "btop", "atop", "tig", "lazygit", "k9s", "ranger", "mc", "ncdu"])
_BAR_CHARS = 40
TYPING = "Typing: "

# Each prompt's `typed` group is what stands after it.
SHELL_PROMPT = cues.pattern(r"""
    (?:\^C)? (?:\([\w.-]+\)[ ])?
    (?: [^\s@]*+@\S+ (?:[ ][^$\#%]{0,80}?)? (?:[$\#>]|(?<!\d)%)
      | \[[^]]{1,80}\][$\#%] | [\w.~/:-]{0,80}\$
      | (?:ba|z)?sh[\d.-]*[\#%] | [~/]\S*[ ]?[\#%>❯] | [a-z][\w.-]*% | [\#%]$ | PS[ ]\S+>
      | ➜[ ]+\S+(?:[ ]git:\S+)?(?:[ ]✗)? )
    (?:[ ]+(?P<typed>.*))? $""")
# Themes make prompts of any shape, so under a shell a sigil at either end is enough.
_THEMED_PROMPT = cues.pattern(r"""
    (?: (?:[╰└]─*)?[❯➜λ$] | [╰└]─[ ─╯]*$ | .{0,200}(?:[$\#>❯»\ue0b0]|\D%)$ | [^❯]{0,200}\S[ ]❯ )
    (?:[ ]+(?P<typed>.*))? $""")
# The first line of a prompt that has two.
_PROMPT_HEADER = cues.pattern(
    r"[\w.-]+@[\w~/]\S*[ ].*\w:|[╭┌]─|[~/]\S*[ ]+(?:on[ ]|git:|\()|\S+[ ]on[ ].{1,40}[ ]via[ ]"
)
_UNDER_A_HEADER = cues.pattern(r"(?:[>›→»%]|\S{1,5}(?:[ ]\S)?$)(?:[ ]+(?P<typed>.*))?$")
# 130 is what Ctrl-C leaves.
_FAILED_STATUS = cues.pattern(r"\W*(?!130\b)(?P<status>[1-9]\d{0,2})[ ][x✗✘]$")
_REPL_PROMPT = cues.pattern(r"""
    (?: >>> | \.\.\.$ | In[ ]\[\d+\]: | \((?:i?pdb|gdb|lldb)\) | \w+=[\#>]
      | [a-z][\w():.-]{1,30}(?:[ ]\[\S{1,40}\])?> )
    (?:[ ]+(?P<typed>.*))? $""")
_EDITOR_STATUS = cues.pattern(r"""
      (?-i:--[ ](?:INSERT|VISUAL|REPLACE)[ A-Z]*--) [ \d,-]* (?:All|Top|Bot|\d+%)?$
    | ".+"[ ].*\d+L,[ ]\d+[BC] | .*[ ]\d+,\d+(?:-\d+)?[ ]+(?:All|Top|Bot|\d+%)$
    | \^X[ ]Exit[ ] | -[UC=:*%-]{3,}.*\([\w -]+\)""")
# The current window among the others, or the host and date with which tmux ends its bar.
_STATUS_BAR = cues.pattern(
    r"(?:^|[] ])\d{1,2}(?::[\w.-]{1,30}\*Z?|\*\$?[ ]\w+)(?:[ ]|$)|\"[ ]\d\d:\d\d[ ]\d\d-\w+-\d\d$"
)
_PAGER_STATUS = cues.pattern(
    r":$|.{0,80}\(END\)$|--More--|lines[ ]\d+-\d+|.*press[ ]h[ ]for[ ]help"
)


def at_shell(lines: Sequence[str], command: str, *, entered: bool, themed: bool) -> Finding | None:
    """`themed` allows for prompts of any shape."""
    known = SHELL_PROMPT.match(lines[-1])
    prompt = known or (_themed_prompt(lines) if themed and command in SHELLS else None)
    # With the cursor under it, a line that only ends like a prompt is output.
    if not prompt or (entered and not known and not prompt["typed"]):
        return None
    if prompt["typed"] and (entered or command not in SHELLS | REMOTE):
        evidence = ("a command entered at a shell prompt",)
        return Finding("running", prompt["typed"], evidence, recognised_if(known), at_shell=True)
    grade = recognised_if(known or lines[-1].startswith(("❯", "╰", "└")))
    return replace(_after_output(lines, prompt, "a shell prompt", grade), at_shell=True)


def _themed_prompt(lines: Sequence[str]) -> re.Match[str] | None:
    last = lines[-1]
    if prompt := _THEMED_PROMPT.match(last):
        return prompt
    if len(lines) > 1 and _PROMPT_HEADER.match(lines[-2]):
        return _UNDER_A_HEADER.match(last)
    # A prompt of no known shape is still the start of the lines on which commands were typed.
    if (
        not last[-1].isalnum()
        and last[-1] not in "?."
        and any(line.startswith(f"{last} ") for line in lines[:-1])
    ):
        return re.match(rf"{re.escape(last)}(?: +(?P<typed>.*))?$", last)
    return None


def at_repl(lines: Sequence[str], command: str, *, entered: bool) -> Finding | None:
    if prompt := _REPL_PROMPT.match(lines[-1]):
        typed = prompt["typed"] or ""
        if typed and entered:
            return Finding("running", typed, ("a statement entered at a REPL",), Grade.RECOGNISED)
        # Where the cursor is not known: few people sit on a finished call without pressing Enter.
        if typed.endswith((")", "]", ";")) and typed.count("(") == typed.count(")"):
            return Finding("running", typed, ("a whole statement at a REPL",))
        return _after_output(lines, prompt, "a REPL's prompt", recognised_if(not typed))
    # A command on a themed shell's prompt looks like a message in an agent's input box.
    prompt = cues.INPUT_PROMPT.match(lines[-1])
    if prompt and (typed := prompt["typed"]) and not typed.startswith("[placeholder"):
        program = command.rstrip("0123456789.")
        if entered or (program and PurePosixPath(typed.partition(" ")[0]).name.startswith(program)):
            return Finding("running", typed, ("a line entered at a prompt",))
    return None


def in_viewer(lines: Sequence[str], command: str) -> Finding | None:
    midway = False
    if command.partition(".")[0].removesuffix("diff") in _VIEWERS:  # as in vim.basic and vimdiff
        where, evidence = command, "an editor, pager or monitor in the foreground"
    elif _EDITOR_STATUS.match(lines[-1]) or lines[-4:].count("~") >= 2:
        where, evidence = "an editor", "an editor's status line or empty rows"
        midway = command not in NESTING | {"editor"}  # it opened the editor, and goes on after it
    elif _PAGER_STATUS.match(lines[-1]):
        where, evidence = "a pager", "a pager's status line"
    else:
        return None
    return Finding(
        "idle", f"In {where}", (evidence,), Grade.RECOGNISED, at_rest=True, midway=midway
    )


def without_status_bar(screen: Screen, command: str) -> Screen:
    """A multiplexer inside the pane draws its own bar under the live line."""
    if command not in NESTING or not screen.lines:
        return screen
    painted = (
        not screen.blank_rows and layout.painted_width("".join(screen.drawn[-1:])) > _BAR_CHARS
    )
    if painted or _STATUS_BAR.search(screen.lines[-1]):
        return replace(screen, lines=screen.lines[:-1], drawn=screen.drawn[:-1])
    return screen


def _after_output(lines: Sequence[str], prompt: re.Match[str], what: str, grade: Grade) -> Finding:
    """The command has stopped. Only words tell whether it failed, so with any that is a guess."""
    at_rest = partial(Finding, at_rest=bool(grade))
    if prompt["typed"]:
        return at_rest("idle", TYPING + prompt["typed"], (what, "text typed after it"), grade)
    above = lines[:-2] if len(lines) > 1 and _PROMPT_HEADER.match(lines[-2]) else lines[:-1]
    shape = cues.INPUT_PROMPT if prompt.re is _UNDER_A_HEADER else prompt.re
    starts = [row for row, line in enumerate(above) if shape.match(line) or line == ">>>"]
    output = above[starts[-1] + 1 if starts else 0 :]
    if any("^C" in line.replace(" ^C", "") for line in [*output, lines[-1]]):
        at_rest = partial(at_rest, interrupted=True)
    typed = shape.match(above[starts[-1]]) if starts else None
    if failure := failures.ending(output, (typed["typed"] or "") if typed else None):
        return at_rest("error", failure, (what, "a failure just above it"))
    if shown := _FAILED_STATUS.match(lines[-1]):
        line = f"The last command exited with status {shown['status']}"
        return at_rest("error", line, (what, "an exit status in it"), grade)
    said = [
        line for line in output if any(map(str.isalnum, line)) and not cues.KEY_HINT.search(line)
    ]
    if not said:
        return at_rest("idle", "At the prompt", (what, "no output above it"), grade)
    return at_rest("idle", said[-1], (what, "no failure in the output above it"))
