"""Writing and reading the ledger. Nothing deletes from it, and it holds no text of a pane's."""

from collections.abc import Iterator, Sequence
from dataclasses import fields
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, func, insert, select

from transcript.core.ledger_row import OK, Kind, LedgerRow
from transcript.store.database import Database
from transcript.store.schema import ledger

_FIELDS = tuple(field.name for field in fields(LedgerRow))
_ROWS = select(*ledger.c[_FIELDS])
_ANSWERED = (ledger.c.kind == Kind.VERDICT) & (ledger.c.outcome == OK)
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


def add(connection: Connection, rows: Sequence[LedgerRow]) -> None:
    connection.execute(_NEW, [{name: getattr(row, name) for name in _FIELDS} for row in rows])


def rows(database: Database) -> Iterator[LedgerRow]:
    """Oldest first."""
    query = _ROWS.order_by(ledger.c.at, ledger.c.id)
    with database.reading() as connection:
        yield from map(_row, connection.execute(query.execution_options(yield_per=1000)))


def has_rows(database: Database, selection: Selection) -> bool:
    with database.reading() as connection:
        return bool(
            connection.scalar(select(select(ledger).where(*selection.conditions()).exists()))
        )


def answer_counts(database: Database, selection: Selection) -> dict[str, int]:
    """By pane, the number of answered calls for verdicts."""
    query = select(ledger.c.pane, func.count()).where(*selection.conditions(), _ANSWERED)
    with database.reading() as connection:
        return dict(connection.execute(query.group_by(ledger.c.pane)).all())


def last_answers(database: Database, selection: Selection, limit: int) -> list[LedgerRow]:
    """The last answered calls for verdicts, oldest first."""
    last = select(ledger.c.id).where(*selection.conditions(), _ANSWERED).correlate(None)
    last = last.order_by(ledger.c.at.desc(), ledger.c.id.desc()).limit(limit)
    query = _ROWS.where(ledger.c.id.in_(last)).order_by(ledger.c.at, ledger.c.id)
    with database.reading() as connection:
        return list(map(_row, connection.execute(query)))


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
    query = _ROWS.where(ledger.c.provider == provider, ledger.c.model == model, _ANSWERED)
    with database.reading() as connection:
        found = connection.execute(query.order_by(ledger.c.id.desc()).limit(limit)).all()
    return [_row(row) for row in reversed(found)]


def spent(database: Database, start: float, end: float, *, simulated: bool) -> float:
    query = select(func.sum(ledger.c.cost_usd)).where(
        ledger.c.at >= start, ledger.c.at < end, ledger.c.simulated == simulated
    )
    with database.reading() as connection:
        return connection.scalar(query) or 0.0


def _row(row: Sequence[Any]) -> LedgerRow:
    return LedgerRow(**dict(zip(_FIELDS, row, strict=True)))
