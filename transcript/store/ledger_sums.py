"""Adding up the ledger in SQL. `Totals` says what the sums mean, just as it does for one row."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

from sqlalchemy import ColumnElement, Connection, Integer, Text, case, cast, func, select

from transcript.core.ledger_row import HIT_SHARE, MEASURABLE_SHARE, Kind, LedgerRow, RowSum
from transcript.store.database import Database
from transcript.store.ledger import Selection
from transcript.store.schema import LEDGER_AMOUNTS, LEDGER_CASES, LEDGER_OWNERS, ledger

# `LedgerRow.has_history`, in SQL.
_history = ledger.c.reusable_tokens - ledger.c.explicit_tokens
_HAS_HISTORY = (_history > MEASURABLE_SHARE * ledger.c.reusable_tokens) | (
    (_history > 0) & (ledger.c.cached_tokens - ledger.c.explicit_tokens >= HIT_SHARE * _history)
)

# A latency is two digits and a power of ten, packed into an integer, which is quick to list.
_POWERS = range(5, -5, -1)
_NO_FRACTION = 2.0**52  # adding this to a double rounds it half to even, as Python does


def _packed_latency() -> ColumnElement[int]:
    latency, cases = ledger.c.latency_ms, []
    for power in _POWERS:
        scaled = latency.op("/")(10.0**power) if power > 0 else latency * 10.0**-power
        digits = cast(scaled + _NO_FRACTION - _NO_FRACTION, Integer)
        cases.append((latency >= 10.0 ** (power + 1), digits * len(_POWERS) + _POWERS.index(power)))
    return case(*cases, else_=0)


@cache
def _unpacked_latency(packed: str) -> float:
    digits, index = divmod(int(packed), len(_POWERS))
    return float(f"{digits}e{_POWERS[index]}")


_SUMS = (
    func.count().label("rows"),
    func.count(ledger.c.cost_usd).label("priced"),
    func.count().filter(ledger.c.estimated).label("estimates"),
    func.count().filter(_HAS_HISTORY).label("with_history"),
    func.aggregate_strings(cast(_packed_latency(), Text), ",").label("latencies"),
    *(func.sum(ledger.c[name]).label(name) for name in LEDGER_AMOUNTS),
)


def by_owner(database: Database, selection: Selection) -> Iterator[RowSum]:
    """A sum for each pane, host, model and experiment, and each case that `Totals` tells apart."""
    # Given `pane = x`, SQLite no longer sees that its index has the groups in order.
    conditions = list(Selection(selection.since).conditions())
    if selection.pane is not None:
        conditions.append(ledger.c.pane.between(selection.pane, selection.pane))
    with database.reading() as connection:
        for alike in _sums(connection, LEDGER_OWNERS, 0.0, *conditions):
            if selection.simulated in (None, alike.row.simulated):
                yield alike


def by_day(database: Database, selection: Selection) -> Iterator[RowSum]:
    """A sum for each local day and each case, at the time of the day's first row."""
    with database.reading() as connection:
        at = _first_time(connection, selection)
        while at is not None:
            year, month, day = time.localtime(at)[:3]
            end = time.mktime((year, month, day + 1, 0, 0, 0, 0, 0, -1))
            since = selection._replace(since=at).conditions()
            yield from _sums(connection, ("simulated",), at, *since, ledger.c.at < end)
            at = _first_time(connection, selection._replace(since=end))


def dollars_over_time(database: Database, selection: Selection, steps: int) -> list[LedgerRow]:
    """The dollars of each kind of row in each step, at the time of its last row. Oldest first."""
    dollars = ledger.c["cost_usd", "stateless_usd", "pacing_saving_usd"]
    with database.reading() as connection:
        if (start := _first_time(connection, selection)) is None:
            return []
        end = connection.scalars(select(func.max(ledger.c.at)).where(*selection.conditions())).one()
        step = func.round((ledger.c.at - start) * (steps / (end - start or 1))).label("step")
        rows = select(step, ledger.c.kind, ledger.c.at, *dollars).where(*selection.conditions())
        each = rows.subquery().c
        sums = (func.sum(each[column.name]).label(column.name) for column in dollars)
        query = select(func.max(each.at).label("at"), each.kind, *sums)
        found = connection.execute(query.group_by(each.step, each.kind).order_by("at"))
        origin = LedgerRow(at=start, kind=Kind.SKIPPED)  # so that a curve starts from nothing
        return [origin, *(LedgerRow(**row._asdict()) for row in found)]


def _first_time(connection: Connection, selection: Selection) -> float | None:
    query = select(ledger.c.at).where(*selection.conditions())
    at: float | None = connection.scalar(query.order_by(ledger.c.at).limit(1))
    return at


def _sums(
    connection: Connection, owners: Sequence[str], at: float, *conditions: ColumnElement[bool]
) -> Iterator[RowSum]:
    keys = ledger.c[(*owners, *LEDGER_CASES, "rules_activity", "model_activity")]
    for found in connection.execute(select(*keys, *_SUMS).where(*conditions).group_by(*keys)):
        values: dict[str, Any] = found._asdict()
        rows, latencies = values.pop("rows"), Counter[float]()
        for packed, count in Counter(values.pop("latencies").split(",")).items():
            latencies[_unpacked_latency(packed)] += count
        yield RowSum(
            rows=rows,
            unpriced=rows - values.pop("priced"),
            estimated=values.pop("estimates"),
            with_history=values.pop("with_history"),
            latencies_ms=latencies,
            row=LedgerRow(at=at, **values),
        )
