"""The hashes of each pane's lines that must not be sent."""

from collections.abc import Set

from sqlalchemy import delete, select, update

from transcript.store.database import Database
from transcript.store.schema import fences
from transcript.store.transcripts import upsert


def load(database: Database, pane: str) -> tuple[frozenset[str], bool]:
    """The hashes, and whether all the lines of the pane's next frame are to join them."""
    query = select(fences.c.hashes, fences.c.takes_next_frame).filter_by(pane=pane)
    with database.reading() as connection:
        hashes, takes_next_frame = connection.execute(query).first() or ("", False)
    return frozenset(hashes.split()), takes_next_frame


def fenced_panes(database: Database) -> set[str]:
    with database.reading() as connection:
        return set(connection.scalars(select(fences.c.pane)))


def add(
    database: Database,
    pane: str,
    hashes: Set[str] = frozenset(),
    takes_next_frame: bool | None = None,
) -> None:
    """None leaves `takes_next_frame` as it is."""
    blank = {"pane": pane, "hashes": "", "takes_next_frame": False}
    mine = select(fences.c.hashes).filter_by(pane=pane).with_for_update()
    with database.writing() as connection:
        connection.execute(upsert(connection, fences).on_conflict_do_nothing(), blank)
        values: dict[str, object] = {
            "hashes": " ".join(hashes | {*connection.scalars(mine).one().split()})
        }
        if takes_next_frame is not None:
            values["takes_next_frame"] = takes_next_frame
        connection.execute(update(fences).filter_by(pane=pane).values(values))


def remove(database: Database, pane: str) -> None:
    with database.writing() as connection:
        connection.execute(delete(fences).filter_by(pane=pane))
