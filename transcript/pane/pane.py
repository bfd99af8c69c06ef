"""One pane, and the path of a frame through it.

    frame -> clean -> read (rules) -> step -> changes -> the result, and the log
                                      |  ^
                            a call is due  its answer, or its failure
                                      v  |
                      decide (the state machine) -> call -> commit

All that is known of the pane is one immutable `PaneState`. `core/pane/step.py` moves it on, and the
table in `core/pane/pacing.py` says when a call is due.

`read` takes a frame as far as its changes, and `call` makes the call that is due. Calls queue, so
at most one is in flight. Reading never joins that queue: a frame that comes during a call is
reported at once, and its lines go with the next call. `classify` queues, and then does both.
"""

from dataclasses import replace
from itertools import count
from typing import Any, Generic

from transcript.calls.caller import OVERTAKEN, Call, Caller
from transcript.calls.io_mode import ASYNC, BLOCKING, IoMode, blocking
from transcript.calls.lock import FifoLock
from transcript.calls.pane_store import PaneStore
from transcript.calls.state_holder import StateHolder
from transcript.calls.summaries import Summarizer
from transcript.engine.machine import State
from transcript.pane import pacing
from transcript.pane.result import Model_co, Result, Rules_co
from transcript.pane.results import ResultMaker
from transcript.pane.state import Outage, PaneState
from transcript.pane.step import CallBegun, Overtaken, Requested, Seen
from transcript.providers.request import Failure
from transcript.rules.reader import read
from transcript.screen.clean import PaneCleaner
from transcript.screen.frame import Frame


class Pane(Generic[Model_co, Rules_co]):
    """Get one from `Classifier.pane`. Threads and tasks may share it."""

    def __init__(
        self,
        id: str,
        store: PaneStore,
        caller: Caller,
        results: ResultMaker,
        summarizer: Summarizer,
    ) -> None:
        self.id = id
        self._store, self._caller, self._results = store, caller, results
        self._summarizer, self._policy = summarizer, results.policy
        self._cleaner = PaneCleaner(self._policy.cleaning)
        self._agents = self._policy.known_agents
        self._queue = FifoLock()  # held throughout a call
        self._holder = StateHolder(id, store)
        self._arrivals, self._newest_seen = count(1), 0

    def classify(self, frame: Frame | str, *, force: bool = False) -> Result[Model_co, Rules_co]:
        """Say what the pane is doing. `force` makes a call even if none is due."""
        return blocking(self._classify(_as_frame(frame), force, BLOCKING))

    async def aclassify(
        self, frame: Frame | str, *, force: bool = False
    ) -> Result[Model_co, Rules_co]:
        """As `classify`. Cancelling it leaves nothing half done."""
        return await self._classify(_as_frame(frame), force, ASYNC)

    def read(self, frame: Frame | str) -> Result[Model_co, Rules_co]:
        """The first half of `classify`. It makes no call, and waits for none."""
        return blocking(self._read(_as_frame(frame), BLOCKING))

    async def aread(self, frame: Frame | str) -> Result[Model_co, Rules_co]:
        return await self._read(_as_frame(frame), ASYNC)

    def call(self) -> Result[Model_co, Rules_co] | None:
        """The second half: the call that is due for the latest frame. None if none is."""
        return blocking(self._call(BLOCKING))

    async def acall(self) -> Result[Model_co, Rules_co] | None:
        return await self._call(ASYNC)

    def observe(self, frame: Frame | str) -> Result[Model_co, Rules_co]:
        """The rules' verdict, with no call and no write. The frame's lines join the next turn."""
        blocking(self._holder.load(BLOCKING))
        result = self._results.by_rules(self._see(_as_frame(frame)))
        return self._with_changes(replace(result, failure=None, error=None, fix=None))

    async def _classify(self, frame: Frame, force: bool, io: IoMode) -> Result[Any, Any]:
        arrival = next(self._arrivals)
        async with self._queue.held(io):
            await self._holder.load(io)
            if arrival < self._newest_seen:
                return self._overtaken(frame)
            seen, call = await self._see_and_call(frame, arrival, force, io)
            if not (call or self._holder.state.has_frame):  # it met a `forget`, so it starts again
                seen, call = await self._see_and_call(frame, arrival, force, io)
        if not call:
            self._caller.count_uncalled(self.id, seen)
            return self._with_changes(self._results.of(seen, waited=True))
        # The result is for this frame, even if `read` or `observe` has had a newer one meanwhile.
        result = call.added_to(self._results.of(call.state, waited=True))
        stale = result.source == "model" and self._holder.state.moved_on
        return self._with_changes(replace(result, stale=True) if stale else result)

    async def _see_and_call(
        self, frame: Frame, arrival: int, force: bool, io: IoMode
    ) -> tuple[PaneState, Call | None]:
        if force:
            self._holder.step(Requested())
        seen = self._see(frame, arrival, awaits_call=True)
        call = await self._call_if_due(io)
        await self._holder.write(io)
        return seen, call

    async def _read(self, frame: Frame, io: IoMode) -> Result[Any, Any]:
        await self._holder.load(io)
        seen = self._see(frame)
        await self._holder.write(io)
        if not self._holder.state.has_frame:  # it met a `forget`, so it starts again
            seen = self._see(frame)
            await self._holder.write(io)
        if not pacing.due_now(seen, self._policy):
            self._caller.count_uncalled(self.id, seen)
        return self._latest(seen)

    async def _call(self, io: IoMode) -> Result[Any, Any] | None:
        async with self._queue.held(io):
            if not pacing.due_now(before := self._holder.state, self._policy):
                return None
            call = await self._call_if_due(io)
            await self._holder.write(io)
        return call.added_to(self._latest(before)) if call else self._latest(before)

    def _see(self, frame: Frame, arrival: int = 0, *, awaits_call: bool = False) -> PaneState:
        """Clean, read and step. `arrival` is the frame's place in line, if it has queued."""
        with self._holder.lock:
            self._newest_seen = max(self._newest_seen, arrival or next(self._arrivals))
            return self._holder.step(self._seen(frame, awaits_call=awaits_call))

    def _seen(self, frame: Frame, *, awaits_call: bool = False) -> Seen:
        before = self._holder.state.reading
        reading = read(self._cleaner.for_rules(frame), frame.at, before, self._agents)
        screen = self._cleaner.for_model(frame, reading.screen)
        context = self._cleaner.context(frame, verbatim=self._policy.verbatim)
        return Seen(reading, screen, self._caller.room, context, awaits_call)

    def _overtaken(self, frame: Frame) -> Result[Any, Any]:
        """A newer frame was seen while this one queued, so only its lines are kept."""
        with self._holder.lock:
            old = self._seen(frame)
            state = self._holder.step(Overtaken(old.screen))
        why = Outage(1, Failure.SUPERSEDED, OVERTAKEN)
        return self._results.by_rules(replace(state, reading=old.reading, outage=why))

    async def _call_if_due(self, io: IoMode) -> Call | None:
        with self._holder.lock:
            if not (reason := pacing.due_now(self._holder.state, self._policy)):
                return None
            about = self._holder.step(CallBegun())
        return await self._caller.call(self._holder, about, reason, io)

    def _latest(self, last_known: PaneState) -> Result[Any, Any]:
        """The result for the newest state. After a `forget`, only the rules' reading is left."""
        with self._holder.lock:
            state = self._holder.state
            if not state.has_frame:
                result = self._results.of(PaneState(reading=last_known.reading), waited=False)
                return self._with_changes(replace(result, due_at=None, call_at=None, due_for=None))
            return self._with_changes(self._results.of(state, waited=False))

    def _with_changes(self, result: Result[Any, Any]) -> Result[Any, Any]:
        changes = self._holder.take_changes()
        return replace(result, changes=changes) if changes else result

    def state_at(self, at: float) -> State:
        """Warm or cold, at a time in epoch seconds."""
        blocking(self._holder.load(BLOCKING))
        return self._results.cache_state(self._holder.state, at)

    def note(self, instruction: str) -> None:
        """Instruct the model from the next turn on, leaving every cached prefix as it is."""
        self._store.add_note(self.id, instruction)
        blocking(self._holder.load(BLOCKING))
        self._holder.step(Requested())

    def reset(self) -> None:
        """Have the next frame open a new epoch."""
        self._store.transcripts.close_epoch(self.id)
        blocking(self._holder.load(BLOCKING))
        self._holder.step(Requested())

    @property
    def summary(self) -> str | None:
        return self._store.transcripts.summary(self.id)

    def summarize(
        self, frame: Frame | str, *, system_prompt: str | None = None, schema: object = None
    ) -> str | None:
        """Refresh `summary` from deep scrollback, in a separate call. None if that failed."""
        frame, summarize = _as_frame(frame), self._summarizer.summarize
        return blocking(summarize(self.id, frame, system_prompt, schema, BLOCKING))

    async def asummarize(
        self, frame: Frame | str, *, system_prompt: str | None = None, schema: object = None
    ) -> str | None:
        frame = _as_frame(frame)
        return await self._summarizer.summarize(self.id, frame, system_prompt, schema, ASYNC)

    def _release(self) -> None:
        """Store what no call has carried yet, and free the memory."""
        self._holder.unload()
        self._caller.record_uncalled(self.id)


def _as_frame(frame: Frame | str) -> Frame:
    return frame if isinstance(frame, Frame) else Frame(frame)
