"""The timeline of a pane that was stored in format 0001, which kept only the model's replies."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any, get_args

from sqlalchemy import Connection, select

from transcript.engine import carry_over
from transcript.pane.news import headline_of, question_of
from transcript.store.schema import turns
from transcript.store.timeline import Entry, EntryKind, as_row
from transcript.verdict import Activity


def timeline_from_turns(connection: Connection, pane: str) -> Iterator[dict[str, Any]]:
    query = select(turns.c.at, turns.c.reply).where(turns.c.pane == pane)
    last: Entry | None = None
    for at, reply in connection.execute(query.order_by(turns.c.epoch, turns.c.number)):
        if not (entry := _entry(at, reply)):
            continue
        before, last = last, entry
        if before and entry.activity == before.activity and entry.question in ("", before.question):
            events = tuple(event for event in entry.events if event not in before.events)
            if not events and entry.headline in ("", before.headline):
                continue
            entry = replace(entry, kind=EntryKind.UPDATE, events=events)
        yield as_row(pane, entry)


def _entry(at: float, reply: str) -> Entry | None:
    """None for a damaged reply: `verify` names that, and it must not keep the database shut."""
    with suppress(ValueError):
        if isinstance(verdict := json.loads(reply), dict):
            activity = verdict.get("activity")
            asked = question_of(verdict) if activity == "waiting" else None
            return Entry(
                at=at,
                source="model",
                activity=activity if activity in get_args(Activity) else None,
                headline=headline_of(verdict, "events"),
                question=asked.prompt if asked else "",
                options=tuple(asked.options) if asked else (),
                events=tuple(filter(None, carry_over.events(verdict))),
            )
    return None
