"""What the model has yet to be told of a pane: its latest screen, and the lines since last time.

Screens are numbered as they are added, and each line has the number of the screen that brought it.
An answered call marks every line up to its screen's number as sent.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from transcript.engine.limits import Limits
from transcript.screen.alignment import align, rows_in_common
from transcript.screen.frame import Screen
from transcript.screen.line_cleaning import CUT


@dataclass(frozen=True, slots=True)
class Unsent:
    screen: Screen = Screen()
    context: str | None = None  # it is sent whole; under `verbatim` it is all that is sent
    whole_rows: int = 0  # at the bottom of the screen, which a delta must not abbreviate
    earlier: tuple[Screen, ...] = ()  # the screens of the last few calls, with `history: false`
    _numbered: Screen = Screen()  # the last screen whose lines are kept
    _numbers: Sequence[int] = ()  # one for each of its lines
    _vanished: tuple[tuple[int, str], ...] = ()  # unsent lines that the pane no longer has
    _added: int = 0  # the number of the latest screen
    _sent: int = 0  # and of the last that the model has had
    _sent_screen: Screen = Screen()

    @classmethod
    def resumed(cls, sent: Screen, lines: tuple[str, ...]) -> "Unsent":
        """The pane's next screen will show which of these unsent lines it still has."""
        numbers = [0] * len(sent.everything) + [1] * len(lines)
        numbered = Screen(sent.lines + lines, sent.scrollback)
        return cls(sent, _numbered=numbered, _numbers=numbers, _added=1)

    @property
    def vanished_lines(self) -> list[str]:
        return [line for _, line in self._vanished]

    @property
    def lines(self) -> list[str]:
        """All of them, oldest first."""
        return self.vanished_lines + self._new_among(self._numbered.everything)

    def scrolled(self, recent: int = 0) -> list[str]:
        """Those that are off screen, and the last `recent` lines of scrollback, sent or not."""
        above = self._numbered.scrollback
        fold = max(0, len(above) - recent)
        return [*self.vanished_lines, *self._new_among(above[:fold]), *above[fold:]]

    def with_lines_of(self, screen: Screen, limits: Limits) -> "Unsent":
        """Its new lines join the unsent ones. Past `backlog_lines`, the oldest are cut."""
        origins, scrolled_out = align(self._numbered, screen)
        vanished, kept = list(self._vanished), set(origins)
        # A line that was painted over may only be flickering, so it is kept once.
        known = {*screen.lines, *self._sent_screen.lines, *self.vanished_lines}
        numbered = zip(self._numbers, self._numbered.everything, strict=True)
        for row, (number, line) in enumerate(numbered):
            is_gone = row not in kept and (row < scrolled_out or line not in known)
            if is_gone and number > self._sent:
                vanished.append((number, line))
                known.add(line)
        if (surplus := len(vanished) - limits.backlog_lines) > 0:
            vanished[:surplus] = [(vanished[surplus - 1][0], CUT)]
        added = self._added + 1
        numbers = [added if origin is None else self._numbers[origin] for origin in origins]
        is_another = origins[:1] == [None] and 2 * origins.count(None) > len(origins)
        if is_another and self._sent_screen is not self._numbered:
            # A screen that was hidden for a while, as by an editor, may have come back.
            for row in rows_in_common(self._sent_screen, screen):
                numbers[row] = 0
        return replace(
            self, _numbered=screen, _numbers=numbers, _vanished=tuple(vanished), _added=added
        )

    def after(self, told: "Unsent", limits: Limits) -> "Unsent":
        """What is left once the model has had `told`. Screens may have been added meanwhile."""
        left = tuple(each for each in self._vanished if each[0] > told._added)
        kept = 0 if limits.history else limits.whole_frames - 1
        earlier = (*self.earlier, told.screen)[-kept:] if kept else ()
        return replace(
            self, earlier=earlier, _vanished=left, _sent=told._added, _sent_screen=told._numbered
        )

    def _new_among(self, lines: Sequence[str]) -> list[str]:
        numbered = zip(self._numbers, lines, strict=False)
        return [line for number, line in numbered if number > self._sent]
