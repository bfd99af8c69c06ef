"""What only a line as drawn can tell: where it starts, and what its colours mark."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from transcript.screen.escapes import backgrounds, printable, without_twinkles

_SIDES = "│┃║▌"
_COLOURED = re.compile(
    r"(?:38;(?:5;(?P<index>\d{1,3})|2;(?P<rgb>\d{1,3};\d{1,3};\d{1,3}))|\[[39](?P<basic>1))"
    r"(?:;48[\d;]*|m\x1b\[48[\d;]*)?m(?P<text>[^\x1b]*)"
)
_REDDISH = 1.7  # times as much red as any other colour; orange has less


class Margin(NamedTuple):
    column: int  # at which the text starts
    boxed: bool  # a box's side stands before the text


def text(drawn: str) -> str:
    return printable(without_twinkles(drawn)).rstrip()


def margin(drawn: str) -> Margin:
    line = text(drawn)
    column = len(line) - len(line.lstrip(f" {_SIDES}"))
    return Margin(column, bool(line[:column].strip()))


def has_a_red_side(drawn: str) -> bool:
    """A heavy one: a light one is a frame, which may be of any colour."""
    return any(run["text"].startswith("┃") and _is_red(run) for run in _COLOURED.finditer(drawn))


def red_text(drawn: str) -> str:
    return "".join(run["text"] for run in _COLOURED.finditer(drawn) if _is_red(run)).strip()


def _is_red(found: re.Match[str]) -> bool:
    if found["basic"]:
        return True
    if not found["index"]:
        red, green, blue = map(int, found["rgb"].split(";"))
        return red > _REDDISH * max(green, blue)
    red, rest = divmod(int(found["index"]) - 16, 36)  # in a cube of 6 by 6 by 6
    return found["index"] in ("1", "9") or _REDDISH * max(divmod(rest, 6)) < red < 6


def painted_width(drawn: str) -> int:
    """The width of a line that has a colour behind all of it, as a status bar has. Otherwise 0."""
    runs = [(words, colour) for words, colour in backgrounds(drawn) if words]
    painted = all(colour[:1].isdigit() for _, colour in runs)
    return sum(len(words) for words, _ in runs) if painted else 0


def highlighted(drawn: str, labels: Sequence[str]) -> int | None:
    """Which of the labels on a line has a background that differs from all around it."""
    runs = backgrounds(drawn)
    line = "".join(words for words, _ in runs)
    colours = [colour for words, colour in runs for _ in words]
    starts: list[int] = []
    for label in labels:
        starts.append(line.find(label, starts[-1] + 1 if starts else 0))
    if min(starts) < 0:
        return None
    # A colour carries over from the row above, so each label is compared with the gap beside it.
    ends = [start + len(label) for start, label in zip(starts, labels, strict=True)]
    gaps = [colours[(end + start) // 2] for end, start in zip(ends, starts[1:], strict=False)]
    shown = [colours[start] for start in starts]
    beside = enumerate(zip(shown, [*gaps, gaps[-1]], strict=True))
    odd = [n for n, (colour, gap) in beside if colour != gap and shown.count(colour) == 1]
    return odd[0] if len(odd) == 1 else None
