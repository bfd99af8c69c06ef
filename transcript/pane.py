"""One pane, and the path of a frame through it: clean, decide, call, commit."""

from contextlib import suppress
from typing import Generic

from transcript.calls.commit import Committer
from transcript.calls.gateway import Gateway
from transcript.calls.io_mode import ASYNC, BLOCKING, IoMode, blocking
from transcript.calls.lock import FifoLock
from transcript.calls.summaries import Summarizer
from transcript.core.backlog import Backlog, PendingScreen
from transcript.core.history import Transcript
from transcript.core.machine import State, state_at
from transcript.core.planner import Plan, Planner
from transcript.core.policy import Policy
from transcript.core.replies import Model
from transcript.core.request import CallError, Failure
from transcript.core.result import LastAnswer, Result, Results
from transcript.cost.ledger import LedgerWriter
from transcript.errors import StoreError
from transcript.rules.reader import Reader
from transcript.screen.clean import Cleaner, one_line
from transcript.screen.frame import Frame
from transcript.store.transcripts import Transcripts

# A lost race or an overflow changes the facts, so the frame is planned again, a few times at most.
_PLAN_AGAIN = (Failure.SUPERSEDED, Failure.OVERFLOW)
_MOST_PLANS = 4
_NOTE_CHARS = 1000


class Pane(Generic[Model]):
    """Get one from `Classifier.pane`. Threads and tasks may share it."""

    def __init__(
        self,
        id: str,
        *,
        policy: Policy,
        store: Transcripts,
        ledger: LedgerWriter,
        planner: Planner,
        gateway: Gateway,
        committer: Committer,
        summarizer: Summarizer,
        results: Results[Model],
    ) -> None:
        self.id = id
        self._policy, self._store, self._ledger = policy, store, ledger
        self._planner, self._gateway, self._committer = planner, gateway, committer
        self._summarizer, self._results = summarizer, results
        self._lock, self._cleaner, self._reader = FifoLock(), Cleaner(), Reader()
        self._instructed = False  # a note or a reset awaits the next call
        stored = Transcript(id)
        with suppress(StoreError):  # the first call will meet it again, and say so
            stored = store.load(id)
        self._answered_at = stored.answered_at
        self._last = results.resume(stored)
        self._backlog = Backlog(policy, stored.memory)

    def classify(self, frame: Frame | str, *, force: bool = False) -> Result[Model]:
        """Say what the pane is doing. `force` makes a call even if nothing has changed."""
        return blocking(self._classify(_as_frame(frame), force, BLOCKING))

    async def aclassify(self, frame: Frame | str, *, force: bool = False) -> Result[Model]:
        """As `classify`. Cancelling it leaves the transcript as it was."""
        return await self._classify(_as_frame(frame), force, ASYNC)

    async def _classify(self, frame: Frame, force: bool, io: IoMode) -> Result[Model]:
        async with self._lock.held(io):
            screen = self._reader.read(self._cleaner.screen(frame), frame.at).screen
            if self._last and not (force or self._instructed) and self._backlog.was_sent(screen):
                self._ledger.skip(self.id)
                return self._results.unchanged(self._last, frame.at)
            return await self._ask_model(self._backlog.add(screen, frame.at), io)

    async def _ask_model(self, pending: PendingScreen, io: IoMode) -> Result[Model]:
        self._last, self._instructed = None, False
        explicit = self._gateway.expects_explicit_cache(pending.at)
        plan: Plan | None = None
        errors: list[CallError] = []
        while not errors or (errors[-1].failure in _PLAN_AGAIN and len(errors) < _MOST_PLANS):
            try:
                transcript = self._store.load(self.id)  # another process may have added a turn
                plan = self._planner.plan(transcript, pending, explicit=explicit)
                answer = await self._gateway.verdict(plan, self._results.schema, io)
                row, memory = self._committer.commit(plan, answer)
            except StoreError as error:
                errors.append(CallError(Failure.STORE, str(error)))
            except CallError as error:
                errors.append(error)
                if plan:
                    self._committer.record_failure(plan, error, self._backlog)
            else:
                self._backlog.mark_sent(pending.screen)
                self._last, self._answered_at = LastAnswer(answer.value, memory), pending.at
                self._gateway.report(None)
                return self._results.answered(self._last, plan, row, errors)
        self._gateway.report(errors[-1])
        return self._results.failed(pending, plan, errors)

    def observe(self, frame: Frame | str) -> Result[Model]:
        """The rules' verdict, with no call and no write. The frame's lines join the next turn."""
        return blocking(self._observe(_as_frame(frame)))

    def state_at(self, at: float) -> State:
        """Warm or cold, at a time in epoch seconds."""
        return state_at(at, self._answered_at, self._results.idle_s)

    def note(self, instruction: str) -> None:
        """Instruct the model from the next turn on, leaving every cached prefix as it is."""
        text = one_line(instruction, _NOTE_CHARS)
        if not text or len(instruction) > _NOTE_CHARS:
            raise ValueError(f"a note must have between 1 and {_NOTE_CHARS} characters")
        self._store.add_note(self.id, text, self._policy.max_notes)
        self._instructed = True

    def reset(self) -> None:
        """Have the next frame open a new epoch."""
        self._store.close_epoch(self.id)
        self._instructed = True

    @property
    def summary(self) -> str | None:
        return self._store.summary(self.id)

    def summarize(self, frame: Frame | str) -> str | None:
        """Refresh `summary` from deep scrollback, in a separate call. None if that failed."""
        return blocking(self._summarizer.summarize(self.id, _as_frame(frame), BLOCKING))

    async def asummarize(self, frame: Frame | str) -> str | None:
        return await self._summarizer.summarize(self.id, _as_frame(frame), ASYNC)

    async def _observe(self, frame: Frame) -> Result[Model]:
        async with self._lock.held(BLOCKING):
            screen = self._reader.read(self._cleaner.screen(frame), frame.at).screen
            pending = self._backlog.add(screen, frame.at)
            return self._results.by_rules(pending, self.state_at(frame.at))

    def _leave(self) -> None:
        """Store the lines that no call has carried yet, for whoever takes the pane up next."""
        if self._backlog.lines:
            with suppress(StoreError):
                stored = self._store.load(self.id)
                memory = stored.memory.model_copy(update={"backlog": self._backlog.lines})
                self._store.save_memory(stored, memory)
        self._ledger.record_skipped(self.id)


def _as_frame(frame: Frame | str) -> Frame:
    return frame if isinstance(frame, Frame) else Frame(frame)
