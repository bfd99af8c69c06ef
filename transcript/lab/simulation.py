"""A run under a simulated cache, with the rules in the model's place, and its bill."""

import os
import random
import signal
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from multiprocessing import get_context
from typing import Any, get_args

from transcript import Policy, Reply, Request, Usage
from transcript.cost.prices import UNPRICED, Rates, cost_of, rates_of
from transcript.errors import ConfigError
from transcript.lab.runner import Run, Runner
from transcript.lab.score import Score
from transcript.offline import Offline
from transcript.providers.simulation import Behaviour
from transcript.screen import tokens
from transcript.verdict import Activity

_TICKS_A_WORKER = 1500  # fewer than these are simulated sooner than a process can start


@dataclass(frozen=True, slots=True)
class Simulation:
    run: Run
    behaviour: Behaviour
    seed: int = 0
    contradicts: bool = False  # the model never agrees with the rules


@dataclass(frozen=True, slots=True)
class Bill:
    stats: dict[str, Any]
    reference_stats: dict[str, Any] | None
    score: dict[str, Any]
    rates: Rates
    paced: bool
    parts_usd: dict[str, float]
    cut_turns: int  # turns that lost lines to the cap
    stateless_usd: float  # the ledger's estimate, until `against` replaces it

    def against(self, baseline: "Bill") -> "Bill":
        """As a share of that run, at this one's prices."""
        sent = baseline.stats["fresh_tokens"] + baseline.stats["cached_tokens"]
        usage = Usage(sent, output_tokens=baseline.stats["output_tokens"])
        return replace(self, stateless_usd=cost_of(usage, self.rates))

    @property
    def share(self) -> float:
        return self.share_of(self.stats["cost_usd"])

    def share_of(self, usd: float) -> float:
        return usd / self.stateless_usd if self.stateless_usd else 0.0

    @property
    def warm_share(self) -> float:
        return float(self.stats["warm_calls"] / self.stats["calls"])

    @property
    def savings_usd(self) -> dict[str, float]:
        """These add up to the stateless bill less this one."""
        stats = self.stats
        made_stateless_usd = stats["stateless_usd"] - stats["saved_by_pacing_usd"]
        saved = {"pacing": self.stateless_usd - made_stateless_usd if self.paced else 0.0}
        saved |= {by: stats[f"saved_by_{by}_usd"] for by in ("explicit_cache", "implicit_cache")}
        return saved | {"deltas": self.stateless_usd - stats["cost_usd"] - sum(saved.values())}

    def as_json(self) -> dict[str, Any]:
        return {
            **{name: self.stats[name] for name in ("calls", "held_frames", "cost_usd")},
            "stateless_usd": self.stateless_usd,
            "estimated_stateless_usd": self.stats["stateless_usd"],
            "share_of_stateless": self.share,
            **{f"saved_by_{by}_usd": usd for by, usd in self.savings_usd.items()},
            "parts_usd": self.parts_usd,
            "warm_share": self.warm_share,
            "cut_turns": self.cut_turns,
        }


def simulate(simulations: Sequence[Simulation]) -> Iterator[Bill]:
    """In order, on as many cores as there is work for."""
    ticks = sum(len(each.run.recordings) for each in simulations)
    workers = min(len(simulations), os.cpu_count() or 1, ticks // _TICKS_A_WORKER)
    if workers < 2:
        yield from map(_bill, simulations)
        return
    # Only the parent hears Ctrl-C, and it ends the pool.
    with get_context("spawn").Pool(workers, signal.signal, (signal.SIGINT, signal.SIG_IGN)) as pool:
        yield from pool.imap(_bill, simulations)


def without_budget(policy: Policy) -> Policy:
    return policy.model_copy(update={"daily_budget_usd": None})


def _bill(simulation: Simulation) -> Bill:
    run = replace(simulation.run, policy=without_budget(simulation.run.policy))
    provider, cut_turns = _Metered(run.policy, simulation.behaviour, simulation.seed), 0
    score = Score(run.task, rules_label=True)
    with _no_warnings(), Runner(run, provider) as runner:
        if simulation.contradicts:
            provider.contradict(random.Random(simulation.seed))
        for step in runner:
            if step.result.error:
                raise ConfigError(f"a simulated call failed: {step.result.error}")
            score.add(step)
            cut_turns += step.result.cut
        stats = runner.classifier.stats()
        return Bill(
            stats=stats,
            reference_stats=runner.reference.stats() if runner.reference else None,
            score=score.as_json(),
            rates=provider.rates,
            paced=run.policy.is_paced,
            parts_usd=provider.parts_usd | {"storage": stats["caches_usd"]},
            cut_turns=cut_turns,
            stateless_usd=stats["stateless_usd"],
        )


@contextmanager
def _no_warnings() -> Iterator[None]:
    """A cache that never hits is the point of some simulations."""
    level = os.environ.get("TRANSCRIPT_LOG", "")
    os.environ["TRANSCRIPT_LOG"] = "off"
    try:
        yield
    finally:
        os.environ["TRANSCRIPT_LOG"] = level


class _Metered(Offline):
    """Counts what each part of a request is billed."""

    def __init__(self, policy: Policy, behaviour: Behaviour, seed: int) -> None:
        super().__init__(policy, behaviour, seed)
        self.rates = rates_of(self, policy, time.time()) or UNPRICED
        self.parts_usd = dict.fromkeys(("prompt", "history", "new_lines", "reply"), 0.0)

    def generate(self, request: Request) -> Reply:
        reply = super().generate(request)
        prompt, new = tokens.estimate(request.system), tokens.estimate(request.content)
        history, cached = reply.usage.input_tokens - prompt - new, reply.usage.cached_tokens
        for part, size in {"prompt": prompt, "history": history, "new_lines": new}.items():
            self.parts_usd[part] += cost_of(Usage(size, cached), self.rates)
            cached = max(0, cached - size)  # a cache holds the start of a request
        self.parts_usd["reply"] += reply.usage.output_tokens * self.rates.output
        return reply

    def contradict(self, luck: random.Random) -> None:
        translate = self.translate

        def otherwise(fields: dict[str, Any], pane: str) -> object:
            others = [each for each in get_args(Activity) if each != fields["activity"]]
            activity = luck.choice(others)
            question = {"prompt": fields["headline"]} if activity == "waiting" else None
            return translate(fields | {"activity": activity, "question": question}, pane)

        self.translate = otherwise
