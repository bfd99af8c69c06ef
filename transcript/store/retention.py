"""The only two ways in which text leaves the database. The ledger keeps its totals through both."""

from collections.abc import Collection

from sqlalchemy import delete, exists, select, update

from transcript.errors import StoreError
from transcript.store.database import Database
from transcript.store.schema import epochs, forgotten, panes, timeline, turns
from transcript.store.transcripts import ensure_pane, upsert

# Short transactions, so that running daemons are not held up.
_EPOCHS_AT_ONCE = 200
_ENTRIES_AT_ONCE = 5000


def prune(database: Database, before: float) -> int:
    """Remove the timeline's entries from before `before`, and the closed epochs that ended by then.

    Returns the number of epochs.
    """
    with database.reading() as connection:
        names = connection.scalars(select(panes.c.id).where(panes.c.first_epoch < panes.c.epoch))
        candidates = names.all()
    removed = 0
    for pane in candidates:
        while batch := _prune_oldest(database, pane, before):
            removed += batch
    if _prune_timeline(database, before) or removed:
        database.scrub()
    return removed


def forget(database: Database, pane: str) -> bool:
    """Remove a pane, with its name, epochs, turns and timeline. False if there was none."""
    with database.writing() as connection:
        found = connection.scalar(select(panes.c.id).where(panes.c.id == pane)) is not None
        ensure_pane(connection, pane)  # on PostgreSQL this waits for a first turn in mid-commit
        connection.execute(delete(panes).where(panes.c.id == pane))
        # Running processes see this count move, and drop the lines that they hold in memory.
        first = upsert(connection, forgotten).values(pane=pane, times=1)
        again = {"times": forgotten.c.times + 1}
        connection.execute(first.on_conflict_do_update(index_elements=["pane"], set_=again))
    if not database.scrub():
        raise StoreError(
            f"{database.name}: the pane is deleted, but another program is reading the database,"
            " so its text may remain in the -wal file until that program closes"
        )
    return found


def times_forgotten(database: Database, ids: Collection[str]) -> dict[str, int]:
    """Of those among these panes that have ever been."""
    with database.reading() as connection:
        return dict(connection.execute(select(forgotten).where(forgotten.c.pane.in_(ids))).all())


def _prune_timeline(database: Database, before: float) -> int:
    old = select(timeline.c.id).where(timeline.c.at < before).limit(_ENTRIES_AT_ONCE)
    removed = 0
    while True:
        with database.writing() as connection:
            batch = connection.execute(delete(timeline).where(timeline.c.id.in_(old))).rowcount
        removed += batch
        if batch < _ENTRIES_AT_ONCE:
            return removed


def _prune_oldest(database: Database, pane: str, before: float) -> int:
    recent = exists().where(
        turns.c.pane == pane, turns.c.epoch == epochs.c.number, turns.c.at >= before
    )
    open_epoch = select(panes.c.epoch).where(panes.c.id == pane).scalar_subquery()
    closed = (epochs.c.pane == pane) & (epochs.c.number < open_epoch)
    oldest = select(epochs.c.number, recent).where(closed).order_by(epochs.c.number)
    with database.writing() as connection:
        # Only from the old end, so that what remains is still one chain.
        last = None
        for number, is_recent in connection.execute(oldest.limit(_EPOCHS_AT_ONCE)).all():
            if is_recent:
                break
            last = number
        if last is None:
            return 0
        behind = (panes.c.id == pane) & (panes.c.first_epoch <= last)
        connection.execute(update(panes).where(behind).values(first_epoch=last + 1))
        return connection.execute(delete(epochs).where(closed, epochs.c.number <= last)).rowcount
