"""One row of a billing export, under the same column names whichever way it was exported."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from transcript.errors import ConfigError

MAX_DEPTH = 32  # Google's schema has 4 levels
JSON_START = re.compile(r"\s*(\{|\[\s*([\[\]{]|$))")

# Columns that BigQuery gives as records, and the member that holds the value.
_RECORDS = {"sku": "description", "service": "description", "amount": "amount"}
# Numbers stay text, so that one reader checks them however the file wrote them.
_DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)


@dataclass(frozen=True, slots=True)
class Row:
    line: int
    cells: dict[str, Any]
    is_json: bool = False
    is_console: bool = False

    def text(self, column: str) -> str:
        value = self.cells.get(column)
        if column in _RECORDS and isinstance(value := self.value(column), dict):
            value = member(value, _RECORDS[column])
        return "" if value is None else " ".join(str(value).split())

    def value(self, column: str) -> Any:
        """A CSV holds BigQuery's records and lists as JSON inside a cell."""
        value = self.cells.get(column)
        if not isinstance(value, str) or not JSON_START.match(value):
            return value
        try:
            decoded, _ = decode_json(value.strip(), 0, self.line)
        except json.JSONDecodeError:
            raise bad_value(self.line, value, "is not valid JSON; export the file again") from None
        return decoded.get(column, decoded) if isinstance(decoded, dict) else decoded


def bad_value(line: int, value: object, problem: str) -> ConfigError:
    return ConfigError(f"line {line}: {str(value)[:60]!r} {problem}")


def member(record: dict[str, Any], name: str) -> Any:
    return next((value for key, value in record.items() if key.lower() == name), None)


def decode_json(text: str, start: int, line: int) -> tuple[Any, int]:
    """The value that begins at `start`, and where it ends."""
    with suppress(RecursionError):
        value, end = _DECODER.raw_decode(text, start)
        if _depth(value) <= MAX_DEPTH:
            return value, end
    raise ConfigError(f"line {line}: JSON nested more than {MAX_DEPTH} levels deep")


def _depth(value: Any) -> int:
    if isinstance(value, dict):
        value = list(value.values())
    return 1 + max(map(_depth, value), default=0) if isinstance(value, list) else 0
