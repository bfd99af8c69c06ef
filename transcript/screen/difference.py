"""How much a screen has changed: not at all, in its numbers, in a table's rows, or in its words."""

import re
from collections.abc import Sequence
from dataclasses import replace
from enum import IntEnum
from itertools import compress, count
from operator import itemgetter, ne

from transcript.screen.frame import Screen

_NUMBER = re.compile(r"\d+ ?[^\W\d_]{0,3}")  # with its unit
_WORD = re.compile(r"[^\W\d_]{2,}")
_FEWEST_ROWS = 3  # of a table
_FEWEST_CELLS = 8  # of a row that counts as figures, at least half of them being numbers
_HEADING_ROWS = 20  # a table's heading is among these
_SCROLL_ROWS = 3  # this many rows that kept their order while moving up are a scroll
# Blinking bullets and growing dots come and go, so even their absence means nothing.
_BLINKER = re.compile(r"[•◦●○⏺]|(?<=[^\W\d])[.…]++(?!\S)")
_MOVING = re.compile(
    r"""
      [⠀-⣿◐-◓◴-◷◜-◟▖-▟▁-▓■□⬝▪▫▰▱━╸╺✢✳✶✻✽✺✹✸✷·∙*⏳⌛🌑-🌘🕐-🕧]  # spinners and bars
    | (?<!\S)[|/\\-](?!\S)                                   # the ASCII spinner
    | \[[ #=>.-]++\] | \#{2,}                                # ASCII bars
    | \.{2,}                                                 # a row of dots
    """,
    re.VERBOSE,
)
_COUNTER = re.compile(r"\d[\d.,:]*+(?: ?(?:ms|[hms]|[kKMGT]i?B?|B)(?![A-Za-z]))?")
# Numbers that count nothing: in a name, a question or a status, or saying that nothing failed.
_FIXED_NUMBER = re.compile(
    r"""(?<![^\W_])[a-z]++\d++ | (?<![\d.])\d++(?=[^\d?]{0,80}(?<=\w)\?|\?)
      | \b(?:exit|code|status|http(?:/[\d.]{1,3}"?)?):?[ ]\d+ | \b0[ ](?=error|fail)""",
    re.VERBOSE | re.IGNORECASE,
)
# In a title only these move: a spinner, a blinking mark in brackets, and a timer.
_TITLE_TICK = re.compile(r"[⠀-⣿◐-◓◴-◷]+|\[ ?[.!] ?\]|(?:\b\d+[hms]\b ?)+")
_RUN = re.compile(r"([\0\1])(?: *+\1)+")
# A few lines may tick at once; when most of a fuller screen has new numbers, it is new output.
_ALWAYS_TICKING_LINES = 3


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


def only_ticked(before: Screen, after: Screen) -> bool:
    """Whether the screens differ in nothing but spinners, timers and counters."""
    old, new = before.everything, after.everything
    if _evidence(before) != _evidence(after) or len(old) != len(new):
        return False
    changed = changed_rows(old, new)
    if not changed:
        return True
    scrolled = changed[0] < len(after.scrollback) or (
        len(changed) > 1 and any(new[row] in old[row + 1 : row + 200] for row in changed[:8])
    )
    if scrolled or len(changed) > max(_ALWAYS_TICKING_LINES, 0.9 * len(after.lines)):
        return False
    return all(_still(old[row]) == _still(new[row]) for row in changed)


def changed_rows(old: Sequence[str], new: Sequence[str]) -> list[int]:
    return list(compress(count(), map(ne, old, new)))


def _evidence(screen: Screen) -> tuple[object, ...]:
    title = screen.title and _TITLE_TICK.sub("\0", screen.title)
    told = screen.exit_status, screen.reads, screen.report
    return screen.command, screen.entered, screen.spinner, title, told


def _still(line: str) -> list[str]:
    """The line with each moving part replaced by a mark of its kind, and its fixed numbers."""
    marked = _COUNTER.sub("\1", _MOVING.sub("\0", _BLINKER.sub("", line)))
    return [_RUN.sub(itemgetter(1), marked).replace(" ", ""), *_FIXED_NUMBER.findall(line)]
