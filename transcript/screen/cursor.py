"""Where the cursor is, and the text that leads up to it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from rich.cells import cell_len, set_cell_size

from transcript.screen.escapes import printable

# Between the splits of a multiplexer, in each of tmux's styles.
_WALLS, _FLOORS = "│┃║|", ("─", "━", "═", "-" * 10)


@dataclass(frozen=True, slots=True)
class Cursor:
    """Few readings need its text, so that is cleaned only on demand."""

    row: int  # among the screen's lines: the one that it is on, or else the last above it
    column: int
    drawn: Sequence[str] = field(repr=False, compare=False)  # the rows down to its own
    below: str = field(repr=False, compare=False)  # and the next
    clean: Callable[[str], str] = field(repr=False, compare=False)

    @property
    def left(self) -> str:
        """The clean text before it on its row."""
        return self.clean(_cells(self.drawn[-1], 0, self.column))

    @property
    def walls(self) -> list[int]:
        """The columns at which an upright line crosses its row."""
        own, beside = _text(self.drawn[-1]), (*self.drawn[-2:-1], self.below)
        bars = ((cell_len(own[:at]), bar) for at, bar in enumerate(own) if bar in _WALLS)
        return [x for x, bar in bars if any(_cells(row, x, x + 1) == bar for row in beside)]

    def in_its_split(self) -> tuple[str, ...]:
        """The clean lines of the split that it is in, up to the cursor."""
        walls, lines = self.walls, list[str]()
        start = max((x + 1 for x in walls if x < self.column), default=0)
        wall = min((x for x in walls if x >= self.column), default=None)
        for row in reversed(self.drawn):
            part = _cells(row, start, wall if lines else self.column)
            if part.startswith(_FLOORS):
                break
            lines.append(self.clean(part))
        return tuple(filter(None, reversed(lines)))


def _cells(drawn: str, start: int, end: int | None) -> str:
    text = _text(drawn)
    return (text if end is None else set_cell_size(text, end))[len(set_cell_size(text, start)) :]


def _text(drawn: str) -> str:
    return printable(drawn.expandtabs())
