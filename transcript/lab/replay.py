"""Feeding recordings to a classifier, as a daemon would."""

import heapq
import math
import time
from collections.abc import Iterator
from typing import Any, NamedTuple

from transcript.classifier import Classifier
from transcript.lab.recordings import Recordings, Tick
from transcript.lab.task import Task
from transcript.pane.pane import Pane
from transcript.pane.result import Result
from transcript.providers.request import Failure
from transcript.screen.frame import Frame

_OURS = Task()
_LONGEST_WAIT_S = 120  # enough for a per-minute quota, and not for a daily one


class Step(NamedTuple):
    tick: Tick
    frame: Frame
    result: Result[Any, Any]
    recorded: bool  # or it is the pane's last tick again, because something was due

    @property
    def answered(self) -> bool:
        """Whether the model gave a verdict. The result may hold the rules' even so."""
        return self.result.raw_reply is not None and self.result.source != "fallback"


def replay(
    classifier: Classifier[Any, Any], recordings: Recordings, task: Task = _OURS
) -> Iterator[Step]:
    """The recording is placed so that it ends now, which keeps the ledger out of the future."""
    policy, waiter = classifier.policy, RateLimitWaiter()
    # A recording's last frame may be a stop, which is still to get its call.
    tail_s = 2 * (policy.settle_s + policy.poll_s)
    start = time.time() - recordings.duration_s - tail_s
    polls = _Polls(policy.poll_s)

    def step(tick: Tick, *, recorded: bool) -> Step:
        frame = task.prepared(tick.frame(start))
        result = waiter.classify(classifier.pane(tick.pane), frame)
        due_s = math.inf if result.due_at is None else result.due_at - start
        polls.plan(tick, due_s, recordings.ends_s[tick.pane] + tail_s)
        return Step(tick, frame, result, recorded)

    for tick in recordings:
        yield from (step(again, recorded=False) for again in polls.before(tick.t))
        yield step(tick, recorded=True)
    yield from (step(again, recorded=False) for again in polls.before(math.inf))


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

    def before(self, t: float) -> Iterator[Tick]:
        """A recorded tick that is up to half a poll late is that poll, and replaces it."""
        while self._queue and self._queue[0][0] + self._poll_s / 2 < t:
            planned_s, pane = heapq.heappop(self._queue)
            if pane in self._planned and self._planned[pane].t == planned_s:
                yield self._planned.pop(pane)


class RateLimitWaiter:
    """A replay runs faster than life, so it waits out a 429 where a daemon would move on."""

    def __init__(self) -> None:
        self._waited_s = 0

    def classify(
        self, pane: Pane[Any, Any], frame: Frame, *, force: bool = False
    ) -> Result[Any, Any]:
        result = pane.classify(frame, force=force)
        while result.failure is Failure.RATE_LIMITED and self._waited_s < _LONGEST_WAIT_S:
            # The waits double, since each try counts toward the pane's calls a minute.
            time.sleep(wait_s := self._waited_s + 1)
            self._waited_s += wait_s
            result = pane.classify(frame, force=True)  # by the frame's clock no retry is due
        if result.raw_reply is not None:
            self._waited_s = 0
        return result
