"""Tell a real change from a spinner turning or a counter ticking."""

import re
from collections.abc import Sequence
from itertools import compress, count
from operator import itemgetter, ne

from transcript.screen.frame import Screen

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
