"""Running a candidate over recordings: what that will cost, its score, and what it misses."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from typing import Any

from transcript.connect import connect
from transcript.cost.prices import Rates, cost_of, rates_of
from transcript.lab.bench import Bill, Run, simulate_all, without_budget
from transcript.lab.recordings import Recordings
from transcript.lab.replay import RateLimitWaiter, replay
from transcript.lab.score import Score
from transcript.lab.task import Task
from transcript.policy import Policy, without_rules
from transcript.providers.request import Failure, Usage
from transcript.providers.simulation import BEHAVIOURS

LIFT_BUDGET = "raise daily_budget_usd in a policy file, or set it to null"
_STATS = (
    *("simulated", "calls", "held_frames", "cost_usd", "saved_by_pacing_usd"),
    *("latency_p50_ms", "latency_p95_ms"),
)


@dataclass(frozen=True, slots=True)
class Candidate:
    name: str
    policy: Policy
    task: Task
    simulated: bool
    rates: Rates | None

    @classmethod
    def of(cls, name: str, policy: Policy, task: Task) -> "Candidate":
        with closing(connect(None, policy)) as provider:
            simulated, rates = provider.simulated, rates_of(provider, policy, time.time())
        return cls(name, without_budget(policy) if simulated else policy, task, simulated, rates)

    @property
    def whole_frame(self) -> Policy:
        budget = self.policy.daily_budget_usd if self.rates else None
        changes = {"history": False, "whole_frames": 1, "pacing": "none"}
        return self.policy.model_copy(update=changes | {"daily_budget_usd": budget})


def evaluate(
    candidate: Candidate, recordings: Recordings, *, compare: bool, advance: Callable[[], None]
) -> dict[str, Any]:
    """In a database of its own, so that no candidate starts with what another has learnt."""
    score, waiter, stopped = Score(candidate.task), RateLimitWaiter(), None
    with ExitStack() as stack:
        ours, reference = (
            stack.enter_context(candidate.task.classifier(":memory:", policy))
            for policy in (candidate.policy, candidate.whole_frame)
        )
        for step in replay(ours, recordings, candidate.task):
            last = step.result
            if last.failure is not Failure.BUDGET:
                score.add(step)
            if compare and step.answered and not score.unscored:
                last = waiter.classify(reference.pane(step.tick.pane), step.frame, force=True)
                score.compare(step, last)
            if last.failure is Failure.BUDGET:
                scored = f"{score.readings:,} of {len(recordings):,} ticks"
                stopped = f"the policy's budget ran out after {scored}; {LIFT_BUDGET}"
                break
            if step.recorded:
                advance()
        stats = ours.stats()
        return {
            "candidate": candidate.name,
            **score.as_json(),
            **{name: stats[name] for name in _STATS},
            "comparison_usd": reference.stats()["cost_usd"],
            "stopped": stopped,
        }


@dataclass(frozen=True, slots=True)
class Quote:
    calls: int
    usd: float | None


def quote(candidate: Candidate, recordings: Recordings, *, compare: bool) -> tuple[Quote, Quote]:
    """From dry runs, priced as if no cache ever hit.

    Under pacing the calls depend on the answers, so there are two quotes: for a model that agrees
    with the rules, and for one that never does.
    """
    if candidate.simulated:
        return Quote(0, 0.0), Quote(0, 0.0)
    policy, task = candidate.policy, candidate.task
    if not task.can_be_simulated:
        # Our own replies stand in for theirs.
        task = Task(task.prompt)
        policy = without_rules(policy)
    run = Run(policy, BEHAVIOURS["exact"], recordings, task)
    runs = [run, replace(run, contradicts=True)] if policy.is_paced else [run]
    quotes = [_quote(candidate, bill, compare) for bill in simulate_all(runs)]
    return quotes[0], max(quotes, key=lambda each: each.calls)


def _quote(candidate: Candidate, bill: Bill, compare: bool) -> Quote:
    stats, calls_each = bill.stats, 1 + compare
    size = stats["cached_tokens"] + stats["written_tokens"] + stats["fresh_tokens"]
    size += bill.whole_frame_tokens if compare else 0
    # A model's replies run to about twice the rules'.
    usage = Usage(size, written_tokens=size, output_tokens=2 * calls_each * stats["output_tokens"])
    rates = candidate.rates if candidate.task.can_be_simulated else None
    return Quote(calls_each * stats["calls"], cost_of(usage, rates) if rates else None)


def shortfalls(
    score: dict[str, Any],
    min_accuracy: float | None = None,
    min_waiting_recall: float | None = None,
    min_agreement: float | None = None,
    max_cost: float | None = None,
) -> Iterator[str]:
    """The thresholds that a score misses. One that could not be measured is missed."""
    name = score["candidate"]
    if score["stopped"]:
        yield f"{name}: {score['stopped']}"
    floors = {
        "accuracy": min_accuracy,
        "waiting_recall": min_waiting_recall,
        "agreement": min_agreement,
    }
    for figure, floor in floors.items():
        if floor is not None and score[figure] is None:
            why = f", since {score['unscored']}" if score["unscored"] else " on these recordings"
            yield f"{name}: {figure} could not be measured{why}"
        elif floor is not None and score[figure] < floor:
            yield f"{name}: {figure} is {score[figure]:.1%}, under {floor:.1%}"
    if max_cost is not None and score["cost_usd"] is None:
        yield f"{name}: the model is unpriced"
    elif max_cost is not None and score["cost_usd"] > max_cost:
        yield f"{name}: it cost ${score['cost_usd']:.4f}, over ${max_cost:.4f}"
