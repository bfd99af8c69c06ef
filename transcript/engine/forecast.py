"""What the next call would cost either way, and when history costs more than it is worth."""

import math
from dataclasses import dataclass

from transcript.policy import Policy


@dataclass(frozen=True, slots=True)
class Rates:
    """USD per token; `storage` is per token-hour."""

    input: float
    cached: float
    written: float  # the same as `input` unless writing to the cache has a premium
    output: float
    storage: float = 0.0


# Only the ratios matter here, and a tenth is the usual discount.
UNPRICED = Rates(input=1.0, cached=0.1, written=1.0, output=0.0)


@dataclass(frozen=True, slots=True)
class CostForecast:
    """The next call's options. Sizes are in tokens; shares are those expected to be cached."""

    rates: Rates
    prefix: int
    history: int  # the last request, less the prefix
    extension: int  # the last reply and the delta
    keyframe: int
    whole_frames: int
    turns: int
    rebought: int
    explicit: bool
    extension_share: float
    opening_share: float  # of an inline prefix, when the request extends nothing

    def price(self, share: float) -> float:
        return share * self.rates.cached + (1 - share) * self.rates.written

    def prefix_cost(self, share: float) -> float:
        return self.prefix * self.price(1.0 if self.explicit else share)

    @property
    def extending(self) -> float:
        history = self.history * self.price(self.extension_share)
        fresh = self.extension * self.rates.written
        return self.prefix_cost(self.extension_share) + history + fresh

    @property
    def resetting(self) -> float:
        return self.prefix_cost(self.opening_share) + self.keyframe * self.rates.written

    @property
    def explicit_call(self) -> float:
        return self.prefix_cost(self.opening_share) + self.whole_frames * self.rates.input


def stop_loss(forecast: CostForecast, floor_tokens: int) -> bool:
    """Extending should cost more than keeping no transcript at all, and a reset would help."""
    floor = forecast.prefix_cost(forecast.opening_share) + floor_tokens * forecast.rates.input
    return forecast.extending > max(forecast.explicit_call, forecast.resetting, floor)


def stopped_paying(forecast: CostForecast) -> bool:
    """One more extension would raise the epoch's average cost per call.

    Comparing this call's two prices alone would reset too late: a reset also makes the calls after
    it cheaper, by as much as this epoch's earlier calls had less history than there is now.
    """
    lighter = (forecast.turns - 1) * forecast.history - forecast.rebought
    return (
        forecast.extending + lighter * forecast.price(forecast.extension_share) > forecast.resetting
    )


def too_costly(forecast: CostForecast, policy: Policy) -> bool:
    if forecast.turns < policy.min_turns:
        return False
    losing = policy.stop_loss and stop_loss(forecast, policy.stop_loss_floor_tokens)
    return losing or (policy.adaptive and stopped_paying(forecast))


def calls_to_pay_for_cache(rates: Rates, ttl_s: float, *, creating: bool) -> float:
    """How many calls in one lifetime justify an explicit cache, or one more lifetime of it.

    It is bought once going without has cost as much, so a wrong guess at most doubles the loss.
    """
    cost = rates.storage * ttl_s / 3600 + (rates.input if creating else 0.0)
    saving = rates.input - rates.cached
    return cost / saving if saving > 0 else math.inf
