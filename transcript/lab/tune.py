"""Sweeping a policy's thresholds for the cheapest setting that is no worse."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from statistics import fmean
from typing import Any

from transcript import ConfigError, Policy, State
from transcript.config import policy_as_written
from transcript.lab.bench import Bench, forced_settings
from transcript.lab.simulation import Bill
from transcript.prompt_files import shipped_prompt
from transcript.providers.simulation import BEHAVIOURS, Behaviour
from transcript.screen import tokens
from transcript.store.ledger_row import OK, LedgerRow

MIN_WARM = 0.7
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
_FEWEST_CALLS = 20
_BUCKET = 1000  # tokens: calls this close count as one size
_DEAD_AFTER = 4  # calls of one size with no hit


@dataclass(frozen=True, slots=True)
class Point:
    changes: dict[str, Any]  # to the base policy
    bill: Bill
    fault: str | None  # why it may not be chosen, however cheap it is


def search(
    bench: Bench, base: Policy, behaviour: Behaviour, asked_warm: float | None, max_delay_s: float
) -> tuple[list[Point], Point, float]:
    """Each setting that was tried, the base first; the best; and the share that had to extend."""

    def bills(changes: Sequence[dict[str, Any]]) -> list[Bill]:
        return bench.bills([(base.model_copy(update=each), behaviour) for each in changes])

    prompt_tokens = tokens.estimate(bench.task.prompt or shipped_prompt("classifier"))
    groups = [_transcript_settings(base, prompt_tokens), *_pacing_settings(base, max_delay_s)]
    lean = [_lean()] if base.pacing == "full" else []
    changes: list[dict[str, Any]] = [{}, *chain(*groups), *lean]
    found = bills(changes)
    as_it_is = found[0]
    if base.is_paced and (why := as_it_is.score["unscored"]):
        raise ConfigError(f"pacing cannot be tuned, since {why}")
    # Paced calls are far apart, and fewer of them extend.
    usual_warm = MIN_WARM * as_it_is.warm_share if base.is_paced else MIN_WARM
    min_warm = usual_warm if asked_warm is None else asked_warm

    def point(change: dict[str, Any], bill: Bill) -> Point:
        if change in lean:  # it reads few stops and keeps little history, by design
            delay_s, least_warm = change["sample_s"], asked_warm or 0.0
            late = f"needs --max-delay {delay_s:g}" if delay_s > max_delay_s else None
        else:
            late, least_warm = _later_calls(bill, as_it_is, max_delay_s), min_warm
        cold = "too few calls extend" if bill.warm_share < least_warm else None
        return Point(change, bill, _worse_verdicts(bill, as_it_is) or late or cold)

    # The base is never ruled out, so nothing dearer can be chosen.
    points = [Point({}, as_it_is, None), *map(point, changes[1:], found[1:])]
    together: dict[str, Any] = {}
    for group in groups:
        together |= _cheapest(each for each in points if each.changes in [{}, *group]).changes
    if together not in changes:
        points.append(point(together, *bills([together])))
    return points, _cheapest(points), min_warm


def _lean() -> dict[str, Any]:
    """What the shipped `lean` changes in `paced`."""
    paced, lean = (policy_as_written(name).model_dump() for name in ("paced", "lean"))
    return {key: value for key, value in lean.items() if value != paced[key]}


def _transcript_settings(base: Policy, prompt_tokens: int) -> list[dict[str, Any]]:
    room = base.cap_tokens - prompt_tokens
    rooms = [room * share for share in _CAP_SHARES if room * share >= _SMALLEST_ROOM]
    changes: list[dict[str, Any]] = [
        *([] if forced_settings() else [{"explicit_cache": not base.explicit_cache}]),
        *([{"adaptive": False}] if base.adaptive else []),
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


def _later_calls(bill: Bill, base: Bill, max_delay_s: float) -> str | None:
    if not base.paced:
        return None
    new, old = bill.score, base.score
    later_s = (new["stop_delay_mean_s"] or 0) - (old["stop_delay_mean_s"] or 0)
    if new["stops_read"] < old["stops_read"] or later_s > _STOP_LUCK_S:
        return "reads stops later"
    late = new["longest_unsent_s"] > max(old["longest_unsent_s"], max_delay_s)
    return "sends lines too late" if late else None


def _worse_verdicts(bill: Bill, base: Bill) -> str | None:
    def rises(*figures: str) -> bool:
        return any((bill.score[each] or 0) > (base.score[each] or 0) for each in figures)

    if bill.cut_turns > base.cut_turns:
        return "cuts more turns"
    if not base.paced:  # each change gets a call, whatever the setting
        return None
    if (bill.score["accuracy"] or 0) < (base.score["accuracy"] or 0):
        return "less accurate"
    if rises("false_alarms"):
        return "more false alarms"
    late = rises("waits_missed", "wait_delay_mean_s", "wait_delay_max_s")
    return "reports waits later" if late else None


def _cheapest(points: Iterable[Point]) -> Point:
    """A tie goes to the first, so a key that saves nothing is left alone."""
    allowed = (point for point in points if not point.fault)
    return min(allowed, key=lambda point: round(point.bill.share, 4))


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
