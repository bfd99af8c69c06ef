"""One row of the ledger. Its fields are the columns of the table, which users may query."""

from dataclasses import dataclass
from enum import StrEnum

from transcript.providers.request import Usage


class Kind(StrEnum):
    VERDICT = "verdict"
    SUMMARY = "summary"
    CACHE = "cache"  # creating an explicit cache, or extending its life
    PROBE = "probe"  # a call or a cache of `probe` or `eval`
    SKIPPED = "skipped"  # no call: the frames without one that were still uncounted at closing


OK = "ok"  # the outcome of an answered call
WARM = "warm"  # the state of a call that extends a recent one

# Providers round down what they reuse, so a history under this share of the request can earn
# nothing from a cache that works.
MEASURABLE_SHARE = 0.2
HIT_SHARE = 0.5  # of a shorter history: if that much was reused all the same, the call counts


@dataclass(frozen=True, slots=True, kw_only=True)
class LedgerRow:
    at: float
    kind: str
    pane: str = ""
    host: str = ""
    provider: str = ""
    model: str = ""
    simulated: bool = False
    experiment: str | None = None

    state: str | None = None
    reset_reason: str | None = None
    cause: str | None = None  # the row of the pacing table for which the call was made
    # The activity by sure rules and by the model. Both are set, or neither is.
    rules_activity: str | None = None
    model_activity: str | None = None
    outcome: str = OK  # or a `Failure`
    latency_ms: float = 0.0
    skipped: int = 0  # frames since the pane's last row that had not changed
    held: int = 0  # frames since then that had changed, and that pacing gave no call
    estimated: bool = False  # the provider reported no usage, so tokens and cost are estimates

    input_tokens: int = 0  # cached and written ones included
    cached_tokens: int = 0
    explicit_tokens: int = 0  # the cached ones that came from the explicit cache
    written_tokens: int = 0
    output_tokens: int = 0
    thought_tokens: int = 0
    reusable_tokens: int = 0  # the last request's or, after a reset, the system prompt's
    token_hours: float = 0.0  # an explicit cache's storage, booked ahead up to its expiry

    cost_usd: float | None = 0.0  # None if the model has no price
    stateless_usd: float = 0.0  # an estimate of the same call with three whole frames, uncached
    explicit_saving_usd: float = 0.0
    implicit_saving_usd: float = 0.0
    pacing_saving_usd: float = 0.0
    miss: str | None = None
    rebilled_usd: float = 0.0  # what that miss cost

    @property
    def usage(self) -> Usage:
        return Usage(
            self.input_tokens,
            self.cached_tokens,
            self.written_tokens,
            self.output_tokens,
            self.thought_tokens,
        )

    @property
    def is_for_a_cache(self) -> bool:
        """And not for a call. An experiment's caches are among the probes."""
        return self.kind == Kind.CACHE or bool(self.token_hours)

    @property
    def stacked(self) -> bool:
        """Whether an explicit cache lay underneath."""
        return self.explicit_tokens > 0

    @property
    def reused_share(self) -> float | None:
        """How much the implicit cache gave of what it could have. None where there was nothing."""
        possible = self.reusable_tokens - self.explicit_tokens
        if possible <= 0:
            return None
        return min(1.0, (self.cached_tokens - self.explicit_tokens) / possible)

    @property
    def has_history(self) -> bool:
        """Whether it has enough to show how the cache did. `ledger_sums` has the same in SQL."""
        history = self.reusable_tokens - self.explicit_tokens
        is_long = history > MEASURABLE_SHARE * self.reusable_tokens
        return is_long or (self.reused_share or 0) >= HIT_SHARE

    @property
    def counts_for_hit_rate(self) -> bool:
        """Whether this call can be counted as a hit or a miss."""
        return self.state == WARM and self.has_history
