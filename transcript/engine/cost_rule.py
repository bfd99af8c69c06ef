"""The rule of cost: an epoch ends when one more turn would raise its average cost per call.

An epoch's first call is dear, since it buys a whole screen. Each later call buys only a delta, but
also pays for the history again: a tenth of the price where the cache hits, and all of it where it
misses. So the average falls at first, and then rises. With a cache that always hits, the turning
point comes after several turns. With one that never does, it comes at once, and `min_turns` alone
sets the length of an epoch.
"""

from dataclasses import dataclass

from transcript.cost.prices import Rates


@dataclass(frozen=True, slots=True, kw_only=True)
class Forecast:
    """The next call's two options. Sizes are in tokens; shares are those expected to be cached."""

    rates: Rates
    turns: int  # that the epoch has
    prefix: int  # the system prompt and the schema
    history: int  # the last request, less the prefix
    rebought: int  # the history, summed over the calls that have sent it again
    extension: int  # the last reply and the delta
    keyframe: int
    explicit: bool  # the prefix comes from an explicit cache, which always hits
    extension_share: float  # of the last request, when the next extends it
    opening_share: float  # of an inline prefix, when the request extends nothing

    def price(self, share: float) -> float:
        """Of one token."""
        return share * self.rates.cached + (1 - share) * self.rates.written

    @property
    def extending(self) -> float:
        share = self.extension_share
        repeated = self._prefix_cost(share) + self.history * self.price(share)
        return repeated + self.extension * self.rates.written

    @property
    def resetting(self) -> float:
        return self._prefix_cost(self.opening_share) + self.keyframe * self.rates.written

    def _prefix_cost(self, share: float) -> float:
        return self.prefix * self.price(1.0 if self.explicit else share)


def stopped_paying(forecast: Forecast) -> bool:
    """Whether one more extension would raise the epoch's average cost per call.

    Comparing this call's two prices alone would reset too late, since after a reset the later calls
    also send less history. That saving is estimated from this epoch's earlier calls.
    """
    lighter_tokens = (forecast.turns - 1) * forecast.history - forecast.rebought
    later_saving = lighter_tokens * forecast.price(forecast.extension_share)
    return forecast.extending > forecast.resetting - later_saving
