"""What is news: a new activity, a new question, finished work, or new words about the pane."""

from dataclasses import replace
from typing import Any

from transcript.change import SHORTEST_WORK_S, Change, ChangeKind
from transcript.engine import carry_over
from transcript.engine.carry_over import field
from transcript.pane.settings import PaneSettings
from transcript.pane.state import PaneState, Reported
from transcript.rules import gist
from transcript.rules.dialog import short_hash
from transcript.screen.clean import one_line
from transcript.verdict import STOPPED, Question

_REPEAT_S = 600  # a model that loops repeats an event sooner than this; later, it happened again
_EVENTS_KEPT = 40
_MOST_ITEMS = 20  # options, or events
_CHARS = 400


def report(
    state: PaneState, settings: PaneSettings, *, answered: bool = False
) -> tuple[Reported, tuple[Change, ...]]:
    """What the state adds to all that has been reported. `answered`: the model has just spoken."""
    old, reading, answer = state.reported, state.reading, state.standing_answer
    said, overruled = state.comparison, state.overrules
    activity = said.activity if overruled else reading.activity
    subject = short_hash(said.rules_headline) if overruled else reading.subject
    events = _events(state, settings, answered)
    new_state = activity != old.activity or (activity == "waiting" and subject != old.subject)
    first = old.since is None
    new_words = (answered and answer) or (subject != old.subject and activity == "error")
    if not (new_state or first or new_words or events):
        return old, ()

    headline = headline_of(answer.value, settings.events_field) if answer else reading.headline
    if not new_state and not (new_words and headline):
        headline = old.headline  # the rules' headline follows the output, and is no news
    since, worked_s = (state.changed_at if new_state else old.since), _worked_s(state)
    if since is None:  # after a restart, `old.worked_s` already has the work up to then
        since = state.at if activity == "running" else state.changed_at
    change = Change(
        kind="words",
        at=state.at,
        activity=activity,
        previous=None if first else old.activity,
        source="model" if answer else "rules",
        headline=headline,
        question=_question(state) if activity == "waiting" else None,
        question_id=subject if activity == "waiting" else "",
        events=events,
        since=since,
        worked_s=worked_s if new_state else old.worked_s,
    )
    changes = [change] if events or headline != old.headline else []
    if new_state:
        changes = [replace(change, kind=_kind(old.activity, activity, worked_s))]
    elif first:
        changes.insert(0, replace(change, kind="resumed", events=()))

    recent = (*old.events, *((event, state.at) for event in events))[-_EVENTS_KEPT:]
    reported = Reported(activity, subject, headline, change.since, change.worked_s, recent)
    return reported, tuple(changes)


def _kind(before: str, activity: str, worked_s: float) -> ChangeKind:
    if activity == "waiting":
        return "question"
    stops = activity in STOPPED and before not in STOPPED
    return "finished" if stops and worked_s >= SHORTEST_WORK_S else "activity"


def _worked_s(state: PaneState) -> float:
    """Work lasts from one stop to the next. Time at a question is left out."""
    old = state.reported
    if old.activity in STOPPED:
        return 0.0
    running = old.activity == "running" and old.since is not None
    return old.worked_s + (max(0.0, state.changed_at - (old.since or 0.0)) if running else 0.0)


def _events(state: PaneState, settings: PaneSettings, answered: bool) -> tuple[str, ...]:
    """The model's. The rules' are used only while it cannot be reached."""
    if answered and state.answer:
        found = new_events(state, state.answer.value, settings.events_field)
    elif state.outage and state.difference:
        found = new_events(state, {"events": state.reading.events}, "events")
    else:
        return ()
    return tuple(filter(None, found))[:_MOST_ITEMS]


def new_events(state: PaneState, verdict: object, name: str) -> dict[str, Any]:
    """The verdict's events that have not been reported lately, by the line for each."""
    known = {line for line, at in state.reported.events if abs(state.at - at) < _REPEAT_S}
    events = carry_over.events(verdict, name)
    return {line: event for line, event in events.items() if line not in known}


def _question(state: PaneState) -> Question | None:
    """The rules quote a question, where a model may word it anew on each call."""
    if state.reading.question or not (answer := state.standing_answer):
        return question_of(state.reading.fields())
    return question_of(answer.value)


def headline_of(verdict: object, events_field: str) -> str:
    """A verdict of a caller's own schema, if it has no headline, is given as its JSON."""
    headline = field(verdict, "headline")
    text = (
        headline
        if isinstance(headline, str)
        else carry_over.gist(verdict, events_field, whole=False)
    )
    return one_line(text, _CHARS)


def question_of(verdict: object) -> Question | None:
    asked = field(verdict, "question")
    prompt = asked if isinstance(asked, str) else field(asked, "prompt")
    if not isinstance(prompt, str):
        return None
    texts = [each for each in carry_over.listed(asked, "options") if isinstance(each, str)]
    labels = [one_line(text, _CHARS) for text in texts[:_MOST_ITEMS]]
    return Question(prompt=one_line(prompt, gist.MOST_CHARS), options=list(filter(None, labels)))
