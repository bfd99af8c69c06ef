"""Sweeping a policy's thresholds, under the cache behaviour that a ledger shows."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from statistics import fmean
from typing import Any

from transcript.config import policy_as_written
from transcript.engine.machine import State
from transcript.errors import ConfigError
from transcript.lab.bench import Bill, Run, baseline, forced_settings
from transcript.policy import Policy
from transcript.providers.simulation import BEHAVIOURS, Behaviour
from transcript.store.ledger_row import OK, LedgerRow

MIN_WARM = 0.7
_FEWEST_CALLS = 20
_DEAD_AFTER = 4  # calls of one size with no hit
_CAP_SHARES = (0.125, 0.25, 0.5, 0.75)  # of the room that the prompt leaves
_MIN_TURNS = (1, 2, 3, 4, 6, 10, 20)
_SMALLEST_ROOM = 2000
_THROTTLES_S = (15, 30, 60, 90, 120, 240)
# A changed number should reach the model within five minutes, so `sample_s` stays under that.
_PACING: dict[str, Sequence[int]] = {
    "settle_s": (1, 2, 4),
    "sample_s": (120, 240, 290),
    "max_calls_a_minute": (4, 8, 12),
}
_STOP_LUCK_S = 0.25  # a heartbeat that happens to land on a stop moves the mean delay this much
_TOO_COLD = "too few calls extend"


@dataclass(frozen=True, slots=True)
class Point:
    changes: dict[str, Any]  # to the base policy
    bill: Bill
    fault: str | None


@dataclass(frozen=True, slots=True)
class Limits:
    """What a setting must keep, besides being no worse than the base policy."""

    min_warm: float
    max_delay_s: float


def search(
    base: Run,
    prompt_tokens: int,
    min_warm: float | None,
    max_delay_s: float,
    simulate: Callable[[Sequence[Run]], list[Bill]],
) -> tuple[list[Point], Point, Limits]:
    """Every setting that was tried, with the base policy first, and the best of them."""

    def runs(changes: Sequence[dict[str, Any]]) -> list[Run]:
        return [replace(base, policy=base.policy.model_copy(update=each)) for each in changes]

    groups = [
        _transcript_settings(base.policy, prompt_tokens),
        *_pacing_settings(base.policy, max_delay_s),
    ]
    lean = [_lean()] if base.policy.rules_fill_in and base.policy.pacing != "lean" else []
    changes: list[dict[str, Any]] = [{}, *chain(*groups), *lean]
    stateless, *bills = simulate([baseline(base.recordings, base.task), *runs(changes)])
    if why := bills[0].score.get("unscored"):
        raise ConfigError(f"pacing cannot be tuned, since {why}")
    asked_warm = min_warm or 0.0
    if min_warm is None:  # paced calls are far apart, and fewer of them extend
        min_warm = MIN_WARM * bills[0].warm_share if bills[0].paced else MIN_WARM
    limits = Limits(min_warm, max_delay_s)

    def point(change: dict[str, Any], bill: Bill) -> Point:
        why = fault(bill, bills[0], limits)
        if change in lean:  # it reads few stops and keeps little history, by design
            late = (
                f"needs --max-delay {change['sample_s']:g}"
                if change["sample_s"] > max_delay_s
                else None
            )
            why = (
                _worse_verdicts(bill, bills[0])
                or late
                or (_TOO_COLD if bill.warm_share < asked_warm else None)
            )
        return Point(change, bill.against(stateless), why)

    points = list(map(point, changes, bills))
    together: dict[str, Any] = {}
    for group in groups:
        best = _cheapest(each for each in points if each.changes in [{}, *group])
        together |= best.changes if best else {}
    if together not in changes:
        points.append(point(together, *simulate(runs([together]))))
    if not (chosen := _cheapest(points)):
        most = max(each.bill.warm_share for each in points if each.fault == _TOO_COLD)
        raise ConfigError(f"no setting extends {min_warm:.0%} of calls; the most is {most:.0%}")
    return points, chosen, limits


def _lean() -> dict[str, Any]:
    """What the shipped `lean` changes in `paced`."""
    paced, lean = (policy_as_written(name).model_dump() for name in ("paced", "lean"))
    return {key: value for key, value in lean.items() if value != paced[key]}


def _transcript_settings(base: Policy, prompt_tokens: int) -> list[dict[str, Any]]:
    room = base.cap_tokens - prompt_tokens
    rooms = [room * share for share in _CAP_SHARES if room * share >= _SMALLEST_ROOM]
    changes: list[dict[str, Any]] = [
        *([] if forced_settings() else [{"explicit_cache": not base.explicit_cache}]),
        {"stop_loss": not base.stop_loss},
        *({"cap_tokens": int(round(prompt_tokens + each, -2))} for each in rooms),
        *({"adaptive": True, "min_turns": turns} for turns in _MIN_TURNS),
    ]
    if base.verbatim:  # each call sends the one text, so only the cache can be changed
        return [each for each in changes if "explicit_cache" in each]
    history = {} if base.history else {"history": True}
    return [history | change for change in changes]


def _pacing_settings(base: Policy, max_delay_s: float) -> list[list[dict[str, Any]]]:
    """A group for each key. Pacing is never turned on, since that changes what a caller gets."""
    if not base.is_paced:
        return []
    # A longer heartbeat would look free on recordings in which no pane prints for that long.
    ranges = {"throttle_s": [each for each in _THROTTLES_S if each <= max_delay_s], **_PACING}
    return [
        [{key: value} for value in values if value != getattr(base, key)]
        for key, values in ranges.items()
    ]


def fault(bill: Bill, base: Bill, limits: Limits) -> str | None:
    """Why this setting may not be chosen, however cheap it is."""
    if worse := _worse_verdicts(bill, base):
        return worse
    if new := bill.score:
        old = base.score
        later_s = (new["stop_delay_mean_s"] or 0) - (old["stop_delay_mean_s"] or 0)
        if new["stops_read"] < old["stops_read"] or later_s > _STOP_LUCK_S:
            return "reads stops later"
        if new["longest_unsent_s"] > max(old["longest_unsent_s"], limits.max_delay_s):
            return "sends lines too late"
    return _TOO_COLD if bill.warm_share < limits.min_warm else None


def _worse_verdicts(bill: Bill, base: Bill) -> str | None:
    def rises(*figures: str) -> bool:
        return any((bill.score.get(each) or 0) > (base.score.get(each) or 0) for each in figures)

    if bill.cut_turns > base.cut_turns:
        return "cuts more turns"
    if (bill.score.get("accuracy") or 0) < (base.score.get("accuracy") or 0):
        return "less accurate"
    if rises("false_alarms"):
        return "more false alarms"
    late = rises("waits_missed", "wait_delay_mean_s", "wait_delay_max_s")
    return "reports waits later" if late else None


def _cheapest(points: Iterable[Point]) -> Point | None:
    """A tie goes to the first, so a key that saves nothing is left alone."""
    allowed = (point for point in points if not point.fault)
    return min(allowed, key=lambda point: round(point.bill.share, 4), default=None)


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
