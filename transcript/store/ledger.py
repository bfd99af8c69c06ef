"""Writing and reading the ledger. Nothing deletes from it, and it holds no text of a pane's."""

from collections.abc import Iterator, Sequence
from dataclasses import fields
from typing import Any

from sqlalchemy import ColumnElement, Connection, func, insert, select

from transcript.core.ledger_row import OK, Kind, LedgerRow
from transcript.store.database import Database
from transcript.store.schema import ledger

_FIELDS = tuple(field.name for field in fields(LedgerRow))
_ROWS = select(*ledger.c[_FIELDS])
_NEW = insert(ledger)


def add(connection: Connection, rows: Sequence[LedgerRow]) -> None:
    connection.execute(_NEW, [{name: getattr(row, name) for name in _FIELDS} for row in rows])


def rows(
    database: Database,
    *,
    since: float | None = None,
    pane: str | None = None,
    simulated: bool | None = None,
) -> Iterator[LedgerRow]:
    """Oldest first."""
    query = _ROWS.where(*_matching(since, pane, simulated)).order_by(ledger.c.at, ledger.c.id)
    with database.reading() as connection:
        yield from map(_row, connection.execute(query.execution_options(yield_per=1000)))


def simulated_or_not(
    database: Database, *, since: float | None = None, pane: str | None = None
) -> set[bool]:
    """Which of the two kinds of row there are."""
    query = select(ledger.c.simulated).distinct().where(*_matching(since, pane, None))
    with database.reading() as connection:
        return set(connection.scalars(query))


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
    query = _ROWS.where(
        ledger.c.provider == provider,
        ledger.c.model == model,
        ledger.c.kind == Kind.VERDICT,
        ledger.c.outcome == OK,
    )
    with database.reading() as connection:
        found = connection.execute(query.order_by(ledger.c.id.desc()).limit(limit)).all()
    return [_row(row) for row in reversed(found)]


def spent(database: Database, start: float, end: float, *, simulated: bool) -> float:
    query = select(func.sum(ledger.c.cost_usd)).where(
        ledger.c.at >= start, ledger.c.at < end, ledger.c.simulated == simulated
    )
    with database.reading() as connection:
        return connection.scalar(query) or 0.0


def _matching(
    since: float | None, pane: str | None, simulated: bool | None
) -> Iterator[ColumnElement[bool]]:
    if since is not None:
        yield ledger.c.at >= since
    if pane is not None:
        yield ledger.c.pane == pane
    if simulated is not None:
        yield ledger.c.simulated == simulated


def _row(row: Sequence[Any]) -> LedgerRow:
    return LedgerRow(**dict(zip(_FIELDS, row, strict=True)))
