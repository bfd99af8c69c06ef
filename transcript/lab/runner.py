"""The one runner under replay, bench, tune, eval and the demo: recordings in, steps out."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

from transcript import Classifier, Failure, Frame, Pane, Policy, Result, State
from transcript.connect import ProviderChoice
from transcript.lab.account import Account, today
from transcript.lab.recordings import Recordings, Tick
from transcript.lab.task import Task, activity_in
from transcript.offline import Offline
from transcript.store.database import Location

# Given a title and a number of steps, it yields the function that counts one.
Progress = Callable[[str, int], AbstractContextManager[Callable[[], None]]]

REFUSALS = (Failure.BUDGET, Failure.STORE)  # a call could not be afforded, or written down
_LONGEST_WAIT_S = 120  # enough for a per-minute quota, and not for a daily one


@dataclass(frozen=True, slots=True)
class Run:
    policy: Policy
    recordings: Recordings
    task: Task = field(default_factory=Task)
    reference: Policy | None = None  # each frame that gets a reply is asked twice more, under this


@dataclass(frozen=True, slots=True)
class Step:
    tick: Tick
    result: Result[Any, Any]
    activity: str | None  # of the verdict, if it has one that we can read
    recorded: bool  # or it is the pane's last tick again, because something was due
    wholes: list[Result[Any, Any]]  # the reference's results, if it was asked
    at: float  # the frame's time

    @property
    def answered(self) -> bool:
        return is_answer(self.result)

    @property
    def extends(self) -> bool:
        """Whether its call had a history. One that failed has no `reset_reason` to tell by."""
        return self.result.state is State.WARM or (self.answered and not self.result.reset_reason)


def is_answer(result: Result[Any, Any]) -> bool:
    """Whether the model gave a verdict. The result may hold the rules' even so."""
    return result.raw_reply is not None and result.source != "fallback"


class Runner(AbstractContextManager["Runner"]):
    """Iterate over it to feed the recordings to a classifier, as a daemon would."""

    def __init__(
        self,
        run: Run,
        provider: ProviderChoice = None,
        db: Location = ":memory:",
        account: Account | None = None,
    ) -> None:
        self._run, self._replies, self._waited_s = run, run.task.replies(), 0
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

    def __exit__(self, *_: object) -> None:
        self._resources.close()

    def __iter__(self) -> Iterator[Step]:
        policy, recordings, task = self._run.policy, self._run.recordings, self._run.task
        # A recording's last frame may be a stop, which is still to get its call.
        tail_s = 2 * (policy.settle_s + policy.poll_s)
        # The recording is placed so that it ends now, which keeps the ledger out of the future.
        start = time.time() - recordings.duration_s - tail_s
        polls: dict[str, Tick] = {}  # a recording leaves out the polls at which nothing changed
        for tick, recorded in _in_order(recordings, polls, policy.poll_s):
            step = self._step(tick, task.prepared(tick.frame(start)), recorded=recorded)
            due_s = math.inf if step.result.due_at is None else step.result.due_at - start
            polls.pop(tick.pane, None)
            if due_s <= recordings.ends_s[tick.pane] + tail_s:
                t = tick.t + policy.poll_s * max(1, math.ceil((due_s - tick.t) / policy.poll_s))
                polls[tick.pane] = tick.model_copy(update={"t": t, "label": None})
            yield step

    def _step(self, tick: Tick, frame: Frame, *, recorded: bool) -> Step:
        result, wholes = self._classify(self.classifier.pane(tick.pane), frame), []
        if self.reference and result.raw_reply is not None:
            # Two panes, so that neither call knows of the other.
            panes = [self.reference.pane(f"{tick.pane}{twin}") for twin in "12"]
            wholes = [self._classify(pane, frame, force=True) for pane in panes]
        activity = activity_in(result.verdict, self._replies)
        return Step(tick, result, activity, recorded, wholes, frame.at)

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


def _in_order(
    recordings: Recordings, polls: dict[str, Tick], poll_s: float
) -> Iterator[tuple[Tick, bool]]:
    """The recorded ticks and each pane's next poll, and whether each was recorded.

    The caller replaces or removes a pane's poll after each of its ticks.
    """
    for tick in chain(recordings, [None]):
        while poll := min(polls.values(), key=lambda each: (each.t, each.pane), default=None):
            if tick and tick.t <= poll.t + poll_s / 2:  # a tick this little late may be that poll
                break
            yield poll, False
        if tick:
            yield tick, True
