"""The one function that moves a pane on: `step(state, input, settings) -> (state, changes)`.

Frames go on being read while a call is in flight, so nothing here waits for one. A call is about
the state in which it began, and its answer or failure brings that state back as `about`. Whatever
came after `about` is still new then, and another call may be due at once. If the rules have read a
new activity or dialog meanwhile, the answer does not stand, and only its events are reported.
"""

from dataclasses import dataclass, replace
from typing import Any

from transcript.change import Change
from transcript.engine.transcript import Answer
from transcript.pane import news, pacing
from transcript.pane.settings import PaneSettings
from transcript.pane.state import Calls, Comparison, Outage, PaneState, SinceCall, Stretch
from transcript.providers.request import CallError
from transcript.rules.reader import Reading
from transcript.screen import counters
from transcript.screen.counters import Ticks
from transcript.screen.difference import Difference, difference
from transcript.screen.frame import Screen


@dataclass(frozen=True, slots=True)
class Seen:
    """A frame."""

    reading: Reading
    screen: Screen  # as the model would get it
    difference: Difference  # from the pane's last screen
    ticks: Ticks
    is_withheld: bool = False
    nearly_full: bool = False  # its lines have brought the unsent ones near their limit
    awaits_call: bool = False  # if a call is due, the caller will wait for it and wants one report


@dataclass(frozen=True, slots=True)
class Requested:
    """A note, a reset or `force`."""


@dataclass(frozen=True, slots=True)
class Answered:
    about: PaneState
    answer: Answer[Any]
    activity: str | None  # None if the verdict does not say
    wins: bool  # over the rules, where the two disagree
    lines_left: bool = False  # some came and went during the call


@dataclass(frozen=True, slots=True)
class Failed:
    about: PaneState
    error: CallError


Input = Seen | Requested | Answered | Failed


def step(
    state: PaneState, input: Input, settings: PaneSettings
) -> tuple[PaneState, tuple[Change, ...]]:
    match input:
        case Seen():
            state = _seen(state, input)
        case Requested():
            state = replace(state, calls=replace(state.calls, requested=state.calls.requested + 1))
            return replace(state, due=pacing.next_call(state, settings)), ()
        case Answered():
            state = _answered(_after_call(state, input.about, input.lines_left, settings), input)
        case Failed(about, error):
            calls = state.outage.calls + 1 if state.outage else 1
            outage = Outage(calls, error.failure, error.message, error.fix, error.retry_after_s)
            state = replace(_after_call(state, about, False, settings), outage=outage)

    reported, changes = news.report(state, settings, answered=isinstance(input, Answered))
    if state.since_call.new_stretch and changes and changes[0].kind == "finished":
        state = replace(state, since_call=replace(state.since_call, finished_work=True))
    due = pacing.next_call(state, settings)
    if isinstance(input, Seen) and input.awaits_call and due and due.at <= state.at:
        reported, changes = state.reported, ()  # the call's own step will report them
    return replace(state, reported=reported, due=due), changes


def compare(
    state: PaneState, reading: Reading, screen: Screen, settings: PaneSettings
) -> tuple[Difference, Ticks]:
    """How the screen differs from the pane's last, and the counters that are known after it."""
    # The rules have compared their own screens, which are the model's unless the caller says not.
    already_compared = screen is reading.screen and state.screen is state.reading.screen
    differs = reading.difference if already_compared else difference(state.screen, screen)
    if differs is not Difference.NUMBERS:
        return differs, state.ticks
    ticks, only_counters = counters.follow(state.ticks, state.screen, screen, state.at, reading.at)
    is_news = settings.counters_are_changes or not only_counters
    return Difference.WORDS if is_news else differs, ticks


def _seen(state: PaneState, frame: Seen) -> PaneState:
    reading, differs, at = frame.reading, frame.difference, frame.reading.at
    if at < state.at:
        state = _shifted(state, at - state.at)
    stretch, since = _stretch(state.stretch, reading), state.since_call
    # After a restart the rules may word the same screen otherwise, and that is no new stretch.
    began = stretch is not state.stretch and (state.has_frame or differs > Difference.NONE)
    has_moved = since.has_moved or counters.has_moved(state.screen, frame.screen)
    if differs or began or has_moved != since.has_moved:
        words = differs is Difference.WORDS
        first_words = words and since.difference < Difference.WORDS
        since = replace(
            since,
            difference=max(since.difference, differs),
            has_moved=has_moved,
            first_words_at=at if first_words else since.first_words_at,
            last_words_at=at if words else since.last_words_at,
            new_stretch=since.new_stretch or began,
            nearly_full=since.nearly_full or frame.nearly_full,
        )
    return replace(
        state,
        at=at,
        reading=reading,
        screen=frame.screen,
        difference=differs,
        ticks=frame.ticks,
        is_withheld=frame.is_withheld or (state.is_withheld and not differs),
        changed_at=at if differs >= Difference.ROWS or not state.changed_at else state.changed_at,
        stretch=stretch,
        since_call=since,
    )


def _stretch(old: Stretch, reading: Reading) -> Stretch:
    if (reading.activity, reading.subject) == (old.activity, old.subject):
        return old
    quick = reading.activity == old.activity and reading.at - old.since < pacing.QUICK_S
    return Stretch(
        reading.activity, reading.subject, reading.at, old.replacements + 1 if quick else 0
    )


def _after_call(
    state: PaneState, about: PaneState, lines_left: bool, settings: PaneSettings
) -> PaneState:
    """Only what came during the call is still a reason for another."""
    since, old = SinceCall(), state.since_call
    if state.reading is not about.reading:  # frames have come
        differs = Difference.WORDS if lines_left else difference(about.screen, state.screen)
        then, now = about.stretch, state.stretch
        is_other = (then.activity, then.subject) != (now.activity, now.subject)
        new_stretch = is_other or (then != now and differs > Difference.NONE)
        since = SinceCall(
            difference=differs,
            has_moved=counters.has_moved(about.screen, state.screen),
            first_words_at=min(state.at, max(about.at, old.first_words_at)),
            last_words_at=old.last_words_at,
            new_stretch=new_stretch,
            finished_work=old.finished_work and new_stretch,
        )
    times = (*state.calls.times, min(about.at, state.at))[-settings.max_calls_a_minute :]
    requested = state.calls.requested - about.calls.requested
    calls = replace(state.calls, times=times, requested=requested)
    return replace(state, since_call=since, calls=calls)


def _answered(state: PaneState, call: Answered) -> PaneState:
    reading = call.about.reading
    activity = call.activity or reading.activity
    disagrees = activity != reading.activity
    comparison = Comparison(call.answer.at, activity, disagrees, call.wins, reading.headline)
    calls = _with_backoff(state.calls, call.about, activity)
    return replace(state, calls=calls, answer=call.answer, comparison=comparison, outage=None)


def _with_backoff(calls: Calls, about: PaneState, activity: str) -> Calls:
    """Some logs only look as if they stop. The table waits longer after each such call."""
    before, for_a_stop = about.comparison.activity, about.due_now in pacing.STOPS
    if for_a_stop and activity == "running":
        return replace(calls, false_stops=calls.false_stops + 1)
    if about.due_now == "guess" and activity == before != "waiting":
        return replace(calls, empty_pauses=calls.empty_pauses + 1)
    if activity != "running" and (for_a_stop or activity != before):
        return replace(calls, false_stops=0, empty_pauses=0)
    # Nothing has looked like a stop since the last call.
    return calls if about.since_call.new_stretch else replace(calls, false_stops=0)


def _shifted(state: PaneState, by_s: float) -> PaneState:
    """When the clock jumps back, the pane's past goes with it, so that no wait grows longer."""
    since, calls = state.since_call, state.calls
    first, last = since.first_words_at + by_s, since.last_words_at + by_s
    return replace(
        state,
        stretch=replace(state.stretch, since=state.stretch.since + by_s),
        since_call=replace(since, first_words_at=first, last_words_at=last),
        calls=replace(calls, times=tuple(at + by_s for at in calls.times)),
    )
