"""Adding up the ledger in SQL, one local day at a time.

The sums of a long day that has ended are kept in `ledger_days`, so that a report reads only the
rows that are new since the last one. Calls never write there. Sums are used only while their day
has as many rows as it had, and a trigger drops them all if a row is edited or deleted.
"""

import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import Any

from sqlalchemy import ColumnElement, Connection, Integer, Text, case, cast, func, select

from transcript.errors import StoreError
from transcript.store.chain import digest
from transcript.store.database import Database
from transcript.store.ledger import ANSWERED, Selection
from transcript.store.ledger_row import HIT_SHARE, MEASURABLE_SHARE, OK, WARM, Kind, LedgerRow
from transcript.store.schema import ledger, ledger_days
from transcript.store.transcripts import upsert

Sums = dict[str, Any]  # some fields of `Totals`. A counter is a list of values with their counts.

# The field that has the cost of each kind of row, and the columns that count only for verdicts.
COSTS: dict[str, str] = {
    Kind.VERDICT: "verdicts_usd",
    Kind.CACHE: "caches_usd",
    Kind.SUMMARY: "summaries_usd",
    Kind.PROBE: "probes_usd",
}
VERDICT_AMOUNTS = (
    *("input_tokens", "cached_tokens", "written_tokens", "output_tokens", "thought_tokens"),
    *("stateless_usd", "explicit_saving_usd", "implicit_saving_usd", "rebilled_usd"),
)

_LONG_DAY = 1000  # rows. Fewer take a few milliseconds to add up again.
_SEPARATOR = "\n"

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


_VERDICT = ledger.c.kind == Kind.VERDICT
_WARM = ANSWERED & (ledger.c.state == WARM)
_SURE = ANSWERED & ledger.c.rules_activity.is_not(None) & ~ledger.c.simulated

# `Totals.add`, in SQL. A test holds the two equal.
_NUMBERS: dict[str, ColumnElement[Any]] = {
    "simulated": func.count().filter(ledger.c.simulated),
    "calls": func.count().filter(_VERDICT),
    "warm_calls": func.count().filter(_WARM),
    "hits": func.count().filter(_WARM, ledger.c.miss.is_(None), _HAS_HISTORY),
    "unpriced_calls": func.count().filter(ledger.c.cost_usd.is_(None)),
    "summaries": func.count().filter(ledger.c.kind == Kind.SUMMARY),
    "estimated_calls": func.count().filter(ledger.c.estimated),
    "skipped_frames": func.sum(ledger.c.skipped),
    "held_frames": func.sum(ledger.c.held),
    "sure_calls": func.count().filter(_SURE),
    "sure_agreed": func.count().filter(ledger.c.rules_activity == ledger.c.model_activity, _SURE),
    "pacing_saving_usd": func.sum(ledger.c.pacing_saving_usd),
    "cache_tokens": func.sum(ledger.c.input_tokens).filter(ledger.c.kind == Kind.CACHE),
    **{
        name: func.sum(ledger.c.cost_usd).filter(ledger.c.kind == kind)
        for kind, name in COSTS.items()
    },
    **{name: func.sum(ledger.c[name]).filter(_VERDICT) for name in VERDICT_AMOUNTS},
}
_COUNTERS = {
    name: func.aggregate_strings(value, _SEPARATOR).filter(condition)
    for name, value, condition in [
        ("resets", ledger.c.reset_reason, ledger.c.reset_reason.is_not(None) & ANSWERED),
        ("misses", ledger.c.miss, ledger.c.miss.is_not(None) & ANSWERED),
        ("failures", ledger.c.outcome, (ledger.c.outcome != OK) & _VERDICT),
        ("latencies_ms", cast(_packed_latency(), Text), ANSWERED),
    ]
}
_SUMS = select(*(value.label(name) for name, value in (_NUMBERS | _COUNTERS).items()))

GROUPS: dict[str, ColumnElement[str] | None] = {
    "pane": func.coalesce(func.nullif(ledger.c.pane, ""), "(shared)"),
    "host": ledger.c.host,
    "model": ledger.c.model,
    "experiment": func.coalesce(func.nullif(ledger.c.experiment, ""), "(none)"),
    "day": None,
    "cause": func.coalesce(
        ledger.c.cause, case((_VERDICT, "(unknown)"), else_="(" + ledger.c.kind + ")")
    ),
}


def add_up(database: Database, selection: Selection, by: str) -> defaultdict[str, list[Sums]]:
    """For each group, the sums of each of its days."""
    query = _SUMS.where(*selection._replace(since=None).conditions())
    if (column := GROUPS[by]) is not None:
        query = query.add_columns(column.label("name")).group_by("name")
    # With the SQL in the key, no release uses sums that another has added up differently.
    report = digest(str(query), selection.simulated)[:16]
    groups, new = defaultdict[str, list[Sums]](list), []
    with database.reading() as connection:
        for since, until in _days(connection, selection):
            in_day = (ledger.c.at >= since) & (ledger.c.at < until)
            rows = connection.scalars(select(func.count()).where(in_day)).one()
            day = {"report": report, "since": since, "until": until, "rows": rows}
            if (found := connection.scalar(select(ledger_days.c.sums).filter_by(**day))) is None:
                found = [_sums(each._asdict()) for each in connection.execute(query.where(in_day))]
                if rows >= _LONG_DAY and until < time.time() and _has_all(selection, since):
                    new.append(day | {"sums": found})
            for name, sums in found:
                groups[_date(since) if name is None else name].append(sums)
    if new:
        with suppress(StoreError), database.writing() as connection:  # it may be read-only
            connection.execute(upsert(connection, ledger_days).on_conflict_do_nothing(), new)
    return groups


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


def _days(connection: Connection, selection: Selection) -> Iterator[tuple[float, float]]:
    """For each local day that has a selected row: the time of the first, and the day's end."""
    while (first := _first_time(connection, selection)) is not None:
        # Where clocks skip midnight, a C library may put it an hour early.
        end = max(_midnight(first, days_later=1), first + 1)
        selection = selection._replace(since=end)
        yield first, end


def _has_all(selection: Selection, at: float) -> bool:
    """Whether it takes in every pane, and the whole day of that time."""
    return selection.pane is None and (selection.since is None or selection.since <= _midnight(at))


def _midnight(at: float, days_later: int = 0) -> float:
    year, month, day = time.localtime(at)[:3]
    return time.mktime((year, month, day + days_later, 0, 0, 0, 0, 0, -1))


def _date(at: float) -> str:
    return time.strftime("%Y-%m-%d", time.localtime(at))


def _sums(found: dict[str, Any]) -> tuple[str | None, Sums]:
    """The group's name, and its sums that are not zero."""
    sums = {name: found[name] for name in _NUMBERS if found[name]}
    for name in filter(found.get, _COUNTERS):
        values = found[name].split(_SEPARATOR)
        counts = Counter(map(_unpacked_latency, values) if name == "latencies_ms" else values)
        sums[name] = list(counts.items())
    return found.get("name"), sums
