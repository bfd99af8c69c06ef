"""Rows over time: a sign of work that is still is none, and a row that keeps changing is one."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from transcript.rules import cues
from transcript.rules.finding import Finding
from transcript.screen.frame import Screen, Spinner

# Many turns of the slowest spinner, and several polls, so that no run of frames matches by chance.
STILL_S = 10.0
TICK_S = 1.3  # a timer shows a new second within this
_ROWS_AT_ONCE = 2  # when more rows have new words, the conversation has moved
_END_LETTERS = 60
_STREAM_MOVES = 3  # the end of a turn may move it once or twice


@dataclass(frozen=True, slots=True)
class Motion:
    """The rows that are watched: those of a sign of work, or else those above a box at rest."""

    rows: Sequence[int] = ()  # of the sign
    shown: tuple[str, ...] = ()
    stops_at: float | None = None  # when they will have been still for too long; None once they are
    known_at: float = -math.inf  # when motion will have been ruled out, unless it is seen first
    # Above a box at rest: what is typed in it, and the row that last changed in place, and when.
    draft: str | None = None
    words: str | None = None
    changed_at: float = -math.inf
    moves: int = 0  # of the conversation, each before the last had been seen to stand

    def judge(self, screen: Screen, finding: Finding, at: float) -> tuple["Motion", Spinner | None]:
        """The motion after this screen, and what it adds to a finding that was made without it."""
        if finding.animated:
            motion = self._of_a_sign(screen, finding.animated, at)
            if motion.stops_at is None:
                return motion, "stopped"
            return motion, None if finding.at_work or at < motion.known_at else "moving"
        if not finding.above_box:
            return Motion(), None
        motion = self._at_rest(finding.above_box, finding.draft, at)
        return motion, None if motion.stops_at is None else "moving"

    def renewed(self, screen: Screen, at: float) -> "Motion | None":
        """The motion after this screen, if a live spinner has moved again."""
        if not self.rows or self.stops_at is None:
            return None
        shown = _show(screen, self.rows)
        return None if shown == self.shown else Motion(self.rows, shown, at + STILL_S)

    def _of_a_sign(self, screen: Screen, rows: Sequence[int], at: float) -> "Motion":
        if (shown := _show(screen, rows)) == self.shown:
            return replace(self._aged(at), rows=rows)
        is_live = self.rows and self.stops_at is not None
        return Motion(rows, shown, at + STILL_S, -math.inf if is_live else at + STILL_S)

    def _at_rest(self, shown: tuple[str, ...], draft: str | None, at: float) -> "Motion":
        if shown == self.shown:
            return replace(self._aged(at), draft=draft)
        fresh, live = Motion((), shown, None, at + TICK_S, draft), at < self.changed_at + STILL_S
        changed = [(old, new) for old, new in zip(self.shown, shown, strict=False) if old != new]
        reworded = sum(_words(old) != _words(new) for old, new in changed)
        is_typed, is_over = draft != self.draft, cues.TURN_OVER.match(shown[-1])
        if len(shown) == len(self.shown) and reworded <= _ROWS_AT_ONCE and not is_typed:
            old, new = changed[-1]
            ticked = _words(old) == _words(new)
            # A spinner also changes for the last time, into a tick, a cross or a statement.
            settled = cues.BULLET.match(new.lstrip()) or cues.TASK.match(new)
            settled = settled or cues.TURN_OVER.match(new)
            turned = ticked and cues.mark(old) != cues.mark(new) and not settled
            fresh = replace(fresh, words=_words(new), changed_at=at, known_at=at + 2 * TICK_S)
            moves = turned or (live and (ticked or not settled))
        else:  # the row may stay while output arrives above it, or while someone types
            moves = live and self.stops_at is not None and self.words == _words(shown[-1])
            fresh = replace(fresh, words=self.words, changed_at=at) if moves else fresh
        if moves:
            return replace(fresh, stops_at=at + STILL_S, known_at=at)
        # A resize, or scrolling back, brings no new words to the end.
        is_rearranged = _words("".join(shown))[-_END_LETTERS:] in _words("".join(self.shown))
        if is_typed or is_over or is_rearranged or self.rows:
            return fresh
        # A reply that streams in has no one row that moves, and has ended once it stands.
        goes_on = at < (self.stops_at or self.known_at + TICK_S)
        if (moves_so_far := self.moves + 1 if goes_on else 1) < _STREAM_MOVES:
            return replace(fresh, moves=moves_so_far)
        return replace(fresh, moves=moves_so_far, stops_at=at + 2 * TICK_S, known_at=at)

    def _aged(self, at: float) -> "Motion":
        return replace(self, stops_at=None) if self.stops_at and at >= self.stops_at else self


def _show(screen: Screen, rows: Sequence[int]) -> tuple[str, ...]:
    return screen.title, *[screen.lines[row] for row in rows if -row <= len(screen.lines)]


def _words(line: str) -> str:
    return "".join(filter(str.isalpha, line))
