"""Spinners over time: one that has stopped is not work, and any glyph that turns is."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from transcript.rules import box, cues
from transcript.rules.finding import Finding
from transcript.screen.frame import Screen, Spinner

# Many turns of the slowest spinner, and several polls, so that no run of frames matches by chance.
STILL_S = 10.0
_STATUS_LINES = 3
_GLYPH_AND_TEXT = re.compile(r" *([^\w\s]{1,3}) +(\w.{0,200})")
_DIGITS = re.compile(r"\d+")


@dataclass(frozen=True, slots=True)
class Motion:
    """The title, and the rows that keep changing while a pane's work is live."""

    rows: Sequence[int] = ()
    shown: tuple[str, ...] = ()
    turning: bool = False  # those rows hold a spinner that is known only by its motion
    stops_at: float | None = None  # when they will have been still for too long; None once they are

    def judge(
        self, screen: Screen, before: Screen, finding: Finding, at: float
    ) -> tuple["Motion", Spinner | None]:
        """The motion after this screen, and what it adds to a finding that was made without it."""
        if finding.animated:
            motion = self._after(screen, finding.animated, at, turning=False)
            return motion, "stopped" if motion.stops_at is None else None
        if finding.activity == "idle" and not finding.at_shell:
            same = self.turning and _show(screen, self.rows) == self.shown
            rows = _turning(cues.live(before.lines), cues.live(screen.lines))
            if rows := rows or (self.rows if same else ()):
                motion = self._after(screen, rows, at, turning=True)
                return motion, None if motion.stops_at is None else "moving"
        return Motion(), None

    def renewed(self, screen: Screen, at: float) -> "Motion | None":
        """The motion after this screen, if a live spinner has moved again."""
        if self.turning or self.stops_at is None or _show(screen, self.rows) == self.shown:
            return None
        return self._after(screen, self.rows, at, turning=False)

    def _after(self, screen: Screen, rows: Sequence[int], at: float, *, turning: bool) -> "Motion":
        if (shown := _show(screen, rows)) != self.shown:
            return Motion(rows, shown, turning, at + STILL_S)
        stopped = self.stops_at is None or at >= self.stops_at
        return Motion(rows, shown, turning, None if stopped else self.stops_at)


def _show(screen: Screen, rows: Sequence[int]) -> tuple[str, ...]:
    return screen.title, *[screen.lines[row] for row in rows if -row <= len(screen.lines)]


def _turning(before: Sequence[str], after: Sequence[str]) -> Sequence[int]:
    """The row just above the input box that has kept its words and changed its glyph, if any."""
    if len(before) != len(after) or not (found := box.find(after)):
        return ()
    for row in range(max(0, found.top - _STATUS_LINES), found.top):
        old, new = _GLYPH_AND_TEXT.match(before[row]), _GLYPH_AND_TEXT.match(after[row])
        turned = old and new and old[1] != new[1] and not _is_settled(after[row])
        if old and new and turned and _DIGITS.sub("", old[2]) == _DIGITS.sub("", new[2]):
            return (row - len(after),)
    return ()


def _is_settled(line: str) -> bool:
    """A spinner also changes for the last time, into a tick, a cross or a bullet."""
    over = cues.BULLET.match(line.lstrip()) or cues.TURN_OVER.match(line)
    return bool(over or cues.TASK.match(line))
