"""All that is known of a pane between frames. Only `step` makes a new state from an old one."""

from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple

from pydantic import Field, TypeAdapter
from typing_extensions import TypedDict

from transcript.providers.request import Failure
from transcript.rules.reader import NOTHING_READ, Reading
from transcript.screen.difference import Difference
from transcript.screen.frame import Screen

_NOT_STORED = Field(exclude=True)


@dataclass(frozen=True, slots=True)
class Stretch:
    """The time for which the rules have read one activity, and one dialog or failure."""

    activity: str = ""
    subject: str = ""
    since: float = 0.0
    replacements: int = 0  # stretches in a row that quickly took the place of a like one


@dataclass(frozen=True, slots=True)
class Unsent:
    """What has happened since the screen that the last call was about."""

    lines: tuple[str, ...] = ()
    difference: Difference = Difference.NONE  # the greatest of any frame's
    frames: int = 0
    first_words_at: float = 0.0
    last_words_at: float = 0.0
    new_stretch: bool = False
    finished_work: bool = False
    nearly_full: bool = False  # more lines would soon be cut


@dataclass(frozen=True, slots=True)
class Calls:
    """The recent calls, answered or not."""

    times: tuple[float, ...] = ()
    requested: Annotated[int, _NOT_STORED] = 0  # by notes, resets and `force`, and not yet made
    begun: Annotated[int, _NOT_STORED] = 0
    asked_in: str = ""  # the rules' activity at the last call
    false_stops: int = 0  # calls in a row for a stop in which the model saw work
    empty_pauses: int = 0  # calls in a row for a pause in which it saw nothing new


@dataclass(frozen=True, slots=True)
class Outage:
    """The calls that have failed since the last answer, and why the latest did."""

    calls: int
    failure: Failure = Failure.UNAVAILABLE
    # A provider's message may quote the screen, so it is not stored.
    error: Annotated[str, _NOT_STORED] = "the last call before a restart failed"
    fix: str | None = None


class TurnSize(NamedTuple):
    """In tokens."""

    request: int = 0
    prefix: int = 0  # the part of the request that is the system prompt and schema
    reply: int = 0


@dataclass(frozen=True, slots=True)
class Answer:
    """The model's last verdict."""

    activity: str = ""  # empty if the verdict does not say
    disagrees: bool = False  # the rules read that screen otherwise
    wins: bool = True  # if so, the model's activity is the one that counts
    rules_headline: str = ""  # of that screen
    # The transcript has these.
    at: Annotated[float, _NOT_STORED] = 0.0
    verdict: Annotated[Any, _NOT_STORED] = None
    size: Annotated[TurnSize, _NOT_STORED] = TurnSize()


@dataclass(frozen=True, slots=True)
class Reported:
    """What the pane's changes have said so far. After a restart it comes from the log."""

    activity: str = ""
    subject: str = ""
    headline: str = ""
    since: float | None = None  # None until this process has reported the activity
    worked_s: float = 0.0  # time spent running since the stop before, up to `since`
    events: tuple[tuple[str, float], ...] = ()  # the recent ones, and when each was reported


@dataclass(frozen=True, slots=True, kw_only=True)
class PaneState:
    # The latest frame.
    at: float = 0.0
    reading: Reading = NOTHING_READ
    screen: Screen = Screen()  # as the model would get it
    context: str | None = None
    difference: Difference = Difference.NONE  # from the frame before
    changed_at: float = 0.0  # when more than a spinner or a number last moved
    stretch: Stretch = Stretch()
    # The model.
    sent: Screen = Screen()  # the last screen that it was sent
    earlier: tuple[Screen, ...] = ()  # the last few, for a policy that keeps no history
    unsent: Unsent = Unsent()
    calls: Calls = Calls()
    answer: Answer | None = None
    outage: Outage | None = None
    # The user.
    reported: Reported = Reported()
    times_forgotten: int = 0

    @property
    def has_frame(self) -> bool:
        return self.reading is not NOTHING_READ

    @property
    def moved_on(self) -> bool:
        """Whether the screen differs, in more than its figures, from that of the last call."""
        return self.unsent.new_stretch or self.unsent.difference is Difference.WORDS

    @property
    def standing_answer(self) -> Answer | None:
        """The model's last answer, while it is what the pane is said to be doing."""
        answer, reading = self.answer, self.reading
        if answer is None or self.outage or self.unsent.new_stretch:
            return None
        if not answer.disagrees:
            return answer
        # Typing at an idle prompt brings new words, and changes nothing that the model went by.
        typing = reading.activity == "idle" and reading.headline == answer.rules_headline
        return answer if answer.wins and (typing or not self.moved_on) else None

    @property
    def vanished_lines(self) -> tuple[str, ...]:
        """The unsent lines that the pane no longer has."""
        present = set(self.screen.everything) if self.unsent.lines else ()
        return tuple(line for line in self.unsent.lines if line not in present)


class _Stored(TypedDict, total=False):
    """The fields that outlast a restart. They are JSON, so any new part needs a default."""

    at: float
    changed_at: float
    stretch: Stretch
    unsent: Unsent
    calls: Calls
    answer: Answer | None
    outage: Outage | None


_STORED = TypeAdapter(_Stored)


def to_stored(state: PaneState) -> dict[str, Any]:
    fields: Any = {name: getattr(state, name) for name in _Stored.__annotations__}
    return dict(_STORED.dump_python(fields, mode="json"))


def from_stored(stored: dict[str, Any]) -> PaneState:
    return PaneState(**_STORED.validate_python(stored))
