"""Which lines of a screen were on the one before. They are found by position, since text recurs."""

from collections import defaultdict, deque
from collections.abc import Sequence
from itertools import compress, count
from operator import ne
from typing import NamedTuple

from transcript.screen.frame import Screen

_ANCHOR_ROWS = 3  # the top row may be a clock, or the tail of a line that has half scrolled away
_ANCHOR_PLACES = 16  # tried for each


class Alignment(NamedTuple):
    """Rows count from the top of the scrollback."""

    origins: list[int | None]  # for each new row, the old one that it is; None if it is new
    scrolled_out: int  # this many old rows have left at the top. Others may have been painted over


def align(before: Screen, after: Screen) -> Alignment:
    old, new = before.everything, after.everything
    old_top, new_top, length = _longest_anchor(old, new)
    origins: list[int | None] = [None] * len(new)
    origins[new_top : new_top + length] = range(old_top, old_top + length)
    scrolled_out = max(0, old_top - new_top)
    old_rest = [*range(scrolled_out, old_top), *range(old_top + length, len(old))]
    new_rest = [*range(new_top), *range(new_top + length, len(new))]
    if not length and 2 * len({*old} & {*new}) < len({*new}):
        # A flood has replaced everything, but for what a program keeps drawing on its screen.
        scrolled_out = len(old)
        old_rest, new_rest = old_rest[len(before.scrollback) :], new_rest[len(after.scrollback) :]
    # Each remaining old row can be one new row with its text, so a second such line is new.
    places = defaultdict[str, deque[int]](deque)
    for row in old_rest:
        places[old[row]].append(row)
    for row in new_rest:
        if same := places.get(new[row]):
            origins[row] = same.popleft()
    return Alignment(origins, scrolled_out)


def rows_in_common(before: Screen, after: Screen) -> range:
    """The rows from the top of `after` that `before` has too, in one unbroken run."""
    _, top, length = _longest_anchor(before.everything, after.everything)
    return range(top, top + length if length >= _ANCHOR_ROWS else top)


def _longest_anchor(old: Sequence[str], new: Sequence[str]) -> tuple[int, int, int]:
    """The rows at which the top of `new` is found in both, and for how many rows they agree."""
    best = 0, 0, 0
    for new_top, line in enumerate(new[:_ANCHOR_ROWS]):
        old_top = -1
        for _ in range(min(old.count(line), _ANCHOR_PLACES)):
            old_top = old.index(line, old_top + 1)
            differences = compress(count(), map(ne, old[old_top:], new[new_top:]))
            length = next(differences, min(len(old) - old_top, len(new) - new_top))
            if length > best[2]:
                best = old_top, new_top, length
        if best[2] >= _ANCHOR_ROWS:
            break
    return best
