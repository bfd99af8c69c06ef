"""How a pane's text leaves the database, or stops being used. The ledger keeps its totals."""

import math
from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, delete, exists, func, literal, select, update

from transcript.errors import StoreError
from transcript.store.database import Database
from transcript.store.schema import DAY_S, epochs, forgotten, panes, timeline, turns
from transcript.store.transcripts import ensure_pane, upsert

# Short transactions, so that running daemons are not held up.
_EPOCHS_AT_ONCE = 200
_ENTRIES_AT_ONCE = 5000
_HAS_NO_ROWS = [~exists().where(table.c.pane == panes.c.id) for table in (epochs, timeline)]
_NO_SUMMARY = {"summary": None, "summary_expires_at": None}
# A pane's row with nothing for a next call to build on.
_NO_CONVERSATION = {"state": "cold", "memory": "{}", "unsent": "[]", "pacing": "{}", **_NO_SUMMARY}


class Pruned(NamedTuple):
    epochs: int
    panes: int


def prune(
    database: Database, now: float, days: float | None, *, whole_panes: bool, override: bool = False
) -> Pruned:
    """Remove the epochs whose turns have all expired, and the expired entries and summaries.

    Text expires by the policy that wrote it. What an earlier release stored goes by its pane's last
    writer, or with none by `days`. With `override`, everything goes by `days`. With `whole_panes`,
    a pane with nothing left and no news for that long goes too, with its notes and name.
    """
    kept = literal(math.inf if days is None else days)
    before = now - (kept if override else func.coalesce(panes.c.keep_days, kept)) * DAY_S

    def has_expired(
        expires_at: ColumnElement[float], at: ColumnElement[float]
    ) -> ColumnElement[bool]:
        return at < before if override else func.coalesce(expires_at < now, at < before)

    in_epoch = turns.c.pane == epochs.c.pane, turns.c.epoch == epochs.c.number
    has_live_turn = exists().where(*in_epoch, ~has_expired(turns.c.expires_at, turns.c.at))
    has_live_turn = has_live_turn.correlate(epochs, panes)
    oldest = select(panes.c.id).join(epochs).where(epochs.c.number == panes.c.first_epoch)
    is_silent = panes.c.at < before
    summary_has_expired = has_expired(panes.c.summary_expires_at, panes.c.at)
    # Each of these two goes by an index.
    latest = select(func.max(before)).select_from(panes).correlate(None).scalar_subquery()
    old_entries = select(timeline.c.id).join(panes)
    old_entries = old_entries.where(timeline.c.at < latest, timeline.c.at < before)
    expired = select(timeline.c.id).where(timeline.c.expires_at < now)
    by_expiry = old_entries.where(timeline.c.expires_at.is_(None)).union(expired)
    with database.reading() as connection:
        candidates = connection.scalars(oldest.where(~has_live_turn)).all()
        entries = connection.scalars(old_entries if override else by_expiry).all()
        silent = connection.scalars(select(panes.c.id).where(is_silent | summary_has_expired)).all()

    removed, gone = 0, 0
    for pane in candidates:
        while batch := _prune_oldest(database, pane, has_live_turn):
            removed += batch
    for start in range(0, len(entries), _ENTRIES_AT_ONCE):
        with database.writing() as connection:
            chosen = timeline.c.id.in_(entries[start : start + _ENTRIES_AT_ONCE])
            connection.execute(delete(timeline).where(chosen))
    for pane in silent:
        mine, empty = update(panes).filter_by(id=pane), delete(panes).filter_by(id=pane)
        with database.writing() as connection:
            connection.execute(mine.where(summary_has_expired).values(_NO_SUMMARY))
            connection.execute(mine.where(is_silent).values(unsent="[]", pacing="{}"))
            if whole_panes:
                gone += connection.execute(empty.where(is_silent, *_HAS_NO_ROWS)).rowcount
    if removed or entries or silent:
        database.scrub()
    return Pruned(removed, gone)


def forget(database: Database, pane: str) -> bool:
    """Remove a pane, with its name, epochs, turns and timeline. False if there was none."""
    with database.writing() as connection:
        found = connection.scalar(select(panes.c.id).where(panes.c.id == pane)) is not None
        ensure_pane(connection, pane)  # on PostgreSQL this waits for a first turn in mid-commit
        connection.execute(delete(panes).where(panes.c.id == pane))
        _count_fresh_start(connection, pane)
    if not database.scrub():
        raise StoreError(
            f"{database.name}: the pane is deleted, but another program is reading the database,"
            " so its text may remain in the -wal file until that program closes"
        )
    return found


def release(database: Database, pane: str) -> None:
    """Leave a pane's turns and log for reading, and have the next use of its id start afresh."""
    with database.writing() as connection:
        released = update(panes).filter_by(id=pane).values(_NO_CONVERSATION | {"notes": "[]"})
        connection.execute(released)
        _count_fresh_start(connection, pane)


def drop_unsent(database: Database, pane: str) -> None:
    """Drop the lines that wait for a call, and have every process open the pane anew."""
    with database.writing() as connection:
        connection.execute(update(panes).filter_by(id=pane).values(unsent="[]"))
        _count_fresh_start(connection, pane)


def times_forgotten(database: Database, ids: Collection[str]) -> dict[str, int]:
    """Of those among these panes that have ever been."""
    with database.reading() as connection:
        return dict(connection.execute(select(forgotten).where(forgotten.c.pane.in_(ids))).all())


def _count_fresh_start(connection: Connection, pane: str) -> None:
    """Running processes see this count move, and drop what they hold of the pane in memory."""
    first = upsert(connection, forgotten).values(pane=pane, times=1)
    again = {"times": forgotten.c.times + 1}
    connection.execute(first.on_conflict_do_update(index_elements=["pane"], set_=again))


def _prune_oldest(database: Database, pane: str, has_live_turn: ColumnElement[bool]) -> int:
    mine = panes.c.id == pane
    oldest = (
        select(epochs.c.number, has_live_turn).join(panes).where(mine).order_by(epochs.c.number)
    )
    with database.writing() as connection:
        open_epoch = connection.scalar(select(panes.c.epoch).where(mine).with_for_update())
        # Only from the old end, so that what remains is still one chain.
        last = None
        for number, is_recent in connection.execute(oldest.limit(_EPOCHS_AT_ONCE)).all():
            if is_recent:
                break
            last = number
        if last is None:
            return 0
        moved: dict[str, object] = {"first_epoch": last + 1}
        if last == open_epoch:
            # The triggers keep the open epoch, so an empty one takes its place. The new head
            # makes a call that was planned on the old one start again.
            moved = {**_NO_CONVERSATION, "epoch": last + 1, "first_epoch": last + 2, "head": ""}
        connection.execute(update(panes).where(mine).values(moved))
        expired = delete(epochs).where(epochs.c.pane == pane, epochs.c.number <= last)
        return connection.execute(expired).rowcount
