"""The timeline, summed up for each pane: what it finished and asked, and its state."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import islice

from transcript.change import ENDINGS, SHORTEST_WORK_S, Change
from transcript.store.database import Database
from transcript.store.timeline import begins_a_state, last_verdicts, start_of_state
from transcript.store.timeline_search import Found
from transcript.verdict import STOPPED, Question

_BY_URGENCY = ("waiting", "error", "finished", "running", "idle")
_WORDS = {"words": "did", "sent": "sent", "answered": "waiting", "finished": "finished"}


def word(change: Change) -> str:
    """What a digest calls it: `did` for an event, `sent`, `finished`, or else its activity."""
    return _WORDS.get(change.kind, change.activity or "unknown")


def text(change: Change) -> str:
    return change.question.prompt if change.question else change.headline


def answer(change: Change) -> str | None:
    """Only one that was given through this program is known."""
    return change.headline if change.kind == "answered" else None


@dataclass(slots=True)
class Digest:
    """It has one change for each state, with that state's last words or its answer."""

    pane: str
    ending: Change | None = None  # if the pane is no longer watched
    _changes: list[Change] = field(default_factory=list)
    _state: int | None = None  # the index of the last state
    # Of the work since it last stopped. Once that ends, its headline stands for its events.
    _worked_s: float = 0.0
    _events: list[Change] = field(default_factory=list)

    @property
    def state(self) -> Change | None:
        return None if self._state is None else self._changes[self._state]

    @property
    def history(self) -> list[Change]:
        """What is worth telling besides its state."""
        past = (each for index, each in enumerate(self._changes) if index != self._state)
        told = [each for each in past if word(each) not in ("running", "idle")]
        return sorted(self._events + told, key=lambda change: change.at)

    @property
    def is_gone(self) -> bool:
        return self.ending is not None and self.ending.kind != "stopped"

    def rank(self) -> tuple[bool, int, float]:
        """The most urgent first, and of those the one that has needed someone longest."""
        state = self.state
        if state is None or answer(state) or word(state) not in _BY_URGENCY:
            return self.is_gone, len(_BY_URGENCY), 0
        return self.is_gone, _BY_URGENCY.index(word(state)), state.at

    def add(self, found: Found) -> None:
        change = found.change
        if change.activity not in STOPPED:
            self._events += [Change(kind="words", at=change.at, headline=e) for e in change.events]
        if change.kind == "sent":
            self._changes.append(change)
        elif change.kind == "answered":
            self._answer(change)
        elif change.kind in ENDINGS:
            self.ending = change
        else:
            self.ending = None
            if self._state is None or begins_a_state(change):
                self._begin(change)
            if change.activity == "running":
                self._worked_s += found.lasted_s or 0
            self.update_state(change)

    def update_state(self, latest: Change, began_at: float | None = None) -> None:
        if self._state is None:
            return
        state, asked = self._changes[self._state], latest.question or Question(prompt="")
        if (said := asked.prompt or latest.headline) and word(state) == "waiting":
            state = replace(state, question=Question(prompt=said, options=asked.options))
        elif said:
            state = replace(state, headline=said)
        self._changes[self._state] = replace(state, at=began_at or state.at)

    def _begin(self, change: Change) -> None:
        state = Change(kind="activity", at=change.at, activity=change.activity)
        if change.activity == "waiting":
            state = replace(state, kind="question", question=Question(prompt=""))
        elif change.activity == "idle" and self._worked_s >= SHORTEST_WORK_S:
            state = replace(state, kind="finished")
        self._state = len(self._changes)
        self._changes.append(state)
        if change.activity in STOPPED:
            self._worked_s, self._events = 0, []

    def _answer(self, given: Change) -> None:
        """It takes its question's place. With no daemon running, only the answer was logged."""
        question = given.question or Question(prompt="")
        waits = (n for n in reversed(range(len(self._changes))) if self._changes[n].question)
        # The daemon may log the next question before `answer` has logged this one's answer.
        for index in islice(waits, 2):
            asked = self._changes[index]
            if asked.kind == "question" and text(asked) == question.prompt and asked.at <= given.at:
                self._changes[index] = replace(asked, kind="answered", headline=given.headline)
                return
        self._changes.append(replace(given, question=question))


def digests(database: Database, entries: Iterable[Found]) -> list[Digest]:
    """One for each pane that has an entry, the most urgent first."""
    panes: dict[str, Digest] = {}
    for found in entries:
        panes.setdefault(found.pane, Digest(found.pane)).add(found)
    for pane, digest in panes.items():
        # A state that began before these entries had its start then, and maybe its words too.
        if digest.state and (verdicts := last_verdicts(database, pane)):
            digest.update_state(verdicts[-1], start_of_state(verdicts))
    return sorted(panes.values(), key=Digest.rank)
