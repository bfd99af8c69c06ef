"""Whether an agent with no dialog open is at work, by its input box and the signs around it."""

from collections.abc import Sequence
from dataclasses import replace

from transcript.rules import agents, box, conversation, cues, dialogs, titles, work
from transcript.rules.finding import Finding, recognised_if
from transcript.screen.frame import Screen

_STREAMING_LINES = 3  # new text here shows work, even if a spinner is caught twice on one glyph


def find(screen: Screen, lines: Sequence[str]) -> Finding | None:
    """None if there is neither a box nor a sign of work."""
    input_box = _live_box(screen, lines)
    found = _around(input_box, screen, lines)
    return replace(found, draft=input_box.draft) if found and input_box else found


def _around(input_box: box.Box | None, screen: Screen, lines: Sequence[str]) -> Finding | None:
    history = lines[: input_box.top] if input_box else lines
    if screen.spinner == "stopped":
        evidence = ("a spinner that has stopped moving",)
        return conversation.outcome(history, evidence) if input_box else None

    sign = work.ending(history) or work.in_footer(input_box.surround(lines) if input_box else ())
    if sign and sign.needs_the_user:
        above = [line for line in history if line != sign.line]
        return dialogs.unread(above, "a status that asks for approval")
    if sign or screen.spinner == "moving" or titles.says_working(screen.title):
        return _working(screen, lines, len(history), sign)
    if not input_box:
        return None
    known = input_box.firm and agents.identify(screen)
    grade = recognised_if(known or agents.RESTING_TITLE.match(screen.title))
    whose = "a known agent's input box" if grade else "an input box"
    return conversation.outcome(history, (f"{whose}: {input_box.shape}",), grade)


def _live_box(screen: Screen, lines: Sequence[str]) -> box.Box | None:
    """Under a job that is not reading, a doubtful box or a bare prompt is only output."""
    found = box.find(lines)
    if found and screen.reads == "nothing" and (not found.firm or found.end == len(lines)):
        return None
    return found and box.with_draft(found, lines, cues.live_as_drawn(screen))


def _working(screen: Screen, lines: Sequence[str], top: int, sign: work.Sign | None) -> Finding:
    """`top` is the row at which the conversation ends."""
    titled = titles.says_working(screen.title)
    evidence = ["a title that says it is working"] if titled else []
    evidence += ["a glyph that turns"] if screen.spinner else []
    evidence += [sign.what] if sign else []
    matched = (
        titled or not sign or (sign.recognised and not agents.RESTING_TITLE.match(screen.title))
    )
    rows: list[int] = []
    if titles.spins(screen.title) or (sign and sign.moves and not titled):
        rows = [row for row, line in enumerate(lines) if sign and sign.line in line][-1:]
        rows += range(max(0, top - _STREAMING_LINES), max(1, top))
    headline = conversation.work_in_hand(lines[:top], sign)
    animated = tuple(row - len(lines) for row in rows)
    return Finding("running", headline, tuple(evidence), recognised_if(matched), animated=animated)
