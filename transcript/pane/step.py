"""The one function that moves a pane on: `step(state, input, policy) -> (state, changes)`.

Frames go on being read while a call is in flight, so nothing here waits for one. A call is about
the state in which it began, and its answer or failure brings that state back as `about`. Whatever
came after `about` is still unsent then, and the pacing table may at once find another call due.
If the rules have read a new activity or dialog meanwhile, `unsent.new_stretch` stays set, and then
the answer does not stand (see `PaneState.standing_answer`): only its events are reported.

`news.report` compares the new state with what has been reported, and makes the changes.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from transcript.change import Change
from transcript.pane import news, pacing
from transcript.pane.state import Answer, Calls, Outage, PaneState, Stretch, TurnSize, Unsent
from transcript.policy import Policy, Reason
from transcript.providers.request import CallError
from transcript.rules.reader import Reading
from transcript.screen.difference import Difference, difference
from transcript.screen.frame import Screen
from transcript.screen.line_cleaning import CUT

_NEARLY_FULL = 0.6  # of `backlog_lines`, or of a turn's room


@dataclass(frozen=True, slots=True)
class Seen:
    """A frame."""

    reading: Reading
    screen: Screen  # as the model would get it
    room: int  # the tokens that one turn may have
    context: str | None = None
    awaits_call: bool = False  # if a call is due, the caller will wait for it and wants one report


@dataclass(frozen=True, slots=True)
class Overtaken:
    """A frame that a newer one has passed. Only its lines still matter."""

    screen: Screen


@dataclass(frozen=True, slots=True)
class Requested:
    """A note, a reset or `force`."""


@dataclass(frozen=True, slots=True)
class CallBegun:
    """A call has begun. It counts from now, so that one which is cancelled counts too."""


@dataclass(frozen=True, slots=True)
class Answered:
    about: PaneState
    reason: Reason
    verdict: Any
    activity: str | None  # None if the verdict does not say
    wins: bool  # over the rules, where the two disagree
    size: TurnSize = TurnSize()


@dataclass(frozen=True, slots=True)
class Failed:
    about: PaneState
    error: CallError
    drops_lines: bool = False  # they reached the model, and may be what it keeps refusing


@dataclass(frozen=True, slots=True)
class Forgotten:
    times: int


Input = Seen | Overtaken | Requested | CallBegun | Answered | Failed | Forgotten


def step(state: PaneState, input: Input, policy: Policy) -> tuple[PaneState, tuple[Change, ...]]:
    calls = state.calls
    match input:
        case Seen():
            state = _seen(state, input, policy)
            if input.awaits_call and pacing.due_now(state, policy):
                return state, ()
            return news.report(state, policy)
        case Overtaken(screen):
            lines = _with_lines_of(screen, state, policy)
            words = Difference.WORDS if lines != state.unsent.lines else state.unsent.difference
            return replace(state, unsent=replace(state.unsent, lines=lines, difference=words)), ()
        case Requested():
            return replace(state, calls=replace(calls, requested=calls.requested + 1)), ()
        case CallBegun():
            times = (*calls.times, state.at)[-policy.max_calls_a_minute :]
            return replace(state, calls=replace(calls, times=times, begun=calls.begun + 1)), ()
        case Forgotten(times):
            return PaneState(times_forgotten=times), (Change(kind="forgotten", at=state.at),)
        # An answer is in the transcript, so it counts even if a later call has begun.
        case Answered(about) if _is_same_pane(about, state):
            return news.report(_answered(state, input, policy), policy, answered=True)
        case Failed(about) if is_latest_call(about, state):
            return news.report(_failed(state, input, policy), policy)
    return state, ()


def is_latest_call(about: PaneState, state: PaneState) -> bool:
    return _is_same_pane(about, state) and about.calls.begun == state.calls.begun


def _is_same_pane(about: PaneState, state: PaneState) -> bool:
    """False if the pane has been forgotten or released since the call began."""
    return state.has_frame and about.times_forgotten == state.times_forgotten


def _seen(state: PaneState, frame: Seen, policy: Policy) -> PaneState:
    reading, screen, at = frame.reading, frame.screen, frame.reading.at
    if at < state.at:
        state = _shifted(state, at - state.at)
    # The rules have compared their own screens, which are the model's unless the caller says not.
    already_compared = screen is reading.screen and state.screen is state.reading.screen
    differs = reading.difference if already_compared else difference(state.screen, screen)
    if differs is Difference.NUMBERS and policy.counters_are_changes:
        differs = Difference.WORDS

    stretch, unsent = _stretch(state.stretch, reading), state.unsent
    # After a restart the rules may word the same screen otherwise, and that is no new stretch.
    began = stretch is not state.stretch and (state.has_frame or differs > Difference.NONE)
    words = differs is Difference.WORDS
    first_words = words and unsent.difference < Difference.WORDS
    unsent = replace(
        unsent,
        difference=max(unsent.difference, differs),
        frames=unsent.frames + 1,
        first_words_at=at if first_words else unsent.first_words_at,
        last_words_at=at if words else unsent.last_words_at,
        new_stretch=unsent.new_stretch or began,
    )
    # Under pacing a table is only sampled, so its rows in between are not kept.
    if words or (differs is Difference.ROWS and not policy.is_paced):
        lines = _with_lines_of(screen, state, policy)
        many = len(lines) > _NEARLY_FULL * policy.backlog_lines
        large = len("\n".join(lines).encode()) > _NEARLY_FULL * frame.room
        unsent = replace(unsent, lines=lines, nearly_full=many or large)
    return replace(
        state,
        at=at,
        reading=reading,
        screen=screen,
        context=frame.context,
        difference=differs,
        changed_at=at if differs >= Difference.ROWS or not state.changed_at else state.changed_at,
        stretch=stretch,
        unsent=unsent,
    )


def _stretch(old: Stretch, reading: Reading) -> Stretch:
    if (reading.activity, reading.subject) == (old.activity, old.subject):
        return old
    quick = reading.activity == old.activity and reading.at - old.since < pacing.QUICK_S
    return Stretch(
        reading.activity, reading.subject, reading.at, old.replacements + 1 if quick else 0
    )


def _with_lines_of(screen: Screen, state: PaneState, policy: Policy) -> tuple[str, ...]:
    """The unsent lines and the screen's new ones. Past `backlog_lines`, the oldest are cut."""
    earlier = state.unsent.lines
    if (surplus := len(earlier) - policy.backlog_lines) > 0:
        earlier = (CUT, *earlier[surplus:])
    return _without(state.sent.everything, tuple(dict.fromkeys(earlier + screen.everything)))


def _answered(state: PaneState, call: Answered, policy: Policy) -> PaneState:
    reading = call.about.reading
    activity = call.activity or reading.activity
    answer = Answer(
        activity=activity,
        disagrees=activity != reading.activity,
        wins=call.wins,
        rules_headline=reading.headline,
        verdict=call.verdict,
        at=call.about.at,
        size=call.size,
    )
    state = _with_lines_sent(_after_call(state, call.about), call.about, policy)
    calls = _with_backoff(state.calls, call, activity)
    return replace(state, calls=calls, answer=answer, outage=None)


def _failed(state: PaneState, call: Failed, policy: Policy) -> PaneState:
    """The retry stands in for all that was due, and the lines wait for it."""
    state, error = _after_call(state, call.about), call.error
    if call.drops_lines:
        state = _with_lines_sent(state, call.about, policy)
    calls = state.outage.calls + 1 if state.outage else 1
    return replace(state, outage=Outage(calls, error.failure, error.message, error.fix))


def _after_call(state: PaneState, about: PaneState) -> PaneState:
    """Only what came during the call is still a reason for another."""
    unsent, old = Unsent(lines=state.unsent.lines), state.unsent
    if state.reading is not about.reading:  # frames have come
        new_lines = not {*about.unsent.lines}.issuperset(old.lines)
        differs = Difference.WORDS if new_lines else difference(about.screen, state.screen)
        then, now = about.stretch, state.stretch
        is_other = (then.activity, then.subject) != (now.activity, now.subject)
        new_stretch = is_other or (then != now and differs > Difference.NONE)
        unsent = Unsent(
            lines=old.lines,
            difference=differs,
            first_words_at=min(state.at, max(about.at, old.first_words_at)),
            last_words_at=old.last_words_at,
            new_stretch=new_stretch,
            finished_work=old.finished_work and new_stretch,
        )
    requested = max(0, state.calls.requested - about.calls.requested)
    calls = replace(state.calls, requested=requested, asked_in=about.reading.activity)
    return replace(state, unsent=unsent, calls=calls)


def _with_lines_sent(state: PaneState, about: PaneState, policy: Policy) -> PaneState:
    lines = state.unsent.lines
    left = () if lines is about.unsent.lines else _without(about.unsent.lines, lines)
    kept = 0 if policy.history else policy.whole_frames - 1
    earlier = (*state.earlier, about.screen)[-kept:] if kept else ()
    return replace(
        state, sent=about.screen, earlier=earlier, unsent=replace(state.unsent, lines=left)
    )


def _with_backoff(calls: Calls, call: Answered, activity: str) -> Calls:
    """Some logs only look as if they stop. The table waits longer after each such call."""
    before = call.about.answer.activity if call.about.answer else ""
    for_a_stop = call.reason in pacing.STOPS
    if for_a_stop and activity == "running":
        return replace(calls, false_stops=calls.false_stops + 1)
    if call.reason in pacing.PAUSES and activity == before != "waiting":
        return replace(calls, empty_pauses=calls.empty_pauses + 1)
    if activity != "running" and (for_a_stop or activity != before):
        return replace(calls, false_stops=0, empty_pauses=0)
    # Nothing has looked like a stop since the last call.
    return calls if call.about.unsent.new_stretch else replace(calls, false_stops=0)


def _shifted(state: PaneState, by_s: float) -> PaneState:
    """When the clock jumps back, the pane's past goes with it, so that no wait grows longer."""
    unsent, calls = state.unsent, state.calls
    first, last = unsent.first_words_at + by_s, unsent.last_words_at + by_s
    return replace(
        state,
        stretch=replace(state.stretch, since=state.stretch.since + by_s),
        unsent=replace(unsent, first_words_at=first, last_words_at=last),
        calls=replace(calls, times=tuple(at + by_s for at in calls.times)),
    )


def _without(unwanted: Sequence[str], lines: Sequence[str]) -> tuple[str, ...]:
    known = set(unwanted)
    return tuple(line for line in lines if line not in known)
