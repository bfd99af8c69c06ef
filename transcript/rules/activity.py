"""Weigh the evidence on one screen, strongest first. The first that decides is the finding."""

from collections.abc import Sequence
from dataclasses import replace

from transcript.rules import (
    agent_activity,
    agents,
    box,
    conversation,
    cues,
    dialogs,
    failures,
    keyboard,
    menus,
    prompts,
    questions,
    rows,
    work,
)
from transcript.rules.agents import Agent
from transcript.rules.finding import Finding, Grade, recognised_if
from transcript.screen.frame import Screen

_LAST_LINES = 3
_OPEN_ENDED = cues.pattern(r".*(?:[?？:：>›❯$#]|\d\)|\][ ]?:)$")


def find(screen: Screen, before: Screen, agent: Agent) -> Finding:
    """`before` is the pane's previous screen."""
    found = _find(keyboard.as_typed(screen, with_suggestion=False), before, agent)
    part = keyboard.elsewhere(screen, found)
    return replace(_find(part, before, agent), part=part, animated=()) if part else found


def _find(screen: Screen, before: Screen, agent: Agent) -> Finding:
    lines, command = cues.live(screen.lines), agents.program(screen)
    if screen.exit_status is not None:
        return _dead(lines, screen.exit_status)
    if screen.reads in ("line", "password"):
        return _in_its_box(screen, lines, agent) or _being_read(screen, lines, command, agent)
    if not lines:
        return _empty(screen, command)
    return (
        _at_shell(screen, lines, command, agent)
        or _blocked(screen, lines, command, agent)
        or prompts.in_viewer(lines, command)
        or _at_repl(screen, lines, command)
        or agent_activity.find(screen, lines, agent)
        or _in_program(screen, lines, command, agent, "".join(before.lines[-1:]))
    )


def _in_its_box(screen: Screen, lines: Sequence[str], agent: Agent) -> Finding | None:
    """An agent with no line editor reads its next message as a line, in any of its states."""
    shown = box.find(lines) if agent and screen.reads == "line" else None
    if shown and shown.firm and not dialogs.find(lines, screen):
        return agent_activity.find(screen, lines, agent)
    return None


def _dead(lines: Sequence[str], status: int) -> Finding:
    output = [line for line in lines if not line.startswith("Pane is dead")]
    line = (failures.ending(output) if status else None) or conversation.last_statement(output)
    headline = f"Exited with status {status}: {line.strip()}".removesuffix(": ")
    evidence = f"the exit status, {status}"
    return Finding("error" if status else "idle", headline, (evidence,), Grade.TOLD)


def _being_read(screen: Screen, lines: Sequence[str], command: str, agent: Agent) -> Finding:
    evidence = f"the job is reading a {screen.reads} from the terminal"
    if screen.reads == "password":
        return questions.asked(lines, "password", evidence, Grade.TOLD)
    if not lines:
        return questions.asked(lines, "line", evidence, Grade.TOLD)
    # A shell or a REPL with no line editor reads its commands in just this way.
    themed = lines[-1] == "❯" or (lines[-1] == ">" and command in prompts.PLAIN_SHELLS)
    at_prompt = prompts.at_shell(lines, command, entered=screen.entered, themed=themed)
    if command not in prompts.SHELLS:
        at_prompt = at_prompt or prompts.at_repl(lines, command, entered=screen.entered)
    if at_prompt and at_prompt.activity != "running":
        return at_prompt
    worded = dialogs.find(lines, screen)
    worded = worded or questions.explicit(lines, entered=False)
    if worded and worded.question:
        return replace(worded, evidence=(evidence, *worded.evidence), grade=Grade.TOLD)
    last = agent.question_in(lines[-1]) or lines[-1]
    return questions.asked([*lines[:-1], last], "line", evidence, Grade.TOLD)


def _empty(screen: Screen, command: str) -> Finding:
    shell = screen.reads != "nothing" and (not command or command in prompts.SHELLS)
    grade = recognised_if(screen.reads == "nothing")
    return Finding(
        "idle" if shell else "running", "The screen is empty", ("an empty screen",), grade
    )


def _at_shell(screen: Screen, lines: Sequence[str], command: str, agent: Agent) -> Finding | None:
    if screen.reads in ("nothing", "key") or _asked_on_a_line(screen, lines, command):
        return None
    # A menu's cursor, when it is on the last row, looks like a themed prompt.
    if agent.is_named(command) or (lines[-1].lstrip().startswith("❯ ") and _in_a_menu(lines)):
        return None
    return prompts.at_shell(lines, command, entered=screen.entered, themed=True)


def _asked_on_a_line(screen: Screen, lines: Sequence[str], command: str) -> Finding | None:
    """A bare prompt under a question may be a shell's, which would run the answer."""
    bare = cues.INPUT_PROMPT.match(lines[-1])
    shell = (command and command in prompts.SHELLS | prompts.REMOTE) or lines[-1].endswith("❯")
    shell = shell and not any(map(cues.BORDER.match, lines[-2:-1]))
    if screen.reads == "nothing" or (bare and shell and not bare["typed"]):
        return None
    return questions.explicit(lines, entered=screen.entered)


def _in_a_menu(lines: Sequence[str]) -> bool:
    lowest = next(menus.candidates(rows.of(lines)), None)
    if not lowest or lowest.end < len(lines):
        return False
    hinted = any(map(cues.CHOOSING_HINT.search, lines[: lowest.top][-1:]))
    return lowest.numbered or lowest.offers_yes_and_no or hinted


def _blocked(screen: Screen, lines: Sequence[str], command: str, agent: Agent) -> Finding | None:
    found = _asked_on_a_line(screen, lines, command)
    if found and found.question and found.question.options:
        return found
    if not prompts.in_viewer(lines, command):
        found = dialogs.find(lines, screen) or found
    if not agent.waiting_title.search(screen.title):
        return found
    evidence = "a title that asks for the user"
    if found and found.question:
        return replace(found, evidence=(evidence, *found.evidence), grade=Grade.RECOGNISED)
    shown = box.find(lines)
    if shown and work.ending(lines[: shown.top]):
        return None  # the title lags behind an answer
    return dialogs.unread(
        lines[: shown.top] if shown else lines, evidence, recognised_if(not shown)
    )


def _at_repl(screen: Screen, lines: Sequence[str], command: str) -> Finding | None:
    if screen.reads == "nothing":
        return None
    return prompts.at_repl(lines, command, entered=screen.entered)


def _in_program(
    screen: Screen, lines: Sequence[str], command: str, agent: Agent, previous: str
) -> Finding:
    """With no prompt and no box, a program is running unless its last words say otherwise."""
    last = next((line for line in reversed(lines) if any(map(str.isalnum, line))), lines[-1])
    if agent.error.search(last):
        return Finding("error", last, ("this agent's mark of a failure",), Grade.RECOGNISED)
    if screen.reads == "nothing":
        return Finding("running", last, ("the job is not reading the terminal",), Grade.RECOGNISED)
    if screen.reads == "key":
        return questions.asked(lines, "key", "the job is reading a key from the terminal")
    if not screen.entered and (question := questions.guessed(lines, previous)):
        return question
    keys = any(
        cues.KEY_HINT.search(line) or cues.USAGE.search(line) for line in lines[-_LAST_LINES:]
    )
    if agent.idle_title.search(screen.title) or (keys and agent):
        return conversation.outcome(lines, agent, ("an agent with no sign of work",))
    if (agent or not command) and (failure := failures.ending(lines[-_LAST_LINES:])):
        return Finding("error", failure, ("a failure, and nothing after it",))
    # A script or a remote host may well go on to ask something, in words that are not known.
    plain = not keys and command not in prompts.SHELLS | prompts.REMOTE
    plain = plain and (screen.entered or not _OPEN_ENDED.match(last))
    evidence = ("a program in the foreground, and no prompt",)
    return Finding("running", last, evidence, plain_output=plain)
