"""Scoring verdicts: against labels, and against a whole-frame call on the same tick."""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

from transcript.classifier import Classifier
from transcript.core.policy import Policy
from transcript.core.request import Usage
from transcript.core.result import Result
from transcript.core.verdict import Verdict
from transcript.cost.prices import cost_of, rates_of
from transcript.lab.bench import Run, simulate_all
from transcript.lab.recordings import Recordings, Tick
from transcript.lab.replay import Patience, replay
from transcript.providers import connect
from transcript.providers.simulation import BEHAVIOURS
from transcript.rules.reader import Reader
from transcript.screen.clean import Cleaner
from transcript.screen.frame import Frame

NO_VERDICT = "none"  # the rules' fallback is not the candidate's work, and earns it nothing
_DEPTHS = {"1": 1, "2-4": 4, "5-9": 9, "10-19": 19}
_DEEPEST = "20+"


@dataclass(frozen=True, slots=True)
class Candidate:
    name: str
    policy: Policy
    prompt: str | None

    @property
    def whole_frame(self) -> Policy:
        return self.policy.model_copy(update={"history": False, "whole_frames": 1})


@dataclass(slots=True)
class _Pane:
    depth: int = 0
    label: str | None = None
    unnoticed: int | None = None  # ticks since the label changed, until a verdict agrees
    cleaner: Cleaner = field(default_factory=Cleaner)
    reader: Reader = field(default_factory=Reader)


@dataclass(slots=True)
class Score:
    name: str
    confusion: Counter[tuple[str, str]] = field(default_factory=Counter)
    compared: Counter[str] = field(default_factory=Counter)  # by depth into the epoch
    agreed: Counter[str] = field(default_factory=Counter)
    delays: list[int] = field(default_factory=list)
    changes: int = 0
    fallbacks: int = 0
    last_error: str | None = None
    disagreements: list[dict[str, Any]] = field(default_factory=list)
    stats: dict[str, Any] = field(default_factory=dict)
    comparison_usd: float | None = 0.0
    readings: int = 0
    sure_readings: int = 0
    sure_labelled: Counter[bool] = field(default_factory=Counter)  # by whether it was right
    _panes: dict[str, _Pane] = field(default_factory=dict)

    def add(self, tick: Tick, result: Result[Verdict], whole: Result[Verdict] | None) -> None:
        pane = self._panes.setdefault(tick.pane, _Pane())
        said = NO_VERDICT if result.source == "fallback" else result.verdict.activity
        self.fallbacks += said == NO_VERDICT
        self.last_error = result.error or self.last_error
        if result.source == "model":
            pane.depth = 1 if result.reset_reason else pane.depth + 1
        if whole and whole.source == "model":
            depth = next((name for name, most in _DEPTHS.items() if pane.depth <= most), _DEEPEST)
            self.compared[depth] += 1
            self.agreed[depth] += self._check(tick, said, "whole frame", whole.verdict.activity)
        if tick.label:
            self.confusion[tick.label, said] += 1
            self._check(tick, said, "label", tick.label)
            if pane.label not in (None, tick.label):
                self.changes += 1
                pane.unnoticed = 0
            pane.label = tick.label
        if pane.unnoticed is not None and said == pane.label:
            self.delays.append(pane.unnoticed)
            pane.unnoticed = None
        elif pane.unnoticed is not None:
            pane.unnoticed += 1

    def add_reading(self, tick: Tick, frame: Frame) -> None:
        """Score the rules alone, whatever the candidate said."""
        pane = self._panes.setdefault(tick.pane, _Pane())
        reading = pane.reader.read(pane.cleaner.screen(frame), frame.at)
        self.readings += 1
        self.sure_readings += reading.sure
        if reading.sure and tick.label:
            self.sure_labelled[reading.activity == tick.label] += 1

    def _check(self, tick: Tick, said: str, against: str, expected: str) -> bool:
        if said != expected:
            where = {"pane": tick.pane, "t": tick.t}
            self.disagreements.append(
                where | {"said": said, "against": against, "expected": expected}
            )
        return said == expected

    def as_json(self) -> dict[str, Any]:
        right = sum(n for (label, said), n in self.confusion.items() if label == said)
        waiting = sum(n for (label, _), n in self.confusion.items() if label == "waiting")
        confusion: dict[str, dict[str, int]] = {}
        for (label, said), count in sorted(self.confusion.items()):
            confusion.setdefault(label, {})[said] = count
        kept = ("simulated", "calls", "cost_usd", "latency_p50_ms", "latency_p95_ms")
        return {
            "candidate": self.name,
            "labelled_ticks": self.confusion.total(),
            "accuracy": _ratio(right, self.confusion.total()),
            "waiting_recall": _ratio(self.confusion["waiting", "waiting"], waiting),
            "sure_share": _ratio(self.sure_readings, self.readings),
            "sure_accuracy": _ratio(self.sure_labelled[True], self.sure_labelled.total()),
            "confusion": confusion,
            "changes": self.changes,
            "changes_missed": self.changes - len(self.delays),
            "ticks_to_notice": fmean(self.delays) if self.delays else None,
            "agreement": _ratio(self.agreed.total(), self.compared.total()),
            "agreement_by_depth": {
                depth: {"calls": calls, "agreement": self.agreed[depth] / calls}
                for depth in (*_DEPTHS, _DEEPEST)
                if (calls := self.compared[depth])
            },
            "fallbacks": self.fallbacks,
            "last_error": self.last_error,
            **{name: self.stats[name] for name in kept},
            "comparison_usd": self.comparison_usd,
            "disagreements": self.disagreements,
        }


def evaluate(
    candidate: Candidate, recordings: Recordings, *, compare: bool, advance: Callable[[], None]
) -> Score:
    """In a database of its own, so that no candidate starts with what another has learnt."""
    score, patient = Score(candidate.name), Patience()
    with ExitStack() as stack:
        ours, reference = (
            stack.enter_context(Classifier(":memory:", policy, None, candidate.prompt))
            for policy in (candidate.policy, candidate.whole_frame)
        )
        for tick, frame, result in replay(ours, recordings):
            whole = None
            if compare and result.source == "model":
                whole = patient.classify(reference.pane(tick.pane), frame, force=True)
            score.add(tick, result, whole)
            score.add_reading(tick, frame)
            advance()
        score.stats, score.comparison_usd = ours.stats(), reference.stats()["cost_usd"]
    return score


@dataclass(frozen=True, slots=True)
class Quote:
    calls: int
    usd: float | None


def quote(candidate: Candidate, recordings: Recordings, *, compare: bool) -> Quote:
    """From a dry run, priced as if no cache ever hit."""
    with closing(connect(None, candidate.policy)) as provider:
        if provider.simulated:
            return Quote(0, 0.0)
        rates = rates_of(provider, candidate.policy, time.time())
    policies = [candidate.policy, *([candidate.whole_frame] if compare else [])]
    runs = [Run(policy, BEHAVIOURS["exact"], recordings, candidate.prompt) for policy in policies]
    total = Counter[str]()
    for bill in simulate_all(runs):
        total.update({name: n for name, n in bill.stats.items() if isinstance(n, int)})
    size = total["cached_tokens"] + total["written_tokens"] + total["fresh_tokens"]
    # A model's replies run to about twice the rules'.
    usage = Usage(size, written_tokens=size, output_tokens=2 * total["output_tokens"])
    return Quote(total["calls"], cost_of(usage, rates) if rates else None)


def _ratio(part: int, whole: int) -> float | None:
    return part / whole if whole else None


def shortfalls(
    score: dict[str, Any],
    min_accuracy: float | None = None,
    min_waiting_recall: float | None = None,
    min_agreement: float | None = None,
    max_cost: float | None = None,
) -> Iterator[str]:
    """The thresholds that a score misses. One that could not be measured is missed."""
    name = score["candidate"]
    floors = {
        "accuracy": min_accuracy,
        "waiting_recall": min_waiting_recall,
        "agreement": min_agreement,
    }
    for figure, floor in floors.items():
        if floor is not None and score[figure] is None:
            yield f"{name}: {figure} could not be measured on these recordings"
        elif floor is not None and score[figure] < floor:
            yield f"{name}: {figure} is {score[figure]:.1%}, under {floor:.1%}"
    if max_cost is not None and score["cost_usd"] is None:
        yield f"{name}: the model is unpriced"
    elif max_cost is not None and score["cost_usd"] > max_cost:
        yield f"{name}: it cost ${score['cost_usd']:.4f}, over ${max_cost:.4f}"
