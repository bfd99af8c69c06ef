"""What a model's tokens cost."""

from dataclasses import asdict, replace

from genai_prices import Usage as PricedUsage
from genai_prices import calc_price

from transcript.core.forecast import Rates
from transcript.core.ledger_row import LedgerRow
from transcript.core.policy import Policy
from transcript.core.request import Usage
from transcript.errors import ConfigError

_MILLION = 1_000_000
# genai-prices has none. This is Gemini's for its Flash models, per million tokens an hour.
_STORAGE = 1.0


def rates_for(vendor: str | None, model: str, policy: Policy) -> Rates | None:
    """The list prices under the policy's overrides. None means unpriced, never free."""
    prices = _listed(vendor, model, policy.cache_retention == "long") if vendor else {}
    if override := policy.prices.get(model):
        prices |= override.model_dump(exclude_none=True)
        if missing := {"input", "output"} - prices.keys():
            raise ConfigError(f"prices.{model}: has no list price, so also give {min(missing)}")
    if not prices:
        return None
    prices = {"cached": prices["input"], "written": prices["input"], "storage": _STORAGE} | prices
    return Rates(**{name: price / _MILLION for name, price in prices.items()})


def cost_of(usage: Usage, rates: Rates) -> float:
    fresh = usage.input_tokens - usage.cached_tokens - usage.written_tokens
    return (
        max(0, fresh) * rates.input
        + usage.cached_tokens * rates.cached
        + usage.written_tokens * rates.written
        + (usage.output_tokens + usage.thought_tokens) * rates.output
    )


def priced(
    entry: LedgerRow, usage: Usage, rates: Rates | None, explicit_tokens: int = 0
) -> LedgerRow:
    """The entry with its usage, its cost, and what each cache saved it."""
    explicit = min(explicit_tokens, usage.cached_tokens)
    entry = replace(entry, **asdict(usage), explicit_tokens=explicit)
    if rates is None:
        return replace(entry, cost_usd=None)
    discount = rates.input - rates.cached
    premium = usage.written_tokens * (rates.written - rates.input)
    return replace(
        entry,
        cost_usd=cost_of(usage, rates) + entry.token_hours * rates.storage,
        explicit_saving_usd=explicit * discount,
        implicit_saving_usd=(usage.cached_tokens - explicit) * discount - premium,
    )


def _listed(vendor: str, model: str, long_retention: bool) -> dict[str, float]:
    try:
        found = calc_price(PricedUsage(), model.rpartition("/")[2], provider_id=vendor).model_price
    except LookupError:
        return {}
    names = {
        "input": "input_mtok",
        "cached": "cache_read_mtok",
        "written": "cache_write_mtok",
        "output": "output_mtok",
    }
    if long_retention and getattr(found, "cache_write_1h_mtok", None):
        names["written"] = "cache_write_1h_mtok"
    listed = {name: getattr(found, field, None) for name, field in names.items()}
    # Higher tiers start at 128,000 tokens or more, far above the cap.
    prices = {name: float(getattr(p, "base", p)) for name, p in listed.items() if p is not None}
    return prices if {"input", "output"} <= prices.keys() else {}
