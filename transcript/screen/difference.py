"""How much a screen has changed: not at all, in its numbers, in a table's rows, or in its words."""

import re
from dataclasses import replace
from enum import IntEnum

from transcript.screen.frame import Screen
from transcript.screen.ticks import changed_rows, only_ticked

_NUMBER = re.compile(r"\d+ ?[^\W\d_]{0,3}")  # with its unit
_WORD = re.compile(r"[^\W\d_]{2,}")
_FEWEST_ROWS = 3  # of a table
_FEWEST_CELLS = 8  # of a row that counts as figures, at least half of them being numbers
_HEADING_ROWS = 20  # a table's heading is among these
_SCROLL_ROWS = 3  # this many rows that kept their order while moving up are a scroll


class Difference(IntEnum):
    NONE = 0  # at most a spinner has moved
    NUMBERS = 1  # a counter, a timer or a clock
    ROWS = 2  # a table has new figures or a new order, as in `top`
    WORDS = 3


def difference(before: Screen, after: Screen) -> Difference:
    if before == after:
        return Difference.NONE
    if only_ticked(before, after):
        old, new = before.lines, after.lines
        rows = changed_rows(old, new)
        counted = any(_NUMBER.findall(old[row]) != _NUMBER.findall(new[row]) for row in rows)
        return Difference.NUMBERS if counted else Difference.NONE
    return Difference.ROWS if _is_redrawn_table(before, after) else Difference.WORDS


def end_of_table(screen: Screen) -> int:
    """The row after the last of a table of figures, or 0 if the screen has none."""
    lines = screen.lines
    if sum(map(_is_figures, lines[:_HEADING_ROWS])) < _FEWEST_ROWS:
        return 0
    return next(row + 1 for row in reversed(range(len(lines))) if _is_figures(lines[row]))


def _is_redrawn_table(before: Screen, after: Screen) -> bool:
    """The same heading over rows redrawn in place, with new words only in rows of figures."""
    old, new = before.lines, after.lines
    if len(old) != len(new) or len(new) < _FEWEST_ROWS or _words(old[0]) != _words(new[0]):
        return False
    if not only_ticked(before, replace(after, lines=old)):
        return False  # the command, the scrollback or some other evidence has changed
    known = set(map(_words, old))
    if not all(_words(line) in known or _is_figures(line) for line in new):
        return False
    return not _has_scrolled(old, new)


def _has_scrolled(old: tuple[str, ...], new: tuple[str, ...]) -> bool:
    """A log whose lines differ only in numbers looks like a table, until its rows are followed."""
    moved = changed_rows(old, new)
    if not moved:
        return False
    first, end = moved[0], moved[-1] + 1
    if new[end - 1] in old:
        return False  # a scroll brings a new line in at the bottom
    if new[first] not in old[first + 1 : end]:
        # No row is left to follow. A flood of lines has no heading that stays as it is.
        return not any(
            a == b and new.count(a) == 1 for a, b in zip(old[:_HEADING_ROWS], new, strict=False)
        )
    kept = old[old.index(new[first], first + 1) : end]
    return len(kept) >= min(_SCROLL_ROWS, len(moved) - 1) and new[first : first + len(kept)] == kept


def _words(line: str) -> tuple[str, ...]:
    return tuple(_WORD.findall(line))


def _is_figures(line: str) -> bool:
    cells = line.split()
    return len(cells) >= _FEWEST_CELLS and 2 * sum(c[0].isdigit() for c in cells) >= len(cells)
