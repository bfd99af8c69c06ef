"""What the daemon says of its panes. These are the JSON fields that docs/watch.md lists."""

from typing import Any, Literal, NotRequired, TypedDict

ACTIVITY_ORDER = ("waiting", "error", "idle", "running")  # by how much a pane needs its owner

EventKind = Literal["verdict", "summary", "closed"]


class QuestionRow(TypedDict):
    prompt: str
    options: list[str]


class OptionRow(TypedDict):
    label: str
    key: str | None  # the number or letter that the screen shows for it


class DialogRow(TypedDict):
    """The question as the rules read it. Answers go by this, and never by the model's words."""

    fingerprint: str
    kind: str
    prompt: str
    options: list[OptionRow]


class PaneRow(TypedDict):
    pane: str
    id: str
    place: str
    window: str
    command: str
    activity: str
    headline: str
    question: QuestionRow | None
    dialog: DialogRow | None
    summary: str | None
    state: str  # in which the last call was made
    cache: str  # the state now
    source: str
    reset_reason: str | None
    error: str | None
    miss: str | None
    rebilled_usd: float
    cost_usd: float | None
    simulated: bool
    transcript_tokens: int
    since: float
    changed_at: float
    stalled: bool
    pending: NotRequired[bool]  # in a status, and not in an event


class PaneEvent(PaneRow):
    event: EventKind


class Status(TypedDict):
    """All that the daemon knows at one moment."""

    polled_at: float
    poll_s: float
    problem: str | None
    model: str
    cap_tokens: int
    stats: dict[str, Any]
    panes: list[PaneRow]
    unclassified: int
    socket: NotRequired[str]  # in the status file
