"""The timeline of a pane that was stored in format 0001, which kept only the model's replies."""

import json
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, get_args

from sqlalchemy import Connection, select

from transcript.core.pane.timeline import RECALLED, Entry, from_model, news, with_events
from transcript.core.schema import field
from transcript.core.transcript.carry_over import listed_events
from transcript.rules.verdict import Activity
from transcript.store.schema import turns
from transcript.store.timeline import as_row


def timeline_from_turns(connection: Connection, pane: str) -> Iterator[dict[str, Any]]:
    query = select(turns.c.at, turns.c.reply).where(turns.c.pane == pane)
    earlier = deque[Entry](maxlen=RECALLED)
    for at, reply in connection.execute(query.order_by(turns.c.epoch, turns.c.number)):
        if (entry := _entry(at, reply)) and (new := news(entry, earlier)):
            earlier.appendleft(new)
            yield as_row(pane, new)


def _entry(at: float, reply: str) -> Entry | None:
    """None for a damaged reply: `verify` names that, and it must not keep the database shut."""
    with suppress(ValueError):
        if isinstance(verdict := json.loads(reply), dict):
            said = field(verdict, "activity")
            entry = from_model(at, verdict, said if said in get_args(Activity) else None)
            return with_events(entry, listed_events(verdict))
    return None
