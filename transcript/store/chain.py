"""The hash chain: each epoch and turn is hashed with its place and the hash before it."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from sqlalchemy import Connection, RowMapping, select

from transcript.store.database import Database
from transcript.store.schema import epochs, panes, turns

_Row = Mapping[str, Any] | RowMapping


class Prefix(NamedTuple):
    """All that precedes the turns, and so must stay the same throughout an epoch."""

    provider: str = ""
    model: str = ""
    prompt_hash: str = ""
    schema_hash: str = ""
    settings_hash: str = ""


def digest(*parts: object) -> str:
    """The hash behind prefixes and the chain. Stored databases depend on it: never change it."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=repr).encode()).hexdigest()


def epoch_hash(row: _Row) -> str:
    fields = ("parent", "pane", "number", "at", "reason", *Prefix._fields)
    return digest(*(row[name] for name in fields))


def turn_hash(parent: str, row: _Row) -> str:
    fields = ("pane", "epoch", "number", "at", "content", "reply")
    return digest(parent, *(row[name] for name in fields))


@dataclass(frozen=True, slots=True)
class Fault:
    pane: str | None
    epoch: int | None
    turn: int | None
    problem: str

    def __str__(self) -> str:
        places = {"pane": self.pane, "epoch": self.epoch, "turn": self.turn}
        where = ", ".join(f"{name} {value}" for name, value in places.items() if value is not None)
        return f"{where or 'database'}: {self.problem}"


@dataclass(slots=True)
class Audit:
    panes: int = 0
    epochs: int = 0
    turns: int = 0
    faults: list[Fault] = field(default_factory=list)


def verify(database: Database) -> Audit:
    audit = Audit()
    with database.reading() as connection:
        if database.is_sqlite:
            report = connection.exec_driver_sql("PRAGMA quick_check").scalars()
            audit.faults += [Fault(None, None, None, str(line)) for line in report if line != "ok"]
        orphans = select(turns.c.pane).distinct().where(turns.c.pane.not_in(select(panes.c.id)))
        for pane in connection.scalars(orphans):
            audit.faults.append(Fault(pane, None, None, "its row was removed"))
        chains = select(panes.c.id, panes.c.first_epoch, panes.c.epoch, panes.c.head)
        for row in connection.execute(chains.order_by(panes.c.id)).all():
            audit.panes += 1
            audit.faults += _pane_faults(connection, audit, *row)
    return audit


def _pane_faults(
    connection: Connection, audit: Audit, pane: str, first: int, last: int, head: str
) -> Iterator[Fault]:
    found = connection.execute(select(epochs).where(epochs.c.pane == pane)).mappings()
    stored = {row["number"]: row for row in found}
    for number in sorted(stored.keys() - range(first, last + 1)):
        yield Fault(pane, number, None, "is not part of the chain")
    for number in range(first, last + 1):
        if number not in stored:
            yield Fault(pane, number, None, "was removed")
            continue
        audit.epochs += 1
        if epoch_hash(stored[number]) != stored[number]["hash"]:
            yield Fault(pane, number, None, "was edited")
        successor = stored.get(number + 1)
        end = head if number == last else successor["parent"] if successor else None
        yield from _turn_faults(connection, audit, stored[number], end)


def _turn_faults(
    connection: Connection, audit: Audit, epoch: RowMapping, end: str | None
) -> Iterator[Fault]:
    pane, number = epoch["pane"], epoch["number"]
    query = select(turns).where(turns.c.pane == pane, turns.c.epoch == number)
    parent, expected, intact = epoch["hash"], 1, True
    for row in connection.execute(query.order_by(turns.c.number)).mappings():
        audit.turns += 1
        if row["number"] != expected:
            yield Fault(pane, number, expected, "was removed")
        elif not (intact := turn_hash(parent, row) == row["hash"]):
            yield Fault(pane, number, expected, "was edited or moved")
        parent, expected = row["hash"], row["number"] + 1
    if end is not None and parent != end and intact:
        yield Fault(pane, number, expected, "was removed, or the turn before it was forged")
