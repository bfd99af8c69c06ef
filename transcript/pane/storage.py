"""Storing a pane's state and its changes, and taking the pane up again after a restart."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from pydantic import TypeAdapter
from typing_extensions import TypedDict

from transcript.change import Change
from transcript.engine.engine import Engine
from transcript.engine.transcript import Transcript
from transcript.pane.state import Calls, Comparison, Outage, PaneState, Reported, SinceCall, Stretch
from transcript.screen.counters import Ticks
from transcript.screen.frame import Screen
from transcript.store import timeline
from transcript.store.chain import digest
from transcript.store.database import Database


class _Stored(TypedDict, total=False):
    """The fields that outlast a restart. They are JSON, so any new part needs a default."""

    at: float
    screen_hash: str
    ticks: Ticks
    changed_at: float
    stretch: Stretch
    since_call: SinceCall
    calls: Calls
    comparison: Comparison
    outage: Outage | None


_STORED = TypeAdapter(_Stored)


def to_json(state: PaneState) -> str:
    fields: Any = {name: getattr(state, name) for name in _Stored.__annotations__}
    return _STORED.dump_json(fields).decode()


def from_json(text: str) -> PaneState:
    return PaneState(**_STORED.validate_json(text))


def resume(engine: Engine[Any], transcript: Transcript[Any]) -> PaneState:
    epoch, answer = transcript.resume()
    state, stored = PaneState(), engine.store.pacing(transcript.pane)
    with suppress(ValueError):  # a damaged state costs one call, and the transcript is whole
        state = from_json(stored)
    # A process may have ended between an answer's commit and its step. It is then asked for again.
    if not (answer and answer.at == state.comparison.at):
        answer, state = None, replace(state, comparison=Comparison())
    # After a failure, a note or a reset goes with the retry.
    requested = not state.outage and bool((epoch.closed and epoch.turns) or epoch.new_notes)
    return replace(
        state,
        screen=epoch.checkpoint.screen,
        calls=replace(state.calls, requested=int(requested)),
        answer=answer,
        # With no stored state, the log is of a pane that had this id before.
        reported=_reported(engine.database, transcript.pane, state) if state.at else Reported(),
    )


def with_screen(resumed: PaneState, screen: Screen) -> PaneState:
    """Where only its hash was stored, the first frame shows whether the screen is as it was."""
    is_same = digest(screen) == resumed.screen_hash
    return replace(resumed, screen=screen if is_same else resumed.screen, screen_hash="")


def save(
    engine: Engine[Any],
    transcript: Transcript[Any],
    state: PaneState,
    changes: Sequence[Change],
    with_state: bool,
) -> bool:
    """False, with nothing stored, if the pane has been forgotten since it was resumed."""
    transcript.save()
    if engine.limits.verbatim:  # it stores no screen text, and the rules' words are quotes
        comparison = replace(state.comparison, rules_headline="")
        state = replace(state, comparison=comparison, screen_hash=digest(state.screen))
        changes = list(map(_without_quotes, changes))
    pane, has_news = transcript.pane, any(change.kind != "resumed" for change in changes)
    values = {"pacing": to_json(state)} | ({"at": state.at} if has_news else {})
    with engine.database.writing() as connection:
        if (with_state or has_news) and not engine.store.update(
            connection, pane, transcript.times_forgotten, **values
        ):
            return False
        timeline.add(connection, pane, changes, engine.limits.keep_days)
    return True


def _without_quotes(change: Change) -> Change:
    if change.source == "model":
        return replace(change, question=None)
    return replace(change, question=None, headline="", events=())


def _reported(database: Database, pane: str, state: PaneState) -> Reported:
    if not (entries := timeline.last_verdicts(database, pane)):
        return Reported()
    last, worked_s = entries[-1], 0.0
    if last.activity == "running":
        until = max(state.at, timeline.last_known_at(database, pane))
        worked_s = max(0.0, until - (timeline.start_of_state(entries) or entries[0].at))
    return Reported(
        activity=last.activity or "",
        subject=last.question_id,
        headline=last.headline,
        worked_s=worked_s,
        events=tuple((event, entry.at) for entry in entries for event in entry.events),
    )
