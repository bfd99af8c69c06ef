"""Where the cursor is, and the text that leads up to it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from rich.cells import cell_len, set_cell_size

from transcript.screen.escapes import printable

WALL, _FLOOR = "│", "─"  # between the splits of a multiplexer


@dataclass(frozen=True, slots=True)
class Cursor:
    """Few readings need its text, so that is cleaned only on demand."""

    row: int  # among the screen's lines: the one that it is on, or else the last above it
    column: int
    drawn: Sequence[str] = field(repr=False, compare=False)  # the rows down to its own
    clean: Callable[[str], str] = field(repr=False, compare=False)

    @property
    def left(self) -> str:
        """The clean text before it on its row."""
        return self.clean(set_cell_size(_text(self.drawn[-1]), self.column))

    def in_its_split(self) -> tuple[str, ...]:
        """The clean lines of the split that it is in, up to the cursor."""
        own = _text(self.drawn[-1])
        before = set_cell_size(own, self.column)
        start = cell_len(before[: before.rfind(WALL) + 1])
        wall = own.find(WALL, len(before))
        lines: list[str] = []
        for row in [before, *map(_text, reversed(self.drawn[:-1]))]:
            end = cell_len(row if wall < 0 else own[:wall])
            part = set_cell_size(row, end)[len(set_cell_size(row, start)) :]
            if part.startswith(_FLOOR):
                break
            lines.append(self.clean(part))
        return tuple(filter(None, reversed(lines)))


def _text(drawn: str) -> str:
    return printable(drawn.expandtabs())
