"""The demo's story: one pane's calls, up to the cap and through a pause."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from transcript import ResetReason, Result, Verdict
from transcript.config import policy_as_written
from transcript.lab.recordings import Recordings, Tick
from transcript.lab.runner import Run, Runner
from transcript.paths import shipped

_RECORDING = "opencode.jsonl.gz"

Call = Result[Verdict]


class Story(NamedTuple):
    """One pane's calls under the plain design, in three epochs."""

    to_the_cap: list[Call]
    after_the_cap: list[Call]
    after_the_pause: list[Call]
    pause_s: float
    cache_lifetime_s: float
    cap_tokens: int

    @property
    def epochs(self) -> list[list[Call]]:
        return [self.to_the_cap, self.after_the_cap, self.after_the_pause]


class _Delayed(Recordings):
    delay_s = 0.0  # of the ticks that are still to be read

    def __iter__(self) -> Iterator[Tick]:
        return (tick.model_copy(update={"t": tick.t + self.delay_s}) for tick in super().__iter__())


def story() -> Story:
    """No recording has a long pause, so one is put in where the agent first rests past the cap."""
    recording = _Delayed([shipped("recordings") / _RECORDING])
    with Runner(Run(policy_as_written("transcript"), recording), "offline") as runner:
        answered = (step.result for step in runner if step.answered)
        lifetime_s, cap_tokens = runner.classifier.idle_s, runner.classifier.cap_tokens

        def calls(until: Callable[[Call], bool]) -> Iterator[Call]:
            for call in answered:
                yield call
                if until(call):
                    return

        *first, compaction = calls(until=lambda call: call.reset_reason == ResetReason.CAP)
        second = [compaction, *calls(until=lambda call: call.verdict.activity == "idle")]
        recording.delay_s = 2 * lifetime_s
        third = [*calls(until=lambda call: call.usage.cached_tokens > 0)]
        return Story(first, second, third, recording.delay_s, lifetime_s, cap_tokens)
