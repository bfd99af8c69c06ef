"""Adding one pane's results to its timeline."""

from collections import deque
from contextlib import suppress
from dataclasses import replace
from typing import Any

from transcript.calls.io_mode import IoMode
from transcript.core.pane import timeline
from transcript.core.pane.backlog import PendingScreen
from transcript.core.pane.timeline import Entry
from transcript.core.request import Failure
from transcript.core.result import Result
from transcript.core.schema import ReplySchema
from transcript.errors import StoreError
from transcript.store.database import Database
from transcript.store.timeline import add_verdicts

_UNWRITTEN_ENTRIES = 200


class TimelineWriter:
    def __init__(self, database: Database, schema: ReplySchema, pane: str) -> None:
        self._database, self._schema, self._pane = database, schema, pane
        self._state: object = None  # of the last result, so that most frames need no database
        self._times_forgotten = 0
        self._unwritten = deque[Entry](maxlen=_UNWRITTEN_ENTRIES)

    async def record(
        self, result: Result[Any, Any], pending: PendingScreen, times_forgotten: int, io: IoMode
    ) -> None:
        """`times_forgotten` is from before the frame, so that a `forget` since then covers it."""
        error = result.error or ""
        if error.startswith(Failure.SUPERSEDED):  # whoever came first has recorded a newer frame
            return
        if times_forgotten != self._times_forgotten:
            self._times_forgotten, self._state = times_forgotten, None
            self._unwritten.clear()
        if entry := self._entry(result, pending):
            self._unwritten.append(entry)
        if self._unwritten and not error.startswith(Failure.STORE):
            entries = list(self._unwritten)
            with suppress(StoreError):
                await io.database(
                    add_verdicts, self._database, self._pane, entries, times_forgotten
                )
                self._unwritten.clear()

    def _entry(self, result: Result[Any, Any], pending: PendingScreen) -> Entry | None:
        """None if the result says what the last one said."""
        reading, answered = pending.reading, result.source == "model"
        is_models = answered or result.source == "unchanged"
        said = self._schema.activity(result.verdict) if is_models else None
        # The model reports the events in its next answer, unless it cannot be reached.
        events = reading.events if result.source == "fallback" else result.new_events
        before, self._state = self._state, (said or reading.activity, reading.question)
        if self._state == before and not answered and not (events and pending.change):
            return None
        if answered or said:
            entry = timeline.from_model(pending.at, result.verdict, said)
            entry = timeline.with_dialog(replace(entry, activity=said or reading.activity), reading)
        else:
            entry = timeline.from_rules(pending.at, reading)
        return timeline.with_events(entry, events)
