"""Giving an idle agent its next prompt: paste it, see it in the box, press Enter, and see it go."""

import asyncio
import re
import time

from transcript.act import agent_turn
from transcript.act.agent_turn import letters, why_no_agent
from transcript.act.control import (
    ENTER_AFTER_S,
    BusyError,
    PaneControl,
    RefusedError,
    UnconfirmedError,
)
from transcript.rules import cues, layout
from transcript.rules.keyboard import is_away_from_box
from transcript.rules.reader import Reading
from transcript.screen.redact.line import REDACTED

MAX_PROMPT_BYTES = 100_000

_BUSY_S = 10.0  # an agent can take a while over a long paste, or over its first prompt
_TAIL_CHARS = 20
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
_FOLDED_PASTE = re.compile(r"\[paste[^]]*\]", re.IGNORECASE)  # as in [Pasted text #1 +15 lines]


async def send(control: PaneControl, prompt: str) -> list[str]:
    """Returns the conversation as it was before, for `agent_turn.turn_after`."""
    text, place = _as_pasted(prompt), control.pane.place
    with control.locked(time.time()):
        await control.look_for_motion()
        earlier = await agent_turn.conversation(control)
        keyboard = await control.tmux.keyboard(control.pane)
        if not await control.sees(lambda: not _obstacle(control), agent_turn.STEADY_S):
            works = control.reading.activity == "running" or control.reading.look_again_s
            refusal = BusyError if works and not why_no_agent(control.reading) else RefusedError
            raise refusal(f"{place} {_obstacle(control)}; nothing was sent")
        if agent_turn.has_hung(control.reading, earlier):
            raise BusyError(f"{place} shows work that has stopped moving; nothing was sent")
        takes_pastes = keyboard.brackets_pastes is not False and not control.queue.line_mode
        if not takes_pastes and re.search("[\n\t]", text):
            raise RefusedError(f"{place} would take a new line or a tab for a key; send one line")
        at = time.time()
        await _paste(control, text)
        await _submit(control)
    await control.add_to_log("sent", at, "", text)
    return earlier


async def send_when_idle(control: PaneControl, prompt: str, timeout_s: float) -> list[str]:
    """As `send`, once the agent has stopped. Of several that wait, each gets a turn."""
    deadline = time.monotonic() + timeout_s
    while True:
        try:
            return await send(control, prompt)
        except BusyError:
            stop = await agent_turn.stop_after(control, "", [], deadline - time.monotonic())
            if stop == "running" or time.monotonic() > deadline:
                place = control.pane.place
                raise BusyError(
                    f"{place} is busy after {timeout_s:g} s; nothing was sent"
                ) from None


def _as_pasted(prompt: str) -> str:
    text = prompt.replace("\r\n", "\n").strip("\n")
    if not text.strip():
        raise RefusedError("the prompt is empty")
    if found := _CONTROL.search(text):
        raise RefusedError(f"the prompt has {found[0]!a} in it, which is not text")
    if len(text.encode()) > MAX_PROMPT_BYTES:
        raise RefusedError(f"a prompt may have at most {MAX_PROMPT_BYTES:,} bytes")
    if text.lstrip().startswith("!"):
        raise RefusedError("an agent would run a prompt that starts with ! as a shell command")
    # Enter would pick a completion for such a last word, or make a new line after a backslash.
    is_unfinished = text.split()[-1][0] in "@/$#" or text.endswith("\\")
    return f"{text} " if is_unfinished else text


def _obstacle(control: PaneControl) -> str | None:
    """Why the pane cannot be given a prompt now."""
    reading = control.reading
    if reading.question:
        return f"is asking a question ({reading.question.prompt})"
    if why := why_no_agent(reading):
        return why
    if reading.activity == "running":
        return f"is working ({reading.headline})"
    if reading.look_again_s:
        return "keeps changing"
    if reading.draft is None:
        return "shows no input box"
    if reading.draft:
        return f"has a draft in its input box ({cues.brief(reading.draft, 60)})"
    if is_away_from_box(reading.screen):
        return "has its cursor outside the input box, as in another split"
    return "is not reading what has been typed at it" if control.queue.unread else None


async def _paste(control: PaneControl, text: str) -> None:
    """It ends with a look, so Enter may follow at once."""
    before, place = control.reading, control.pane.place
    await control.type(text, as_paste=True)
    if not await control.is_read(_BUSY_S):
        raise UnconfirmedError(f"{place} left the prompt unread, so it was taken back")
    await asyncio.sleep(ENTER_AFTER_S)
    if not await control.sees(lambda: _is_in_the_box(text, control.reading, before), _BUSY_S):
        raise UnconfirmedError(f"{place} does not show the pasted prompt, so Enter was not pressed")


def _is_in_the_box(text: str, now: Reading, before: Reading) -> bool:
    """Agents wrap a paste, show only its end, or fold it into a few words."""
    ours, tail = letters(text), letters(text)[-_TAIL_CHARS:]
    was, shown = (letters("".join(map(layout.text, each.screen.drawn))) for each in (before, now))
    if now.draft:
        is_altered = _FOLDED_PASTE.search(now.draft) or REDACTED in now.draft
        return bool(is_altered) or letters(now.draft) in ours or tail in letters(now.draft)
    # Some text hides the box from the rules, or reads as a dialog. Any other dialog is a real one.
    asked = now.question
    words = [option.label for option in asked.options] or [asked.prompt] if asked else []
    is_ours = all(letters(each) in ours for each in words)
    return now.draft is None and is_ours and shown.count(tail) > was.count(tail)


async def _submit(control: PaneControl) -> None:
    pasted = control.reading

    def is_submitted() -> bool:
        now = control.reading
        if now.draft is not None:
            return not now.draft
        has_moved_on = (now.activity, now.subject) != (pasted.activity, pasted.subject)
        return has_moved_on or bool(why_no_agent(now))

    await control.press("Enter")
    if not (await control.is_read(_BUSY_S) and await control.sees(is_submitted, _BUSY_S)):
        raise UnconfirmedError(f"Enter was pressed, but {control.pane.place} still has the prompt")
