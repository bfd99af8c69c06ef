"""Pacing: when a pane is next worth a call. Pure functions of its frames and their times.

`Pace` is all that is known of a pane's recent frames and calls. The `after_` functions move it on,
and `next_call` reads it. A call is made once a frame comes whose time has reached that of the next
call.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import NamedTuple

from transcript.core.pane.subject import Subject, subject_of
from transcript.core.policy import Policy
from transcript.rules.reader import Reading
from transcript.screen.difference import Difference

_MINUTE_S = 60
_FLOOD_SHARE = 0.25  # of `throttle_s`, for a pane that would otherwise lose lines to the cap
_SHORTEST_WORK_S = 2  # anything quicker is a command that the user watched
# A dialog is replaced this quickly only so many times before it has to hold still for that long.
_QUICK_S, _QUICK_REPLACEMENTS = 5, 8
_MOST_DOUBLINGS = 20


class Cause(StrEnum):
    """Why a call is due."""

    CHANGE = "change"  # or first sight, or the caller asked for it
    STOP = "stop"
    PAUSE = "pause"
    SECOND_LOOK = "second_look"
    HEARTBEAT = "heartbeat"
    SAMPLE = "sample"
    RETRY = "retry"


class Due(NamedTuple):
    at: float
    cause: Cause


@dataclass(frozen=True, slots=True)
class Pace:
    """Stored as JSON, so a new field needs a default."""

    # The latest frame, as the rules read it.
    at: float = 0.0
    activity: str = ""
    subject: Subject = field(default_factory=Subject)
    sure: bool = False
    since: float = 0.0  # when that activity and subject began
    ticking: bool = False  # the subject has a timer in it that moves
    replacements: int = 0  # dialogs in a row that quickly took the place of another
    printed_at: float = 0.0  # when it last had new words
    # What the model has not seen.
    unseen: Difference = Difference.NONE
    unseen_since: float = 0.0
    is_news: bool = False  # the activity or its subject
    worked: bool = False  # a stretch of work has ended
    flooded: bool = False  # the unsent lines nearly fill a turn
    # The calls, answered or not.
    calls: tuple[float, ...] = ()  # the times of the last few
    failures: int = 0  # in a row
    asked_in: str = ""  # the rules' activity at the last call
    answer: str = ""  # the model's
    overruled: bool = False  # those two differ
    disputed: bool = False  # and the rules were trusted, so they stand until a second look
    false_stops: int = 0  # calls in a row for a stop in which the model saw work
    empty_pauses: int = 0  # calls in a row for a pause in which it saw nothing new


def next_call(pace: Pace, policy: Policy, *, rules_report: bool) -> Due | None:
    """`rules_report` says that the caller gets the rules' verdict between calls."""
    if policy.pacing == "none":
        return min(_unpaced(pace, policy), default=None)
    due = min(_paced(pace, policy, rules_report), default=None)
    return due and within_limit(due, pace, policy)


def within_limit(due: Due, pace: Pace, policy: Policy) -> Due:
    """The call, put off for as long as `max_calls_a_minute` requires."""
    if policy.pacing == "none" or len(pace.calls) < policy.max_calls_a_minute:
        return due
    return due._replace(at=max(due.at, pace.calls[-policy.max_calls_a_minute] + _MINUTE_S))


def _unpaced(pace: Pace, policy: Policy) -> Iterator[Due]:
    if pace.failures:
        yield _retry(pace, policy)
    if pace.unseen >= Difference.ROWS:
        yield Due(pace.at, Cause.CHANGE)
    if pace.is_news and pace.activity == "waiting":
        restless = pace.replacements > _QUICK_REPLACEMENTS
        yield Due(pace.since + (_QUICK_S if restless else 0), Cause.CHANGE)
    if pace.unseen:
        yield Due(_called_at(pace) + policy.sample_s, Cause.SAMPLE)


def _paced(pace: Pace, policy: Policy, rules_report: bool) -> Iterator[Due]:
    called_at, throttled = _called_at(pace), policy.pacing == "throttle"
    trusted = _is_trusted(pace)

    if pace.failures:
        yield _retry(pace, policy)
    if rules_report and pace.disputed and pace.unseen < Difference.WORDS:
        yield Due(called_at + policy.settle_s, Cause.SECOND_LOOK)
    if not pace.unseen:
        return

    # Numbers, tables, and the work beside a dialog that the model has seen are only sampled.
    yield Due(called_at + policy.sample_s, Cause.SAMPLE)

    if pace.is_news and (due := _for_news(pace, policy, rules_report)):
        yield due

    same_dialog = pace.activity == "waiting" and pace.sure and not pace.is_news
    if pace.unseen < Difference.WORDS or same_dialog:
        return
    if throttled or not trusted:
        doublings = max(pace.empty_pauses, pace.false_stops)
        yield Due(pace.printed_at + _doubled(policy.settle_s, doublings), Cause.PAUSE)
    # Where the rules report, a pane that wakes up can wait: it may well stop before it is due.
    yield Due(
        (pace.unseen_since if rules_report else called_at) + policy.throttle_s, Cause.HEARTBEAT
    )
    if pace.flooded:
        yield Due(called_at + _FLOOD_SHARE * policy.throttle_s, Cause.HEARTBEAT)


def _for_news(pace: Pace, policy: Policy, rules_report: bool) -> Due | None:
    """The call for a new activity, dialog or failure."""
    if pace.activity == "running":
        nobody_says_so = not rules_report and pace.answer != "running"
        return Due(pace.since, Cause.CHANGE) if nobody_says_so else None
    if pace.activity == "idle" and rules_report and not pace.worked:
        return None  # no work has finished: a dialog was declined, or someone is typing
    if pace.replacements > _QUICK_REPLACEMENTS:
        return Due(pace.since + _QUICK_S, Cause.STOP)

    replaces_dialog = pace.activity == pace.asked_in == "waiting"
    sure_and_unreported = policy.pacing == "throttle" and _is_trusted(pace)
    if (replaces_dialog or sure_and_unreported) and not pace.false_stops:
        return Due(pace.since, Cause.STOP)
    # A dialog only has to last, since work may go on beside it. Any other stop has to hold still.
    began = pace.since if pace.activity == "waiting" else max(pace.since, pace.printed_at)
    return Due(began + _doubled(policy.settle_s, pace.false_stops), Cause.STOP)


def _retry(pace: Pace, policy: Policy) -> Due:
    wait_s = min(_doubled(policy.backoff_s, pace.failures), policy.max_backoff_s)
    return Due(_called_at(pace) + wait_s, Cause.RETRY)


def after_frame(
    pace: Pace, reading: Reading, change: Difference, at: float, *, flooded: bool
) -> Pace:
    """`change` is from the frame before."""
    if at < pace.at:
        pace = _shifted(pace, at - pace.at)
    pace = _with_reading(pace, reading, at)
    if change is Difference.WORDS:
        first = pace.unseen < Difference.WORDS
        pace = replace(pace, printed_at=at, unseen_since=at if first else pace.unseen_since)
    unseen = max(pace.unseen, change)
    is_news = pace.is_news and unseen > Difference.NONE  # or the model has seen this very screen
    return replace(pace, at=at, sure=reading.sure, unseen=unseen, is_news=is_news, flooded=flooded)


def _with_reading(pace: Pace, reading: Reading, at: float) -> Pace:
    subject, lasted_s = subject_of(reading), at - pace.since
    same_activity = reading.activity == pace.activity
    but_for_timers = same_activity and subject.without_timers == pace.subject.without_timers
    # The first time, what looks like a timer may be another dialog: `sleep 5s`, then `sleep 50s`.
    if but_for_timers and (pace.ticking or subject == pace.subject):
        return pace
    return replace(
        pace,
        activity=reading.activity,
        subject=subject,
        since=at,
        is_news=True,
        ticking=but_for_timers,
        replacements=pace.replacements + 1 if same_activity and lasted_s < _QUICK_S else 0,
        worked=pace.worked or (pace.activity == "running" and lasted_s >= _SHORTEST_WORK_S),
    )


def after_asking(pace: Pace, policy: Policy) -> Pace:
    """A call counts from its start, so that one which is cancelled counts too."""
    return replace(pace, calls=(*pace.calls, pace.at)[-policy.max_calls_a_minute :])


def after_answer(pace: Pace, cause: Cause, activity: str | None, policy: Policy) -> Pace:
    """`activity` is the model's, or None if its reply does not say."""
    answer = activity or pace.activity
    overruled = answer != pace.activity
    false_stops, empty_pauses = pace.false_stops, pace.empty_pauses
    if cause is Cause.STOP and answer == "running":
        false_stops += 1
    elif cause is Cause.PAUSE and answer == pace.answer != "waiting":
        empty_pauses += 1
    elif answer != "running" and (cause is Cause.STOP or answer != pace.answer):
        false_stops = empty_pauses = 0
    elif cause is Cause.HEARTBEAT and not pace.is_news:  # nothing has looked like a stop lately
        false_stops = 0
    return replace(
        _all_seen(pace),
        failures=0,
        answer=answer,
        overruled=overruled,
        disputed=overruled
        and _is_trusted(pace)
        and cause is not Cause.CHANGE
        and policy.second_look,
        false_stops=false_stops,
        empty_pauses=empty_pauses,
    )


def after_failure(pace: Pace) -> Pace:
    """The retry stands in for all that was due, and the lines wait for it in the backlog."""
    return replace(_all_seen(pace), failures=pace.failures + 1, disputed=False)


def _all_seen(pace: Pace) -> Pace:
    seen = replace(pace, unseen=Difference.NONE, is_news=False, worked=False, flooded=False)
    return replace(seen, asked_in=pace.activity)


def _is_trusted(pace: Pace) -> bool:
    return pace.sure and not pace.overruled


def _called_at(pace: Pace) -> float:
    return pace.calls[-1] if pace.calls else pace.at


def _doubled(seconds: float, times: int) -> float:
    return seconds * (1 << min(times, _MOST_DOUBLINGS))


def _shifted(pace: Pace, by_s: float) -> Pace:
    """When the clock jumps back, the pane's past goes with it, so that no wait grows longer."""
    return replace(
        pace,
        since=pace.since + by_s,
        printed_at=pace.printed_at + by_s,
        unseen_since=pace.unseen_since + by_s,
        calls=tuple(at + by_s for at in pace.calls),
    )
