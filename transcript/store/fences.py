"""The hashes of each pane's lines that must not be sent."""

from collections.abc import Set

from sqlalchemy import delete, select, update

from transcript.store.database import Database
from transcript.store.schema import fences
from transcript.store.transcripts import upsert


def load(database: Database, pane: str, redaction: str) -> tuple[frozenset[str], bool]:
    """The hashes, and whether all the lines of the pane's next frame are to join them."""
    query = select(fences.c.hashes, fences.c.redaction).filter_by(pane=pane)
    with database.reading() as connection:
        hashes, stored = connection.execute(query).first() or ("", redaction)
    return frozenset(hashes.split()), stored != redaction


def fenced_panes(database: Database) -> set[str]:
    with database.reading() as connection:
        return set(connection.scalars(select(fences.c.pane)))


def add(
    database: Database, pane: str, hashes: Set[str], redaction: str | None, *, is_all: bool = False
) -> None:
    """Unless these are all of the pane's lines, a fence that waits for a frame goes on waiting."""
    blank = {"pane": pane, "hashes": "", "redaction": redaction}
    mine = select(fences.c.hashes, fences.c.redaction).filter_by(pane=pane).with_for_update()
    with database.writing() as connection:
        connection.execute(upsert(connection, fences).on_conflict_do_nothing(), blank)
        old, stored = connection.execute(mine).one()
        redaction = redaction if is_all or stored == redaction else None
        values = {"hashes": " ".join(hashes | {*old.split()}), "redaction": redaction}
        connection.execute(update(fences).filter_by(pane=pane).values(values))


def copy(source: Database, target: Database) -> None:
    with source.reading() as connection:
        found = connection.execute(select(fences)).all()
    for pane, hashes, redaction in found:
        add(target, pane, set(hashes.split()), redaction)


def remove(database: Database, pane: str) -> None:
    with database.writing() as connection:
        connection.execute(delete(fences).filter_by(pane=pane))
