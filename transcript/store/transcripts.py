"""Reading and extending panes' transcripts."""

import json
import math
import socket
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from sqlalchemy import Connection, RowMapping, Table, Update, bindparam, case, func, select
from sqlalchemy.dialects import postgresql, sqlite

from transcript.errors import StoreError
from transcript.providers.request import Turn
from transcript.store import ledger
from transcript.store.chain import Prefix, epoch_hash, turn_hash
from transcript.store.database import Database
from transcript.store.ledger_row import WARM, LedgerRow
from transcript.store.schema import DAY_S, epochs, fences, forgotten, panes, turns

# Built once: these run on every call.
_TIMES_FORGOTTEN = func.coalesce(
    select(forgotten.c.times).where(forgotten.c.pane == bindparam("pane")).scalar_subquery(), 0
)
_LOADED = ("epoch", "closed_epoch", "head", "notes", "resets", "memory", "unsent", "state", "host")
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
_IF_KEPT = panes.update().where(
    panes.c.id == bindparam("pane"),
    bindparam("times_forgotten") == _TIMES_FORGOTTEN,
    func.coalesce(panes.c.host, bindparam("me")) == bindparam("me"),
)
_IF_UNMOVED = _IF_KEPT.where(panes.c.head == bindparam("was"))
# A `reset` that came during the call is for the epoch that holds its turn.
_ADVANCE = _IF_UNMOVED.values(
    closed_epoch=case(
        (panes.c.resets == bindparam("times_reset"), panes.c.closed_epoch),
        else_=bindparam("new_epoch"),
    )
)
_CLOSE = _IF_KEPT.values(closed_epoch=panes.c.epoch, resets=panes.c.resets + 1)
_NEW_EPOCH, _NEW_TURN = epochs.insert(), turns.insert()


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
    host: str | None = None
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
    """A write is false, and stores nothing, if the pane has been forgotten since the count that it
    is given, or belongs to another host.
    """

    def __init__(self, database: Database, keep_days: float = math.inf) -> None:
        self._database, self._host, self._keep_days = database, socket.gethostname(), keep_days

    def key(self, id: str) -> str:
        """The id under which this host's pane is stored, since tmux has a `%0` on every host."""
        own = f"{id}@{self._host}"
        query = select(panes.c.id, panes.c.host).where(panes.c.id.in_([id, own]))
        with self._database.reading() as connection:
            hosts = dict(connection.execute(query).all())
            is_taken = own in hosts or hosts.get(id) not in (None, self._host)
            has_fence = connection.scalar(select(fences.c.pane).filter_by(pane=own))
        return own if is_taken or has_fence else id

    def owns(self, stored: StoredPane) -> bool:
        return stored.host in (None, self._host)

    def load(self, pane: str) -> StoredPane:
        with self._database.reading() as connection:
            row = connection.execute(_PANE, {"pane": pane}).mappings().first()
            if row is None:
                times = connection.scalars(_FORGETS, {"pane": pane}).one()
                return StoredPane(pane, times_forgotten=times)
            place = {"pane": pane, "epoch": row["epoch"]}
            found = connection.execute(_TURNS, place).all() if row["state"] == WARM else []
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
                host=row["host"],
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
        turn["expires_at"] = new.at + self._keep_days * DAY_S
        moved = {"state": WARM, "epoch": epoch["number"], "head": turn["hash"], "at": new.at}
        moved |= {"memory": checkpoint, "unsent": json.dumps(unsent), "was": old.head}
        moved |= {"times_reset": old.times_reset, "new_epoch": epoch["number"]}

        with self._database.writing() as connection:
            if not self.update(connection, old.pane, old.times_forgotten, _ADVANCE, **moved):
                return False
            if new.reset_reason:
                connection.execute(_NEW_EPOCH, epoch)
            connection.execute(_NEW_TURN, turn)
            ledger.add(connection, [row])
        return True

    def save_checkpoint(self, old: StoredPane, checkpoint: str) -> None:
        with self._database.writing() as connection:
            values = {"memory": checkpoint, "was": old.head}
            self.update(connection, old.pane, old.times_forgotten, _IF_UNMOVED, **values)

    def save_unsent(self, pane: str, times_forgotten: int, lines: Sequence[str]) -> None:
        with self._database.writing() as connection:
            self.update(connection, pane, times_forgotten, unsent=json.dumps(lines))

    def pacing(self, pane: str) -> str:
        with self._database.reading() as connection:
            return connection.scalar(select(panes.c.pacing).filter_by(id=pane)) or "{}"

    def add_note(self, pane: str, times_forgotten: int, note: str, limit: int) -> bool:
        with self._database.writing() as connection:
            ensure_pane(connection, pane)
            stored = select(panes.c.notes).filter_by(id=pane).with_for_update()
            others = [old for old in json.loads(connection.scalars(stored).one()) if old != note]
            notes = json.dumps([*others, note][-limit:])
            return self.update(connection, pane, times_forgotten, notes=notes, at=time.time())

    def close_epoch(self, pane: str, times_forgotten: int) -> bool:
        with self._database.writing() as connection:
            return self.update(connection, pane, times_forgotten, _CLOSE)

    def set_summary(self, before: StoredPane, summary: str, at: float) -> bool:
        values = {"summary": summary, "summary_expires_at": at + self._keep_days * DAY_S}
        with self._database.writing() as connection:
            return self.update(connection, before.pane, before.times_forgotten, **values)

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

    def last_messages(self, pane: str, limit: int) -> Sequence[str]:
        newest = turns.c.epoch.desc(), turns.c.number.desc()
        query = select(turns.c.content).filter_by(pane=pane).order_by(*newest).limit(limit)
        with self._database.reading() as connection:
            return connection.scalars(query).all()

    def update(
        self,
        connection: Connection,
        pane: str,
        times_forgotten: int,
        statement: Update = _IF_KEPT,
        /,
        **values: object,
    ) -> bool:
        """Set some columns of the pane's row. If that is refused, the transaction is undone."""
        values |= {"host": self._host, "keep_days": self._keep_days}  # every write sets these
        values |= {"pane": pane, "times_forgotten": times_forgotten, "me": self._host}
        if connection.execute(statement, values).rowcount == 1:
            return True
        ensure_pane(connection, pane)  # it may have no row yet
        if connection.execute(statement, values).rowcount == 1:
            return True
        connection.rollback()
        return False


def ensure_pane(connection: Connection, pane: str, keep_days: float | None = None) -> None:
    blank = {"id": pane, "state": "cold", "head": "", "notes": "[]", "memory": "{}"}
    counts = {"epoch": 0, "first_epoch": 1, "closed_epoch": 0, "resets": 0, "at": time.time()}
    connection.execute(
        upsert(connection, panes).on_conflict_do_nothing(),
        blank | counts | {"keep_days": keep_days},
    )


def upsert(connection: Connection, table: Table) -> sqlite.Insert | postgresql.Insert:
    return sqlite.insert(table) if connection.dialect.name == "sqlite" else postgresql.insert(table)
