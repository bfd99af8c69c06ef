"""Running a candidate over recordings: what that will cost, its score, and what it misses."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from typing import Any

from transcript import Failure, Result, Usage
from transcript.connect import connect
from transcript.cost.prices import Rates, cost_of, rates_of
from transcript.lab.account import Account
from transcript.lab.runner import REFUSALS, Run, Runner
from transcript.lab.score import Score
from transcript.lab.simulation import Bill, Simulation, simulate, without_budget
from transcript.lab.task import Task
from transcript.providers.simulation import BEHAVIOURS
from transcript.store.database import Database, Location

LIFT_BUDGET = "raise daily_budget_usd in a policy file, or set it to null"
_WHOLE_FRAME = {"history": False, "whole_frames": 1, "pacing": "none"}
_STATS = (
    *("simulated", "calls", "held_frames", "cost_usd", "saved_by_pacing_usd"),
    *("latency_p50_ms", "latency_p95_ms"),
)


@dataclass(frozen=True, slots=True)
class Candidate:
    name: str
    run: Run
    simulated: bool
    rates: Rates | None

    @classmethod
    def of(cls, name: str, run: Run, named: str | None = None, *, compare: bool) -> "Candidate":
        with closing(connect(named, run.policy)) as provider:
            simulated, rates = provider.simulated, rates_of(provider, run.policy, time.time())
        policy = without_budget(run.policy) if simulated else run.policy
        whole = without_budget(policy).model_copy(update=_WHOLE_FRAME)
        run = replace(run, policy=policy, reference=whole if compare else None)
        return cls(name, run, simulated, rates)


def evaluate(
    candidate: Candidate, db: Location, max_cost: float | None, advance: Callable[[], None]
) -> dict[str, Any]:
    """In a database of its own, so that no candidate starts with what another has learnt.

    Only the bill for paid calls goes to `db`.
    """
    run, account, stopped, answered = candidate.run, None, None, False
    with ExitStack() as stack:
        if not candidate.simulated:
            provider = stack.enter_context(closing(connect(None, run.policy)))
            account = Account(stack.enter_context(Database(db)), provider, run.policy, max_cost)
            stack.callback(account.close)
        own = replace(run, policy=without_budget(run.policy))  # the account keeps the budget
        runner = stack.enter_context(Runner(own, account=account))
        score = Score(run.task)
        for step in runner:
            score.add(step)
            answered |= step.answered
            if refused := [r for r in (step.result, *step.wholes) if r.failure in REFUSALS]:
                scored = f"{score.readings:,} of {len(run.recordings):,} ticks"
                stopped = _why_stopped(refused[0], account, scored)
                break
            if step.recorded:
                advance()
        if not (answered or stopped):
            stopped = f"the model gave no verdict: {score.last_error or 'it was not asked'}"
        stats = runner.classifier.stats()
        return {
            "candidate": candidate.name,
            **score.as_json(),
            **{name: stats[name] for name in _STATS},
            "comparison_usd": runner.reference.stats()["cost_usd"] if runner.reference else 0.0,
            "stopped": stopped,
        }


def _why_stopped(refused: Result[Any, Any], account: Account | None, scored: str) -> str:
    if refused.failure is not Failure.BUDGET:
        return f"it stopped after {scored}: {refused.error}"
    if account and account.is_used_up:
        return f"--max-cost was reached after {scored}"
    return f"the policy's budget ran out after {scored}; {LIFT_BUDGET}"


@dataclass(frozen=True, slots=True)
class Quote:
    calls: int
    usd: float | None


def quote(candidate: Candidate) -> tuple[Quote, Quote]:
    """From the same run simulated, and priced as if no cache ever hit.

    Under pacing the calls depend on the answers, so there are two quotes: for a model that agrees
    with the rules, and for one that never does.
    """
    run, rates = candidate.run, candidate.rates
    if not run.task.can_be_simulated:  # our own replies stand in for theirs, and give no price
        run, rates = replace(run, task=Task(run.task.prompt)), None
    if run.reference:
        offline = without_budget(run.reference).model_copy(update={"provider": "offline"})
        run = replace(run, reference=offline)
    models = [False, True] if run.policy.is_paced else [False]
    bills = simulate([Simulation(run, BEHAVIOURS["exact"], contradicts=each) for each in models])
    quotes = [_quote(bill, rates) for bill in bills]
    return quotes[0], max(quotes, key=lambda each: each.calls)


def _quote(bill: Bill, rates: Rates | None) -> Quote:
    def total(*names: str) -> int:
        both = filter(None, (bill.stats, bill.reference_stats))
        return sum(stats[name] for stats in both for name in names)

    size = total("cached_tokens", "written_tokens", "fresh_tokens")
    # A model's replies run to about twice the rules'.
    usage = Usage(size, written_tokens=size, output_tokens=2 * total("output_tokens"))
    return Quote(total("calls"), cost_of(usage, rates) if rates else None)


def shortfalls(
    score: dict[str, Any],
    fields: Sequence[str] = (),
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
    if score["unscored"] and (fields := fields or list(score["fields"])):
        del floors["agreement"]  # the replies have no activity, so their fields decide alone
    why = f", since {score['unscored']}" if score["unscored"] else " on these recordings"
    checks = [(figure, score[figure], floor, why) for figure, floor in floors.items()]
    for field in fields:
        shares, figure = score["fields"].get(field, {}), f"agreement on {field!r:.60}"
        found, on_deltas = shares.get("agreement"), shares.get("delta_agreement")
        # Most calls may open an epoch, and those would hide a field that every delta loses.
        if on_deltas is not None and on_deltas < found:
            found, figure = on_deltas, f"{figure} after a delta"
        why = ", since no reply that was compared has that field"
        checks.append((figure, found, min_agreement, why))
    for figure, found, floor, why in checks:
        if floor is not None and found is None:
            yield f"{name}: {figure} could not be measured{why}"
        elif floor is not None and found < floor:
            yield f"{name}: {figure} is {found:.1%}, under {floor:.1%}"
    costs = score["cost_usd"], score["comparison_usd"]
    if max_cost is not None and None in costs:
        yield f"{name}: the model is unpriced"
    elif max_cost is not None and sum(costs) > max_cost:
        yield f"{name}: it cost ${sum(costs):.4f}, over ${max_cost:.4f}"
