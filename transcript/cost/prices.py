"""What a model's tokens cost on a given date."""

import re
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from datetime import UTC, date, datetime
from functools import lru_cache

from genai_prices import Usage as PricedUsage
from genai_prices import calc_price

from transcript.errors import ConfigError
from transcript.providers.base import Adapter
from transcript.providers.request import Reply, Usage
from transcript.providers.settings import ModelSettings
from transcript.store.ledger_row import LedgerRow

_MILLION = 1_000_000
# Prices change at midnight UTC, and off-peak rates on the half hour: a look-up lasts that long.
_LOOK_UP_S = 1800

# genai-prices has neither of these. Storage is per million tokens an hour: the first row whose
# pattern fits the model, and whose end has not come, gives it.
_STORAGE = (
    (r"gemini-.*-pro", date.max, 4.50),
    (r"gemini-3\.[678]-flash$", date(2027, 1, 1), 0.50),
)
_USUAL_STORAGE = 1.00
# Away from Vertex's global endpoint, the tokens of stable models from Gemini 3 on cost more.
_SURCHARGED = re.compile(r"gemini-[3-9](?!.*preview)")
_SURCHARGE, _SURCHARGE_FROM = 1.1, date(2026, 7, 1)
# What a vendor adds to a model's name to say which snapshot served.
_SNAPSHOT = re.compile(r"[-@](?:\d{3}|\d{8}|\d{4}-\d\d-\d\d)$")


@dataclass(frozen=True, slots=True)
class Rates:
    """USD per token; `storage` is per token-hour."""

    input: float
    cached: float
    written: float  # the same as `input` unless writing to the cache has a premium
    output: float
    storage: float = 0.0


# For where only the ratios matter. A tenth is the usual discount.
UNPRICED = Rates(input=1.0, cached=0.1, written=1.0, output=0.0)


def rates_of(
    provider: Adapter, policy: ModelSettings, at: float, reply: Reply | None = None
) -> Rates | None:
    """What this provider charges for a call made at `at`. Cheap enough for every call.

    A reply may tell which model served, and how long its cache writes last. The policy's price
    comes before a listed one, and in each the model that served before the one that was asked for.
    """
    vendor, listed_as = provider.price_list or (None, provider.model)
    served, long_share, at = list[str](), None, at - at % _LOOK_UP_S
    if reply and isinstance(reply.model, str) and reply.model != provider.model:
        served = [reply.model, _SNAPSHOT.sub("", reply.model)]
    if reply and reply.long_written_tokens is not None and reply.usage.written_tokens:
        long_share = min(1, max(0, reply.long_written_tokens / reply.usage.written_tokens))
    lists = (_listed(vendor, name, at, provider.regional) for name in (*served, listed_as))
    listed = next(filter(None, lists), {})
    for name in filter(policy.prices.__contains__, served):
        with suppress(ConfigError):  # half a price must not lose a call that has been paid for
            return _rates(listed, policy, name, long_share)
    asked = provider.model if provider.model in policy.prices else listed_as
    return _rates(listed, policy, asked, long_share)


def rates_for(
    vendor: str | None, model: str, policy: ModelSettings, at: float, regional: bool = False
) -> Rates | None:
    return _rates(_listed(vendor, model, at - at % _LOOK_UP_S, regional), policy, model)


def _rates(
    listed: dict[str, float], policy: ModelSettings, model: str, long_share: float | None = None
) -> Rates | None:
    """The list prices under the policy's for that model. None means unpriced, never free."""
    prices = dict(listed)
    if long := prices.pop("written_long", None):
        share = policy.cache_retention == "long" if long_share is None else long_share
        prices["written"] = share * long + (1 - share) * prices.get("written", prices["input"])
    if override := policy.prices.get(model):
        prices |= override.model_dump(exclude_none=True)
        if missing := {"input", "output"} - prices.keys():
            raise ConfigError(f"prices.{model}: has no list price, so also give {min(missing)}")
    if not prices:
        return None
    usual = {"cached": prices["input"], "written": prices["input"], "storage": _USUAL_STORAGE}
    return Rates(**{name: price / _MILLION for name, price in (usual | prices).items()})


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


@lru_cache(maxsize=256)
def _listed(vendor: str | None, model: str, at: float, regional: bool) -> dict[str, float]:
    if not vendor:
        return {}
    moment, name = datetime.fromtimestamp(at, UTC), model.rpartition("/")[2]
    try:
        found = calc_price(PricedUsage(), name, provider_id=vendor, genai_request_timestamp=moment)
    except LookupError:
        return {}
    fields = {
        "input": "input_mtok",
        "cached": "cache_read_mtok",
        "written": "cache_write_mtok",
        "written_long": "cache_write_1h_mtok",
        "output": "output_mtok",
    }
    listed = {meter: getattr(found.model_price, field, None) for meter, field in fields.items()}
    # Higher tiers start at 100,000 tokens or more, five times the default cap.
    prices = {meter: float(getattr(p, "base", p)) for meter, p in listed.items() if p is not None}
    if not {"input", "output"} <= prices.keys():
        return {}
    day = moment.date()
    if regional and day >= _SURCHARGE_FROM and _SURCHARGED.match(name):
        prices = {meter: price * _SURCHARGE for meter, price in prices.items()}
    rows = (
        usd for pattern, end, usd in _STORAGE if re.match(pattern, found.model.id) and day < end
    )
    return prices | {"storage": next(rows, _USUAL_STORAGE)}
