"""Tell a counter from a number that is news: a counter is one that has been seen to tick."""

import re
from collections.abc import Iterator, Mapping
from itertools import zip_longest

from transcript.screen.difference import has_table
from transcript.screen.frame import Screen
from transcript.screen.ticks import changed_rows

# A time is a counter at first sight, so only the other numbers are captured.
_NUMBER = re.compile(r"\d+(?::\d\d)+|\d+(?:\.\d+)? ?(?:ms|[smhd])(?![^\W\d])|(\d[\d.,]*)")
_WORD = re.compile(r"[^\W\d_]{3,}")
_STILL_S = 30  # a counter that has held still for this long has to be seen to tick again

# When each number last changed, by the words of its row and its place in that row.
Ticks = Mapping[tuple[str, int], float]


def follow(
    ticks: Ticks, before: Screen, after: Screen, before_at: float, at: float
) -> tuple[Ticks, bool]:
    """For screens that differ only in numbers: the new ticks, and whether all were counters."""
    if has_table(after):  # as in `top`, where any figure may move at any time
        return ticks, True
    live = {key: last for key, last in ticks.items() if last == before_at or at - last < _STILL_S}
    moved = dict.fromkeys(_changed_numbers(before, after), at)
    return live | moved, moved.keys() <= live.keys()


def has_moved(before: Screen, after: Screen) -> bool:
    """Whether anything but a time differs, if only a spinner or one more dot."""
    old, new = before.lines, after.lines
    return len(old) != len(new) or any(
        _NUMBER.sub(r"\1", old[row]) != _NUMBER.sub(r"\1", new[row])
        for row in changed_rows(old, new)
    )


def _changed_numbers(before: Screen, after: Screen) -> Iterator[tuple[str, int]]:
    for row in changed_rows(before.lines, after.lines):
        old, new = (filter(None, _NUMBER.findall(each.lines[row])) for each in (before, after))
        words = " ".join(_WORD.findall(after.lines[row]))
        yield from ((words, place) for place, (a, b) in enumerate(zip_longest(old, new)) if a != b)
