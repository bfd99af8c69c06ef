"""Reading and extending panes' transcripts."""

import json
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from sqlalchemy import (
    Connection,
    RowMapping,
    Table,
    Update,
    bindparam,
    case,
    func,
    insert,
    select,
    update,
)
from sqlalchemy.dialects import postgresql, sqlite

from transcript.errors import StoreError
from transcript.providers.request import Turn
from transcript.store import ledger
from transcript.store.chain import Prefix, epoch_hash, turn_hash
from transcript.store.database import Database
from transcript.store.ledger_row import WARM, LedgerRow
from transcript.store.schema import epochs, forgotten, panes, turns

# Built once: these run on every call.
_TIMES_FORGOTTEN = func.coalesce(
    select(forgotten.c.times).where(forgotten.c.pane == bindparam("pane")).scalar_subquery(), 0
)
_LOADED = ("epoch", "closed_epoch", "head", "notes", "resets", "memory", "unsent")
_PANE = (
    select(*panes.c[_LOADED], *epochs.c[Prefix._fields], _TIMES_FORGOTTEN.label("times_forgotten"))
    .outerjoin(epochs, (epochs.c.pane == panes.c.id) & (epochs.c.number == panes.c.epoch))
    .where(panes.c.id == bindparam("pane"))
)
_TURNS = (
    select(turns.c.content, turns.c.reply)
    .where(turns.c.pane == bindparam("pane"), turns.c.epoch == bindparam("epoch"))
    .order_by(turns.c.number)
)
_FORGETS = select(_TIMES_FORGOTTEN)
_IF_KEPT = update(panes).where(
    panes.c.id == bindparam("pane"), bindparam("times_forgotten") == _TIMES_FORGOTTEN
)
_IF_UNMOVED = _IF_KEPT.where(panes.c.head == bindparam("was"))
# A `reset` that came during the call is for the epoch that holds its turn.
_ADVANCE = _IF_UNMOVED.values(
    closed_epoch=case(
        (panes.c.resets == bindparam("times_reset"), panes.c.closed_epoch),
        else_=bindparam("new_epoch"),
    )
)
_NEW_EPOCH, _NEW_TURN = insert(epochs), insert(turns)


@dataclass(frozen=True, slots=True)
class StoredPane:
    """A pane's row, with the turns of its open epoch."""

    pane: str
    epoch: int = 0
    closed: bool = False  # by `reset`
    prefix: Prefix = Prefix()
    turns: Sequence[Turn] = ()
    head: str = ""  # the last turn's hash
    notes: tuple[str, ...] = ()
    checkpoint: str = "{}"
    unsent: tuple[str, ...] = ()
    # These show a `reset` or a `forget` that comes during a call.
    times_reset: int = 0
    times_forgotten: int = 0


class NewTurn(NamedTuple):
    """An answered turn that is to be stored. With a `reset_reason` it opens an epoch."""

    at: float
    turn: Turn
    prefix: Prefix
    reset_reason: str | None


def damaged(pane: str) -> StoreError:
    cure = "`transcript forget` gives that pane a fresh start"
    return StoreError(f"the database's row of pane {pane} is damaged; {cure}")


class Transcripts:
    def __init__(self, database: Database) -> None:
        self._database = database

    def load(self, pane: str) -> StoredPane:
        with self._database.reading() as connection:
            row = connection.execute(_PANE, {"pane": pane}).mappings().first()
            if row is None:
                times = connection.scalars(_FORGETS, {"pane": pane}).one()
                return StoredPane(pane, times_forgotten=times)
            found = connection.execute(_TURNS, {"pane": pane, "epoch": row["epoch"]}).all()
        try:
            return StoredPane(
                pane,
                epoch=row["epoch"],
                closed=row["closed_epoch"] == row["epoch"],
                prefix=Prefix(*(row[name] for name in Prefix._fields)) if found else Prefix(),
                turns=list(map(Turn._make, found)),
                head=row["head"],
                notes=tuple(json.loads(row["notes"])),
                checkpoint=row["memory"],
                unsent=tuple(json.loads(row["unsent"])),
                times_reset=row["resets"],
                times_forgotten=row["times_forgotten"],
            )
        except ValueError:
            raise damaged(pane) from None

    def append(
        self, old: StoredPane, new: NewTurn, checkpoint: str, unsent: Sequence[str], row: LedgerRow
    ) -> bool:
        """Add a turn, its reply and its ledger row.

        False, with nothing stored, if the pane was extended or forgotten since it was loaded.
        """
        place = {"pane": old.pane, "at": float(new.at)}
        epoch: dict[str, Any] = {"number": old.epoch, "hash": old.head}
        if new.reset_reason:
            epoch = {**place, **new.prefix._asdict(), "reason": new.reset_reason}
            epoch |= {"number": old.epoch + 1, "parent": old.head}
            epoch["hash"] = epoch_hash(epoch)
        number = 1 if new.reset_reason else len(old.turns) + 1
        turn = {**place, "epoch": epoch["number"], "number": number, **new.turn._asdict()}
        turn["hash"] = turn_hash(epoch["hash"], turn)
        moved = {"state": WARM, "epoch": epoch["number"], "head": turn["hash"], "at": new.at}
        moved |= {"memory": checkpoint, "unsent": json.dumps(unsent), "was": old.head}
        moved |= {"times_reset": old.times_reset, "new_epoch": epoch["number"]}

        with self._database.writing() as connection:
            if not _update(connection, _ADVANCE, old.pane, old.times_forgotten, moved):
                return False
            if new.reset_reason:
                connection.execute(_NEW_EPOCH, epoch)
            connection.execute(_NEW_TURN, turn)
            ledger.add(connection, [row])
        return True

    def save_checkpoint(self, old: StoredPane, checkpoint: str) -> None:
        with self._database.writing() as connection:
            values = {"memory": checkpoint, "was": old.head}
            _update(connection, _IF_UNMOVED, old.pane, old.times_forgotten, values)

    def save_unsent(self, pane: str, times_forgotten: int, lines: Sequence[str]) -> None:
        with self._database.writing() as connection:
            update_pane(connection, pane, times_forgotten, unsent=json.dumps(lines))

    def pacing(self, pane: str) -> str:
        with self._database.reading() as connection:
            return connection.scalar(select(panes.c.pacing).filter_by(id=pane)) or "{}"

    def add_note(self, pane: str, note: str, limit: int) -> None:
        with self._database.writing() as connection:
            ensure_pane(connection, pane)
            mine = panes.c.id == pane
            stored = connection.scalars(select(panes.c.notes).where(mine).with_for_update()).one()
            notes = [*(old for old in json.loads(stored) if old != note), note][-limit:]
            connection.execute(
                update(panes).where(mine).values(notes=json.dumps(notes), at=time.time())
            )

    def close_epoch(self, pane: str) -> None:
        closed = {"closed_epoch": panes.c.epoch, "resets": panes.c.resets + 1}
        with self._database.writing() as connection:
            ensure_pane(connection, pane)
            connection.execute(update(panes).where(panes.c.id == pane).values(closed))

    def set_summary(self, before: StoredPane, summary: str) -> bool:
        """False if the pane was forgotten since `before` was loaded."""
        with self._database.writing() as connection:
            return update_pane(connection, before.pane, before.times_forgotten, summary=summary)

    def summary(self, pane: str) -> str | None:
        with self._database.reading() as connection:
            found: str | None = connection.scalar(select(panes.c.summary).filter_by(id=pane))
        return found

    def last_calls(self) -> dict[str, float]:
        """Each pane, and when it last had a new verdict or note."""
        with self._database.reading() as connection:
            found = connection.execute(select(panes.c.id, panes.c.at).order_by(panes.c.at))
            return dict(found.all())

    def epochs(self, pane: str) -> Sequence[RowMapping]:
        count = select(func.count()).where(turns.c.pane == pane, turns.c.epoch == epochs.c.number)
        query = select(epochs, count.scalar_subquery().label("turns")).where(epochs.c.pane == pane)
        with self._database.reading() as connection:
            return connection.execute(query.order_by(epochs.c.number)).mappings().all()

    def turns(self, pane: str, epoch: int) -> Sequence[RowMapping]:
        query = select(turns).where(turns.c.pane == pane, turns.c.epoch == epoch)
        with self._database.reading() as connection:
            return connection.execute(query.order_by(turns.c.number)).mappings().all()


def ensure_pane(connection: Connection, pane: str) -> None:
    blank = {"id": pane, "state": "cold", "head": "", "notes": "[]", "memory": "{}"}
    counts = {"epoch": 0, "first_epoch": 1, "closed_epoch": 0, "resets": 0, "at": time.time()}
    connection.execute(upsert(connection, panes).on_conflict_do_nothing(), blank | counts)


def update_pane(connection: Connection, pane: str, times_forgotten: int, **values: object) -> bool:
    """False, with the transaction undone, if the pane has been forgotten since that count."""
    return _update(connection, _IF_KEPT, pane, times_forgotten, values)


def upsert(connection: Connection, table: Table) -> sqlite.Insert | postgresql.Insert:
    return sqlite.insert(table) if connection.dialect.name == "sqlite" else postgresql.insert(table)


def _update(
    connection: Connection,
    statement: Update,
    pane: str,
    times_forgotten: int,
    values: Mapping[str, object],
) -> bool:
    """False, with the transaction undone, if the statement's conditions no longer hold."""
    values = {**values, "pane": pane, "times_forgotten": times_forgotten}
    if connection.execute(statement, values).rowcount == 1:
        return True
    ensure_pane(connection, pane)  # it may have no row yet
    if connection.execute(statement, values).rowcount == 1:
        return True
    connection.rollback()
    return False
