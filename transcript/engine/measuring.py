"""What the ledger says of an answered call: how the cache did, and what the transcript saved."""

from dataclasses import replace
from typing import Any

from transcript.engine.engine import Engine
from transcript.engine.epoch import Checkpoint
from transcript.engine.machine import State
from transcript.engine.model import Response
from transcript.engine.plan import Plan
from transcript.store.ledger_row import LedgerRow


def measured(
    response: Response[Any], plan: Plan, after: Checkpoint, engine: Engine[Any]
) -> LedgerRow:
    """The call's row, with its stateless price and, if it was a miss, the reason and the loss."""
    row, before, limits = response.row, plan.epoch.checkpoint, engine.limits
    if response.reply.cache_reported and not row.estimated:
        # An opening can reuse only the prefix. A cold extension is expected to reuse nothing.
        extended = before.input_tokens if plan.state is State.WARM else 0
        row = replace(row, reusable_tokens=after.prefix_tokens if plan.reason else extended)
    engine.hit_rates.learn(row)
    replaced = after.explicit_name != before.explicit_name
    late = after.at - before.at > after.idle_s / 2
    miss = engine.hit_rates.miss(row, replaced=replaced, late=late)

    stateless_usd = rebilled_usd = 0.0
    if rates := engine.ledger.rates_at(row.at, response.reply):
        is_stateless = limits.verbatim or (not limits.history and limits.repeat_scrollback)
        whole = after.prefix_tokens + sum(map(sum, after.frames))
        sent = row.input_tokens if is_stateless else whole
        stateless_usd = sent * rates.input + (row.output_tokens + row.thought_tokens) * rates.output
        lost = row.reusable_tokens - row.cached_tokens if miss else 0
        rebilled_usd = lost * (rates.written - rates.cached)
    return replace(
        row, stateless_usd=stateless_usd, miss=miss and miss.value, rebilled_usd=rebilled_usd
    )
