"""Entries of the timeline, summed up for each pane: what it finished and asked, and its state."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import islice

from transcript.change import SHORTEST_WORK_S
from transcript.store.database import Database
from transcript.store.timeline import ENDINGS, Entry, EntryKind, last_verdicts, start_of_state
from transcript.store.timeline_search import Found
from transcript.verdict import STOPPED

_BY_URGENCY = ("waiting", "error", "finished", "running", "idle")


@dataclass(slots=True)
class Item:
    """A state that a pane was in, an event in its work (`did`), or a prompt that it was `sent`."""

    at: float
    kind: str  # for a state: its activity, or `finished` for `idle` after some work
    text: str = ""  # the question, or else the last headline
    options: tuple[str, ...] = ()
    answer: str | None = None  # only one that was given through this program is known


@dataclass(slots=True)
class Digest:
    pane: str
    items: list[Item] = field(default_factory=list)
    state: Item | None = None  # the last
    ending: Entry | None = None  # if the pane is no longer watched
    # Of the work since it last stopped. Once that ends, its headline stands for its events.
    _worked_s: float = 0.0
    _events: list[Item] = field(default_factory=list)

    @property
    def history(self) -> list[Item]:
        """What is worth telling besides its state."""
        told = (item for item in self.items if item.kind not in ("running", "idle"))
        past = [item for item in told if item is not self.state]
        return sorted(self._events + past, key=lambda item: item.at)

    @property
    def is_gone(self) -> bool:
        return self.ending is not None and self.ending.kind != EntryKind.STOPPED

    def rank(self) -> tuple[bool, int, float]:
        """The most urgent first, and of those the one that has needed someone longest."""
        state = self.state
        if state is None or state.answer or state.kind not in _BY_URGENCY:
            return self.is_gone, len(_BY_URGENCY), 0
        return self.is_gone, _BY_URGENCY.index(state.kind), state.at

    def add(self, found: Found) -> None:
        entry = found.entry
        if entry.activity not in STOPPED:
            self._events += [Item(entry.at, "did", event) for event in entry.events]
        if entry.kind == EntryKind.SENT:
            self.items.append(Item(entry.at, "sent", entry.headline))
        elif entry.kind == EntryKind.ANSWERED:
            self._question(entry).answer = entry.headline
        elif entry.kind in ENDINGS:
            self.ending = entry
        else:
            self.ending = None
            if self.state is None or entry.kind == EntryKind.STATE:
                self._begin(entry)
            if entry.activity == "running":
                self._worked_s += found.lasted_s or 0
            self.describe_state(entry)

    def describe_state(self, entry: Entry) -> None:
        if self.state and (text := entry.question or entry.headline):
            self.state.text, self.state.options = text, entry.options

    def _begin(self, entry: Entry) -> None:
        finished = entry.activity == "idle" and self._worked_s >= SHORTEST_WORK_S
        self.state = Item(entry.at, "finished" if finished else entry.activity or "unknown")
        self.items.append(self.state)
        if entry.activity in STOPPED:
            self._worked_s, self._events = 0, []

    def _question(self, answer: Entry) -> Item:
        """The one that this answers. With no daemon running, only the answer was logged."""
        asked = (item for item in reversed(self.items) if item.kind == "waiting")
        # The daemon may log the next question before `answer` has logged this one's answer.
        for item in islice(asked, 2):
            if item.text == answer.question and item.answer is None and item.at <= answer.at:
                return item
        self.items.append(Item(answer.at, "waiting", answer.question))
        return self.items[-1]


def digests(database: Database, entries: Iterable[Found]) -> list[Digest]:
    """One for each pane that has an entry, the most urgent first."""
    panes: dict[str, Digest] = {}
    for found in entries:
        panes.setdefault(found.pane, Digest(found.pane)).add(found)
    for pane, digest in panes.items():
        # A state that began before these entries had its start then, and maybe its words too.
        if digest.state and (verdicts := last_verdicts(database, pane)):
            digest.state.at = start_of_state(verdicts) or digest.state.at
            digest.describe_state(verdicts[-1])
    return sorted(panes.values(), key=Digest.rank)
