"""One pane, and the path of a frame through it.

    clean -> read (rules) -> pace (call?) -> decide (state machine) -> call -> commit -> log

`_classify` shows the path, and `_ask_model` the steps of a call. Pacing says
whether a call is due: on each change, or only for a stop, a doubt or a heartbeat.

A call that fails adds no turn, and the rules give the verdict meanwhile. Its lines stay in the
backlog for the next call. Each request that was sent has a ledger row. A rejection or an unusable
reply is also counted in the stored transcript, and enough of those make the pane compact.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, Generic

from transcript.calls.commit import Committer
from transcript.calls.gateway import Gateway
from transcript.calls.io_mode import ASYNC, BLOCKING, IoMode, blocking
from transcript.calls.lock import FifoLock
from transcript.calls.summaries import Summarizer
from transcript.calls.timeline_writer import TimelineWriter
from transcript.calls.trouble_log import TroubleLog
from transcript.core.pane.backlog import PendingScreen
from transcript.core.pane.live_pane import LivePane
from transcript.core.pane.results import Results
from transcript.core.request import CallError, Failure
from transcript.core.result import Model_co, Result, Rules_co
from transcript.core.transcript.history import Transcript
from transcript.core.transcript.machine import State
from transcript.core.transcript.planner import Plan, Planner
from transcript.cost.ledger import LedgerWriter
from transcript.errors import StoreError
from transcript.rules.reader import NOTHING_READ, read
from transcript.screen.clean import PaneCleaner
from transcript.screen.frame import Frame
from transcript.store.transcripts import Transcripts

# Another process has added a turn, or an overflow has lowered the cap. Either calls for a new plan.
_PLAN_AGAIN = (Failure.SUPERSEDED, Failure.OVERFLOW)
_MOST_PLANS = 4


class Pane(Generic[Model_co, Rules_co]):
    """Get one from `Classifier.pane`. Threads and tasks may share it."""

    def __init__(
        self,
        id: str,
        *,
        cleaner: PaneCleaner,
        resume: Callable[[Transcript], LivePane],
        store: Transcripts,
        planner: Planner,
        gateway: Gateway,
        committer: Committer,
        results: Results,
        ledger: LedgerWriter,
        trouble: TroubleLog,
        summarizer: Summarizer,
        timeline: Callable[[str], TimelineWriter],
    ) -> None:
        self.id = id
        self._resume, self._store, self._planner, self._gateway = resume, store, planner, gateway
        self._committer, self._results, self._ledger = committer, results, ledger
        self._trouble, self._summarizer, self._timeline = trouble, summarizer, timeline(id)
        self._lock, self._cleaner, self._reading = FifoLock(), cleaner, NOTHING_READ
        self._live: LivePane | None = None  # loaded on first use

    def classify(self, frame: Frame | str, *, force: bool = False) -> Result[Model_co, Rules_co]:
        """Say what the pane is doing. `force` makes a call even if none is due."""
        return blocking(self._classify(_as_frame(frame), force, BLOCKING))

    async def aclassify(
        self, frame: Frame | str, *, force: bool = False
    ) -> Result[Model_co, Rules_co]:
        """As `classify`. Cancelling it leaves nothing half done."""
        return await self._classify(_as_frame(frame), force, ASYNC)

    async def _classify(self, frame: Frame, force: bool, io: IoMode) -> Result[Any, Any]:
        async with self._lock.held(io) as overtaken:
            live = await self._loaded(io)
            screen = self._cleaner.for_rules(frame)
            reading = self._reading = read(screen, frame.at, self._reading)
            pending = live.add(self._cleaner.for_model(frame, reading.screen), reading, frame.at)
            if force or live.call_is_due():
                result = await self._ask_model(live, pending, overtaken, io)
            else:
                result = await self._hold(live, pending, io)
            return await self._log(live, pending, result, io)

    async def _ask_model(
        self, live: LivePane, pending: PendingScreen, overtaken: Callable[[], bool], io: IoMode
    ) -> Result[Any, Any]:
        plan: Plan | None = None
        errors: list[CallError] = []
        live.begin_call()
        while not errors or (errors[-1].failure in _PLAN_AGAIN and len(errors) < _MOST_PLANS):
            try:
                transcript = await io.database(self._store.load, self.id)
                if transcript.times_forgotten != live.times_forgotten:
                    live = self._live = self._resume(transcript)  # all that it knew must go
                    if errors:  # and so must this frame, which is from before `forget`
                        return self._results.failed(live, pending, plan, errors)
                    pending = live.add(pending.screen, pending.reading, pending.at)
                    live.begin_call()
                if overtaken():  # by a blocking call on the event loop, which skips the lock
                    errors.append(CallError(Failure.SUPERSEDED, "a newer frame was taken first"))
                    return self._results.failed(live, pending, plan, errors)
                explicit = self._gateway.expects_explicit_cache(pending.at)
                plan = self._planner.plan(transcript, pending, explicit=explicit)  # the machine
                answer = await self._gateway.verdict(plan, io)
                row = await io.database(self._committer.commit, live, plan, answer)
            except StoreError as error:
                errors.append(CallError(Failure.STORE, str(error)))
            except CallError as error:
                errors.append(error)
                with suppress(StoreError):
                    await io.database(self._committer.record_failure, live, plan, error)
            else:
                self._trouble.answered()
                return self._results.answered(live, plan, answer.reply, row, errors)
        live.failed(errors[-1])
        self._trouble.failed(errors[-1])
        return self._results.failed(live, pending, plan, errors)

    async def _hold(self, live: LivePane, pending: PendingScreen, io: IoMode) -> Result[Any, Any]:
        """No call. The frame's new lines go with the next one."""
        self._ledger.count_uncalled(self.id, pending.at, live.tokens_not_sent(pending))
        if pending.lost_lines:  # the pane no longer has them, so a restart could not find them
            with suppress(StoreError):
                if not await io.database(self._committer.save_unsent, self.id, live):
                    self._live = None  # it was forgotten
        return self._results.without_call(live, pending)

    async def _log(
        self, live: LivePane, pending: PendingScreen, result: Result[Any, Any], io: IoMode
    ) -> Result[Any, Any]:
        """Add any news to the timeline, unless the frame is from before a `forget`."""
        if result.source == "model":  # it was committed, so it came after any `forget` that was met
            live = self._live or live
        await self._timeline.record(result, pending, live.times_forgotten, io)
        return result

    async def _loaded(self, io: IoMode) -> LivePane:
        if self._live is None:
            stored = Transcript(self.id)
            with suppress(StoreError):  # the first call will meet it again, and say so
                stored = await io.database(self._store.load, self.id)
            self._live = self._live or self._resume(stored)
        return self._live

    def observe(self, frame: Frame | str) -> Result[Model_co, Rules_co]:
        """The rules' verdict, with no call and no write. The frame's lines join the next turn."""
        return blocking(self._observe(_as_frame(frame)))

    async def _observe(self, frame: Frame) -> Result[Any, Any]:
        async with self._lock.held(BLOCKING):
            live = await self._loaded(BLOCKING)
            reading = self._reading = read(self._cleaner.for_rules(frame), frame.at, self._reading)
            pending = live.add(self._cleaner.for_model(frame, reading.screen), reading, frame.at)
            return self._results.by_rules(live, pending)

    def state_at(self, at: float) -> State:
        """Warm or cold, at a time in epoch seconds."""
        return self._results.state(blocking(self._loaded(BLOCKING)), at)

    def note(self, instruction: str) -> None:
        """Instruct the model from the next turn on, leaving every cached prefix as it is."""
        self._committer.add_note(self.id, instruction)
        blocking(self._loaded(BLOCKING)).request_call()

    def reset(self) -> None:
        """Have the next frame open a new epoch."""
        self._store.close_epoch(self.id)
        blocking(self._loaded(BLOCKING)).request_call()

    @property
    def summary(self) -> str | None:
        return self._store.summary(self.id)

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

    def _leave(self) -> None:
        """Store what no call has carried yet."""
        if self._live and self._live.has_unsaved:
            self._committer.save_unsent(self.id, self._live)
        self._ledger.record_uncalled(self.id)
        self._live = None


def _as_frame(frame: Frame | str) -> Frame:
    return frame if isinstance(frame, Frame) else Frame(frame)
