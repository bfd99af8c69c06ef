"""What a policy would cost on recordings, under a simulated cache."""

import os
import signal
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from multiprocessing import get_context
from typing import Any

from transcript.classifier import Classifier
from transcript.core.policy import Policy
from transcript.core.request import Reply, Request
from transcript.lab.recordings import Recordings
from transcript.lab.replay import replay
from transcript.prompt_files import shipped_prompt
from transcript.providers.offline import Offline
from transcript.providers.simulation import Behaviour
from transcript.screen import tokens


@dataclass(frozen=True, slots=True)
class Run:
    policy: Policy
    behaviour: Behaviour
    recordings: Recordings
    prompt: str | None = None
    seed: int = 0


@dataclass(frozen=True, slots=True)
class Bill:
    stats: dict[str, Any]
    cut_turns: int  # turns that lost lines to the cap

    @property
    def share(self) -> float:
        return float(self.stats["share_of_stateless"] or 0.0)

    @property
    def warm_share(self) -> float:
        return float(self.stats["warm_calls"] / self.stats["calls"])

    def as_json(self) -> dict[str, Any]:
        shown = ("calls", "cost_usd", "stateless_usd", "share_of_stateless")
        extra = {"warm_share": self.warm_share, "cut_turns": self.cut_turns}
        return {name: self.stats[name] for name in shown} | extra


class _CountingCuts(Offline):
    cuts = 0

    def generate(self, request: Request) -> Reply:
        self.cuts += "\n@cut " in request.content
        return super().generate(request)


def simulate(run: Run) -> Bill:
    policy = run.policy.model_copy(update={"daily_budget_usd": None})
    provider = _CountingCuts(policy, run.behaviour, run.seed)
    with Classifier(":memory:", policy, provider, run.prompt) as classifier:
        for _ in replay(classifier, run.recordings):
            pass
        return Bill(classifier.stats(), provider.cuts)


def simulate_all(runs: Sequence[Run], advance: Callable[[], None] = lambda: None) -> list[Bill]:
    """On every core."""
    bills = []
    workers = min(len(runs), os.cpu_count() or 1)
    with get_context("spawn").Pool(workers, _start_worker) as pool:
        for bill in pool.imap(simulate, runs):
            bills.append(bill)
            advance()
    return bills


def prompt_of_size(size: int) -> str:
    """A stand-in for a system prompt of about `size` tokens. Only its length matters."""
    prompt = shipped_prompt("classifier")
    length = round(len(prompt) * size / tokens.estimate(prompt))
    return (prompt * (length // len(prompt) + 1))[:length]


def _start_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent hears it, and ends the pool
    os.environ["TRANSCRIPT_LOG"] = "off"  # a cache that never hits is the point of some runs
