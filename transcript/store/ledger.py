"""Writing and reading the ledger. Nothing deletes from it, and it holds no text of a pane's."""

from collections.abc import Iterator, Sequence
from dataclasses import fields
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, RowMapping, Select, func, insert, select

from transcript.providers.base import Adapter
from transcript.store.database import Database
from transcript.store.ledger_row import OK, Kind, LedgerRow
from transcript.store.schema import ledger, turns

_FIELDS = tuple(field.name for field in fields(LedgerRow))
_ROWS = select(*ledger.c[_FIELDS])
ANSWERED = (ledger.c.kind == Kind.VERDICT) & (ledger.c.outcome == OK)
_IN_TIME = (ledger.c.at, ledger.c.id)
_NEWEST_FIRST = (ledger.c.at.desc(), ledger.c.id.desc())
_NEW = insert(ledger)


class Selection(NamedTuple):
    """Which rows to read. None selects any."""

    since: float | None = None
    pane: str | None = None
    simulated: bool | None = None

    def conditions(self) -> Iterator[ColumnElement[bool]]:
        if self.since is not None:
            yield ledger.c.at >= self.since
        if self.pane is not None:
            yield ledger.c.pane == self.pane
        if self.simulated is not None:
            yield ledger.c.simulated == self.simulated


class PaneBill(NamedTuple):
    pane: str
    calls: int  # answered ones, for verdicts
    cost_usd: float


class Disagreement(NamedTuple):
    call: LedgerRow
    turn: RowMapping | None  # None once it has been pruned or forgotten


def add(connection: Connection, rows: Sequence[LedgerRow]) -> None:
    connection.execute(_NEW, [{name: getattr(row, name) for name in _FIELDS} for row in rows])


def rows(database: Database) -> Iterator[LedgerRow]:
    """Oldest first."""
    query = _ROWS.order_by(*_IN_TIME)
    with database.reading() as connection:
        yield from map(_row, connection.execute(query.execution_options(yield_per=1000)))


def has_rows(database: Database, selection: Selection) -> bool:
    with database.reading() as connection:
        return bool(
            connection.scalar(select(select(ledger).where(*selection.conditions()).exists()))
        )


def pane_bills(database: Database, selection: Selection) -> list[PaneBill]:
    """The dearest first. Where nothing has a price, that goes by tokens."""
    cost = func.coalesce(func.sum(ledger.c.cost_usd), 0.0)
    query = select(ledger.c.pane, func.count(), cost).where(*selection.conditions(), ANSWERED)
    query = query.group_by(ledger.c.pane).order_by(
        cost.desc(), func.sum(ledger.c.input_tokens).desc()
    )
    with database.reading() as connection:
        return [PaneBill(*row) for row in connection.execute(query)]


def last_answers(database: Database, selection: Selection, limit: int) -> list[LedgerRow]:
    """The last answered calls for verdicts, oldest first."""
    query = _ROWS.where(*selection.conditions(), ANSWERED).order_by(*_NEWEST_FIRST).limit(limit)
    with database.reading() as connection:
        return _read(connection, query)[::-1]


def disagreements(database: Database, selection: Selection, limit: int) -> list[Disagreement]:
    """The last calls in which a real model contradicted sure rules, oldest first."""
    calls = _ROWS.where(*selection._replace(simulated=False).conditions(), ANSWERED)
    calls = calls.where(ledger.c.rules_activity != ledger.c.model_activity)
    calls = calls.order_by(*_NEWEST_FIRST).limit(limit)
    last_turn = select(*turns.c["epoch", "number", "content", "reply"])
    last_turn = last_turn.order_by(turns.c.epoch.desc(), turns.c.number.desc()).limit(1)
    found = []
    with database.reading() as connection:
        for call in reversed(_read(connection, calls)):
            turn = connection.execute(last_turn.filter_by(pane=call.pane, at=call.at))
            found.append(Disagreement(call, turn.mappings().first()))
    return found


def latest_models_verdicts(database: Database, limit: int) -> list[LedgerRow]:
    """`recent_verdicts` for the model that was called last, a real one if there is any."""
    query = select(ledger.c.provider, ledger.c.model).where(ledger.c.kind == Kind.VERDICT)
    with database.reading() as connection:
        last = connection.execute(
            query.order_by(ledger.c.simulated, ledger.c.id.desc()).limit(1)
        ).first()
    return recent_verdicts(database, last.provider, last.model, limit) if last else []


def recent_verdicts(database: Database, provider: str, model: str, limit: int) -> list[LedgerRow]:
    """One model's last answered calls, oldest first."""
    query = _ROWS.where(ledger.c.provider == provider, ledger.c.model == model, ANSWERED)
    with database.reading() as connection:
        return _read(connection, query.order_by(ledger.c.id.desc()).limit(limit))[::-1]


def spent(database: Database, start: float, end: float, provider: Adapter) -> tuple[float, int]:
    """The dollars, on any model; and this provider's calls that had no price."""
    unpriced = ledger.c.cost_usd.is_(None) & (ledger.c.provider == provider.name)
    query = select(
        func.sum(ledger.c.cost_usd), func.count().filter(unpriced, ledger.c.token_hours == 0)
    ).where(ledger.c.at >= start, ledger.c.at < end, ledger.c.simulated == provider.simulated)
    with database.reading() as connection:
        usd, calls = connection.execute(query).one()
    return usd or 0.0, calls


def _read(connection: Connection, query: Select[*tuple[Any, ...]]) -> list[LedgerRow]:
    return list(map(_row, connection.execute(query)))


def _row(row: Sequence[Any]) -> LedgerRow:
    return LedgerRow(**dict(zip(_FIELDS, row, strict=True)))
