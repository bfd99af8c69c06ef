"""The columns that matter, and what BigQuery and the console call them."""

import re
from collections.abc import Iterable
from functools import lru_cache

from transcript.errors import ConfigError
from transcript.invoice.row import bad_value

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
UNIT = re.compile(r"[(（]([^()（）]*)[)）]\s*$")


def is_header(cells: Iterable[str]) -> bool:
    """Two required columns are enough, so that a missing one can be named."""
    names = set(map(letters, cells))
    return sum(not names.isdisjoint(_COLUMNS[column]) for column in _REQUIRED) >= 2


def column_names(header: list[str], line: int, required: Iterable[str] = _REQUIRED) -> list[str]:
    """Our name for each column of the header, or "" for one that does not matter."""
    written, names = list(map(letters, header)), [""] * len(header)
    for column, spellings in _COLUMNS.items():
        if spelling := next((each for each in spellings if each in written), None):
            place = written.index(spelling)
            if written.count(spelling) > 1:
                raise bad_value(line, header[place], "names two columns; remove one")
            names[place] = column
        elif column in required:
            raise ConfigError(f"line {line}: no column {_REQUIRED[column]}; export it too")
    return names


@lru_cache(maxsize=256)
def letters(name: str) -> str:
    return re.sub("[^a-z]", "", UNIT.sub("", name).lower())
