"""Waiting for an agent's turn to end, and reading its reply."""

import asyncio
import time
from contextlib import suppress
from dataclasses import replace
from typing import Literal, TypedDict

from transcript.act.control import PaneControl, RefusedError
from transcript.rules import agents, box, cues, layout, prompts, reply
from transcript.rules.reader import Reading
from transcript.rules.reply import Reply
from transcript.screen.clean import Cleaner
from transcript.screen.line_cleaning import Detail
from transcript.screen.redact.line import REDACTED
from transcript.tmux.server import Key
from transcript.watch.dialog import dialog_row
from transcript.watch.rows import DialogRow

START_S = 20.0  # OpenCode can show no sign of its first turn for 5 s
STEADY_S = 0.5

_POLL_S = 0.2
# An agent may look idle between two steps, so a screen must stand for a while before the turn is
# over: one that is surely idle, one that is guessed to be, and one that has no new reply or
# ends in a row that the rules do not know.
_SURE_S, _UNSURE_S, _SILENT_S = 1.0, 3.0, 8.0
_SCROLLBACK = 10_000
_MOST_PAGES = 100
_FAILURE_CHARS = 30
_LAYOUT = frozenset[Detail](
    ["indentation", "spacing", "blank_lines", "borders", "repeats", "long_lines"]
)

Outcome = Literal[
    "sent", "finished", "waiting", "error", "not_started", "interrupted", "unclear", "running"
]


class Turn(TypedDict):
    """How an agent's turn stands. These are the JSON fields of `send` and `read`."""

    pane: str
    id: str
    agent: str | None
    outcome: Outcome
    headline: str
    reply: str | None  # as the screen shows it, with nothing redacted
    whole: bool  # the start of the reply was found
    exact: bool  # it is whole, and has no sign that the agent wrapped, numbered or indented it
    closing_question: str | None
    dialog: DialogRow | None


def turn(control: PaneControl, outcome: Outcome, said: Reply | None = None) -> Turn:
    reading = control.reading
    return {
        "pane": control.pane.id,
        "id": control.pane.key,
        "agent": reading.agent,
        "outcome": outcome,
        "headline": reading.headline,
        "reply": said.text if said and said.text else None,
        "whole": said is None or said.has_start,
        "exact": said is not None and reply.is_exact(said, control.pane.cols),
        "closing_question": (said and reading.closing_question) or None,
        "dialog": dialog_row(reading.dialog) if reading.dialog else None,
    }


def why_no_agent(reading: Reading) -> str | None:
    """An agent that is not known by name needs a box with a border, which no REPL has."""
    if reading.screen.exit_status is not None:
        return "has exited"
    lines, program = cues.live(reading.screen.lines), agents.program(reading.screen)
    found = box.find(lines) if reading.draft is not None else None
    if reading.agent or (found and found.firm and cues.BORDER.match(lines[found.top])):
        return None
    at_shell = program in prompts.SHELLS and reading.activity in ("idle", "error")
    return "is at a shell" if at_shell else f"runs {program}, which is no agent"


async def conversation(control: PaneControl) -> list[str]:
    """Not redacted, so it is only for the person who could read it on the screen."""
    cleaner = Cleaner(replace(control.cleaning, keep=_LAYOUT, redact=False))
    return reply.conversation(cleaner.lines(await control.capture(_SCROLLBACK) or ""))


def letters(text: str) -> str:
    """What is left of a text, however an agent wraps and marks it."""
    return "".join(filter(str.isalnum, text)) or "".join(text.split())


async def last_turn(control: PaneControl, timeout_s: float) -> Turn:
    """If the agent is working, this waits so long for it to stop."""
    if not await control.sees(lambda: not why_no_agent(control.reading), STEADY_S):
        raise RefusedError(f"{control.pane.place} {why_no_agent(control.reading)}")
    await control.look_for_motion()
    if control.reading.activity == "running" or control.reading.look_again_s:
        return await turn_after(control, "", [], timeout_s)
    return await _ended(control, await conversation(control), only_latest=False)


async def turn_after(
    control: PaneControl, prompt: str, before: list[str], timeout_s: float
) -> Turn:
    """Wait for the turn that follows the prompt. `before` is the conversation without either."""
    stop = await stop_after(control, prompt, before, timeout_s)
    if isinstance(stop, str):
        return turn(control, stop)
    return await _ended(control, stop, only_latest=bool(prompt))


async def stop_after(
    control: PaneControl, prompt: str, before: list[str], timeout_s: float
) -> list[str] | Outcome:
    """The conversation once the agent has stopped, or else why the wait was given up."""
    began = since = time.monotonic()
    shown, worked = None, False
    while True:
        reading = control.reading
        rows = None if reading.activity == "running" else await conversation(control)
        now = time.monotonic()
        if (state := (reading.activity, reading.subject, rows)) != shown:
            shown, since = state, now
        # A screen that is blank for an instant is guessed to be running.
        worked = worked or (rows is None and (reading.sure or now - since >= _SURE_S))
        # A quick turn can fall between two looks, and then only its result shows.
        has_result = rows is not None and _has_result(reading, rows, before, prompt)
        is_odd = rows is not None and _has_a_new_unknown_row(reading, rows, before)
        if rows is not None and (has_result or worked or is_odd):
            settle_s = _SURE_S if reading.sure else _UNSURE_S
            is_silent = (is_odd or not has_result) and reading.activity != "error"
            if now - since >= (_SILENT_S if is_silent else settle_s):
                return rows
        elif not worked and now - began > START_S:
            return "not_started"
        if now - began > timeout_s:
            return "running"
        await asyncio.sleep(_POLL_S)
        await control.look()


def _has_result(reading: Reading, rows: list[str], before: list[str], prompt: str) -> bool:
    """Whether there is a dialog, a failure or a reply that the conversation did not have before."""
    if reading.activity == "waiting" or why_no_agent(reading):
        return True
    if reading.activity == "error":
        words = _failure(reading)
        now, then = letters("".join(rows)), letters("".join([*before, prompt]))
        return now.count(words) > then.count(words)
    said, earlier = _reply(reading, rows), _reply(reading, before)
    if reply.interruption(said) and said != earlier:
        return True
    # An agent that marks nothing shows a prompt just as it shows a reply.
    words, ending = letters(said.text), prompt.split("\n")[-len(said.text.split("\n")) :]
    is_echo = words in (letters(prompt), letters("".join(ending)))
    is_new = (said.text, said.context) != (earlier.text, earlier.context)
    return bool(said.text) and said.is_latest and is_new and not is_echo


def _has_a_new_unknown_row(reading: Reading, rows: list[str], before: list[str]) -> bool:
    said = _reply(reading, rows)
    if reading.activity != "idle" or reply.interruption(said):
        return False
    return bool(reply.unknown_row(said, reading.agent_patterns)) and said != _reply(reading, before)


def _reply(reading: Reading, rows: list[str]) -> Reply:
    red = set(filter(None, map(layout.red_text, reading.screen.drawn)))
    return reply.last_reply(rows, reading.agent_patterns, red)


def _failure(reading: Reading) -> str:
    """Enough of its words to find it by."""
    return letters(reading.headline.partition(REDACTED)[0])[:_FAILURE_CHARS]


def has_hung(reading: Reading, rows: list[str]) -> bool:
    """Whether a status line has stopped moving, and is the agent's own and not quoted."""
    is_still = reading.screen.spinner == "stopped" and reading.activity == "idle"
    return is_still and bool(reply.unknown_row(_reply(reading, rows), reading.agent_patterns))


def _ending(reading: Reading, said: Reply, *, was_prompted: bool) -> tuple[Outcome, str]:
    """How the turn of an agent that has stopped ended, and the words that say so."""
    agent = reading.agent_patterns
    if row := reply.interruption(said):
        return "interrupted", row
    # An agent that marks the end of a reply puts its own failures outside it.
    is_quoted = agent.reply_end and _failure(reading) in letters(said.text)
    if reading.activity == "error" and not (is_quoted and said.is_latest):
        return "error", reading.headline
    if row := reply.unknown_row(said, agent):
        return "running" if reading.screen.spinner == "stopped" else "unclear", row
    if row := reply.last_tool_result(said):
        return "unclear", row
    if (was_prompted or not said.is_latest) and not reply.is_answered(said, agent):
        return "unclear", "nothing follows the last prompt"
    return "finished", reading.headline


async def _ended(control: PaneControl, rows: list[str], *, only_latest: bool) -> Turn:
    reading = control.reading
    if reading.activity == "waiting":
        return turn(control, "waiting")
    if why_no_agent(reading):
        return {**turn(control, "error"), "headline": "the agent has exited"}
    # A failure that is only guessed from the last words may be a reply, which must not be lost.
    if reading.activity == "error" and reading.sure:
        return turn(control, "error")
    said = _reply(reading, rows)
    outcome, words = _ending(reading, said, was_prompted=only_latest)
    if only_latest and not said.is_latest:
        said = Reply("")
    elif not control.pane.alternate:  # where no prompt is pinned to the top row
        said = said._replace(has_start=bool(said.has_start or said.context))
    elif not said.has_start:
        with suppress(RefusedError), control.locked(time.time()):
            said = _reply(reading, await _paged(control, rows))
    return {**turn(control, outcome, said), "headline": control.cleaning.redacted(words.strip())}


async def _paged(control: PaneControl, rows: list[str]) -> list[str]:
    """A full-screen agent keeps its own scrollback, so page up to the reply's start, and back."""
    bottom, agent, pages = control.reading.screen.lines, control.reading.agent_patterns, 0
    try:
        while not reply.last_reply(rows, agent).has_start and pages < _MOST_PAGES:
            if control.reading.dialog or not await _turn_page(control, "PageUp"):
                break
            pages += 1
            if (more := reply.joined(await conversation(control), rows)) is None:
                break
            rows = more
    finally:
        for _ in range(2 * pages):
            if control.reading.screen.lines == bottom or not await _turn_page(control, "PageDown"):
                break
    return rows


async def _turn_page(control: PaneControl, key: Key) -> bool:
    before = control.reading.screen.lines
    await control.press(key)
    return await control.sees(lambda: control.reading.screen.lines != before)
