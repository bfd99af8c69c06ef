"""Tell a counter from a number that is news: a counter is one that has been seen to tick."""

import re
import zlib
from collections.abc import Iterator, Mapping
from itertools import zip_longest

from transcript.screen.difference import changed_rows, end_of_table
from transcript.screen.frame import Screen
from transcript.screen.timers import TIMER, has_jumped

_NUMBER = re.compile(r"\d[\d.,]*+(?: ?[^\W\d_]{1,3}+(?!\w))?")  # with its unit
_WORD = re.compile(r"[^\W\d_]{4,}")
_TICKS = 2  # one change may be a result, such as a test that has failed
_STILL_S = 30  # a counter that has held still for this long has to be seen to tick again

# When each number last changed, and how often it has. The key is a hash, since this is stored.
Ticks = Mapping[int, tuple[float, int]]


def follow(
    ticks: Ticks, before: Screen, after: Screen, before_at: float, at: float
) -> tuple[Ticks, bool]:
    """For screens that differ only in numbers: the new ticks, and whether all were counters."""
    live = {
        key: (last, times)
        for key, (last, times) in ticks.items()
        if last == before_at or at - last < _STILL_S
    }
    seen = {key: live.get(key, (0, 0))[1] for key in _changed(before, after, at - before_at)}
    moved = {key: (at, times + 1) for key, times in seen.items()}
    return live | moved, all(times >= _TICKS for times in seen.values())


def has_moved(before: Screen, after: Screen) -> bool:
    """Whether anything but a time differs, if only a spinner or one more dot."""
    old, new = before.lines, after.lines
    return len(old) != len(new) or any(
        TIMER.sub("", old[row]) != TIMER.sub("", new[row]) for row in changed_rows(old, new)
    )


def _changed(before: Screen, after: Screen, elapsed_s: float) -> Iterator[int]:
    """Each number is known by the words of its row, by which such row that is, and by its place."""
    table_end = end_of_table(after)  # as in `top`, where any figure may move at any time
    for row in (row for row in changed_rows(before.lines, after.lines) if row >= table_end):
        if places := list(_changed_places(before.lines[row], after.lines[row], elapsed_s)):
            words, *below = map(_WORD.findall, after.lines[row:])
            yield from (zlib.crc32(f"{words} {below.count(words)} {n}".encode()) for n in places)


def _changed_places(old: str, new: str, elapsed_s: float) -> Iterator[int]:
    """A time that moves no faster than the clock is a counter at first sight, and is left out."""
    numbers = (_NUMBER.findall(TIMER.sub("", line)) for line in (old, new))
    yield from (place for place, (a, b) in enumerate(zip_longest(*numbers)) if a != b)
    times = zip(TIMER.finditer(old), TIMER.finditer(new), strict=False)
    yield from (~place for place, (a, b) in enumerate(times) if has_jumped(a[0], b[0], elapsed_s))
