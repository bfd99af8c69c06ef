"""Whether the cached tokens of one period, model and label were billed at the cached price.

An export may lag, and may hold other programs' calls. So tokens count as billed in full only
if they are both missing from the cached SKU and surplus in the input SKU.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from enum import StrEnum

from transcript.cost.prices import Rates
from transcript.invoice.skus import Meter

# Calls around midnight, and calls that timed out but were billed, keep the counts from being equal.
TOLERANCE = 0.02
# A regional endpoint costs a tenth more, and a missing discount several times more.
_PRICE_TOLERANCE = 0.15


class Discount(StrEnum):
    """In order of precedence, where several findings make one."""

    NOT_GIVEN = "not_given"
    LIKELY = "likely"  # enough cached tokens were billed, but they could be another program's
    GIVEN = "given"
    UNCLEAR = "unclear"  # the export's lag, an unknown SKU or rounding could explain the difference
    NOTHING_CACHED = "nothing_cached"


@dataclass(slots=True)
class Sums:
    """Tokens, or token-hours for storage."""

    ledger_tokens: float = 0.0
    billed_tokens: float = 0.0
    ledger_usd: float = 0.0
    billed_usd: float = 0.0
    credits_usd: float = 0.0
    rounding_usd: float = 0.0
    late_tokens: float = 0.0  # in the ledger on the export's last day, if that may be incomplete
    skus: set[str] = field(default_factory=set)


Account = defaultdict[Meter, Sums]  # of one period, model and label


@dataclass(frozen=True, slots=True)
class Judgement:
    discount: Discount
    reason: str = ""
    overcharge_usd: float = 0.0


def judge(account: Account, rates: Rates, unknown_tokens: float) -> Judgement:
    fresh, cached = account[Meter.INPUT], account[Meter.CACHED]
    if not cached.ledger_tokens:
        return Judgement(Discount.NOTHING_CACHED)
    slack = TOLERANCE * cached.ledger_tokens
    missing = cached.ledger_tokens - cached.billed_tokens
    surplus = fresh.billed_tokens - fresh.ledger_tokens
    discount = rates.input - rates.cached

    moved = min(missing, surplus)
    doubtful = cached.late_tokens + unknown_tokens
    # Equal counts leave no room for lag or for other traffic as the cause.
    in_full = moved > slack and (missing - doubtful > slack or abs(missing - surplus) <= slack)
    overcharge = moved * discount if in_full else 0.0

    if cached.billed_tokens >= 1:
        price = (cached.billed_usd - cached.rounding_usd) / cached.billed_tokens
        if price > rates.cached * (1 + _PRICE_TOLERANCE):
            above = cached.billed_usd / cached.billed_tokens - rates.cached
            overcharge += above * min(cached.billed_tokens, cached.ledger_tokens)
            return Judgement(
                Discount.NOT_GIVEN, "the cached SKU cost more than its price", overcharge
            )
    if in_full:
        return Judgement(Discount.NOT_GIVEN, "cached tokens were billed as input", overcharge)
    if moved > slack:
        cause = "an unknown SKU" if unknown_tokens else "the export's lag; take a new one"
        return Judgement(Discount.UNCLEAR, f"cached tokens are missing, perhaps through {cause}")
    if missing > slack:
        return Judgement(Discount.UNCLEAR, "the export has fewer tokens than the ledger")
    if 0 < cached.billed_tokens * discount <= 2 * cached.rounding_usd:
        return Judgement(Discount.UNCLEAR, "the costs are rounded too far to show a price")
    if surplus > slack + TOLERANCE * fresh.ledger_tokens:
        return Judgement(Discount.LIKELY, "the export also bills calls that are not in the ledger")
    return Judgement(Discount.GIVEN)
