"""Ledger rows, added up."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any

from transcript.core.ledger_row import OK, Kind, LedgerRow, RowSum
from transcript.core.transcript.machine import State


@dataclass(slots=True)
class Totals:
    calls: int = 0
    failed_calls: int = 0
    warm_calls: int = 0
    hits: int = 0
    unpriced_calls: int = 0
    summaries: int = 0
    estimated_calls: int = 0
    skipped_frames: int = 0
    held_frames: int = 0
    sure_calls: int = 0  # answered calls about a screen that the rules were sure of
    sure_agreed: int = 0
    simulated: bool = False

    cached_tokens: int = 0
    written_tokens: int = 0
    fresh_tokens: int = 0
    output_tokens: int = 0
    thought_tokens: int = 0

    verdicts_usd: float = 0.0
    caches_usd: float = 0.0
    summaries_usd: float = 0.0
    probes_usd: float = 0.0
    rebilled_usd: float = 0.0
    stateless_usd: float = 0.0
    explicit_discount_usd: float = 0.0
    implicit_saving_usd: float = 0.0
    pacing_saving_usd: float = 0.0

    resets: Counter[str] = field(default_factory=Counter)
    misses: Counter[str] = field(default_factory=Counter)
    failures: Counter[str] = field(default_factory=Counter)
    latencies_ms: Counter[float] = field(default_factory=Counter)

    @classmethod
    def of(cls, sums: Iterable[RowSum]) -> "Totals":
        totals = cls()
        for alike in sums:
            totals.add_sum(alike)
        return totals

    def add(self, row: LedgerRow) -> None:
        self.add_sum(RowSum.of(row))

    def add_sum(self, alike: RowSum) -> None:
        row, cost = alike.row, alike.row.cost_usd or 0.0
        self.simulated |= row.simulated
        self.unpriced_calls += alike.unpriced
        self.estimated_calls += alike.estimated
        self.add_uncalled(row.skipped, row.held, row.pacing_saving_usd)
        if row.kind == Kind.VERDICT:
            self._add_verdicts(alike)
        elif row.kind == Kind.CACHE:
            self.caches_usd += cost
            self.written_tokens += row.input_tokens
        elif row.kind == Kind.SUMMARY:
            self.summaries += alike.rows
            self.summaries_usd += cost
        else:
            self.probes_usd += cost

    def add_uncalled(self, skipped: int, held: int, saving_usd: float) -> None:
        """A stateless daemon would have called on each change that pacing held back."""
        self.skipped_frames += skipped
        self.held_frames += held
        self.pacing_saving_usd += saving_usd
        self.stateless_usd += saving_usd

    def _add_verdicts(self, alike: RowSum) -> None:
        row, calls = alike.row, alike.rows
        self.calls += calls
        self.cached_tokens += row.cached_tokens
        self.written_tokens += row.written_tokens
        self.fresh_tokens += row.input_tokens - row.cached_tokens - row.written_tokens
        self.output_tokens += row.output_tokens
        self.thought_tokens += row.thought_tokens
        self.verdicts_usd += row.cost_usd or 0.0
        self.rebilled_usd += row.rebilled_usd
        self.stateless_usd += row.stateless_usd
        self.explicit_discount_usd += row.explicit_saving_usd
        self.implicit_saving_usd += row.implicit_saving_usd
        if row.outcome != OK:
            self.failed_calls += calls
            self.failures[row.outcome] += calls
            return
        self.latencies_ms.update(alike.latencies_ms)
        if row.rules_activity and not row.simulated:  # the offline provider is the rules
            self.sure_calls += calls
            self.sure_agreed += calls * (row.rules_activity == row.model_activity)
        if row.state == State.WARM:
            self.warm_calls += calls
            self.hits += 0 if row.miss else alike.with_history
        if row.reset_reason:
            self.resets[row.reset_reason] += calls
        if row.miss:
            self.misses[row.miss] += calls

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
        return self.classifying_usd / self.stateless_usd if self.stateless_usd else None

    @property
    def hit_rate(self) -> float | None:
        judged = self.hits + self.misses.total()
        return self.hits / judged if judged else None

    @property
    def savings_usd(self) -> dict[str, float]:
        """With pacing's, these add up to the whole saving. Any of them can be a loss."""
        explicit = self.explicit_discount_usd - self.caches_usd
        whole = self.stateless_usd - self.classifying_usd
        return {
            "explicit_cache": explicit,
            "implicit_cache": self.implicit_saving_usd,
            "deltas": whole - self.pacing_saving_usd - explicit - self.implicit_saving_usd,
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
            "stateless_usd": self.stateless_usd,
            **{f"saved_by_{source}_usd": usd for source, usd in self.savings_usd.items()},
        }
        return {
            "simulated": self.simulated,
            "calls": self.calls,
            "warm_calls": self.warm_calls,
            "failed_calls": self.failed_calls,
            "unpriced_calls": self.unpriced_calls,
            "summaries": self.summaries,
            "skipped_frames": self.skipped_frames,
            "cached_tokens": self.cached_tokens,
            "written_tokens": self.written_tokens,
            "fresh_tokens": self.fresh_tokens,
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
