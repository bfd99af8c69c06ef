"""Reading and extending panes' transcripts."""

import json
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, RowMapping, bindparam, func, insert, select, update
from sqlalchemy.dialects import postgresql, sqlite

from transcript.core.history import Memory, NewTurn, Prefix, Transcript
from transcript.core.ledger_row import LedgerRow
from transcript.core.machine import State
from transcript.core.request import Turn
from transcript.errors import StoreError
from transcript.store import ledger
from transcript.store.chain import epoch_hash, turn_hash
from transcript.store.database import Database
from transcript.store.schema import epochs, panes, turns

# Built once: these run on every call.
_PANE = (
    select(panes, *epochs.c[Prefix._fields])
    .outerjoin(epochs, (epochs.c.pane == panes.c.id) & (epochs.c.number == panes.c.epoch))
    .where(panes.c.id == bindparam("pane"))
)
_TURNS = (
    select(turns.c.content, turns.c.reply)
    .where(turns.c.pane == bindparam("pane"), turns.c.epoch == bindparam("epoch"))
    .order_by(turns.c.number)
)
_IF_UNMOVED = update(panes).where(panes.c.id == bindparam("pane"), panes.c.head == bindparam("was"))
_NEW_EPOCH, _NEW_TURN = insert(epochs), insert(turns)


class Transcripts:
    def __init__(self, database: Database) -> None:
        self._database = database

    def load(self, pane: str) -> Transcript:
        with self._database.reading() as connection:
            row = connection.execute(_PANE, {"pane": pane}).mappings().first()
            if row is None:
                return Transcript(pane)
            found = connection.execute(_TURNS, {"pane": pane, "epoch": row["epoch"]}).all()
        try:
            return Transcript(
                pane,
                epoch=row["epoch"],
                closed=row["closed_epoch"] == row["epoch"],
                prefix=Prefix(*(row[name] for name in Prefix._fields)) if found else Prefix(),
                turns=list(map(Turn._make, found)),
                head=row["head"],
                notes=tuple(json.loads(row["notes"])),
                memory=Memory.model_validate_json(row["memory"]),
            )
        except ValueError:
            raise StoreError(
                f"{self._database.name}: the row of pane {pane} is damaged;"
                " `transcript forget` gives that pane a fresh start"
            ) from None

    def append(self, old: Transcript, new: NewTurn, memory: Memory, row: LedgerRow) -> bool:
        """Commit a turn, its reply and its ledger row together.

        False, with nothing written, if another writer has moved the transcript since it was loaded.
        """
        place = {"pane": old.pane, "at": float(new.at)}
        epoch: dict[str, Any] = {"number": old.epoch, "hash": old.head}
        if new.reset_reason:
            epoch = {**place, **new.prefix._asdict(), "reason": new.reset_reason}
            epoch |= {"number": old.epoch + 1, "parent": old.head}
            epoch["hash"] = epoch_hash(epoch)
        number = 1 if new.reset_reason else len(old.turns) + 1
        turn = {**place, "epoch": epoch["number"], "number": number}
        turn |= {"content": new.content, "reply": new.reply}
        turn["hash"] = turn_hash(epoch["hash"], turn)
        moved = {"state": State.WARM.value, "epoch": epoch["number"], "head": turn["hash"]}

        with self._database.writing() as connection:
            if not _save_memory(connection, old, memory, moved | {"at": new.at}):
                return False
            if new.reset_reason:
                connection.execute(_NEW_EPOCH, epoch)
            connection.execute(_NEW_TURN, turn)
            ledger.add(connection, [row])
        return True

    def save_memory(self, transcript: Transcript, memory: Memory) -> None:
        if memory != transcript.memory:
            with self._database.writing() as connection:
                _save_memory(connection, transcript, memory, {})

    def add_note(self, pane: str, note: str, limit: int) -> None:
        with self._database.writing() as connection:
            _ensure(connection, pane)
            mine = panes.c.id == pane
            stored = connection.scalars(select(panes.c.notes).where(mine).with_for_update()).one()
            notes = [*(old for old in json.loads(stored) if old != note), note][-limit:]
            connection.execute(update(panes).where(mine).values(notes=json.dumps(notes)))

    def close_epoch(self, pane: str) -> None:
        self._set(pane, closed_epoch=panes.c.epoch)

    def set_summary(self, pane: str, summary: str) -> None:
        self._set(pane, summary=summary)

    def summary(self, pane: str) -> str | None:
        with self._database.reading() as connection:
            found: str | None = connection.scalar(select(panes.c.summary).filter_by(id=pane))
        return found

    def last_calls(self) -> dict[str, float]:
        """Each pane, and when it was last answered."""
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

    def _set(self, pane: str, **values: object) -> None:
        with self._database.writing() as connection:
            _ensure(connection, pane)
            connection.execute(update(panes).where(panes.c.id == pane).values(values))


def _save_memory(
    connection: Connection, old: Transcript, memory: Memory, moved: dict[str, object]
) -> bool:
    if not old.head:
        _ensure(connection, old.pane)
    values = {**moved, "memory": memory.model_dump_json(), "pane": old.pane, "was": old.head}
    return connection.execute(_IF_UNMOVED, values).rowcount == 1


def _ensure(connection: Connection, pane: str) -> None:
    blank = {"id": pane, "state": State.COLD.value, "head": "", "notes": "[]", "memory": "{}"}
    counts = {"epoch": 0, "first_epoch": 1, "closed_epoch": 0, "at": 0.0}
    is_sqlite = connection.dialect.name == "sqlite"
    statement = sqlite.insert(panes) if is_sqlite else postgresql.insert(panes)
    connection.execute(statement.on_conflict_do_nothing(), blank | counts)
