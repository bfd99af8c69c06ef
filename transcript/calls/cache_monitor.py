"""Judging each answered call against what the cache should have given, and learning from it."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from transcript.engine.forecast import Rates
from transcript.engine.history import Checkpoint
from transcript.engine.hit_rates import HitRates
from transcript.engine.machine import ResetReason, State
from transcript.engine.planner import Plan
from transcript.log import log
from transcript.policy import Policy
from transcript.store.ledger_row import LedgerRow

_ADVICE = {
    False: "this provider's cache has not hit once; use the hybrid or adaptive policy",
    True: "nothing is cached beyond the explicit cache; the adaptive policy would cost less",
}
_SHARED_PANE = (
    "classifiers with different settings are taking turns on this pane, so each resets or rewrites"
    " the other's transcript; give each its own pane ids, such as 'a:%3' and 'b:%3', or its own db"
)


class CacheMonitor:
    def __init__(
        self,
        policy: Policy,
        hit_rates: HitRates,
        rates_at: Callable[[float], Rates | None],
        idle_s: float,
    ) -> None:
        self._hit_rates = hit_rates
        self._policy, self._rates_at, self._idle_s = policy, rates_at, idle_s
        self._is_stateless = policy.verbatim or (not policy.history and policy.repeat_scrollback)
        self._warned_of_arms = False
        self._warned = policy.adaptive  # it already does what the warning would advise

    def recall(self, rows: Iterable[LedgerRow]) -> None:
        for row in rows:
            self._learn(row)

    def judge(
        self, row: LedgerRow, plan: Plan, checkpoint: Checkpoint, *, cache_reported: bool
    ) -> LedgerRow:
        """The row with its stateless price and, if it was a miss, the reason and the loss."""
        before, rates = plan.transcript.checkpoint, self._rates_at(row.at)
        # An opening can reuse only the prefix. A cold extension is expected to reuse nothing.
        warm = plan.state is State.WARM
        reusable = checkpoint.prefix_tokens if plan.reason else before.input_tokens if warm else 0
        # With no count of cached tokens, the call is neither a hit nor a miss.
        row = replace(row, reusable_tokens=reusable if row.input_tokens and cache_reported else 0)
        if rates:
            whole = checkpoint.prefix_tokens + sum(map(sum, plan.frames))
            sent = row.input_tokens if self._is_stateless else whole
            replied = row.output_tokens + row.thought_tokens
            row = replace(row, stateless_usd=sent * rates.input + replied * rates.output)

        if len(checkpoint.writers) > len(set(checkpoint.writers)) and not self._warned_of_arms:
            self._warned_of_arms = True
            log.warning(_SHARED_PANE, pane=row.pane)
        self._learn(row, trial=plan.costly_by_misses and not plan.reason)
        if plan.costly_by_misses and plan.reason is ResetReason.COST:
            self._hit_rates.saw_avoidable_reset()
        if not row.counts_for_hit_rate or (row.reused_share or 0) >= self._policy.miss_below:
            return row

        stacked = row.stacked
        if not self._warned and self._hit_rates.never_hits(stacked, self._policy.warn_after_misses):
            self._warned = True
            log.warning(_ADVICE[stacked], provider=row.provider, model=row.model)
        miss = self._hit_rates.explain(
            row,
            replaced=checkpoint.explicit_name != before.explicit_name,
            late=row.at - before.at > self._idle_s / 2,
        )
        lost = row.reusable_tokens - row.cached_tokens
        rebilled = lost * (rates.written - rates.cached) if rates else 0.0
        return replace(row, miss=miss.value, rebilled_usd=rebilled)

    def _learn(self, row: LedgerRow, *, trial: bool = False) -> None:
        if (share := row.reused_share) is None:
            return
        if row.state == State.WARM:
            self._hit_rates.saw_extension(row, share, trial=trial)
        elif not row.stacked:
            self._hit_rates.saw_opening(share)
