"""One pane, and the path of a frame through it: prepare, decide, call, commit.

A frame is cleaned into a screen. If only spinners have moved, the last verdict stands. Otherwise
the planner reads the pane's stored epoch and decides. It can extend the epoch with a delta, so that
the provider sees its last request again plus one turn, and bills the old part at the cached price.
Or it can open a new epoch with a keyframe, for a named reason. The turn and its reply are then
committed together. If anything fails on the way, the transcript stays as it was, rules give the
verdict, and the next frame tries again.
"""

from contextlib import suppress
from typing import Generic

from transcript.calls.io_mode import ASYNC, BLOCKING, FifoLock, Wait, blocking
from transcript.core import remember
from transcript.core.backlog import Backlog, PendingScreen
from transcript.core.history import Transcript
from transcript.core.planner import Plan
from transcript.core.replies import Model
from transcript.core.request import CallError, Failure
from transcript.core.result import Result, answered, by_rules, fallen_back, resumed, standing
from transcript.engine import Engine
from transcript.errors import StoreError
from transcript.screen.clean import Cleaner, one_line
from transcript.screen.frame import Frame

# A lost race or an overflow changes the facts, so the frame is planned again, a few times at most.
_PLAN_AGAIN = (Failure.SUPERSEDED, Failure.OVERFLOW)
_MOST_PLANS = 4
_NOTE_CHARS = 1000


class Pane(Generic[Model]):
    """Get one from `Classifier.pane`. Threads and tasks may share it."""

    def __init__(self, id: str, engine: Engine[Model]) -> None:
        self.id = id
        self._engine = engine
        self._turnstile = FifoLock()
        self._cleaner = Cleaner()
        self._standing: Result[Model] | None = None  # the result for a frame that changes nothing
        self._instructed = False  # a note or a reset awaits the next call
        stored = Transcript(id)
        with suppress(StoreError):  # the first call will meet it again, and say so
            stored = engine.transcripts.load(id)
            self._standing = resumed(stored, engine.prefix, engine.schema, engine.simulated)
        self._tracker = Backlog(engine.policy, stored.memory)

    def classify(self, frame: Frame | str, *, force: bool = False) -> Result[Model]:
        """Say what the pane is doing. `force` makes a call even if nothing has changed."""
        return blocking(self._classify(_as_frame(frame), force, BLOCKING))

    async def aclassify(self, frame: Frame | str, *, force: bool = False) -> Result[Model]:
        """As `classify`. Cancelling it leaves the transcript as it was."""
        return await self._classify(_as_frame(frame), force, ASYNC)

    def observe(self, frame: Frame | str) -> Result[Model]:
        """The rules' verdict, with no call and no write. The frame's lines join the next turn."""
        return blocking(self._observe(_as_frame(frame)))

    def note(self, instruction: str) -> None:
        """Instruct the model from the next turn on, leaving every cached prefix as it is."""
        text = one_line(instruction, _NOTE_CHARS)
        if not text or len(instruction) > _NOTE_CHARS:
            raise ValueError(f"a note must have between 1 and {_NOTE_CHARS} characters")
        self._engine.transcripts.add_note(self.id, text, self._engine.policy.max_notes)
        self._instructed = True

    def reset(self) -> None:
        """Have the next frame open a new epoch."""
        self._engine.transcripts.close_epoch(self.id)
        self._instructed = True

    @property
    def summary(self) -> str | None:
        return self._engine.transcripts.summary(self.id)

    def summarize(self, frame: Frame | str) -> str | None:
        """Refresh `summary` from deep scrollback, in a separate call. None if that failed."""
        return blocking(self._engine.summarize(self.id, _as_frame(frame), BLOCKING))

    async def asummarize(self, frame: Frame | str) -> str | None:
        return await self._engine.summarize(self.id, _as_frame(frame), ASYNC)

    async def _classify(self, frame: Frame, force: bool, wait: Wait) -> Result[Model]:
        engine = self._engine
        async with self._turnstile.passed(wait):
            screen = self._cleaner.screen(frame)
            must_call = force or self._instructed
            if self._standing and not must_call and self._tracker.unchanged(screen):
                engine.books.skip(self.id)
                return self._standing

            self._standing, self._instructed = None, False
            sighting = self._tracker.sight(screen, frame.at)
            plan: Plan | None = None
            errors: list[CallError] = []
            while not errors or (errors[-1].failure in _PLAN_AGAIN and len(errors) < _MOST_PLANS):
                try:
                    plan = engine.plan(self.id, sighting)
                    answer = await engine.ask(plan, wait)
                    entry, memory = engine.commit(plan, answer)
                except CallError as error:
                    errors.append(error)
                except StoreError as error:
                    errors.append(CallError(Failure.STORE, str(error)))
                else:
                    result = answered(answer.value, plan, entry, memory, errors)
                    self._tracker.sent(screen)
                    self._standing = standing(result)
                    return result
            return self._fall_back(sighting, plan, errors)

    def _leave(self) -> None:
        """Store the lines that no call has carried yet, for whoever takes the pane up next."""
        if self._tracker.backlog:
            with suppress(StoreError):
                stored = self._engine.transcripts.load(self.id)
                memory = stored.memory.model_copy(update={"backlog": self._tracker.backlog})
                self._engine.transcripts.remember(stored, memory)
        self._engine.books.settle(self.id)

    async def _observe(self, frame: Frame) -> Result[Model]:
        async with self._turnstile.passed(BLOCKING):
            sighting = self._tracker.sight(self._cleaner.screen(frame), frame.at)
            return by_rules(sighting, self._engine.schema, self._engine.simulated)

    def _fall_back(
        self, sighting: PendingScreen, plan: Plan | None, errors: list[CallError]
    ) -> Result[Model]:
        engine, failure = self._engine, errors[-1].failure
        engine.report(errors[-1])
        if plan and failure is not Failure.STORE:
            if remember.gives_up(plan, failure, engine.policy):
                self._tracker.sent(sighting.screen)
            memory = remember.failed(plan, failure, self._tracker.backlog, engine.policy)
            with suppress(StoreError):
                engine.transcripts.remember(plan.transcript, memory)
        return fallen_back(by_rules(sighting, engine.schema, engine.simulated), plan, errors)


def _as_frame(frame: Frame | str) -> Frame:
    return frame if isinstance(frame, Frame) else Frame(frame)
