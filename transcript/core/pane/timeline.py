"""A pane's timeline: what is kept of a verdict, and whether it adds to what is there."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

from transcript.core.schema import field
from transcript.core.transcript import carry_over
from transcript.core.transcript.history import digest
from transcript.rules.reader import Reading
from transcript.screen.clean import one_line

RECALLED = 12  # an event that one of the last so many entries has is a repeat

_CHARS = 400
_MOST_ITEMS = 20  # options, or events


class EntryKind(StrEnum):
    STATE = "state"  # a new activity, or a new question
    UPDATE = "update"  # a new headline or new events, in the same state
    RESUMED = "resumed"  # the pane is watched again, and is in the state in which it was left
    CLOSED = "closed"
    EXCLUDED = "excluded"
    STOPPED = "stopped"  # the daemon, not the pane


ENDINGS = (EntryKind.CLOSED, EntryKind.EXCLUDED, EntryKind.STOPPED)


@dataclass(frozen=True, slots=True, kw_only=True)
class Entry:
    """Each text in it is one printable, redacted line."""

    at: float
    kind: str = EntryKind.STATE
    source: str | None = None  # of a state or an update: `model` or `rules`
    activity: str | None = None
    headline: str = ""
    question: str = ""
    options: tuple[str, ...] = ()
    dialog: str = ""  # a hash of the whole dialog, if the rules could read it
    events: tuple[str, ...] = ()


def from_rules(at: float, reading: Reading) -> Entry:
    headline = one_line(reading.headline, _CHARS)
    entry = Entry(at=at, source="rules", activity=reading.activity, headline=headline)
    return with_dialog(entry, reading)


def from_model(at: float, verdict: object, activity: str | None) -> Entry:
    """A verdict of a caller's own schema, if it has no headline, is kept as its JSON."""
    headline = field(verdict, "headline")
    if not (activity and isinstance(headline, str)):
        headline = carry_over.gist(verdict)
    asked = field(verdict, "question") if activity == "waiting" else None
    prompt = asked if isinstance(asked, str) else field(asked, "prompt")
    options = field(asked, "options")
    return Entry(
        at=at,
        source="model",
        activity=activity,
        headline=one_line(headline, _CHARS),
        question=one_line(prompt, _CHARS) if isinstance(prompt, str) else "",
        options=_lines(options) if isinstance(options, list | tuple) else (),
    )


def with_dialog(entry: Entry, reading: Reading) -> Entry:
    """The rules quote a question, where a model may word it anew on each call."""
    if entry.activity != "waiting" or not (asked := reading.question):
        return entry
    labels = [option.label for option in asked.options]
    return replace(
        entry,
        question=one_line(asked.prompt, _CHARS),
        options=_lines(labels),
        dialog=digest(asked.prompt, labels, asked.body)[:16],
    )


def with_events(entry: Entry, events: Sequence[object]) -> Entry:
    lines = filter(None, carry_over.events({"events": events[:_MOST_ITEMS]}))
    return replace(entry, events=tuple(lines))


def news(entry: Entry, earlier: Sequence[Entry]) -> Entry | None:
    """What `entry` adds to the pane's last few verdicts, which come newest first."""
    told = {event for old in earlier for event in old.events}
    entry = replace(entry, events=tuple(event for event in entry.events if event not in told))
    if not earlier or _is_new_state(entry, last := earlier[0]):
        return entry
    # The rules' headline is a line of the output, so a new one is no news.
    if entry.source != "model" or not entry.headline:
        entry = replace(entry, headline=last.headline)
    if entry.headline == last.headline and not entry.events:
        return None
    asked = entry if entry.dialog else last
    entry = replace(entry, question=asked.question, options=asked.options, dialog=asked.dialog)
    return replace(entry, kind=EntryKind.UPDATE)


def _is_new_state(entry: Entry, last: Entry) -> bool:
    if entry.activity != last.activity:
        return True
    if entry.dialog and last.dialog:
        return entry.dialog != last.dialog
    return entry.question not in ("", last.question)


def _lines(values: Iterable[object]) -> tuple[str, ...]:
    texts = [value for value in values if isinstance(value, str)][:_MOST_ITEMS]
    return tuple(filter(None, (one_line(text, _CHARS) for text in texts)))
