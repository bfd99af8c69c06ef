"""Secrets that an earlier row announces: a private key's header, a name, a table's heading."""

import re
from collections.abc import Iterator, Sequence

from transcript.screen.redact.line import Span, values_after
from transcript.screen.redact.patterns import NAME, NAME_FIELD, NAME_KEYWORDS, VALUE_FIELD

Found = Iterator[tuple[int, Span]]  # each with the number of its row

_FLAGS = re.VERBOSE | re.IGNORECASE | re.ASCII
_KEYWORD = re.compile("|".join([*NAME_KEYWORDS.split(), "private", "data"]))

_KEY_EDGE = re.compile(
    r"-{3,5} ?(BEGIN|END) [A-Z0-9 ]{0,24}PRIVATE KEY(?: BLOCK)? ?-{3,5}|^Private-Lines: "
)
# As a file has it, or a diff, a numbered listing or a string in source code.
_KEY_ROW = re.compile(
    r"""(?: [\s\d+>#|:*.-]{0,16} (?:[\s-]|b?["']) )? ([A-Za-z0-9+/=]++)
        (?:\\[rn]|[\s"',;+.)\\]){0,12}
      | \s* (?: (?:Proc-Type|DEK-Info|Version|Comment):.* | \[redacted\] )?""",
    re.VERBOSE,
)

_NAMES_A_VALUE = re.compile(
    rf"(?:{NAME_FIELD} (?:,|</\w+>|[ ]\{{)? | {NAME}\"?[ ]?[:=][ ]\{{) $", _FLAGS
)
_NEXT_NAME = re.compile(r"""\W* (?:name|key) \b | \s*(?:\}|-[ ])""", _FLAGS)
_VALUE_FIELD = re.compile(VALUE_FIELD, _FLAGS)
_FIELDS_BETWEEN = 3  # such as a type or a description

_OPENS_SCALAR = re.compile(
    rf"""{NAME} (?:s|_keys)? ["']? [ ]? [:=] [ ]? (?P<text>[|>][-+]?)? [(\[\\]? $""", _FLAGS
)
_OPENS_DATA = re.compile(r"""\s* "?(?:string)?data"?: (?:[ ]\{)? $""", _FLAGS)
_ITEM = re.compile(r"""^\s*+ (?:-[ ])? (?=(?:"[^"]*+"|'[^']*+'|[^\s:]++),?$)""", _FLAGS)
_ENTRY = re.compile(r"""^\s*+ "?[\w.-]++"?:[ ]""", _FLAGS)

_BETWEEN_BARS = re.compile(r"[^|│┃]+")
_CELLS = (_BETWEEN_BARS, re.compile(r"\S++(?: \S++)*"), re.compile(r"(?:^|(?<=,))[^,]*"))
_HEADING = re.compile(r"""[ ]*+ "?[A-Za-z][\w ()/.-]{0,40}"? [ ]*""", _FLAGS)
_SECRET_HEADING = re.compile(rf"""(?:{NAME}|\bpass|\bpwd) "? [ ]*$""", _FLAGS)
_RULE = re.compile(r"[\s|+=:─-╿-]+")
_CELL_VALUE = re.compile(r"^[ ]*+")


def announced_by(rows: Sequence[str], at: int) -> Found:
    """The secrets that row `at` announces."""
    if _KEYWORD.search(rows[at].lower()):
        for block in (_private_key, _named_value, _nested_values, _table_column):
            yield from block(rows, at)


def may_announce(row: str) -> bool:
    if not _KEYWORD.search(row.lower()):
        return False
    openers = (_KEY_EDGE.search, _NAMES_A_VALUE.search, _OPENS_SCALAR.search, _OPENS_DATA.match)
    return any(opens(row) for opens in openers) or any(_secret_columns(c, row) for c in _CELLS)


def _private_key(rows: Sequence[str], at: int) -> Found:
    """Either edge may be off screen, so each is followed only while the rows look like a key's."""
    if edge := _KEY_EDGE.search(rows[at]):
        for number in range(at - 1, -1, -1) if edge[1] == "END" else range(at + 1, len(rows)):
            if _KEY_EDGE.search(rows[number]) or not (row := _KEY_ROW.fullmatch(rows[number])):
                return
            if row[1]:
                yield number, row.span(1)


def _named_value(rows: Sequence[str], at: int) -> Found:
    """`name: DB_PASSWORD`, and `value: …` below it."""
    if _NAMES_A_VALUE.search(rows[at]):
        for number, row in enumerate(rows[at + 1 : at + 2 + _FIELDS_BETWEEN], at + 1):
            if _NEXT_NAME.match(row):
                return
            yield from ((number, span) for span in values_after(_VALUE_FIELD, row))


def _nested_values(rows: Sequence[str], at: int) -> Found:
    """What is indented under `password:`, or under the `data:` of a Kubernetes secret."""
    scalar = _OPENS_SCALAR.search(rows[at])
    if not scalar and not _OPENS_DATA.match(rows[at]):
        return
    for number in range(at + 1, len(rows)):
        row = rows[number]
        if _indent(row) <= _indent(rows[at]) or may_announce(row):
            return
        if scalar and scalar["text"]:
            yield number, (_indent(row), len(row))
        else:
            spans = values_after(_ITEM if scalar else _ENTRY, row, only_made_up=True)
            yield from ((number, span) for span in spans)


def _table_column(rows: Sequence[str], at: int) -> Found:
    """The cells under a heading such as `password`, between bars, gaps or commas."""
    for cell in _CELLS:
        if not (columns := _secret_columns(cell, rows[at])):
            continue
        count, unsure = len(cell.findall(rows[at].lstrip())), cell is not _BETWEEN_BARS
        for number in range(at + 1, len(rows)):
            row = rows[number]
            if _RULE.fullmatch(row):
                continue
            cells = list(cell.finditer(row.lstrip()))
            if len(cells) != count or _secret_columns(cell, row):
                return
            for found in (cells[column] for column in columns):
                left = _indent(row) + found.start()
                for start, end in values_after(_CELL_VALUE, found[0], only_made_up=unsure):
                    yield number, (left + start, left + end)


def _secret_columns(cell: re.Pattern[str], row: str) -> list[int]:
    headings = cell.findall(row.lstrip())
    if len(headings) < 2 or not all(map(_HEADING.fullmatch, headings)):
        return []
    return [column for column, text in enumerate(headings) if _SECRET_HEADING.search(text)]


def _indent(row: str) -> int:
    return len(row) - len(row.lstrip())
