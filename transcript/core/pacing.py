"""Pacing: when a pane is next worth a call. Pure functions of its frames and their times.

`Pace` is all that is known of a pane's recent frames and calls. `after_frame`, `after_answer` and
`after_failure` move it on, and `next_call` reads it. A call is made once a frame comes whose time
has reached that of the next call.
"""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import NamedTuple

from transcript.core.policy import Policy
from transcript.rules.reading import Reading
from transcript.screen.churn import Change

_MINUTE_S = 60
_FLOOD_SHARE = 0.25  # of `throttle_s`, for a pane that would otherwise lose lines to the cap
_SHORTEST_WORK_S = 2  # anything quicker is a command that the user watched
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
    subject: str = ""  # a hash of the dialog's question, or of the failing line
    sure: bool = False
    since: float = 0.0  # when that activity and subject began
    printed_at: float = 0.0  # when it last had new words
    # What the model has not seen.
    unseen: Change = Change.NONE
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
    if due and len(pace.calls) >= policy.max_calls_a_minute:
        free_at = pace.calls[-policy.max_calls_a_minute] + _MINUTE_S
        return due._replace(at=max(due.at, free_at))
    return due


def _unpaced(pace: Pace, policy: Policy) -> Iterator[Due]:
    new_dialog = pace.is_news and pace.activity == "waiting" and pace.unseen
    if pace.unseen >= Change.ROWS or new_dialog or pace.failures:
        yield Due(pace.at, Cause.CHANGE)
    if pace.unseen:
        yield Due(_called_at(pace) + policy.sample_s, Cause.SAMPLE)


def _paced(pace: Pace, policy: Policy, rules_report: bool) -> Iterator[Due]:
    called_at, throttled = _called_at(pace), policy.pacing == "throttle"
    trusted = _is_trusted(pace)

    if pace.failures:
        wait_s = min(_doubled(policy.backoff_s, pace.failures), policy.max_backoff_s)
        yield Due(called_at + wait_s, Cause.RETRY)
    if rules_report and pace.disputed and pace.unseen < Change.WORDS:
        yield Due(called_at + policy.settle_s, Cause.SECOND_LOOK)
    if not pace.unseen:
        return

    # Numbers, tables, and the work beside a dialog that the model has seen are only sampled.
    yield Due(called_at + policy.sample_s, Cause.SAMPLE)

    if pace.is_news and (due := _for_news(pace, policy, rules_report)):
        yield due

    same_dialog = pace.activity == "waiting" and pace.sure and not pace.is_news
    if pace.unseen < Change.WORDS or same_dialog:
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

    replaces_dialog = pace.activity == pace.asked_in == "waiting"
    sure_and_unreported = policy.pacing == "throttle" and _is_trusted(pace)
    if (replaces_dialog or sure_and_unreported) and not pace.false_stops:
        return Due(pace.since, Cause.STOP)
    # A dialog only has to last, since work may go on beside it. Any other stop has to hold still.
    began = pace.since if pace.activity == "waiting" else max(pace.since, pace.printed_at)
    return Due(began + _doubled(policy.settle_s, pace.false_stops), Cause.STOP)


def after_frame(pace: Pace, reading: Reading, change: Change, at: float, *, flooded: bool) -> Pace:
    """`change` is from the frame before."""
    if at < pace.at:
        pace = _shifted(pace, at - pace.at)
    subject = _subject(reading)
    if (reading.activity, subject) != (pace.activity, pace.subject):
        worked = pace.worked or (pace.activity == "running" and at - pace.since >= _SHORTEST_WORK_S)
        pace = replace(pace, activity=reading.activity, subject=subject, since=at)
        pace = replace(pace, is_news=True, worked=worked)
    if change is Change.WORDS:
        first = pace.unseen < Change.WORDS
        pace = replace(pace, printed_at=at, unseen_since=at if first else pace.unseen_since)
    unseen = max(pace.unseen, change)
    is_news = pace.is_news and unseen > Change.NONE  # or the model has seen this very screen
    return replace(pace, at=at, sure=reading.sure, unseen=unseen, is_news=is_news, flooded=flooded)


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
    return replace(
        _after_call(pace, policy),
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


def after_failure(pace: Pace, policy: Policy) -> Pace:
    """The retry stands in for all that was due, and the lines wait for it in the backlog."""
    return replace(_after_call(pace, policy), failures=pace.failures + 1, disputed=False)


def _after_call(pace: Pace, policy: Policy) -> Pace:
    calls = (*pace.calls, pace.at)[-policy.max_calls_a_minute :]
    seen = replace(pace, unseen=Change.NONE, is_news=False, worked=False, flooded=False)
    return replace(seen, calls=calls, asked_in=pace.activity)


def _is_trusted(pace: Pace) -> bool:
    return pace.sure and not pace.overruled


def _subject(reading: Reading) -> str:
    if reading.question:
        text = repr((reading.question.prompt, reading.question.options, reading.question.body))
    elif reading.activity == "error":
        text = reading.headline
    else:
        return ""
    return hashlib.sha256(text.encode()).hexdigest()[:16]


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
