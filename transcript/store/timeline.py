"""Adding to panes' timelines. What is new is decided here, against what is stored."""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import Any

from sqlalchemy import Connection, bindparam, insert, select

from transcript.core.pane.timeline import ENDINGS, RECALLED, Entry, EntryKind, news
from transcript.store.database import Database
from transcript.store.schema import timeline
from transcript.store.transcripts import touch

_FIELDS = tuple(field.name for field in fields(Entry))
_LISTS = ("options", "events")  # stored with one item on each line, so that SQL can search them

# Built once: these run on every call.
_NEWEST = (
    select(*timeline.c[_FIELDS])
    .where(timeline.c.pane == bindparam("pane"))
    .order_by(timeline.c.id.desc())
)
_LAST = _NEWEST.limit(1)
_LAST_VERDICTS = _NEWEST.where(timeline.c.source.is_not(None)).limit(RECALLED)
_NEW = insert(timeline)


def add_verdicts(
    database: Database, pane: str, entries: Sequence[Entry], times_forgotten: int
) -> None:
    """Store what is new in them, unless the pane has been forgotten since they were seen."""
    with database.writing() as connection:
        for entry in entries:
            if added := _additions(connection, pane, entry):
                if not touch(connection, pane, entry.at, times_forgotten):
                    return
                connection.execute(_NEW, [as_row(pane, each) for each in added])


def add_endings(database: Database, endings: Sequence[tuple[str, str, float]]) -> None:
    """Each is a pane, one of `ENDINGS`, and a time. A pane with no timeline is left without."""
    with database.writing() as connection:
        for pane, kind, at in endings:
            last = connection.execute(_LAST, {"pane": pane}).first()
            if last and last.kind not in ENDINGS:
                connection.execute(_NEW, as_row(pane, Entry(at=at, kind=kind)))


def as_row(pane: str, entry: Entry) -> dict[str, Any]:
    row = {name: getattr(entry, name) for name in _FIELDS}
    return row | {name: "\n".join(row[name]) for name in _LISTS} | {"pane": pane}


def as_entry(row: Mapping[Any, Any]) -> Entry:
    values: dict[str, Any] = {name: row[name] for name in _FIELDS}
    values |= {name: tuple(row[name].splitlines()) for name in _LISTS}
    return Entry(**values)


def _additions(connection: Connection, pane: str, entry: Entry) -> list[Entry]:
    earlier = connection.execute(_LAST_VERDICTS, {"pane": pane}).mappings()
    new = news(entry, [as_entry(row) for row in earlier])
    added = [new] if new else []
    last = connection.execute(_LAST, {"pane": pane}).first()
    if not last or last.kind not in ENDINGS:
        return added
    if entry.at < last.at:  # its call was still under way when the pane closed
        return []
    if new and new.kind == EntryKind.STATE:
        return added
    return [Entry(at=entry.at, kind=EntryKind.RESUMED, activity=entry.activity), *added]
