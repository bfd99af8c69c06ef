"""A row as a part of a list: its cursor, its number, its label, and where it was drawn."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

from transcript.rules import cues, layout
from transcript.screen.frame import Screen

_CACHED_ROWS = 1024
_DOTS = frozenset("●•*")
# A bare number before a small letter is an amount, as in `4 minutes ago`.
_ROW = re.compile(
    r"""[ ]* (?P<cursor>[>›»❯→▶▸➤➜❭‣●◉][ ]*)? (?P<arrow>[↑↓][ ]+)?
        (?:(?:(?P<number>\d{1,3})(?:(?P<stop>[.)]|[ ]-)|(?![ ][a-z]))|[\[(](?P<key>\w)[\])])
           (?:[ ]+|(?<=\.)(?=[A-Z])))?
        (?P<radio>\([●○•* ]\)[ ]+|\[[ x✓✔]\][ ]+|[○◯◉●◻◼☐☑][ ]+)? (?P<label>\S.*)""",
    re.VERBOSE,
)


@dataclass(frozen=True)
class Row:
    line: str
    drawn: str = field(default="", repr=False)  # empty if only the clean line is known
    apart: bool = False  # an empty row stands above it

    def __getitem__(self, part: str) -> str:
        return _parse(self.line)[part] or ""

    @property
    def marked(self) -> bool:
        return bool(self["cursor"]) or not _DOTS.isdisjoint(self["radio"])

    @property
    def numbered(self) -> bool:
        return bool(self["number"]) and not cues.TASK.match(self.line)

    @property
    def text(self) -> str:
        """Its label in a list that has no numbers, where a bare number is a part of it."""
        return self["label"] if self["stop"] else self.line[_start(self.line) :]

    @cached_property
    def column(self) -> int | None:
        """At which its number or its label was drawn."""
        if not self.drawn:
            return None
        margin = layout.margin(self.drawn).column
        parts = _ROW.match(layout.text(self.drawn)[margin:])  # not cached: it may hold a secret
        return margin + (parts.start("number" if parts["number"] else "label") if parts else 0)

    def depth(self, other: "Row") -> int:
        """How much further in it was drawn, if that is known."""
        return 0 if self.column is None or other.column is None else self.column - other.column


def of(lines: Sequence[str], screen: Screen | None = None) -> list[Row]:
    """`lines` are the last of the screen's."""
    if not (screen and screen.drawn):
        return [Row(line) for line in lines]
    numbered = enumerate(lines, len(screen.lines) - len(lines))
    return [Row(line, screen.drawn[row], row in screen.apart) for row, line in numbered]


def _start(line: str) -> int:
    parts = _parse(line)
    return parts.start("number" if parts["number"] else "label")


@lru_cache(_CACHED_ROWS)
def _parse(line: str) -> re.Match[str]:
    parts = _ROW.match(line) or _ROW.match("?")
    assert parts
    return parts
