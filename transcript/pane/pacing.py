"""Pacing: when a pane is next worth a call, and why.

`TABLE` has a row for each reason to call: its name, a guard, and the time at which the call falls
due. A policy's `pacing` lists the rows that it uses. There is no timer: a call is made on the first
frame whose time has reached that of a row whose guard holds. If several rows are due, the first
names the call. Under pacing, all but requested calls also wait for `max_calls_a_minute`.

"New" and "unsent" both mean: since the screen that the last call was about.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from transcript.pane.state import PaneState
from transcript.policy import Policy, Reason
from transcript.screen.difference import Difference

QUICK_S = 5  # a dialog that lasts less than this before the next has been replaced quickly
_QUICK_REPLACEMENTS = 8  # after so many in a row, a dialog has to last that long
_MINUTE_S = 60
_FLOOD_SHARE = 0.25  # of `throttle_s`
_MOST_DOUBLINGS = 20


# The guards. Their docstrings go into the manual, as do those of the times.


def is_requested(pane: PaneState) -> bool:
    """The caller gave a note, a reset or `force=True`."""
    return pane.calls.requested > 0


def is_unknown(pane: PaneState) -> bool:
    """The model has never been asked about the pane."""
    return pane.answer is None and pane.outage is None


def has_failed(pane: PaneState) -> bool:
    """The last call failed."""
    return pane.outage is not None


def has_frame_since_failure(pane: PaneState) -> bool:
    """The last call failed, and any frame has come since."""
    return pane.outage is not None and pane.unsent.frames > 0


def replaces_dialog(pane: PaneState) -> bool:
    """The last call was about a dialog, and another has taken its place."""
    return shows_dialog(pane) and pane.calls.asked_in == "waiting"


def surely_stops(pane: PaneState) -> bool:
    """The rules are sure of a new dialog, failure or idle prompt."""
    return _is_new(pane, "waiting", "error", "idle") and not _is_doubtful(pane)


def shows_dialog(pane: PaneState) -> bool:
    """There is a new dialog."""
    return _is_new(pane, "waiting")


def fails(pane: PaneState) -> bool:
    """There is a new failure."""
    return _is_new(pane, "error")


def ends_turn(pane: PaneState) -> bool:
    """A coding agent has finished its work, or failed at it."""
    return _is_new(pane, "idle", "error") and pane.unsent.finished_work and bool(pane.reading.agent)


def finishes(pane: PaneState) -> bool:
    """Any program has finished its work."""
    return _is_new(pane, "idle") and pane.unsent.finished_work


def goes_idle(pane: PaneState) -> bool:
    """The pane has become idle, with or without work before."""
    return _is_new(pane, "idle")


def starts(pane: PaneState) -> bool:
    """The pane has started running, and the model's last verdict says otherwise."""
    return _is_new(pane, "running") and not (pane.answer and pane.answer.activity == "running")


def has_changed(pane: PaneState) -> bool:
    """There are new words, or a table has been redrawn."""
    return pane.unsent.difference >= Difference.ROWS


def is_guessed(pane: PaneState) -> bool:
    """There are new words, and the rules only guess whether the pane has stopped or is asking."""
    answer = pane.standing_answer
    is_settled = answer and answer.disagrees  # by the model, for as long as its answer stands
    return has_words(pane) and bool(pane.screen.lines) and _is_doubtful(pane) and not is_settled


def has_words(pane: PaneState) -> bool:
    """There are new words, other than beside a dialog that the model has seen."""
    reading = pane.reading
    same_dialog = reading.activity == "waiting" and reading.sure and not pane.unsent.new_stretch
    return pane.unsent.difference is Difference.WORDS and not same_dialog


def is_flooded(pane: PaneState) -> bool:
    """The unsent lines nearly fill a turn."""
    return has_words(pane) and pane.unsent.nearly_full


def differs(pane: PaneState) -> bool:
    """Anything but a spinner is new, if only a number."""
    return pane.unsent.difference > Difference.NONE


# The times.


def at_once(pane: PaneState, policy: Policy) -> float:
    """At once"""
    return pane.at


def after_backoff(pane: PaneState, policy: Policy) -> float:
    """After twice `backoff_s`, doubling up to `max_backoff_s`"""
    wait_s = _doubled(policy.backoff_s, pane.outage.calls if pane.outage else 0)
    return _called_at(pane) + min(wait_s, policy.max_backoff_s)


def on_sight(pane: PaneState, policy: Policy) -> float:
    """At once, unless such stops have lately been false or fleeting"""
    doubted = pane.calls.false_stops or pane.stretch.replacements > _QUICK_REPLACEMENTS
    return once_settled(pane, policy) if doubted else pane.stretch.since


def once_settled(pane: PaneState, policy: Policy) -> float:
    """When it has lasted `settle_s`, doubled for each false stop"""
    stretch = pane.stretch
    if stretch.replacements > _QUICK_REPLACEMENTS:
        return stretch.since + QUICK_S
    # Work may go on beside a dialog. Any other stop also has to hold still.
    still_since = 0.0 if stretch.activity == "waiting" else pane.unsent.last_words_at
    return max(stretch.since, still_since) + _doubled(policy.settle_s, pane.calls.false_stops)


def on_a_pause(pane: PaneState, policy: Policy) -> float:
    """After `settle_s` with no new words, doubled for each pause that meant nothing"""
    doublings = max(pane.calls.empty_pauses, pane.calls.false_stops)
    return pane.unsent.last_words_at + _doubled(policy.settle_s, doublings)


def after_first_words(pane: PaneState, policy: Policy) -> float:
    """`throttle_s` after the first of them"""
    return pane.unsent.first_words_at + policy.throttle_s


def after_throttle(pane: PaneState, policy: Policy) -> float:
    """`throttle_s` after the last call"""
    return _called_at(pane) + policy.throttle_s


def before_overflow(pane: PaneState, policy: Policy) -> float:
    """A quarter of `throttle_s` after the last call"""
    return _called_at(pane) + _FLOOD_SHARE * policy.throttle_s


def after_sample(pane: PaneState, policy: Policy) -> float:
    """`sample_s` after the last call"""
    return _called_at(pane) + policy.sample_s


class Row(NamedTuple):
    reason: Reason
    guard: Callable[[PaneState], bool]
    due_at: Callable[[PaneState, Policy], float]


TABLE = (
    Row(Reason.REQUEST, is_requested, at_once),
    Row(Reason.FIRST, is_unknown, at_once),
    Row(Reason.RETRY, has_failed, after_backoff),
    Row(Reason.EAGER_RETRY, has_frame_since_failure, at_once),
    Row(Reason.CHANGE, has_changed, at_once),
    Row(Reason.NEXT_DIALOG, replaces_dialog, on_sight),
    Row(Reason.SURE_STOP, surely_stops, on_sight),
    Row(Reason.DIALOG, shows_dialog, once_settled),
    Row(Reason.TURN, ends_turn, once_settled),
    Row(Reason.ERROR, fails, once_settled),
    Row(Reason.FINISH, finishes, once_settled),
    Row(Reason.IDLE, goes_idle, once_settled),
    Row(Reason.START, starts, at_once),
    Row(Reason.GUESS, is_guessed, on_a_pause),
    Row(Reason.PAUSE, has_words, on_a_pause),
    Row(Reason.HEARTBEAT, has_words, after_first_words),
    Row(Reason.THROTTLE, has_words, after_throttle),
    Row(Reason.FLOOD, is_flooded, before_overflow),
    Row(Reason.SAMPLE, differs, after_sample),
)
STOPS = {row.reason for row in TABLE if row.due_at in (on_sight, once_settled)}
PAUSES = {row.reason for row in TABLE if row.due_at is on_a_pause}


class Due(NamedTuple):
    at: float
    reason: Reason


def next_call(pane: PaneState, policy: Policy) -> Due | None:
    """The call that falls due first, if the pane stays as it is. Its time is never in the past."""
    if not pane.has_frame:
        return None
    if is_requested(pane):
        return Due(pane.at, Reason.REQUEST)
    earliest, limit = pane.at, policy.max_calls_a_minute
    if policy.is_paced and len(pane.calls.times) >= limit:
        earliest = max(earliest, pane.calls.times[-limit] + _MINUTE_S)
    rows = (row for row in _rows_for(policy.reasons) if row.guard(pane))
    calls = (Due(max(earliest, row.due_at(pane, policy)), row.reason) for row in rows)
    return min(calls, key=lambda due: due.at, default=None)


def due_now(pane: PaneState, policy: Policy) -> Reason | None:
    due = next_call(pane, policy)
    return due.reason if due and due.at <= pane.at else None


@cache
def _rows_for(reasons: frozenset[Reason]) -> tuple[Row, ...]:
    return tuple(row for row in TABLE if row.reason in reasons)


def _is_new(pane: PaneState, *activities: str) -> bool:
    return pane.unsent.new_stretch and differs(pane) and pane.stretch.activity in activities


def _is_doubtful(pane: PaneState) -> bool:
    """The rules are guessing, or they lost to the model at the last call."""
    lost = pane.answer and pane.answer.disagrees and pane.answer.wins
    return bool(lost) or not (pane.reading.sure or pane.reading.at_rest)


def _called_at(pane: PaneState) -> float:
    """For a pane that has never been called, the time of its first words."""
    return pane.calls.times[-1] if pane.calls.times else pane.unsent.first_words_at


def _doubled(seconds: float, times: int) -> float:
    return seconds * (1 << min(times, _MOST_DOUBLINGS))
