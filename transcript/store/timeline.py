"""Panes' timelines, which `transcript log` shows: their changes, and what was done to them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from enum import StrEnum
from typing import Any

from sqlalchemy import Connection, bindparam, insert, select

from transcript.change import Change
from transcript.screen.clean import one_line
from transcript.store.database import Database
from transcript.store.schema import timeline
from transcript.store.transcripts import ensure_pane

_RECALLED = 40  # entries, for the events in them
_CHARS = 400


class EntryKind(StrEnum):
    STATE = "state"  # a new activity, or a new question
    UPDATE = "update"  # a new headline or new events, in the same state
    RESUMED = "resumed"  # the pane is watched again, and is in the state in which it was left
    ANSWERED = "answered"  # by `answer`; the headline is the choice
    SENT = "sent"  # by `send`; the headline is the prompt
    CLOSED = "closed"
    EXCLUDED = "excluded"  # the pane is still open, but is no longer watched
    STOPPED = "stopped"  # the daemon, not the pane; one that is killed writes none


ACTIONS = (EntryKind.ANSWERED, EntryKind.SENT)
ENDINGS = (EntryKind.CLOSED, EntryKind.EXCLUDED, EntryKind.STOPPED)
_KIND_OF_CHANGE = {"words": EntryKind.UPDATE, "resumed": EntryKind.RESUMED}


@dataclass(frozen=True, slots=True, kw_only=True)
class Entry:
    """Each text in it is one printable, redacted line."""

    at: float
    kind: str = EntryKind.STATE
    source: str | None = None  # of a state or an update: `model` or `rules`
    activity: str | None = None
    headline: str = ""
    question: str = ""
    options: tuple[str, ...] = ()
    dialog: str = ""  # the question's id
    events: tuple[str, ...] = ()


_FIELDS = tuple(field.name for field in fields(Entry))
_LISTS = ("options", "events")  # stored with one item on each line, so that SQL can search them
_NEWEST = (
    select(*timeline.c[_FIELDS])
    .where(timeline.c.pane == bindparam("pane"))
    .order_by(timeline.c.id.desc())
)
_LAST = _NEWEST.where(*(timeline.c.kind != kind for kind in ACTIONS)).limit(1)
_LAST_VERDICTS = _NEWEST.where(timeline.c.source.is_not(None)).limit(_RECALLED)
_NEW = insert(timeline)


def entries_for(connection: Connection, pane: str, changes: Sequence[Change]) -> list[Entry]:
    """Those that the timeline needs, which depends on whether the pane's watching had ended."""
    entries = list(map(_entry, changes))
    last = connection.execute(_LAST, {"pane": pane}).first() if entries else None
    if last and last.kind in ENDINGS:
        # A call may still have been under way when the pane closed.
        return [entry for entry in entries if entry.at >= last.at]
    return [entry for entry in entries if entry.kind != EntryKind.RESUMED]


def add(connection: Connection, pane: str, entries: Sequence[Entry]) -> None:
    if entries:
        connection.execute(_NEW, [as_row(pane, entry) for entry in entries])


def add_action(
    database: Database, pane: str, kind: EntryKind, at: float, question: str, text: str
) -> None:
    """`kind` is one of `ACTIONS`, and `text` the answer or the prompt."""
    entry = Entry(
        at=at, kind=kind, headline=one_line(text, _CHARS), question=one_line(question, _CHARS)
    )
    with database.writing() as connection:
        ensure_pane(connection, pane)
        connection.execute(_NEW, as_row(pane, entry))


def add_endings(database: Database, endings: Sequence[tuple[str, str, float]]) -> None:
    """Each is a pane, one of `ENDINGS`, and a time. A pane with no timeline is left without."""
    with database.writing() as connection:
        for pane, kind, at in endings:
            last = connection.execute(_LAST, {"pane": pane}).first()
            if last and last.kind not in ENDINGS:
                connection.execute(_NEW, as_row(pane, Entry(at=at, kind=kind)))


def last_verdicts(database: Database, pane: str) -> list[Entry]:
    """The pane's last few states and updates, oldest first."""
    with database.reading() as connection:
        rows = connection.execute(_LAST_VERDICTS, {"pane": pane}).mappings().all()
    return [as_entry(row) for row in reversed(rows)]


def last_known_at(database: Database, pane: str) -> float:
    """The time of the pane's last entry, which is when its watching ended if that was logged."""
    with database.reading() as connection:
        last = connection.execute(_LAST, {"pane": pane}).first()
    return last.at if last else 0.0


def start_of_state(entries: Sequence[Entry]) -> float | None:
    """When the last state among them began. A restart begins none."""
    return next((entry.at for entry in reversed(entries) if entry.kind == EntryKind.STATE), None)


def as_row(pane: str, entry: Entry) -> dict[str, Any]:
    row = {name: getattr(entry, name) for name in _FIELDS}
    return row | {name: "\n".join(row[name]) for name in _LISTS} | {"pane": pane}


def as_entry(row: Mapping[Any, Any]) -> Entry:
    values: dict[str, Any] = {name: row[name] for name in _FIELDS}
    values |= {name: tuple(row[name].splitlines()) for name in _LISTS}
    return Entry(**values)


def _entry(change: Change) -> Entry:
    kind, asked = _KIND_OF_CHANGE.get(change.kind, EntryKind.STATE), change.question
    if kind is EntryKind.RESUMED:
        return Entry(at=change.at, kind=kind, activity=change.activity)
    return Entry(
        at=change.at,
        kind=kind,
        source=change.source,
        activity=change.activity,
        headline=change.headline,
        question=asked.prompt if asked else "",
        options=tuple(asked.options) if asked else (),
        dialog=change.question_id,
        events=change.events,
    )
