"""What the daemon says of its panes. These are the JSON fields of `watch`, `status` and `wait`."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal, NotRequired, TypedDict, cast

if TYPE_CHECKING:  # `status` imports this module, and must start at once
    from transcript.change import Change
    from transcript.rules.reader import Reading

ACTIVITY_ORDER = ("waiting", "error", "idle", "running")  # by how much a pane needs its owner

EventKind = Literal["verdict", "summary", "closed"]


class QuestionRow(TypedDict):
    prompt: str
    options: list[str]


class OptionRow(TypedDict):
    label: str
    key: str | None  # the number or letter that the screen shows for it
    number: str  # what picks it; empty where a number could be taken for a label
    cut: bool  # the screen shows only a part of its label


class DialogRow(TypedDict):
    """The question as the rules read it. Answers go by this, and never by the model's words."""

    fingerprint: str
    kind: str
    prompt: str
    options: list[OptionRow]
    obstacle: str | None  # why `answer` cannot answer it


class EventRow(TypedDict):
    at: float
    text: str


class ReadingRow(TypedDict):
    activity: str
    sure: bool
    grade: str
    evidence: list[str]


class PaneRow(TypedDict):
    """A field that `Result` or `Verdict` has too means the same here."""

    pane: str  # such as %3, which a restarted server uses again
    id: str  # its id in the database, which is never used again
    place: str  # such as api:1.0
    window: str
    window_id: str
    title: str | None
    command: str
    folder: str
    agent: str | None  # the coding agent that has the pane
    activity: str
    headline: str
    question: QuestionRow | None
    dialog: DialogRow | None
    summary: str | None
    recent_events: list[EventRow]
    reading: ReadingRow  # the rules'
    model_said: str | None  # the activity in the model's last verdict
    due_at: float | None
    call_at: float | None
    due_for: str | None
    state: str  # in which the last call was made
    cache: str | None  # the state now; None with no model
    source: str
    reset_reason: str | None
    failure: str | None
    error: str | None
    fix: str | None
    miss: str | None
    rebilled_usd: float
    cost_usd: float | None
    simulated: bool
    transcript_tokens: int
    since: float  # when the activity began
    changed_at: float
    captured_at: float
    stalled: bool  # it is running, and nothing but a spinner has moved for `stall_s`
    worked_s: float  # time spent running since the stop before
    finished: bool  # it is idle or has failed, after a stretch of work
    unseen: bool  # and the user has not been there since
    looked_at: bool  # it is the current pane of an attached client
    pending: NotRequired[bool]  # only in a status: the verdict may be about to change


class PaneEvent(PaneRow):
    event: EventKind  # `closed` repeats the pane's last verdict
    changes: "Sequence[Change]"


class Status(TypedDict):
    """All that the daemon knows at one moment."""

    polled_at: float
    poll_s: float
    problem: str | None
    model: str | None  # None if the rules work alone
    cap_tokens: int
    stats: dict[str, Any]
    panes: list[PaneRow]
    unclassified: int
    # Other commands read a pane with the daemon's policy, and log to its database.
    socket: str
    policy: dict[str, Any]
    db: str | None


def event_json(event: PaneEvent) -> dict[str, Any]:
    """The row has the rest of what its changes say."""
    changes = [{"kind": change.kind, "previous": change.previous} for change in event["changes"]]
    return {**event, "changes": changes}


def reading_row(reading: "Reading") -> ReadingRow:
    return cast(ReadingRow, {"activity": reading.activity, **reading.grounds()})


def state_word(row: PaneRow) -> str:
    """Its activity, but `finished` in place of `idle` until the user has seen that."""
    return "finished" if row["unseen"] and row["activity"] == "idle" else row["activity"]


def counts(status: Status) -> dict[str, int]:
    """How many panes have each state word, the neediest first. Each pane is counted once."""
    found = Counter(map(state_word, sorted(status["panes"], key=rank)))
    return dict(found + Counter({"being read": status["unclassified"]}))


def rank(row: PaneRow) -> tuple[bool, int, float]:
    """Questions, unseen stops and errors, each oldest first; then the rest, newest first."""
    needed = row["activity"] == "waiting" or row["unseen"]
    age = row["since"] if needed or row["activity"] == "error" else -row["since"]
    return not needed, ACTIVITY_ORDER.index(row["activity"]), age


def span(seconds: float) -> str:
    for unit, size in (("d", 86_400), ("h", 3600), ("m", 60)):
        if seconds >= size:
            return f"{seconds // size:.0f}{unit}"
    return f"{max(0, int(seconds))}s"
