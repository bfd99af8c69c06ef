"""Giving an idle agent its next prompt, waiting for that turn, and reading its reply."""

import asyncio
import re
import time
from contextlib import suppress
from dataclasses import replace
from typing import Literal, TypedDict

from transcript.daemon import actions
from transcript.daemon.actions import PaneControl, RefusedError, UnconfirmedError
from transcript.daemon.dialog import dialog_row
from transcript.daemon.rows import DialogRow
from transcript.daemon.tmux import Key
from transcript.rules import agents, box, cues, prompts, reply
from transcript.rules.finding import Option
from transcript.rules.reader import Reading
from transcript.rules.reply import Reply
from transcript.screen.clean import Cleaner
from transcript.screen.escapes import printable
from transcript.screen.line_cleaning import Detail
from transcript.screen.redact.line import REDACTED

MAX_PROMPT_BYTES = 100_000
START_S = 20.0  # OpenCode can show no sign of its first turn for 5 s

_STEADY_S = 0.5
_SUBMIT_S = 10.0
_POLL_S = 0.2
_SETTLE_S, _UNSURE_SETTLE_S = 1.0, 3.0  # an agent may look idle between two steps
_SCROLLBACK = 10_000
_MOST_PAGES = 60
_TAIL_CHARS = 20
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
_FOLDED_PASTE = re.compile(r"\[paste[^]]*\]", re.IGNORECASE)  # as in [Pasted text #1 +15 lines]
# Enter would pick a completion for such a last word, or make a new line after a backslash.
_UNFINISHED = re.compile(r"(?:(?:^|\s)[@/$#]\S*|\\)\Z")
_LAYOUT = frozenset[Detail](
    ["indentation", "spacing", "blank_lines", "borders", "repeats", "long_lines"]
)

Outcome = Literal["sent", "finished", "waiting", "error", "not_started", "running"]


class Turn(TypedDict):
    """How an agent's turn stands. These are the JSON fields of `send` and `read`."""

    pane: str
    id: str
    agent: str | None
    outcome: Outcome
    headline: str
    reply: str | None
    whole: bool  # the start of the reply was found
    closing_question: str | None
    dialog: DialogRow | None


async def send(control: PaneControl, text: str) -> Reply:
    """Paste the prompt, see it in the box, press Enter, and see it go. Returns the reply before."""
    text, place = _as_prompt(text), control.pane.place
    with control.locked(time.time()):
        earlier = reply.last_reply(await _conversation(control), control.reading.agent_patterns)
        keyboard = await control.tmux.keyboard(control.pane)
        if not await control.sees(lambda: not _obstacle(control), _STEADY_S):
            raise RefusedError(f"{place} {_obstacle(control)}; nothing was sent")
        if re.search("[\n\t]", text) and (
            keyboard.brackets_pastes is False or control.queue.line_mode
        ):
            raise RefusedError(f"{place} would take a new line or a tab for a key; send one line")
        before, at = control.reading, time.time()
        await control.type(f"{text} " if _UNFINISHED.search(text) else text, as_paste=True)
        if not await control.is_read(actions.REACTION_S):
            raise UnconfirmedError(f"{place} did not read the prompt, so it was taken back")
        await asyncio.sleep(actions.ENTER_AFTER_S)
        if not await control.sees(lambda: _is_in_the_box(text, control.reading, before)):
            raise UnconfirmedError(
                f"the box of {place} does not show what was pasted, so Enter was not pressed"
            )
        pasted = control.reading
        await control.press("Enter")
        was_read = await control.is_read(actions.REACTION_S)
        if not (
            was_read
            and await control.sees(lambda: _is_submitted(control.reading, pasted), _SUBMIT_S)
        ):
            raise UnconfirmedError(
                f"Enter was pressed, but the prompt is still in the box of {place}"
            )
    await control.add_to_log("sent", at, "", text)
    return earlier


async def turn_after(control: PaneControl, text: str, earlier: Reply, timeout_s: float) -> Turn:
    """Wait for the turn that `send` has just asked for. `earlier` is what `send` returned."""
    began, started = time.monotonic(), False
    settling, since = None, began
    while True:
        reading, now = control.reading, time.monotonic()
        if reading.activity in ("running", "waiting") or not _is_agent(reading):
            started = True
        last = (
            None
            if reading.activity == "running"
            else reply.last_reply(await _conversation(control), control.reading.agent_patterns)
        )
        # A quick turn can fall between two looks. Some agents echo a prompt just as they reply.
        started = started or (last is not None and _is_new(last, earlier, text, reading))
        if (state := (reading.activity, reading.subject, last)) != settling:
            settling, since = state, now
        if started and last and now - since >= (_SETTLE_S if reading.sure else _UNSURE_SETTLE_S):
            return await _ended(control, earlier)
        if not started and now - began > START_S:
            return turn(control, "not_started")
        if now - began > timeout_s:
            return turn(control, "running")
        await asyncio.sleep(_POLL_S)
        await control.look()


async def last_turn(control: PaneControl, timeout_s: float) -> Turn:
    """If the agent is working, this waits so long for it to stop."""
    if not await control.sees(lambda: _is_agent(control.reading), _STEADY_S):
        raise RefusedError(f"{control.pane.place} {_obstacle(control)}")
    if control.reading.activity != "running":
        return await _ended(control, None)
    return await turn_after(control, "", Reply(""), timeout_s)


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
        "closing_question": (said and reading.closing_question) or None,
        "dialog": dialog_row(reading.dialog) if reading.dialog else None,
    }


# Before a key is sent


def _as_prompt(text: str) -> str:
    text = text.replace("\r\n", "\n").strip("\n")
    if not text.strip():
        raise RefusedError("the prompt is empty")
    if found := _CONTROL.search(text):
        raise RefusedError(f"the prompt has {found[0]!a} in it, which is not text")
    if len(text.encode()) > MAX_PROMPT_BYTES:
        raise RefusedError(f"a prompt may have at most {MAX_PROMPT_BYTES:,} bytes")
    if text.lstrip().startswith("!"):
        raise RefusedError("an agent would run a prompt that starts with ! as a shell command")
    return text


def _is_agent(reading: Reading) -> bool:
    """One that is not known by name needs a box with two borders, which no REPL has."""
    if reading.agent or reading.draft is None:
        return bool(reading.agent) and reading.screen.exit_status is None
    return _has_framed_box(reading)


def _has_framed_box(reading: Reading) -> bool:
    lines = cues.live(reading.screen.lines)
    found = box.find(lines)
    return bool(
        found and found.firm and cues.BORDER.match(lines[found.top]) and found.end - found.top > 1
    )


def _obstacle(control: PaneControl) -> str | None:
    """Why the pane cannot be given a prompt now."""
    reading, program = control.reading, agents.program(control.reading.screen)
    if reading.screen.exit_status is not None:
        return "has exited"
    if reading.question:
        return (
            f"is asking a question, which `transcript answer` can answer: {reading.question.prompt}"
        )
    if not _is_agent(reading):
        return (
            "is at a shell" if program in prompts.SHELLS else f"runs {program}, which is no agent"
        )
    if reading.activity == "running":
        return f"is working: {reading.headline}"
    if reading.draft is None:
        return "shows no input box"
    if reading.draft:
        return f"has a draft in its input box: {cues.brief(reading.draft, 60)}"
    return "has not read what was typed before" if control.queue.unread else None


# The effects of the keys


def _is_in_the_box(text: str, now: Reading, before: Reading) -> bool:
    """Agents wrap a paste, show only its end, or fold it into a few words."""
    ours = _letters(text)
    if now.draft:
        draft = _letters(now.draft)
        altered = _FOLDED_PASTE.search(now.draft) or REDACTED in now.draft
        return not now.dialog and bool(altered or draft in ours or ours[-_TAIL_CHARS:] in draft)
    # Some text hides the box from the rules, or reads as a menu.
    if now.question and not all(
        _letters(each.label) in ours
        for each in now.question.options or [Option(now.question.prompt)]
    ):
        return False
    was, shown = (_letters("".join(map(printable, each.screen.drawn))) for each in (before, now))
    return now.draft is None and shown.count(ours[-_TAIL_CHARS:]) > was.count(ours[-_TAIL_CHARS:])


def _is_submitted(now: Reading, pasted: Reading) -> bool:
    if now.draft is not None:
        return not now.draft
    return (now.activity, now.subject) != (pasted.activity, pasted.subject) or not _is_agent(now)


def _is_new(last: Reply, earlier: Reply, prompt: str, reading: Reading) -> bool:
    is_echo = _letters(last.text) == _letters(re.split(r"\n\s*\n\s*\n", prompt.strip())[-1])
    return last != earlier and (reading.activity == "error" or bool(last.text and not is_echo))


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text)) or "".join(text.split())


# The reply


async def _ended(control: PaneControl, earlier: Reply | None) -> Turn:
    activity = control.reading.activity
    if activity == "waiting":
        return turn(control, "waiting")
    if not _is_agent(control.reading):
        return {**turn(control, "error"), "headline": "the agent has exited"}
    if activity == "error":
        return turn(control, "error")
    rows = await _conversation(control)
    said = reply.last_reply(rows, control.reading.agent_patterns)
    if said == earlier:
        said = Reply("")
    elif not said.has_start and control.pane.alternate:
        with suppress(RefusedError), control.locked(time.time()):
            said = await _paged(control, rows)
    elif control.pane.history < _SCROLLBACK:
        said = said._replace(has_start=True)
    return turn(control, "finished", said)


async def _paged(control: PaneControl, rows: list[str]) -> Reply:
    """A full-screen agent keeps its own scrollback, so page up to the reply's start, and back."""
    bottom, pages = control.reading.screen.lines, 0
    try:
        while (
            not reply.last_reply(rows, control.reading.agent_patterns).has_start
            and pages < _MOST_PAGES
        ):
            if control.reading.dialog or not await _turn_page(control, "PageUp"):
                break
            pages += 1
            if (more := reply.joined(await _conversation(control), rows)) is None:
                break
            rows = more
    finally:
        for _ in range(pages + 1 if pages else 0):
            if control.reading.screen.lines == bottom or not await _turn_page(control, "PageDown"):
                break
    return reply.last_reply(rows, control.reading.agent_patterns)


async def _turn_page(control: PaneControl, key: Key) -> bool:
    before = control.reading.screen.lines
    await control.press(key)
    return await control.sees(lambda: control.reading.screen.lines != before, _SETTLE_S)


async def _conversation(control: PaneControl) -> list[str]:
    cleaner = Cleaner(replace(control.cleaning, keep=_LAYOUT))
    return reply.conversation(cleaner.lines(await control.capture(_SCROLLBACK) or ""))
