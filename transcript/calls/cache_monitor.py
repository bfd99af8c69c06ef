"""Judging each answered call against what the cache should have given, and learning from it."""

from collections.abc import Iterable
from dataclasses import replace

from transcript.core.forecast import Rates
from transcript.core.history import Memory
from transcript.core.hit_rates import HitRates
from transcript.core.ledger_row import LedgerRow
from transcript.core.machine import State
from transcript.core.planner import Plan
from transcript.core.policy import Policy
from transcript.log import log

_ADVICE = {
    False: "this provider's cache has not hit once; use the hybrid or adaptive policy",
    True: "nothing is cached beyond the explicit cache; the adaptive policy would cost less",
}


class CacheMonitor:
    def __init__(self, policy: Policy, rates: Rates | None, idle_s: float) -> None:
        self.belief = HitRates(policy)
        self._policy, self._rates, self._idle_s = policy, rates, idle_s
        self._is_stateless = not policy.history and policy.repeat_scrollback
        self._warned = policy.adaptive  # it already does what the warning would advise

    def recall(self, entries: Iterable[LedgerRow]) -> None:
        for entry in entries:
            self._learn(entry)

    def judge(self, entry: LedgerRow, plan: Plan, memory: Memory) -> LedgerRow:
        """The entry with its stateless price and, if it was a miss, the reason and the loss."""
        before = plan.transcript.memory
        # An opening can reuse only the prefix. A cold extension is expected to reuse nothing.
        warm = plan.state is State.WARM
        reusable = memory.prefix_tokens if plan.reason else before.input_tokens if warm else 0
        entry = replace(entry, reusable_tokens=reusable if entry.input_tokens else 0)
        if self._rates:
            whole = memory.prefix_tokens + sum(map(sum, plan.frames))
            sent = entry.input_tokens if self._is_stateless else whole
            replied = entry.output_tokens + entry.thought_tokens
            entry = replace(
                entry, stateless_usd=sent * self._rates.input + replied * self._rates.output
            )

        self._learn(entry, trial=plan.trial)
        if plan.avoidable:
            self.belief.saw_avoidable_reset()
        if not entry.tells_of_the_cache or (entry.reused_share or 0) >= self._policy.miss_below:
            return entry

        stacked = entry.stacked
        if not self._warned and self.belief.never_hits(stacked, self._policy.warn_after_misses):
            self._warned = True
            log.warning(_ADVICE[stacked], provider=entry.provider, model=entry.model)
        miss = self.belief.explain(
            entry,
            replaced=memory.explicit_name != before.explicit_name,
            late=plan.at - before.at > self._idle_s / 2,
        )
        lost = entry.reusable_tokens - entry.cached_tokens
        rebilled = lost * (self._rates.written - self._rates.cached) if self._rates else 0.0
        return replace(entry, miss=miss.value, rebilled_usd=rebilled)

    def _learn(self, entry: LedgerRow, *, trial: bool = False) -> None:
        if (share := entry.reused_share) is None:
            return
        if entry.state == State.WARM:
            self.belief.saw_extension(entry, share, trial=trial)
        elif not entry.stacked:
            self.belief.saw_opening(share)
