"""What the model has yet to be told of a pane: its latest screen, and the lines since last time."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from transcript.engine.limits import Limits
from transcript.screen.frame import Screen
from transcript.screen.line_cleaning import CUT


@dataclass(frozen=True, slots=True)
class Unsent:
    screen: Screen = Screen()
    context: str | None = None  # it is sent whole; under `verbatim` it is all that is sent
    lines: tuple[str, ...] = ()  # of that screen and earlier ones, oldest first
    sent: Screen = Screen()  # that of the last answered call
    earlier: tuple[Screen, ...] = ()  # the screens of the last few calls, with `history: false`

    @property
    def vanished_lines(self) -> tuple[str, ...]:
        """The unsent lines that the pane no longer has, even in its scrollback."""
        return _without(self.screen.everything, self.lines) if self.lines else ()

    def with_screen(self, screen: Screen, context: str | None, limits: Limits) -> "Unsent":
        """Its new lines join the unsent ones. Past `backlog_lines`, the oldest are cut."""
        old = self.lines
        if (surplus := len(old) - limits.backlog_lines) > 0:
            old = (CUT, *old[surplus:])
        lines = _without(self.sent.everything, tuple(dict.fromkeys(old + screen.everything)))
        return replace(self, screen=screen, context=context, lines=lines)

    def after(self, told: "Unsent", limits: Limits) -> "Unsent":
        """What is left once the model has had `told`. Screens may have been added meanwhile."""
        left = () if self.lines is told.lines else _without(told.lines, self.lines)
        kept = 0 if limits.history else limits.whole_frames - 1
        earlier = (*self.earlier, told.screen)[-kept:] if kept else ()
        return replace(self, lines=left, sent=told.screen, earlier=earlier)


def _without(unwanted: Sequence[str], lines: Sequence[str]) -> tuple[str, ...]:
    known = set(unwanted)
    return tuple(line for line in lines if line not in known)
