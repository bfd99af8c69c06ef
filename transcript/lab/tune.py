"""Sweeping a policy's thresholds, under the cache behaviour that a ledger shows."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from transcript.core.ledger_row import OK, LedgerRow
from transcript.core.machine import State
from transcript.core.policy import Policy
from transcript.errors import ConfigError
from transcript.lab.bench import Bill
from transcript.providers.simulation import BEHAVIOURS, Behaviour

_FEWEST_CALLS = 20
_DEAD_AFTER = 4  # calls of one size with no hit
_CAP_SHARES = (0.125, 0.25, 0.5, 0.75)  # of the room that the prompt leaves
_MIN_TURNS = (1, 2, 3, 4, 6, 10, 20)
_SMALLEST_ROOM = 2000


@dataclass(frozen=True, slots=True)
class Point:
    changes: dict[str, Any]  # to the base policy
    bill: Bill


def sweep(base: Policy, prompt_tokens: int) -> list[dict[str, Any]]:
    """The base policy first, then each threshold moved along its range."""
    room = base.cap_tokens - prompt_tokens
    rooms = [room * share for share in _CAP_SHARES if room * share >= _SMALLEST_ROOM]
    changes: list[dict[str, Any]] = [
        {},
        {"explicit_cache": not base.explicit_cache},
        {"stop_loss": not base.stop_loss},
        *({"cap_tokens": int(round(prompt_tokens + each, -2))} for each in rooms),
        *({"adaptive": True, "min_turns": turns} for turns in _MIN_TURNS),
    ]
    history = {} if base.history else {"history": True}
    return [change and history | change for change in changes]


def best(points: Sequence[Point], min_warm: float) -> Point:
    """The cheapest that keeps enough continuity, and hides no more than the base policy does."""
    whole = [point for point in points if point.bill.cut_turns <= points[0].bill.cut_turns]
    warm_enough = [point for point in whole if point.bill.warm_share >= min_warm]
    if not warm_enough:
        most = max(point.bill.warm_share for point in whole)
        raise ConfigError(f"no setting extends {min_warm:.0%} of calls; the most is {most:.0%}")
    return min(warm_enough, key=lambda point: point.bill.share)


def observed(rows: Iterable[LedgerRow], policy: Policy) -> tuple[Behaviour, int]:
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
            by_size[call.input_tokens // policy.learn_bucket_tokens].append(call)
    dead = sorted(
        bucket
        for bucket, group in by_size.items()
        if len(group) >= _DEAD_AFTER and not any(call.reused_share for call in group)
    )
    step = policy.learn_bucket_tokens
    behaviour = Behaviour(
        chance=len(hits) / sum(len(by_size[bucket]) for bucket in by_size.keys() - dead),
        share=min(1.0, fmean(call.cached_tokens / call.reusable_tokens for call in hits)),
        stacks=stacks,
        dead=tuple(range(bucket * step, (bucket + 1) * step) for bucket in dead),
    )
    return behaviour, len(calls)
