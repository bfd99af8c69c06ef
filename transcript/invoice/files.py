"""The rows of a billing export, CSV or JSON, as text under one set of column names."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import Any, TextIO

from transcript.errors import ConfigError

MAX_BYTES = 200_000_000  # a month of hourly Gemini rows with every column is about 10 MB
MAX_LINE = 20_000_000  # `bq --format=json` writes the whole array on one line
MAX_DEPTH = 32  # Google's schema has 4 levels
MAX_LINES_ABOVE_HEADER = 100

# Names with only their letters kept. Where a file has several, the first is taken.
_COLUMNS = {
    "sku": ("skudescription", "sku"),
    "service": ("servicedescription", "service"),
    "start": ("usagestarttime", "usagestartdate", "usagedate", "date", "day"),
    "end_time": ("usageendtime",),
    "end_date": ("usageenddate",),
    "amount": ("usageamount", "usage"),
    "cost": ("unroundedcost", "cost"),
    "currency": ("currency",),
    "cost_type": ("costtype",),
    "credit_type": ("credittype",),
    "credits": ("creditsamount", "credits"),
    "discounts": ("discounts", "savingsprograms"),
    "promotions": ("promotionsandothers", "othersavings"),
    "labels": ("labels",),
    "label_key": ("labelskey", "labelkey"),
    "label_value": ("labelsvalue", "labelvalue"),
    "experiment": ("experiment", "labelsexperiment"),
}
_REQUIRED = {
    "sku": "sku.description or SKU description",
    "start": "usage_start_time or Usage start date",
    "amount": "usage.amount or Usage amount",
    "cost": "cost or Cost ($)",
}
_NESTED = {"sku": "description", "service": "description", "amount": "amount"}
_UNIT = re.compile(r"[(（]([^()（）]*)[)）]\s*$")
_JSON = re.compile(r"\s*(\{|\[\s*([\[\]{]|$))")
_BETWEEN_ROWS = re.compile(r"[\s,]*")
# Numbers stay text, so that one reader checks them however the file wrote them.
_DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)
_TOO_DEEP = f"JSON nested more than {MAX_DEPTH} levels deep"


@dataclass(frozen=True, slots=True)
class Row:
    line: int
    cells: dict[str, Any]
    is_json: bool = False
    is_console: bool = False

    def text(self, column: str) -> str:
        value = self.value(column) if column in _NESTED else self.cells.get(column)
        if isinstance(value, dict) and column in _NESTED:
            value = member(value, _NESTED[column])
        return "" if value is None else " ".join(str(value).split())

    def value(self, column: str) -> Any:
        """A CSV holds BigQuery's records and lists as JSON inside a cell."""
        value = self.cells.get(column)
        if not isinstance(value, str) or not _JSON.match(value):
            return value
        try:
            decoded, _ = _decode(value.strip(), 0, self.line)
        except json.JSONDecodeError:
            raise fault(self.line, value, "is not valid JSON; export the file again") from None
        return decoded.get(column, decoded) if isinstance(decoded, dict) else decoded


def fault(line: int, value: object, problem: str) -> ConfigError:
    return ConfigError(f"line {line}: {str(value)[:60]!r} {problem}")


def member(record: dict[str, Any], name: str) -> Any:
    return next((value for key, value in record.items() if key.lower() == name), None)


def rows(path: Path) -> Iterator[Row]:
    _check_size(path.stat().st_size)
    try:
        with path.open(encoding="utf-8-sig") as file:
            lines = _lines(file)
            top = list(islice(lines, MAX_LINES_ABOVE_HEADER + 1))
            is_json = _JSON.match(next((line for line in top if line.strip()), ""))
            yield from _json_rows(chain(top, lines)) if is_json else _csv_rows(top, lines)
    except UnicodeDecodeError:
        raise ConfigError("not UTF-8 text; save it as CSV UTF-8") from None


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise ConfigError(f"larger than {MAX_BYTES:,} bytes; export fewer days or services")


def _lines(file: TextIO) -> Iterator[str]:
    size = 0  # a pipe has no size to ask for
    for number, line in enumerate(iter(lambda: file.readline(MAX_LINE + 1), ""), 1):
        if len(line) > MAX_LINE:
            raise ConfigError(
                f"line {number}: longer than {MAX_LINE:,} characters; export one row a line"
            )
        _check_size(size := size + len(line))
        yield line


def _csv_rows(top: list[str], rest: Iterator[str]) -> Iterator[Row]:
    above, separator, header = _header(top)
    places = _places(header, above + 1)
    unit, start = _UNIT.search(header[places["cost"]]), header[places["start"]].strip()
    # A query's column names have neither spaces nor units.
    is_console = _letters(start) != "usagestarttime" and (bool(unit) or " " in start)
    # The invoice lines say which dollar `Cost ($)` is.
    preamble = (_cells(line, separator) for line in top[:above])
    stated = (cells[1] for cells in preamble if cells[1:] and _letters(cells[0]) == "currency")
    defaults = {"currency": next(stated, "") or (unit[1] if unit else "")}

    body = chain(top[above + 1 :], rest)
    reader = csv.reader(body, delimiter=separator, skipinitialspace=True, strict=True)
    line = above + 2
    try:
        for cells in reader:
            if extra := "".join(cells[len(header) :]).strip():
                raise fault(line, extra, f"is past the last column; quote cells with {separator!r}")
            if cells != header and any(cells):
                found = {column: cells[n] for column, n in places.items() if n < len(cells)}
                yield Row(line, defaults | found, is_console=is_console)
            line = above + 2 + reader.line_num
    except csv.Error as error:
        raise ConfigError(f"line {line}: not valid CSV ({error}); check its quotes") from None


def _header(top: list[str]) -> tuple[int, str, list[str]]:
    for above, line in enumerate(top):
        if _JSON.match(line):
            raise ConfigError(f"line {above + 1}: JSON begins here; remove the lines above it")
        for separator in ",;\t|":
            cells = _cells(line, separator)
            names = set(map(_letters, cells))
            if sum(not names.isdisjoint(_COLUMNS[column]) for column in _REQUIRED) >= 2:
                return above, separator, cells
    raise ConfigError(
        "not a billing export: no header with a SKU description, a usage start, a usage amount"
        f" and a cost in the first {MAX_LINES_ABOVE_HEADER} lines"
    )


def _cells(line: str, separator: str) -> list[str]:
    """Of a line that may be a title, and so need not be CSV. No real header is this long."""
    return next(csv.reader([line[:20_000]], delimiter=separator, skipinitialspace=True), [])


def _json_rows(lines: Iterable[str]) -> Iterator[Row]:
    """One row at a time, which reads an array and JSON Lines alike and knows each row's line."""
    buffer = io.StringIO()
    buffer.writelines(lines)
    text = buffer.getvalue().rstrip()
    at, end = len(text) - len(text.lstrip()), len(text)
    if text[at] == "[":
        if text[-1] != "]":
            raise ConfigError("the JSON array does not end with ]; export the file again")
        at, end = at + 1, end - 1
    line, counted = 1, 0
    while (gap := _BETWEEN_ROWS.match(text, at)) and (start := gap.end()) < end:
        line, counted = line + text.count("\n", counted, start), start
        try:
            record, at = _decode(text, start, line)
        except json.JSONDecodeError as error:
            raise ConfigError(f"line {error.lineno}: not valid JSON ({error.msg})") from None
        if not isinstance(record, dict):
            raise fault(line, record, "is not a row; export one JSON object for each row")
        values = list(record.values())
        # BigQuery leaves out what is null, so a row may lack anything but its cost.
        places = _places(list(record), line, required=("cost",))
        yield Row(line, {column: values[n] for column, n in places.items()}, is_json=True)


def _decode(text: str, start: int, line: int) -> tuple[Any, int]:
    try:
        value, end = _DECODER.raw_decode(text, start)
    except RecursionError:
        raise ConfigError(f"line {line}: {_TOO_DEEP}") from None
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        if not (level := [each for each in level if isinstance(each, dict | list)]):
            return value, end
        level = [v for each in level for v in (each.values() if isinstance(each, dict) else each)]
    raise ConfigError(f"line {line}: {_TOO_DEEP}")


def _places(
    header: Sequence[str], line: int, required: Iterable[str] = _REQUIRED
) -> dict[str, int]:
    names = list(map(_letters, header))
    places = {}
    for column, spellings in _COLUMNS.items():
        if name := next((each for each in spellings if each in names), None):
            places[column] = names.index(name)
            if names.count(name) > 1:
                raise fault(line, header[places[column]], "names two columns; remove one")
    for column in required:
        if column not in places:
            raise ConfigError(f"line {line}: no column {_REQUIRED[column]}; export it too")
    return places


@lru_cache(maxsize=256)
def _letters(name: str) -> str:
    return re.sub("[^a-z]", "", _UNIT.sub("", name).lower())
