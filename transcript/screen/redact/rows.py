"""Secrets that no one row gives away: announced above, wrapped, or torn by the capture's edge.

These functions take rows as they were captured. A row with such a secret comes back printable and
redacted. Any other may come back as it was, for `redact` to read alone.
"""

import re
from collections import defaultdict
from itertools import compress, count
from typing import NamedTuple

from transcript.screen.escapes import printable
from transcript.screen.memo import Memo
from transcript.screen.redact import blocks, commands, words
from transcript.screen.redact.keywords import is_plain
from transcript.screen.redact.line import REDACTED, Span, find, hide

_SIDES = "│┃║▏▕▌▐"
_MARGIN = f" {_SIDES}↪"
_BORDER = re.compile(rf"^ *+[{_SIDES}]")
_NARROWEST_PANE = 20
_SEAM_CHARS = 200  # of each row, when two are read as one

# The rest of a secret, and not a prompt, a label, the next assignment or a commit's id.
_REST = re.compile(r"""(?!\w+=[^=\s"']|[0-9a-f]{7,12}[ ]\S)([^\s"',;]++)(?<![$#>%:?])""")
_TORN_KEY = re.compile(r"""(?![0-9a-f]{1,12}[ ]\S)[\w+/.-]{8,}+=*+(?=[\s"',;)@&\\]|$)""", re.ASCII)
# A key in one case has no separators, unless it is a UUID.
_LOWER_CASE_NAME = re.compile(r"(?![0-9a-f-]++$)[a-z0-9]*+[/._-][a-z0-9/._-]*+")


class _Signs(NamedTuple):
    """What one row shows of a secret, read alone."""

    secrets: list[Span]
    announces: list[blocks.Block]
    starts_command: bool
    may_be_wrapped: bool  # it starts as the rest of a secret would


class PaneRedactor:
    """Follows one pane, so that a secret stays hidden when what gave it away has scrolled off."""

    def __init__(self) -> None:
        self._texts, self._signs, self._seams = Memo(_text), Memo(_signs), Memo(_across_seam)
        self._redacted: dict[str, str] = {}  # the last frame's rows with secrets, and without

    def across_lines(self, raw: list[str]) -> list[str]:
        hidden = self._still_hidden(raw) | self.hidden(raw)
        if raw and 0 not in hidden and (top := self._without_torn_secret(_text(raw[0]))):
            hidden[0] = top
        self._redacted = {raw[at]: text for at, text in hidden.items()}
        return _replaced(raw, hidden)

    def hidden(self, raw: list[str]) -> dict[int, str]:
        """The rows that have secrets, redacted, by their numbers."""
        each = self._signs.of(raw)
        if not any(each):
            return {}
        rows, signs = self._texts.of(raw), {at: row for at, row in enumerate(each) if row}
        spans = defaultdict[int, list[Span]](list)
        for at, span in self._found(rows, signs):
            spans[at].append(span)
        # A secret that ends its row may go on below, row after row.
        for at in compress(count(), each[1:]):
            ends_row = any(end == len(rows[at]) for _, end in spans.get(at, ()))
            if ends_row and (rest := _rest(rows[at + 1], _start(rows[at + 1]))):
                spans[at + 1].append(rest)
        return {at: hide(rows[at], found) for at, found in spans.items()}

    def _found(self, rows: list[str], signs: dict[int, _Signs]) -> blocks.Found:
        for at, row in signs.items():
            for span in row.secrets:
                yield at, span
            for block in row.announces:
                yield from block(rows, at)
        yield from commands.secrets_in(rows, [at for at in signs if signs[at].starts_command])
        wrapped = [at - 1 for at in signs if at and signs[at].may_be_wrapped]
        seams = self._seams.of([(rows[at], rows[at + 1]) for at in wrapped])
        for at, found in zip(wrapped, seams, strict=True):
            for down, span in found:
                yield at + down, span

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
        if not key or words.is_name(key[0].lstrip("-")) or _LOWER_CASE_NAME.fullmatch(key[0]):
            return None
        return hide(top, [key.span(), *find(top)]) if words.is_scrambled(key[0]) else None


def redact_across_lines(raw: list[str]) -> list[str]:
    """For text that is whole, and is seen once."""
    return _replaced(raw, PaneRedactor().hidden(raw)) if len(raw) > 1 else raw


def _signs(raw: str) -> _Signs | None:
    row = _text(raw)
    if is_plain(row):
        return None
    first_words = row.lstrip(_MARGIN)[:_SEAM_CHARS].split(maxsplit=2)[:2]
    wrapped = any(map(words.is_made_up, first_words))
    signs = find(row), blocks.announced_by(row), commands.may_start(row), wrapped
    return _Signs(*signs) if any(signs) else None


def _across_seam(pair: tuple[str, str]) -> list[tuple[int, Span]]:
    """What is found only by joining two rows, which may have been wrapped at a space or not."""
    row, below = pair
    if len(row) < _NARROWEST_PANE:
        return []
    left, start = max(0, len(row) - _SEAM_CHARS), _start(below)
    found = []
    for glue in ("", " ") if len(row) >= len(below) else (" ",):
        seam = len(row) - left + len(glue)
        for first, end in find(row[left:] + glue + below[start : start + _SEAM_CHARS]):
            rest = max(first, seam) - seam + start
            if end > seam and _rest(below, rest):
                found.append((1, (rest, end - seam + start)))
                if left + first < len(row):
                    found.append((0, (left + first, len(row))))
    return found


def _rest(row: str, start: int) -> Span | None:
    rest = _REST.match(row, start + row.startswith(("'", '"'), start))
    return rest.span() if rest and words.is_made_up(rest[0]) else None


def _text(raw: str) -> str:
    """Without a box around it, and with its indentation."""
    text = printable(raw.replace("\t", "  ")).rstrip(_MARGIN)
    border = _BORDER.match(text)
    return " " * border.end() + text[border.end() :] if border else text


def _start(row: str) -> int:
    return len(row) - len(row.lstrip(_MARGIN))


def _replaced(raw: list[str], hidden: dict[int, str]) -> list[str]:
    rows = list(raw)
    for at, text in hidden.items():
        # A row in a box gets its border back, so that it does not read as indented.
        rows[at] = "│" + text if _BORDER.match(printable(raw[at])) else text
    return rows
