"""Secrets that no one row gives away: announced above, wrapped, or torn by the capture's edge.

These functions take rows as they were captured. A row with such a secret comes back printable and
redacted. Any other may come back as it was, for `redact` to read alone.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain, compress, count, pairwise
from operator import not_

from transcript.screen.escapes import printable
from transcript.screen.redact import blocks, words
from transcript.screen.redact.line import REDACTED, Span, find, hide

_SIDES = "│┃║▏▕▌▐"
_MARGIN = f" {_SIDES}↪"
_BORDER = re.compile(rf"^ *+[{_SIDES}]")
_NARROWEST_PANE = 20
_SEAM_CHARS = 200  # of each row, when two are read as one

# The rest of a secret, and not a prompt, a label, the next assignment or a commit's id.
_REST = re.compile(r"""(?!\w+=[^=\s"']|[0-9a-f]{7,12}[ ]\S)([^\s"',;]++)(?<![$#>%:?])""")
_TORN_KEY = re.compile(r"""(?![0-9a-f]{1,12}[ ]\S)[\w+/.-]{8,}+=*+(?=[\s"',;)@&\\]|$)""", re.ASCII)


class PaneRedactor:
    """Follows one pane, so that a secret stays hidden when what gave it away has scrolled off."""

    def __init__(self) -> None:
        self._harmless: set[int] = set()  # the hashes of pairs of rows in the last frame
        self._redacted: dict[str, str] = {}  # that frame's rows with secrets, and without

    def across_lines(self, raw: list[str]) -> list[str]:
        suspects = self._suspects(raw)
        hidden = self._still_hidden(raw) | _hide_from(raw, suspects)
        if raw and 0 not in hidden and (top := self._without_torn_secret(_text(raw[0]))):
            hidden[0] = top
        for at in suspects:
            if at not in hidden and (spans := find(row := _text(raw[at]))):
                hidden[at] = hide(row, spans)
        self._redacted = {raw[at]: text for at, text in hidden.items()}
        return _replaced(raw, hidden)

    def _suspects(self, raw: list[str]) -> list[int]:
        """A pair of rows that was harmless in the last frame costs one look-up."""
        keys = list(map(hash, pairwise([*raw, ""])))
        unknown = compress(count(), map(not_, map(self._harmless.__contains__, keys)))
        suspects = [at for at in unknown if _is_suspect(raw, at)]
        self._harmless = set(keys)
        self._harmless.difference_update(keys[at] for at in suspects)
        return suspects

    def _still_hidden(self, raw: list[str]) -> dict[int, str]:
        known = self._redacted
        return {at: known[row] for at, row in enumerate(raw) if row in known} if known else {}

    def _without_torn_secret(self, top: str) -> str | None:
        """A capture may start in the middle of a wrapped line."""
        for row, redacted in self._redacted.items():
            if top and _text(row).endswith(top):
                after = redacted.rpartition(REDACTED)[2]
                return None if len(top) <= len(after) else REDACTED + after
        key = _TORN_KEY.match(top, _start(top))
        return hide(top, [key.span(), *find(top)]) if key and words.is_scrambled(key[0]) else None


def redact_across_lines(raw: list[str]) -> list[str]:
    """For text that is whole, and is seen once."""
    suspects = [at for at in range(len(raw) - 1) if _is_suspect(raw, at)]
    return _replaced(raw, _hide_from(raw, [*suspects, len(raw) - 1])) if len(raw) > 1 else raw


def _is_suspect(raw: Sequence[str], at: int) -> bool:
    """Whether a row has, starts or announces a secret. It depends on that row and the next."""
    pair = list(map(_text, raw[at : at + 2]))
    return bool(blocks.may_announce(pair[0]) or find(pair[0]) or any(_across_seam(pair, 0)))


def _hide_from(raw: Sequence[str], suspects: Sequence[int]) -> dict[int, str]:
    """The rows to which the suspects lead, redacted."""
    if not suspects:
        return {}
    rows = list(map(_text, raw))
    spans = defaultdict[int, list[Span]](list)
    for at in suspects:
        for number, span in chain(blocks.announced_by(rows, at), _across_seam(rows, at)):
            spans[number].append(span)
    # A secret that ends its row may go on below, row after row.
    alone = {at: find(rows[at]) for at in suspects}
    for at, (row, below) in enumerate(pairwise(rows)):
        ends = (end for _, end in chain(spans.get(at, ()), alone.get(at, ())))
        if len(row) in ends and (rest := _rest(below, _start(below))):
            spans[at + 1].append(rest)
    return {at: hide(rows[at], found + find(rows[at])) for at, found in spans.items()}


def _across_seam(rows: Sequence[str], at: int) -> Iterable[tuple[int, Span]]:
    """What is found only by joining two rows, which may have been wrapped at a space or not."""
    if at + 1 == len(rows) or len(rows[at]) < _NARROWEST_PANE:
        return
    row, below = rows[at : at + 2]
    left, start = max(0, len(row) - _SEAM_CHARS), _start(below)
    head = below[start : start + _SEAM_CHARS]
    if not any(map(words.is_made_up, head.split(maxsplit=2)[:2])):
        return
    for glue in ("", " ") if len(row) >= len(below) else (" ",):
        seam = len(row) - left + len(glue)
        for first, end in find(row[left:] + glue + head):
            rest = max(first, seam) - seam + start
            if end > seam and _rest(below, rest):
                yield at + 1, (rest, end - seam + start)
                if left + first < len(row):
                    yield at, (left + first, len(row))


def _rest(row: str, start: int) -> Span | None:
    rest = _REST.match(row, start + row.startswith(("'", '"'), start))
    return rest.span() if rest and words.is_made_up(rest[0]) else None


def _text(raw: str) -> str:
    """Without a box around it, and with its indentation."""
    text = printable(raw.replace("\t", "  ")).rstrip(_MARGIN)
    return _BORDER.sub(lambda border: " " * len(border[0]), text)


def _start(row: str) -> int:
    return len(row) - len(row.lstrip(_MARGIN))


def _replaced(raw: list[str], hidden: dict[int, str]) -> list[str]:
    rows = list(raw)
    for at, text in hidden.items():
        # A row in a box gets its border back, so that it does not read as indented.
        rows[at] = "│" + text if _BORDER.match(printable(raw[at])) else text
    return rows
