"""The demo's two simulations: one pane's calls, and the bills of the shipped policies."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from transcript import Classifier, ResetReason, Result, Verdict
from transcript.config import policy_as_written
from transcript.lab.bench import Bill, Run, baseline, simulate_all
from transcript.lab.recordings import Recordings
from transcript.lab.task import Task
from transcript.paths import shipped
from transcript.providers.simulation import BEHAVIOURS

_AGENT = "opencode"
_COMPARED = (_AGENT, "aider", "build", "pytest")  # all twelve would take three times as long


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


def story() -> Story:
    """No recording has a long pause, so one is put in where the agent first rests past the cap."""
    ticks = iter(_recordings(_AGENT))
    with Classifier(":memory:", policy_as_written("transcript"), "offline") as classifier:
        pane, pause_s = classifier.pane(_AGENT), 2 * classifier.idle_s

        def calls(until: Callable[[Call], bool], start: float = 0) -> Iterator[Call]:
            for tick in ticks:
                if (result := pane.classify(tick.frame(start))).usage.input_tokens:
                    yield result
                    if until(result):
                        return

        *first, compaction = calls(until=lambda call: call.reset_reason == ResetReason.CAP)
        second = [compaction, *calls(until=lambda call: call.verdict.activity == "idle")]
        third = [*calls(until=lambda call: call.usage.cached_tokens > 0, start=pause_s)]
        return Story(first, second, third, pause_s, classifier.idle_s, classifier.cap_tokens)


def bills(policies: Sequence[str], advance: Callable[[], None]) -> dict[str, Bill]:
    """Each policy's bill, by the method of `transcript bench`. The first must be `stateless`."""
    recordings = _recordings(*_COMPARED)
    runs = [baseline(recordings, Task())]
    runs += [
        Run(policy_as_written(name), BEHAVIOURS["probed"], recordings) for name in policies[1:]
    ]
    # Recordings are redacted as they are made, and doing it again would take half of the time.
    runs = [replace(run, policy=run.policy.model_copy(update={"redact": False})) for run in runs]
    found = simulate_all(runs, advance)
    return {name: bill.against(found[0]) for name, bill in zip(policies, found, strict=True)}


def _recordings(*names: str) -> Recordings:
    return Recordings([shipped("recordings") / f"{name}.jsonl.gz" for name in names])
