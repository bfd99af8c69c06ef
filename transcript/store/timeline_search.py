"""Reading panes' timelines, with how long each state lasted."""

import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Select, case, func, or_, select

from transcript.change import ACTIONS, Change
from transcript.store.database import Database
from transcript.store.schema import panes, timeline
from transcript.store.timeline import as_change

_PAGE = 2000  # entries in a transaction, so that a pager left open does not hold up `forget`
# On PostgreSQL an entry can commit after one with a higher id, so recent ids are read again.
_POLLS_READ_AGAIN = 20

_OPENS_A_STATE = timeline.c.kind.in_(("state", "resumed"))
_WITHIN_A_STATE = ("update", *ACTIONS)
_later = timeline.alias("later")
_NEXT_CHANGE = (
    select(_later.c.at)
    .where(_later.c.pane == timeline.c.pane, _later.c.id > timeline.c.id)
    .where(_later.c.kind.not_in(_WITHIN_A_STATE))
    .order_by(_later.c.id)
    .limit(1)
    .scalar_subquery()
)
_ENTRIES = select(timeline, case((_OPENS_A_STATE, _NEXT_CHANGE)).label("until"))
_TEXT = (func.coalesce(timeline.c.activity, "") + "\n" + timeline.c.headline + "\n") + (
    timeline.c.question + "\n" + timeline.c.options + "\n" + timeline.c.events
)


class Found(NamedTuple):
    id: int
    pane: str
    change: Change
    until: float | None  # when the state that it opens ended, if it has

    @property
    def lasted_s(self) -> float | None:
        return None if self.until is None else max(0.0, self.until - self.change.at)


@dataclass(frozen=True, slots=True)
class Search:
    """The entries of one pane, or of all, that contain a word, or any. Oldest first."""

    database: Database
    pane: str | None = None
    word: str | None = None
    prefixes: tuple[str, ...] = ()  # if any, a pane's id must start with one

    def last_id(self) -> int:
        with self.database.reading() as connection:
            return connection.scalar(select(func.max(timeline.c.id))) or 0

    def newest(self, count: int) -> list[Found]:
        newest = select(timeline.c.id).order_by(timeline.c.at.desc(), timeline.c.id.desc())
        return self._read(timeline.c.id.in_(self._matching(newest).limit(count).correlate(None)))

    def since(self, start: float) -> Iterator[list[Found]]:
        """A page at a time."""
        page = self._read(timeline.c.at >= start, limit=_PAGE)
        while page:
            yield page
            at, id = page[-1].change.at, page[-1].id
            rest = (timeline.c.at >= at) & ((timeline.c.at > at) | (timeline.c.id > id))
            page = self._read(rest, limit=_PAGE)

    def states_at(self, moment: float) -> list[Found]:
        """The entries that opened the states in which the panes were at that moment."""
        earlier = timeline.alias("earlier")
        last_change = (
            select(earlier.c.id)
            .where(earlier.c.pane == panes.c.id, earlier.c.at < moment)
            .where(earlier.c.kind.not_in(_WITHIN_A_STATE))
            .order_by(earlier.c.id.desc())
            .limit(1)
            .scalar_subquery()
        )
        return self._read(timeline.c.id.in_(select(last_change).select_from(panes)), _OPENS_A_STATE)

    def polls(self, last_id: int) -> Iterator[list[Found]]:
        """Each step gives the entries after `last_id` that are new since the step before."""
        floors, seen = deque([last_id], maxlen=_POLLS_READ_AGAIN), set[int]()
        while True:
            floor, newest = floors[0], self.last_id()
            recent = self._read(timeline.c.id > floor, by_time=False)
            yield [found for found in recent if found.id not in seen]
            seen = {found.id for found in recent}
            floors.append(newest)

    def _read(
        self, *conditions: ColumnElement[bool], limit: int | None = None, by_time: bool = True
    ) -> list[Found]:
        query = self._matching(_ENTRIES).where(*conditions)
        query = query.order_by(*([timeline.c.at] if by_time else []), timeline.c.id).limit(limit)
        with self.database.reading() as connection:
            rows = connection.execute(query).mappings().all()
        return [Found(row["id"], row["pane"], as_change(row), row["until"]) for row in rows]

    def _matching(self, query: Select[*tuple[Any, ...]]) -> Select[*tuple[Any, ...]]:
        if self.pane is not None:
            query = query.where(timeline.c.pane == self.pane)
        if self.prefixes:
            starts = (func.substr(timeline.c.pane, 1, len(each)) == each for each in self.prefixes)
            query = query.where(or_(*starts))
        return query.where(_contains(self.word)) if self.word else query


def _contains(word: str) -> ColumnElement[bool]:
    """In any case. `LIKE` is quick, but knows the cases of ASCII letters only."""
    if word.isascii():
        return _TEXT.icontains(word, autoescape=True)
    cases = [sorted({letter, letter.lower(), letter.upper()}) for letter in word]
    pattern = "".join(f"(?:{'|'.join(map(re.escape, forms))})" for forms in cases)
    # SQLite calls Python for a pattern, so rows that lack the first unusual letter are left out.
    unusual = next(forms for forms in cases if not "".join(forms).isascii())
    return or_(*map(_TEXT.contains, unusual)) & _TEXT.regexp_match(pattern)
