"""What this provider's implicit cache really gives, learnt from the calls that were made."""

from dataclasses import dataclass
from enum import StrEnum

from transcript.policy import Policy
from transcript.store.ledger_row import LedgerRow

# A size that was never tried is expected to hit. Otherwise it never would be tried.
_UNTRIED_SHARE = 0.9
# A trial that beats the measured rate by this much earns another at once.
_SURPRISE = 0.1
# With fewer calls than this, a run of misses may be chance.
_ENOUGH_CALLS = 4


class Miss(StrEnum):
    """The likely reason why a warm call earned little."""

    NEVER_HITS = "never_hits"  # no extension has ever hit
    NO_STACKING = "no_stacking"  # none has hit on top of the explicit cache
    PROMPT_SIZE = "prompt_size"  # requests of this size keep missing
    CACHE_REPLACED = "cache_replaced"  # the explicit cache was made anew since the last call
    EXPIRED = "expired"  # over half of the cache's lifetime had passed
    EVICTED = "evicted"  # none of those


@dataclass(slots=True)
class _HitRate:
    share: float = _UNTRIED_SHARE
    calls: int = 0
    misses_in_a_row: int = 0

    def add(self, share: float, hit: bool, window: int) -> None:
        self.calls += 1
        self.misses_in_a_row = 0 if hit else self.misses_in_a_row + 1
        self.share += (share - self.share) / min(self.calls + 1, window)


class HitRates:
    """Shared by all panes. `stacked` says that an explicit cache lies underneath."""

    def __init__(self, policy: Policy) -> None:
        self._policy = policy
        self._by_size: dict[tuple[bool, int], _HitRate] = {}
        self._overall = {False: _HitRate(), True: _HitRate()}
        self._openings = _HitRate()
        self._resets_since_trial = 0

    def extension_share(self, stacked: bool, size: int) -> float:
        return self._rate(stacked, size).share

    @property
    def opening_share(self) -> float:
        return self._openings.share if self._openings.calls else 0.0

    @property
    def trial_due(self) -> bool:
        return self._resets_since_trial >= self._policy.retry_history_every

    def saw_extension(self, call: LedgerRow, share: float, *, trial: bool = False) -> None:
        rate = self._rate(call.stacked, call.input_tokens)
        if trial and share < rate.share + _SURPRISE:
            self._resets_since_trial = 0
        rate.add(share, share >= self._policy.miss_below, self._policy.learn_window)
        if call.counts_for_hit_rate:
            self._overall[call.stacked].add(share, share > 0, self._policy.learn_window)

    def saw_opening(self, share: float) -> None:
        self._openings.add(share, share > 0, self._policy.learn_window)

    def saw_avoidable_reset(self) -> None:
        self._resets_since_trial += 1

    def never_hits(self, stacked: bool, calls: int = _ENOUGH_CALLS) -> bool:
        overall = self._overall[stacked]
        return overall.misses_in_a_row == overall.calls >= calls

    def explain(self, call: LedgerRow, *, replaced: bool, late: bool) -> Miss:
        if self.never_hits(call.stacked):
            inline_misses_too = not call.stacked or self.never_hits(stacked=False)
            return Miss.NEVER_HITS if inline_misses_too else Miss.NO_STACKING
        if self._rate(call.stacked, call.input_tokens).misses_in_a_row >= _ENOUGH_CALLS:
            return Miss.PROMPT_SIZE
        if replaced:
            return Miss.CACHE_REPLACED
        return Miss.EXPIRED if late else Miss.EVICTED

    def _rate(self, stacked: bool, size: int) -> _HitRate:
        key = stacked, size // self._policy.learn_bucket_tokens
        return self._by_size.setdefault(key, _HitRate())
