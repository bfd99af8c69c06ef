"""What a policy would cost on recordings, under a simulated cache."""

import os
import random
import signal
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from multiprocessing import get_context
from typing import Any, get_args

from transcript.config import load_policy, policy_as_written
from transcript.cost.prices import UNPRICED, Rates, cost_of, rates_of
from transcript.engine.epoch import FrameSize
from transcript.errors import ConfigError
from transcript.lab.recordings import Recordings
from transcript.lab.replay import replay
from transcript.lab.score import Score
from transcript.lab.task import NEEDS_FROM_RULES, Task
from transcript.offline import Offline
from transcript.policy import Policy
from transcript.prompt_files import shipped_prompt
from transcript.providers.request import Reply, Request, Usage
from transcript.providers.simulation import BEHAVIOURS, Behaviour
from transcript.screen import tokens
from transcript.screen.clean import PaneCleaner
from transcript.verdict import Activity

_NO_CAP = 2_000_000  # the largest that a policy allows


@dataclass(frozen=True, slots=True)
class Run:
    policy: Policy
    behaviour: Behaviour
    recordings: Recordings
    task: Task = field(default_factory=Task)
    seed: int = 0
    scored: bool = False
    contradicts: bool = False  # the model never agrees with the rules


@dataclass(frozen=True, slots=True)
class Bill:
    stats: dict[str, Any]
    rates: Rates
    paced: bool
    parts_usd: dict[str, float]
    cut_turns: int  # turns that lost lines to the cap
    whole_frame_tokens: int  # of the same calls, had each been the prompt and its frame alone
    score: dict[str, Any]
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
        calls_made = (
            stats["stateless_usd"] - stats["saved_by_pacing_usd"]
        )  # had they been stateless
        saved = {"pacing": self.stateless_usd - calls_made if self.paced else 0.0}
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


class _Metered(Offline):
    """Counts what each part of a request is billed."""

    def __init__(self, run: Run) -> None:
        super().__init__(run.policy, run.behaviour, run.seed)
        self.rates = rates_of(self, run.policy, time.time()) or UNPRICED
        self.parts_usd = dict.fromkeys(("prompt", "history", "new_lines", "reply"), 0.0)
        self.prompt_tokens = 0

    def generate(self, request: Request) -> Reply:
        reply = super().generate(request)
        prompt, new = tokens.estimate(request.system), tokens.estimate(request.content)
        self.prompt_tokens += prompt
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


def simulate(run: Run) -> Bill:
    provider, score = _Metered(run), Score(run.task, rules_label=True)
    frame_tokens = cut_turns = 0
    with run.task.classifier(":memory:", without_budget(run.policy), provider) as classifier:
        if run.contradicts:
            provider.contradict(random.Random(run.seed))
        for step in replay(classifier, run.recordings, run.task):
            if step.result.error:
                raise ConfigError(f"a simulated call failed: {step.result.error}")
            cut_turns += step.result.cut
            if step.answered:
                frame_tokens += sum(
                    FrameSize.of(PaneCleaner(run.policy.cleaning).for_model(step.frame))
                )
            if run.scored:
                score.add(step)
        stats = classifier.stats()
    return Bill(
        stats=stats,
        rates=provider.rates,
        paced=run.policy.is_paced,
        parts_usd=provider.parts_usd | {"storage": stats["caches_usd"]},
        cut_turns=cut_turns,
        whole_frame_tokens=provider.prompt_tokens + frame_tokens,
        score=score.as_json() if run.scored else {},
        stateless_usd=stats["stateless_usd"],
    )


def simulate_all(runs: Sequence[Run], advance: Callable[[], None] = lambda: None) -> list[Bill]:
    """On every core."""
    if not all(run.task.can_be_simulated for run in runs):
        raise ConfigError(NEEDS_FROM_RULES)
    bills = []
    workers = min(len(runs), os.cpu_count() or 1)
    with get_context("spawn").Pool(workers, _start_worker) as pool:
        for bill in pool.imap(simulate, runs):
            bills.append(bill)
            advance()
    return bills


def baseline(recordings: Recordings, task: Task) -> Run:
    """What every run is compared with: the prompt and three whole frames, for each change."""
    policy = policy_as_written("stateless", cap_tokens=_NO_CAP)  # a cap would drop older frames
    return Run(policy, BEHAVIOURS["never"], recordings, task)


def forced_settings() -> dict[str, bool]:
    """Of all that the environment can set, only this applies to a simulation."""
    forced = os.environ.get("TRANSCRIPT_EXPLICIT_CACHE")
    return {"explicit_cache": load_policy().explicit_cache} if forced else {}


def without_budget(policy: Policy) -> Policy:
    return policy.model_copy(update={"daily_budget_usd": None})


def prompt_of_size(size: int) -> str:
    """A stand-in for a system prompt of about `size` tokens. Only its length matters."""
    prompt = shipped_prompt("classifier")
    length = round(len(prompt) * size / tokens.estimate(prompt))
    return (prompt * (length // len(prompt) + 1))[:length]


def _start_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent hears it, and ends the pool
    os.environ["TRANSCRIPT_LOG"] = "off"  # a cache that never hits is the point of some runs
