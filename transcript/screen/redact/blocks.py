"""Secrets that an earlier row announces: a private key's header, a name, a table's heading."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from transcript.screen.redact.line import Span, values_after
from transcript.screen.redact.patterns import (
    BLOCK_KEYWORDS,
    FLAGS,
    NAME,
    NAME_FIELD,
    PASSWORD,
    VALUE_FIELD,
)
from transcript.screen.redact.words import is_like_password, is_made_up

Found = Iterator[tuple[int, Span]]  # each with the number of its row
Block = Callable[[Sequence[str], int], Found]  # given the rows, and which of them announces it

_KEYWORD = re.compile("|".join(BLOCK_KEYWORDS.split()))
_LONGEST_OPENING = 128  # of the patterns that end a row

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
    rf"(?:{NAME_FIELD} (?:,|</\w+>|[ ]\{{)? | {NAME}\"?[ ]?[:=][ ]\{{) $", FLAGS
)
_NEXT_NAME = re.compile(r"""\W* (?:name|key) \b | \s*(?:\}|-[ ])""", FLAGS)
_VALUE_FIELD = re.compile(VALUE_FIELD, FLAGS)
_FIELDS_BETWEEN = 3  # such as a type or a description

_OPENS_SCALAR = re.compile(
    rf"""{NAME} (?:s|_keys)? ["']? [ ]? [:=] [ ]? (?P<text>[|>][-+]?)? [(\[\\]? $""", FLAGS
)
_SCALAR_ENDINGS = tuple(":=|>+-([\\")
_OPENS_DATA = re.compile(r"""\s* "?(?:string)?data"?: (?:[ ]\{)? $""", FLAGS)
_ITEM = re.compile(r"""^\s*+ (?:-[ ])? (?=(?:"[^"]*+"|'[^']*+'|[^\s:]++),?$)""", FLAGS)
_ENTRY = re.compile(r"""^\s*+ "?[\w.-]++"?:[ ]""", FLAGS)

_INTRODUCES = re.compile(rf"{PASSWORD} [^:：]{{0,80}}+ [:：] $", FLAGS)
_LONE_WORD = re.compile(r"\s*+\S{1,256}+(?<![$#>%:])$")  # and no prompt

_BETWEEN_BARS = re.compile(r"[^|│┃]+")
_CELLS = (_BETWEEN_BARS, re.compile(r"\S++(?: \S++)*"), re.compile(r"(?:^|(?<=,))[^,]*"))
_HEADING = re.compile(r"""[ ]*+ "?[A-Za-z][\w ()/.-]{0,40}"? [ ]*""", FLAGS)
_SECRET_HEADING = re.compile(rf"""(?:{NAME}|\bpass|\bpwd) "? [ ]*$""", FLAGS)
_RULE = re.compile(r"[\s|+=:─-╿-]+")
_CELL_VALUE = re.compile(r"^[ ]*+")


def announced_by(row: str) -> list[Block]:
    blocks: list[Block] = []
    tail = max(0, len(row) - _LONGEST_OPENING)
    if row.endswith((":", "：")) and _INTRODUCES.search(row, tail):
        blocks.append(_introduced_password)
    if _KEYWORD.search(row.lower()):
        if _KEY_EDGE.search(row):
            blocks.append(_private_key)
        if _NAMES_A_VALUE.search(row, tail):
            blocks.append(_named_value)
        if scalar := row.endswith(_SCALAR_ENDINGS) and _OPENS_SCALAR.search(row, tail):
            blocks.append(partial(_nested_values, None if scalar["text"] else _ITEM))
        elif _OPENS_DATA.match(row):
            blocks.append(partial(_nested_values, _ENTRY))
        for cell in _CELLS:
            if columns := _secret_columns(cell, row):
                blocks.append(partial(_table_columns, cell, columns))
    return blocks


def _introduced_password(rows: Sequence[str], at: int) -> Found:
    """A word alone below "Use this password:", perhaps after a blank row."""
    for number in range(at + 1, min(at + 3, len(rows))):
        if row := rows[number]:
            if _LONE_WORD.match(row) and is_like_password(row.lstrip()):
                yield number, (_indent(row), len(row))
            return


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
    for number, row in enumerate(rows[at + 1 : at + 2 + _FIELDS_BETWEEN], at + 1):
        if _NEXT_NAME.match(row):
            return
        yield from ((number, span) for span in values_after(_VALUE_FIELD, row))


def _nested_values(lead: re.Pattern[str] | None, rows: Sequence[str], at: int) -> Found:
    """What is indented under `password:`, or under the `data:` of a Kubernetes secret.

    `lead` matches what comes before each value. Without one, the rows are a block of text.
    """
    outer = _indent(rows[at])
    for number in range(at + 1, len(rows)):
        row = rows[number]
        if _indent(row) <= outer or announced_by(row):
            return
        for span in values_after(lead, row, is_made_up) if lead else [(_indent(row), len(row))]:
            yield number, span


def _table_columns(
    cell: re.Pattern[str], columns: list[int], rows: Sequence[str], at: int
) -> Found:
    """The cells under a heading such as `password`, between bars, gaps or commas."""
    count = len(cell.findall(rows[at].lstrip()))
    accepts = None if cell is _BETWEEN_BARS else is_made_up
    for number in range(at + 1, len(rows)):
        row = rows[number]
        if _RULE.fullmatch(row):
            continue
        if row == rows[at] or _secret_columns(cell, row):
            return  # another table starts
        if len(cells := list(cell.finditer(row.lstrip()))) != count:
            return
        for found in (cells[column] for column in columns):
            left = _indent(row) + found.start()
            for start, end in values_after(_CELL_VALUE, found[0], accepts):
                yield number, (left + start, left + end)


def _secret_columns(cell: re.Pattern[str], row: str) -> list[int]:
    headings = cell.findall(row.lstrip())
    if len(headings) < 2 or not all(map(_HEADING.fullmatch, headings)):
        return []
    return [column for column, text in enumerate(headings) if _SECRET_HEADING.search(text)]


def _indent(row: str) -> int:
    return len(row) - len(row.lstrip())
