"""The one runner under replay, bench, tune, eval and the demo: recordings in, scored steps out."""

import heapq
import math
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, field
from typing import Any, Self

from transcript import Classifier, Failure, Frame, Pane, Policy, Result
from transcript.connect import ProviderChoice
from transcript.lab.account import Account, today
from transcript.lab.recordings import Recordings, Tick
from transcript.lab.score import Score
from transcript.lab.step import Step
from transcript.lab.task import Task, activity_in
from transcript.offline import Offline
from transcript.store.database import Location

# Given a title and a number of steps, it yields the function that counts one.
Progress = Callable[[str, int], AbstractContextManager[Callable[[], None]]]

_LONGEST_WAIT_S = 120  # enough for a per-minute quota, and not for a daily one


@dataclass(frozen=True, slots=True)
class Run:
    policy: Policy
    recordings: Recordings
    task: Task = field(default_factory=Task)
    reference: Policy | None = None  # each frame that gets a reply is asked twice more, under this
    rules_label: bool = False  # a tick that has no label takes the rules' reading, if they are sure


class Runner:
    """Iterate over it to feed the recordings to a classifier, as a daemon would.

    The score and the classifiers' totals cover the steps so far, so a caller may stop at any.
    """

    def __init__(
        self,
        run: Run,
        provider: ProviderChoice = None,
        db: Location = ":memory:",
        account: Account | None = None,
    ) -> None:
        self.run, self.score = run, Score(run.task, rules_label=run.rules_label)
        self._replies, self._waited_s = run.task.replies(), 0
        with ExitStack() as stack:
            self.classifier = stack.enter_context(run.task.classifier(db, run.policy, provider))
            self.reference: Classifier[Any, Any] | None = None
            if run.reference:
                self.reference = stack.enter_context(run.task.classifier(":memory:", run.reference))
            for classifier in filter(None, (self.classifier, self.reference)):
                if account:
                    classifier._engine.ledger.payer = account
                elif classifier.provider != Offline.name:
                    classifier._engine.ledger.clock = today
            self._resources = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._resources.close()

    def __iter__(self) -> Iterator[Step]:
        policy, recordings, task = self.run.policy, self.run.recordings, self.run.task
        # A recording's last frame may be a stop, which is still to get its call.
        tail_s = 2 * (policy.settle_s + policy.poll_s)
        # The recording is placed so that it ends now, which keeps the ledger out of the future.
        start = time.time() - recordings.duration_s - tail_s
        polls = _Polls(policy.poll_s)
        for tick, recorded in polls.among(recordings):
            step = self._step(tick, task.prepared(tick.frame(start)), recorded=recorded)
            due_s = math.inf if step.result.due_at is None else step.result.due_at - start
            polls.plan(tick, due_s, recordings.ends_s[tick.pane] + tail_s)
            yield step

    def _step(self, tick: Tick, frame: Frame, *, recorded: bool) -> Step:
        result = self._classify(self.classifier.pane(tick.pane), frame)
        step = Step(tick, frame, result, activity_in(result.verdict, self._replies), recorded)
        if not step.refused:  # that says nothing of the model
            self.score.add(step)
        if self.reference and result.raw_reply is not None:
            # Two panes, so that neither call knows of the other.
            panes = [self.reference.pane(f"{tick.pane}{twin}") for twin in "12"]
            step.wholes = tuple(self._classify(pane, frame, force=True) for pane in panes)
            self.score.compare(step)
        return step

    def _classify(
        self, pane: Pane[Any, Any], frame: Frame, *, force: bool = False
    ) -> Result[Any, Any]:
        """A replay runs faster than life, so it waits out a 429 where a daemon would move on."""
        result = pane.classify(frame, force=force)
        while result.failure is Failure.RATE_LIMITED and self._waited_s < _LONGEST_WAIT_S:
            # The waits double, since each try counts toward the pane's calls a minute.
            time.sleep(wait_s := self._waited_s + 1)
            self._waited_s += wait_s
            result = pane.classify(frame, force=True)  # by the frame's clock no retry is due
        if result.raw_reply is not None:
            self._waited_s = 0
        return result


class _Polls:
    """The polls that a recording leaves out because nothing changed, where something was due."""

    def __init__(self, poll_s: float) -> None:
        self._poll_s = poll_s
        self._planned: dict[str, Tick] = {}
        self._queue: list[tuple[float, str]] = []

    def plan(self, last: Tick, due_s: float, end_s: float) -> None:
        self._planned.pop(last.pane, None)
        if due_s <= end_s:
            t = last.t + self._poll_s * max(1, math.ceil((due_s - last.t) / self._poll_s))
            self._planned[last.pane] = last.model_copy(update={"t": t, "label": None})
            heapq.heappush(self._queue, (t, last.pane))

    def among(self, recordings: Recordings) -> Iterator[tuple[Tick, bool]]:
        """The recorded ticks and the planned ones in order, and whether each was recorded."""
        for tick in recordings:
            yield from self._before(tick.t)
            yield tick, True
        yield from self._before(math.inf)

    def _before(self, t: float) -> Iterator[tuple[Tick, bool]]:
        """A recorded tick that is up to half a poll late is that poll, and replaces it."""
        while self._queue and self._queue[0][0] + self._poll_s / 2 < t:
            planned_s, pane = heapq.heappop(self._queue)
            if pane in self._planned and self._planned[pane].t == planned_s:
                yield self._planned.pop(pane), False
