"""A dialog: the question on a screen, and the two ways in which two of them are compared.

    the same dialog   Their ids are equal. A dialog keeps its id while only a timer in it moves.
    the same words    All that is drawn is equal, secrets too, less a timer that keeps on moving.

The first decides what is news, and whether an answer was taken. The second guards each key that is
sent. `sleep 5s` and `sleep 50s` are two dialogs, since no clock moves like that.
"""

import hashlib
import re
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from transcript.rules import cues, layout, menus, work
from transcript.rules.finding import Extent, Question
from transcript.screen.frame import Screen
from transcript.screen.line_cleaning import RULE
from transcript.screen.timers import TIMER, has_ticked

_CONTEXT_LINES = 6  # a question of one line, such as `Enter a value:`, is about those above it
_MOST_TIMERS = 4  # the last so many; it keeps a fingerprint short
_STEADY_MOVES = 2  # one move in step with the clock could still be chance
_CURSOR = re.compile(r"(?:^[ │┃║]*|(?<=  ))[>›»❯→▶▸➤➜❭‣●◉○◯↑↓]|^[ │┃║]+|\([●○•* ]\)")
_TOOL_CALL = re.compile(r"\w+\(.*\)$")


class Words(NamedTuple):
    """A dialog as drawn, with whatever looks like a timer set apart."""

    fixed: str
    timers: tuple[str | None, ...]  # None for one that keeps on moving

    def same_as(self, other: "Words") -> bool:
        if self.fixed != other.fixed or len(self.timers) != len(other.timers):
            return False
        pairs = zip(self.timers, other.timers, strict=True)
        return all(ours == theirs or None in (ours, theirs) for ours, theirs in pairs)


@dataclass(frozen=True, slots=True)
class Dialog:
    question: Question
    id: str  # a hash of redacted text, so it may be stored
    rows: int  # from its top to the bottom of the screen
    _drawn: Words = field(repr=False)  # not redacted, so it must not leave the process
    _own: str = field(repr=False)  # the part of that which is known to be the dialog's
    _moves: tuple[int, ...]  # how often each timer has moved in step with the clock

    @property
    def words(self) -> Words:
        timers = zip(self._drawn.timers, self._moves, strict=True)
        still = tuple(timer if moves < _STEADY_MOVES else None for timer, moves in timers)
        return self._drawn._replace(timers=still)


def dialog_on(
    screen: Screen,
    question: Question,
    extent: Extent | None,
    before: Dialog | None,
    elapsed_s: float,
) -> Dialog:
    """`before` is the dialog of the frame that came `elapsed_s` earlier."""
    about = question.body if extent else screen.lines[-_CONTEXT_LINES - 1 : -1]
    labels = [] if question.scrolls else [option.label for option in question.options]
    above, body, options = _as_drawn(screen, extent)
    body = body or question.prompt
    if extent and extent.options == extent.end:  # its rows change as the cursor moves
        options = " ".join(labels)
    drawn = _words(f"{above}\n{body}\n{options}")
    own = body if question.scrolls else f"{body}\n{options}"
    name = short_hash("\n".join([*about, question.prompt, *labels]))
    rows = min(len(screen.lines), cues.LIVE_LINES) - extent.top if extent and extent.end else 1
    # With no border, it may start higher than the rules think.
    rows += 0 if extent and extent.fenced else _CONTEXT_LINES
    new = Dialog(question, name, rows, drawn, own, (0,) * len(drawn.timers))
    if before is None:
        return new
    if drawn.fixed == before._drawn.fixed and len(drawn.timers) == len(before._moves):
        pairs = list(zip(before._drawn.timers, drawn.timers, strict=True))
        if all(old == now or has_ticked(old or "", now or "", elapsed_s) for old, now in pairs):
            moves = (n + (old != now) for n, (old, now) in zip(before._moves, pairs, strict=True))
            return replace(new, id=before.id, _moves=tuple(moves))
    if own == before._own:
        return replace(new, id=before.id)
    # The two may differ only in a secret, which an id must not give away.
    return replace(new, id=short_hash(new.id)) if new.id == before.id else new


def short_hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _as_drawn(screen: Screen, extent: Extent | None) -> tuple[str, str, str]:
    """What stands above a dialog, its text, and its options with no cursor.

    With no border, a dialog may start higher than the rules think. So all that is above it counts
    too, but for the lines of work that goes on beside it.
    """
    rows, end = [*map(layout.text, screen.drawn or screen.lines)], len(screen.lines)
    if extent:
        top, first, end = (row + max(0, end - cues.LIVE_LINES) for row in extent[:3])
    else:
        top, first = max(0, end - _CONTEXT_LINES - 1), end
    higher = [] if extent and extent.fenced else map(_unblinking, rows[:top])
    above = [line for line in higher if not _is_work(line)]
    options = (
        menus.PREVIEW.sub("", _CURSOR.sub(" ", row)).rstrip(" │┃║") for row in rows[first:end]
    )
    top += screen.lines[top : top + 1] == (RULE,)
    body = (cues.FIRST_KEY_HINT.sub("", _unblinking(row)) for row in rows[top:first])
    return "\n".join(above), "\n".join(body), " ".join(" ".join(options).split())


def _unblinking(line: str) -> str:
    return f" {line[1:]}" if line.startswith(("⏺ ", "● ", "• ", "◦ ")) else line


def _is_work(line: str) -> bool:
    return bool(cues.DETAIL.match(line) or _TOOL_CALL.match(line.strip()) or work.is_spinner(line))


def _words(text: str) -> Words:
    timers = list(TIMER.finditer(text))[-_MOST_TIMERS:]
    for timer in reversed(timers):
        text = f"{text[: timer.start()]}\0{text[timer.end() :]}"
    return Words(text, tuple(timer[0] for timer in timers))
