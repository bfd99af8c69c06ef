"""Splitting a billing export, CSV or JSON, into rows."""

import csv
import json
import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

from transcript.errors import ConfigError
from transcript.invoice.columns import UNIT, column_names, is_header, letters
from transcript.invoice.row import JSON_START, Row, bad_value, decode_json

MAX_BYTES = 200_000_000  # a month of hourly Gemini rows with every column is about 10 MB
MAX_LINE = 20_000_000  # `bq --format=json` writes the whole array on one line
MAX_LINES_ABOVE_HEADER = 100

_ROW_START = re.compile(r"[^\s,]")


def read_rows(path: Path) -> Iterator[Row]:
    lines = _lines(path)
    top = list(islice(lines, MAX_LINES_ABOVE_HEADER + 1))
    is_json = JSON_START.match(next((line for line in top if line.strip()), ""))
    return _json_rows("".join(chain(top, lines))) if is_json else _csv_rows(top, lines)


def _lines(path: Path) -> Iterator[str]:
    size, read = path.stat().st_size, 0  # a pipe has no size to ask for
    with path.open(encoding="utf-8-sig") as file:
        for number, line in enumerate(iter(lambda: file.readline(MAX_LINE + 1), ""), 1):
            read += len(line)
            if max(size, read) > MAX_BYTES:
                raise ConfigError(f"larger than {MAX_BYTES:,} bytes; export fewer days or services")
            if len(line) > MAX_LINE:
                problem = f"longer than {MAX_LINE:,} characters; export one row a line"
                raise ConfigError(f"line {number}: {problem}")
            yield line


def _csv_rows(top: list[str], rest: Iterator[str]) -> Iterator[Row]:
    above, separator, header = _header(top)
    names = column_names(header, above + 1)
    unit, start = UNIT.search(header[names.index("cost")]), header[names.index("start")].strip()
    # A query's column names have neither spaces nor units.
    is_console = letters(start) != "usagestarttime" and (bool(unit) or " " in start)
    # The invoice lines say which dollar `Cost ($)` is.
    preamble = (_cells(line, separator) for line in top[:above])
    stated = (cells[1] for cells in preamble if cells[1:] and letters(cells[0]) == "currency")
    defaults = {"currency": next(stated, "") or (unit[1] if unit else "")}

    body = chain(top[above + 1 :], rest)
    reader = csv.reader(body, delimiter=separator, skipinitialspace=True, strict=True)
    line = above + 2
    try:
        for cells in reader:
            if extra := "".join(cells[len(header) :]).strip():
                problem = f"is past the last column; quote cells with {separator!r}"
                raise bad_value(line, extra, problem)
            if cells != header and any(cells):
                named = dict(zip(names, cells, strict=False))
                yield Row(line, defaults | named, is_console=is_console)
            line = above + 2 + reader.line_num
    except csv.Error as error:
        raise ConfigError(f"line {line}: not valid CSV ({error}); check its quotes") from None


def _header(top: list[str]) -> tuple[int, str, list[str]]:
    for above, line in enumerate(top):
        if JSON_START.match(line):
            raise ConfigError(f"line {above + 1}: JSON begins here; remove the lines above it")
        for separator in ",;\t|":
            cells = _cells(line, separator)
            if is_header(cells):
                return above, separator, cells
    raise ConfigError(
        "not a billing export: no header with a SKU description, a usage start, a usage amount"
        f" and a cost in the first {MAX_LINES_ABOVE_HEADER} lines"
    )


def _cells(line: str, separator: str) -> list[str]:
    """Of a line that may be a title, and so need not be CSV. No real header is this long."""
    return next(csv.reader([line[:20_000]], delimiter=separator, skipinitialspace=True), [])


def _json_rows(text: str) -> Iterator[Row]:
    """One row at a time, which reads an array and JSON Lines alike and knows each row's line."""
    text = text.rstrip()
    at, end = len(text) - len(text.lstrip()), len(text)
    if text[at] == "[":
        if text[-1] != "]":
            raise ConfigError("the JSON array does not end with ]; export the file again")
        at, end = at + 1, end - 1
    line, counted = 1, 0
    while found := _ROW_START.search(text, at, end):
        start = found.start()
        line, counted = line + text.count("\n", counted, start), start
        try:
            record, at = decode_json(text, start, line)
        except json.JSONDecodeError as error:
            raise ConfigError(f"line {error.lineno}: not valid JSON ({error.msg})") from None
        if not isinstance(record, dict):
            raise bad_value(line, record, "is not a row; export one JSON object for each row")
        # BigQuery leaves out what is null, so a row may lack anything but its cost.
        names = column_names(list(record), line, required=("cost",))
        yield Row(line, dict(zip(names, record.values(), strict=True)), is_json=True)
