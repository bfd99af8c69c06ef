"""Spinners over time: one that has stopped is not work, and any glyph that turns is."""

import re
from collections.abc import Sequence

from transcript.rules import box, cues
from transcript.rules.reading import Finding
from transcript.screen.frame import Screen, Spinner

# Many turns of the slowest spinner, and several polls, so that no run of frames matches by chance.
STILL_S = 10.0
_STATUS_LINES = 3
_GLYPH_AND_TEXT = re.compile(r" *([^\w\s]{1,3}) +(\w.{0,200})")
_DIGITS = re.compile(r"\d+")


class Motion:
    """Watches the title, and the rows that keep changing while a pane's work is live."""

    def __init__(self) -> None:
        self._rows: Sequence[int] = ()
        self._shown: tuple[str, ...] = ()
        self._turning = False  # those rows hold a spinner that is known only by its motion
        self.stops_at: float | None = None  # when they will have been still for too long

    def judge(self, screen: Screen, before: Screen, finding: Finding, at: float) -> Spinner | None:
        """What motion adds to a finding that was made without it."""
        if finding.animated:
            self._turning = False
            return None if self._is_live(screen, finding.animated, at) else "stopped"
        if finding.activity == "idle" and not finding.at_shell:
            same = self._turning and self._show(screen, self._rows) == self._shown
            rows = _turning(cues.live(before.lines), cues.live(screen.lines))
            if rows := rows or (self._rows if same else ()):
                self._turning = True
                return "moving" if self._is_live(screen, rows, at) else None
        self._rows, self._shown, self._turning, self.stops_at = (), (), False, None
        return None

    def renewed(self, screen: Screen, at: float) -> bool:
        """Whether a live spinner has moved again."""
        if self._turning or self.stops_at is None or self._show(screen, self._rows) == self._shown:
            return False
        return self._is_live(screen, self._rows, at)

    def _is_live(self, screen: Screen, rows: Sequence[int], at: float) -> bool:
        if (shown := self._show(screen, rows)) != self._shown:
            self._shown, self.stops_at = shown, at + STILL_S
        elif self.stops_at is not None and at >= self.stops_at:
            self.stops_at = None
        self._rows = rows
        return self.stops_at is not None

    @staticmethod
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
