"""What the provider's implicit cache really gives, learnt from the ledger's rows."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

from transcript.engine.limits import Limits
from transcript.engine.machine import State
from transcript.log import log
from transcript.store.ledger_row import LedgerRow

# A cache that was never tried is expected to hit. Otherwise it never would be tried.
_UNTRIED_SHARE = 0.9
# With fewer calls than this, a run of misses may be chance.
_ENOUGH_CALLS = 4
_ADVICE = "this provider's cache has not hit once, so `adaptive: true` would cost less"


class Miss(StrEnum):
    """The likely reason why a warm call earned little."""

    NEVER_HITS = "never_hits"  # no extension has ever hit
    NO_STACKING = "no_stacking"  # none has hit on top of the explicit cache
    CACHE_REPLACED = "cache_replaced"  # the explicit cache was made anew since the last call
    EXPIRED = "expired"  # over half of the cache's lifetime had passed
    EVICTED = "evicted"  # none of those


@dataclass(slots=True)
class _Rate:
    share: float = _UNTRIED_SHARE  # of the reusable tokens, over about `learn_window` calls
    calls: int = 0
    judged: int = 0  # calls with enough history to be a hit or a miss
    hits: int = 0

    def never_hit(self, calls: int = _ENOUGH_CALLS) -> bool:
        return self.judged >= calls and not self.hits


class HitRates:
    """Shared by all panes. `stacked` says that an explicit cache lies underneath."""

    def __init__(self, limits: Limits, rows: Iterable[LedgerRow]) -> None:
        self._limits = limits
        self._extensions, self._openings = {False: _Rate(), True: _Rate()}, _Rate()
        self._advised = limits.adaptive
        for row in rows:
            self.learn(row)

    def extension_share(self, stacked: bool) -> float:
        return self._extensions[stacked].share

    @property
    def opening_share(self) -> float:
        return self._openings.share if self._openings.calls else 0.0

    def learn(self, row: LedgerRow) -> None:
        share, extends = row.reused_share, row.state == State.WARM
        if share is None or (row.stacked and not extends):
            return
        rate = self._extensions[row.stacked] if extends else self._openings
        rate.calls += 1
        rate.share += (share - rate.share) / min(rate.calls + 1, self._limits.learn_window)
        rate.judged += row.counts_for_hit_rate
        rate.hits += row.counts_for_hit_rate and share > 0

    def miss(self, row: LedgerRow, *, replaced: bool, late: bool) -> Miss | None:
        """None if the call was a hit, or had too little history to tell."""
        if not row.counts_for_hit_rate or (row.reused_share or 0) >= self._limits.miss_below:
            return None
        rate = self._extensions[row.stacked]
        if not self._advised and rate.never_hit(self._limits.warn_after_misses):
            self._advised = True
            log.warning(_ADVICE, provider=row.provider, model=row.model)
        if rate.never_hit():
            return Miss.NEVER_HITS if self._extensions[False].never_hit() else Miss.NO_STACKING
        return Miss.CACHE_REPLACED if replaced else Miss.EXPIRED if late else Miss.EVICTED
