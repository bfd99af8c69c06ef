"""The cache behaviour that a ledger shows."""

from collections import defaultdict
from collections.abc import Iterable
from statistics import fmean

from transcript import ConfigError, State
from transcript.providers.simulation import BEHAVIOURS, Behaviour
from transcript.store.ledger_row import OK, LedgerRow

_FEWEST_CALLS = 20
_BUCKET = 1000  # tokens: calls this close count as one size
_DEAD_AFTER = 4  # calls of one size with no hit


def observed(rows: Iterable[LedgerRow]) -> tuple[Behaviour, int]:
    """The behaviour that fits the warm calls among `rows`, and how many those were."""
    calls = [e for e in rows if e.state == State.WARM and e.outcome == OK and e.reusable_tokens]
    if len(calls) < _FEWEST_CALLS:
        raise ConfigError(
            f"the ledger has {len(calls)} warm calls, and {_FEWEST_CALLS} are needed to see how"
            f" the cache behaves; name one with --cache: {', '.join(BEHAVIOURS)}"
        )
    hits = [call for call in calls if call.reused_share]
    if not hits:
        return BEHAVIOURS["never"], len(calls)

    stacks = any(call.stacked for call in hits) or not any(call.stacked for call in calls)
    by_size = defaultdict[int, list[LedgerRow]](list)
    for call in calls:
        if stacks or not call.stacked:
            by_size[call.input_tokens // _BUCKET].append(call)
    dead = sorted(
        bucket
        for bucket, group in by_size.items()
        if len(group) >= _DEAD_AFTER and not any(call.reused_share for call in group)
    )
    behaviour = Behaviour(
        chance=len(hits) / sum(len(by_size[bucket]) for bucket in by_size.keys() - dead),
        share=min(1.0, fmean(call.cached_tokens / call.reusable_tokens for call in hits)),
        stacks=stacks,
        dead=tuple(range(bucket * _BUCKET, (bucket + 1) * _BUCKET) for bucket in dead),
    )
    return behaviour, len(calls)
