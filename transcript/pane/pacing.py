"""Pacing: when a pane is next worth a call, and why.

`TABLE` has a row for each reason to call: its name, the pacings that use it, a guard, and the time
at which the call falls due. There is no timer: a call is made on the first frame whose time has
reached that of a row whose guard holds. If several rows are due, the first names the call. Under
`full` and `lean`, all but requested calls also wait for `max_calls_a_minute`. Under any pacing,
they wait for the retry once more than `failure_limit` calls in a row have failed.

"New" means: since the screen that the last call was about.
"""

from collections.abc import Callable
from typing import NamedTuple

from transcript.pane.settings import Pacing, PaneSettings
from transcript.pane.state import Due, Outage, PaneState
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


def has_changed(pane: PaneState) -> bool:
    """There are new words, a redrawn table, or another dialog."""
    other_dialog = shows_dialog(pane) and pane.stretch.replacements <= _QUICK_REPLACEMENTS
    return pane.since_call.difference >= Difference.ROWS or other_dialog


def shows_dialog(pane: PaneState) -> bool:
    """There is a new dialog."""
    return _is_new(pane, "waiting")


def fails(pane: PaneState) -> bool:
    """There is a new failure."""
    return _is_new(pane, "error")


def finishes(pane: PaneState) -> bool:
    """Any program has finished its work."""
    return _is_new(pane, "idle") and pane.since_call.finished_work


def ends_turn(pane: PaneState) -> bool:
    """A coding agent has finished its work, or failed at it."""
    by_an_agent = pane.since_call.finished_work and bool(pane.reading.agent)
    return by_an_agent and _is_new(pane, "idle", "error")


def is_guessed(pane: PaneState) -> bool:
    """There are new words, and the rules only guess whether the pane has stopped or is asking."""
    lost_last_time = pane.comparison.disagrees and pane.comparison.wins
    doubtful = lost_last_time or not (pane.reading.sure or pane.reading.at_rest)
    return doubtful and has_words(pane) and bool(pane.screen.lines) and not pane.overrules


def has_words(pane: PaneState) -> bool:
    """There are new words, other than beside a dialog that the model has seen."""
    reading, since = pane.reading, pane.since_call
    same_dialog = reading.activity == "waiting" and reading.sure and not since.new_stretch
    return since.difference is Difference.WORDS and not same_dialog


def is_flooded(pane: PaneState) -> bool:
    """The unsent lines nearly fill a turn."""
    return pane.since_call.nearly_full and has_words(pane)


def differs(pane: PaneState) -> bool:
    """Anything but a spinner is new, if only a number."""
    return pane.since_call.difference > Difference.NONE


# The times.


def at_once(pane: PaneState, settings: PaneSettings) -> float:
    """At once"""
    return pane.at


def after_backoff(pane: PaneState, settings: PaneSettings) -> float:
    """When the provider says; or after twice `backoff_s`, doubling up to `max_backoff_s`"""
    outage = pane.outage or Outage(0)
    wait_s = min(_doubled(settings.backoff_s, outage.calls), settings.max_backoff_s)
    return _called_at(pane) + (outage.retry_after_s or wait_s)


def once_settled(pane: PaneState, settings: PaneSettings) -> float:
    """When it has lasted `settle_s`, doubled for each false stop"""
    stretch = pane.stretch
    if stretch.replacements > _QUICK_REPLACEMENTS:
        return stretch.since + QUICK_S
    # Work may go on beside a dialog. Any other stop also has to hold still.
    still_since = 0.0 if stretch.activity == "waiting" else pane.since_call.last_words_at
    return max(stretch.since, still_since) + _doubled(settings.settle_s, pane.calls.false_stops)


def on_a_pause(pane: PaneState, settings: PaneSettings) -> float:
    """After `settle_s` with no new words, doubled for each pause that meant nothing"""
    doublings = max(pane.calls.empty_pauses, pane.calls.false_stops)
    return pane.since_call.last_words_at + _doubled(settings.settle_s, doublings)


def after_first_words(pane: PaneState, settings: PaneSettings) -> float:
    """`throttle_s` after the first of them"""
    return pane.since_call.first_words_at + settings.throttle_s


def before_overflow(pane: PaneState, settings: PaneSettings) -> float:
    """A quarter of `throttle_s` after the last call"""
    return _called_at(pane) + _FLOOD_SHARE * settings.throttle_s


def after_sample(pane: PaneState, settings: PaneSettings) -> float:
    """`sample_s` after the last call"""
    return _called_at(pane) + settings.sample_s


class Row(NamedTuple):
    reason: str
    pacings: tuple[Pacing, ...]
    guard: Callable[[PaneState], bool]
    due_at: Callable[[PaneState, PaneSettings], float]


TABLE = (
    Row("request", ("none", "full", "lean"), is_requested, at_once),
    Row("first", ("none", "full"), is_unknown, at_once),
    Row("retry", ("none", "full", "lean"), has_failed, after_backoff),
    Row("change", ("none",), has_changed, at_once),
    Row("dialog", ("none", "full"), shows_dialog, once_settled),
    Row("error", ("full",), fails, once_settled),
    Row("finish", ("full",), finishes, once_settled),
    Row("turn", ("lean",), ends_turn, once_settled),
    Row("guess", ("full", "lean"), is_guessed, on_a_pause),
    Row("heartbeat", ("full",), has_words, after_first_words),
    Row("flood", ("full", "lean"), is_flooded, before_overflow),
    Row("sample", ("none", "full", "lean"), differs, after_sample),
)
STOPS = {row.reason for row in TABLE if row.due_at is once_settled}


def next_call(pane: PaneState, settings: PaneSettings) -> Due | None:
    """The call that falls due first, if the pane stays as it is. Its time is never in the past."""
    if not (pane.has_frame and settings.has_model):
        return None
    earliest, limit = pane.at, settings.max_calls_a_minute
    if is_requested(pane):
        return Due(pane.at, "request")
    if pane.is_withheld:
        return None
    if settings.is_paced and len(pane.calls.times) >= limit:
        earliest = max(earliest, pane.calls.times[-limit] + _MINUTE_S)
    if pane.outage and pane.outage.calls > settings.failure_limit:  # a new epoch did not help
        earliest = max(earliest, after_backoff(pane, settings))
    rows = (row for row in TABLE if settings.pacing in row.pacings and row.guard(pane))
    calls = (Due(max(earliest, row.due_at(pane, settings)), row.reason) for row in rows)
    return min(calls, key=lambda due: due.at, default=None)


def _is_new(pane: PaneState, *activities: str) -> bool:
    return pane.since_call.new_stretch and differs(pane) and pane.stretch.activity in activities


def _called_at(pane: PaneState) -> float:
    """For a pane that has never been called, the time of its first words."""
    return pane.calls.times[-1] if pane.calls.times else pane.since_call.first_words_at


def _doubled(seconds: float, times: int) -> float:
    return seconds * (1 << min(times, _MOST_DOUBLINGS))
