"""A command over several rows: continued with a backslash, or listed one argument a row."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate

from transcript.screen.redact.blocks import Found
from transcript.screen.redact.line import Span, find_in_command, may_start_command

# Indentation, and what a listing, a diff or a shell's second prompt puts before a row.
_MARGIN = r"\s*+ (?:\d++[:\s→]\s*+)? (?:[+>-]\s++)?"
_ARGUMENT = re.compile(
    rf"""{_MARGIN} (?:-\s++)?
        (?: (["'])(?P<quoted>[^\s"']++)\1,? | <\w++>(?P<tagged>[^<\s]++)</\w++>
          | (?P<bare>"[^"]*+"|'[^']*+'|\S++(?<![:\\$])) ) $""",
    re.VERBOSE,
)
_TEXT = re.compile(rf"{_MARGIN} (?P<text> .*(?=\\$) | .*(?=[ ][`^]$) | .* )", re.VERBOSE)
_CONTINUED = ("\\", " `", " ^", " ||", " ??", " or")  # by sh, PowerShell, cmd, or an operator


def may_start(row: str) -> bool:
    return bool(row.endswith(_CONTINUED) or _ARGUMENT.match(row)) and may_start_command(row)


def secrets_in(rows: Sequence[str], starts: Iterable[int]) -> Found:
    """Each command is joined into one line, and what is found there is traced back to its row."""
    done = 0
    for first in starts:
        if first < done:
            continue
        spans = list(_parts(rows, first))
        done = first + len(spans)
        parts = [row[start:end] for row, (start, end) in zip(rows[first:done], spans, strict=True)]
        offsets = [0, *accumulate(len(part) + 1 for part in parts)]
        for start, end in find_in_command(" ".join(parts)):
            number = bisect_right(offsets, start) - 1
            left, right = spans[number]
            shift = left - offsets[number]
            yield first + number, (start + shift, min(end + shift, right))


def _parts(rows: Sequence[str], first: int) -> Iterator[Span]:
    """Where the command is in each of its rows."""
    for number in range(first, len(rows)):
        row = rows[number]
        goes_on = row.endswith(_CONTINUED)
        is_due = goes_on or (number > first and rows[number - 1].endswith(_CONTINUED))
        if not (part := (_TEXT if is_due else _ARGUMENT).match(row)):
            return
        yield part.span(part.lastgroup or 0)
        if is_due and not goes_on:
            return
