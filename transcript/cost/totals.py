"""Ledger rows, added up."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any

from transcript.store.ledger_row import OK, WARM, Kind, LedgerRow
from transcript.store.ledger_sums import COSTS, VERDICT_AMOUNTS, Sums


@dataclass(slots=True)
class Totals:
    simulated: int = 0  # rows
    calls: int = 0
    warm_calls: int = 0
    hits: int = 0
    unpriced_calls: int = 0
    summaries: int = 0
    estimated_calls: int = 0  # the provider reported no usage for them
    skipped_frames: int = 0  # they were no change, so no saving is claimed for them
    held_frames: int = 0  # they were a change, and pacing gave them no call of their own
    sure_calls: int = 0  # answered calls about a screen that the rules were sure of
    sure_agreed: int = 0
    pacing_saving_usd: float = 0.0
    cache_tokens: int = 0  # written to explicit caches

    verdicts_usd: float = 0.0
    caches_usd: float = 0.0
    summaries_usd: float = 0.0
    probes_usd: float = 0.0

    # Of the calls for verdicts.
    input_tokens: int = 0
    cached_tokens: int = 0
    written_tokens: int = 0
    output_tokens: int = 0
    thought_tokens: int = 0
    stateless_usd: float = 0.0
    explicit_saving_usd: float = 0.0
    implicit_saving_usd: float = 0.0
    rebilled_usd: float = 0.0

    resets: Counter[str] = field(default_factory=Counter)
    misses: Counter[str] = field(default_factory=Counter)
    failures: Counter[str] = field(default_factory=Counter)
    # By two significant digits, so that a daemon's totals stay the same size for months.
    latencies_ms: Counter[float] = field(default_factory=Counter)

    @classmethod
    def of(cls, parts: Iterable[Sums]) -> "Totals":
        totals = cls()
        for sums in parts:
            for name, amount in sums.items():
                if isinstance(amount, list):
                    getattr(totals, name).update(dict(amount))
                else:
                    totals._increase(name, amount)
        return totals

    def add(self, row: LedgerRow) -> None:
        """`ledger_sums` has the same in SQL."""
        self.simulated += row.simulated
        self.unpriced_calls += row.cost_usd is None
        self.estimated_calls += row.estimated
        self.summaries += row.kind == Kind.SUMMARY
        self.add_uncalled(row.skipped, row.held, row.pacing_saving_usd)
        if row.cost_usd and row.kind in COSTS:
            self._increase(COSTS[row.kind], row.cost_usd)
        if row.kind == Kind.CACHE:
            self.cache_tokens += row.input_tokens
        elif row.kind == Kind.VERDICT:
            self._add_verdict(row)

    def add_uncalled(self, skipped: int, held: int, saving_usd: float) -> None:
        self.skipped_frames += skipped
        self.held_frames += held
        self.pacing_saving_usd += saving_usd

    def _add_verdict(self, row: LedgerRow) -> None:
        self.calls += 1
        for name in VERDICT_AMOUNTS:
            self._increase(name, getattr(row, name))
        if row.outcome != OK:
            self.failures[row.outcome] += 1
            return
        self.latencies_ms[float(f"{row.latency_ms:.2g}")] += 1
        if row.rules_activity and not row.simulated:  # the offline provider is the rules
            self.sure_calls += 1
            self.sure_agreed += row.rules_activity == row.model_activity
        if row.state == WARM:
            self.warm_calls += 1
            self.hits += row.has_history and not row.miss
        if row.reset_reason:
            self.resets[row.reset_reason] += 1
        if row.miss:
            self.misses[row.miss] += 1

    def _increase(self, name: str, amount: float) -> None:
        setattr(self, name, getattr(self, name) + amount)

    @property
    def baseline_usd(self) -> float:
        """A stateless daemon would also have called on each change that pacing held back."""
        return self.stateless_usd + self.pacing_saving_usd

    @property
    def classifying_usd(self) -> float:
        """What is compared with stateless calls: the verdicts, and the caches that serve them."""
        return self.verdicts_usd + self.caches_usd

    @property
    def cost_usd(self) -> float | None:
        """Everything that has a price. None where nothing had."""
        cost = self.classifying_usd + self.summaries_usd + self.probes_usd
        return None if self.unpriced_calls and not cost else cost

    @property
    def share_of_stateless(self) -> float | None:
        return self.classifying_usd / self.baseline_usd if self.baseline_usd else None

    @property
    def hit_rate(self) -> float | None:
        judged = self.hits + self.misses.total()
        return self.hits / judged if judged else None

    @property
    def savings_usd(self) -> dict[str, float]:
        """With pacing's, these add up to the whole saving. Any of them can be a loss."""
        explicit = self.explicit_saving_usd - self.caches_usd
        whole = self.stateless_usd - self.classifying_usd  # on the calls that were made
        return {
            "explicit_cache": explicit,
            "implicit_cache": self.implicit_saving_usd,
            "deltas": whole - explicit - self.implicit_saving_usd,
        }

    def latency_ms(self, quantile: float) -> float | None:
        values = sorted(self.latencies_ms)
        seen = accumulate(self.latencies_ms[value] for value in values)
        wanted = quantile * self.latencies_ms.total()
        return next((value for value, n in zip(values, seen, strict=True) if n >= wanted), None)

    def as_json(self) -> dict[str, Any]:
        """The public fields. Dollars are null, not zero, where nothing had a price."""
        dollars = {
            "cost_usd": self.cost_usd,
            "verdicts_usd": self.verdicts_usd,
            "caches_usd": self.caches_usd,
            "summaries_usd": self.summaries_usd,
            "probes_usd": self.probes_usd,
            "rebilled_usd": self.rebilled_usd,
            "stateless_usd": self.baseline_usd,
            **{f"saved_by_{source}_usd": usd for source, usd in self.savings_usd.items()},
        }
        return {
            "simulated": bool(self.simulated),
            "calls": self.calls,
            "warm_calls": self.warm_calls,
            "failed_calls": self.failures.total(),
            "unpriced_calls": self.unpriced_calls,
            "summaries": self.summaries,
            "skipped_frames": self.skipped_frames,
            "cached_tokens": self.cached_tokens,
            "written_tokens": self.written_tokens + self.cache_tokens,
            "fresh_tokens": self.input_tokens - self.cached_tokens - self.written_tokens,
            "output_tokens": self.output_tokens,
            "thought_tokens": self.thought_tokens,
            "hit_rate": self.hit_rate,
            **(dict.fromkeys(dollars) if self.cost_usd is None else dollars),
            "share_of_stateless": self.share_of_stateless,
            "latency_p50_ms": self.latency_ms(0.5),
            "latency_p95_ms": self.latency_ms(0.95),
            "resets": dict(self.resets),
            "misses": dict(self.misses),
            "failures": dict(self.failures),
            # The CSV's columns follow this order, so new fields go last.
            "held_frames": self.held_frames,
            "estimated_calls": self.estimated_calls,
            "saved_by_pacing_usd": None if self.cost_usd is None else self.pacing_saving_usd,
            "sure_calls": self.sure_calls,
            "sure_agreed": self.sure_agreed,
        }
