"""How `log` prints entries: as lines for a person, or as one JSON object on each line."""

import json
import time
from collections.abc import Collection, Iterator, Sequence
from textwrap import wrap

from rich.cells import cell_len, set_cell_size
from rich.style import Style

from transcript.change import ACTIONS, ENDINGS, Change
from transcript.cli.output import COLOURS, console
from transcript.screen.escapes import printable
from transcript.store.database import Database
from transcript.store.timeline import as_row, begins_a_state
from transcript.store.timeline_search import Found
from transcript.store.watched import load_names
from transcript.verdict import Question
from transcript.watch.stored_panes import labels

_NOTICES = {
    "resumed": "Watched again, with no change.",
    "closed": "The pane closed.",
    "excluded": "The pane was excluded from watching.",
    "stopped": "The daemon stopped.",
}
_NO_QUESTION = Question(prompt="")
_STATE_WIDTH = len("waiting 59m 59s+")
_LEAST_ROOM = 24


class JsonLog:
    def of(self, entries: Sequence[Found], database: Database) -> Iterator[str]:
        known = load_names(database)
        for found in entries:
            change, name = found.change, known.get(found.pane)
            row, asked = as_row(found.pane, change), change.question or _NO_QUESTION
            question = {"prompt": asked.prompt, "options": asked.options}
            fields = {
                "at": change.at,
                "id": found.pane,
                "place": name and name.place,
                "window": name and name.window,
                "kind": row["kind"],
                "activity": change.activity,
                "lasted_s": found.lasted_s,
                "headline": change.headline or None,
                "question": question if asked.prompt else None,
                "events": change.events,
                "source": row["source"],
            }
            yield json.dumps(fields) + "\n"


class LogLines:
    """`watched` are the panes whose last state is known to last until now."""

    def __init__(self, watched: Collection[str], *, one_pane: bool) -> None:
        self._watched, self._one_pane = watched, one_pane
        terminal = console()
        self._colour = terminal.is_terminal and not terminal.no_color
        self._width, self._day = terminal.width, ""
        self._headlines: dict[str, str] = {}  # by pane, the last one printed
        self._open_waits: dict[str, float] = {}  # by pane, the start of one printed with no end

    def of(self, entries: Sequence[Found], database: Database) -> Iterator[str]:
        called = labels(database, [*self._headlines, *(found.pane for found in entries)])
        called = {pane: printable(label) for pane, label in called.items()}
        width = 0 if self._one_pane else max(map(cell_len, called.values())) + 2
        for found in entries:
            moment = time.localtime(found.change.at)
            if (day := time.strftime("%a %Y-%m-%d", moment)) != self._day:
                self._day = day
                title = f"{day}  {called[found.pane]}" if self._one_pane else day
                yield self._styled(title, "bold") + "\n"
            lead = time.strftime("%H:%M:%S  ", moment) + set_cell_size(called[found.pane], width)
            state = self._state(found).ljust(_STATE_WIDTH)
            margin = lead + self._styled(state, _style(found.change))
            indent = cell_len(lead + state)
            for text in self._wrapped(self._texts(found), indent + 2) or [""]:
                yield f"{margin}  {text}".rstrip() + "\n"
                margin = " " * indent

    def _wrapped(self, texts: Iterator[str], indent: int) -> list[str]:
        """A pipe gets each text on one line, as does a terminal that has too little room."""
        room = self._width - indent
        lines = list(map(printable, texts))
        if room < _LEAST_ROOM or all(len(line) <= room for line in lines):
            return lines
        return [part for line in lines for part in wrap(line, room, subsequent_indent="  ")]

    def _state(self, found: Found) -> str:
        change = found.change
        if change.kind in (*ACTIONS, *ENDINGS):
            return change.kind
        activity = printable(change.activity or "-")
        if found.lasted_s is not None:
            return f"{activity:7} {span(found.lasted_s)}"
        if change.kind != "words" and found.pane in self._watched:
            return f"{activity:7} {span(time.time() - change.at)}+"
        return activity

    def _texts(self, found: Found) -> Iterator[str]:
        change, pane = found.change, found.pane
        question = change.question or _NO_QUESTION
        if change.kind in ACTIONS:
            yield " -> ".join(filter(None, (question.prompt, change.headline)))
            return
        before, self._headlines[pane] = self._headlines.get(pane), change.headline
        is_state = begins_a_state(change)
        asked = question.prompt if is_state else ""
        if change.kind in _NOTICES:
            yield _NOTICES[change.kind]
        elif (is_state or change.headline != before) and change.headline not in asked:
            yield change.headline
        if asked:
            yield f"? {asked}"
        if asked and question.options:
            yield f"  [{' / '.join(question.options)}]"
        yield from (f"- {event}" for event in change.events)
        if change.kind != "words":
            if (began := self._open_waits.pop(pane, None)) is not None:
                yield f"(It waited {span(change.at - began)}.)"
            if change.activity == "waiting" and found.until is None:
                self._open_waits[pane] = change.at

    def _styled(self, text: str, style: str) -> str:
        return Style.parse(style).render(text) if self._colour and style else text


def _style(change: Change) -> str:
    if change.kind in ACTIONS:
        return "cyan"
    return "dim" if change.kind == "words" else COLOURS.get(change.activity or "", "")


def span(seconds: float) -> str:
    """In its two largest units."""
    minutes, second = divmod(round(max(0, seconds)), 60)
    hours, minute = divmod(minutes, 60)
    days, hour = divmod(hours, 24)
    if days:
        return f"{days}d {hour}h"
    if hours:
        return f"{hours}h {minute:02}m"
    return f"{minute}m {second:02}s" if minute else f"{second}s"
