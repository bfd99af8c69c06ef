"""All that is known of a pane between frames. Only `step` makes a new state from an old one."""

from dataclasses import dataclass, field
from typing import Annotated, Any, NamedTuple

from pydantic import Field

from transcript.engine.transcript import Answer
from transcript.providers.request import Failure
from transcript.rules.reader import NOTHING_READ, Reading
from transcript.screen.counters import Ticks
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
class SinceCall:
    """What has happened since the screen that the last call was about."""

    difference: Difference = Difference.NONE  # the greatest of any frame's
    has_moved: bool = False  # if only by a spinner; a clock or a countdown does not count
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
    retry_after_s: float | None = None  # where the provider has named a pause


@dataclass(frozen=True, slots=True)
class Comparison:
    """The model's last answer, beside what the rules read on the same screen."""

    at: float = 0.0  # of that answer
    activity: str = ""  # the model's; empty if it is not known
    disagrees: bool = False
    wins: bool = True  # if it disagrees, whether the model's activity is the one that counts
    rules_headline: str = ""


@dataclass(frozen=True, slots=True)
class Reported:
    """What the pane's changes have said so far. After a restart it comes from the log."""

    activity: str = ""
    subject: str = ""
    headline: str = ""
    since: float | None = None  # None until this process has reported the activity
    worked_s: float = 0.0  # time spent running since the stop before, up to `since`
    events: tuple[tuple[str, float], ...] = ()  # the recent ones, and when each was reported


class Due(NamedTuple):
    at: float
    reason: str  # the name of a row of the pacing table


@dataclass(frozen=True, slots=True, kw_only=True)
class PaneState:
    # The latest frame.
    at: float = 0.0
    reading: Reading = NOTHING_READ
    screen: Screen = Screen()  # as the model would get it
    screen_hash: str = ""  # it is stored in place of that, under `verbatim`
    difference: Difference = Difference.NONE  # from the frame before
    is_withheld: bool = False  # all of it is fenced, so there is nothing to ask about
    ticks: Ticks = field(default_factory=dict)
    changed_at: float = 0.0  # when more than a spinner or a number last moved
    stretch: Stretch = Stretch()
    # The model.
    since_call: SinceCall = SinceCall()
    calls: Calls = Calls()
    answer: Answer[Any] | None = None
    comparison: Comparison = Comparison()
    outage: Outage | None = None
    due: Due | None = None  # the next call, if the pane stays as it is
    # The user.
    reported: Reported = Reported()

    @property
    def has_frame(self) -> bool:
        return self.reading is not NOTHING_READ

    @property
    def due_now(self) -> str | None:
        return self.due.reason if self.due and self.due.at <= self.at else None

    @property
    def moved_on(self) -> bool:
        """Whether the screen differs, in more than its figures, from that of the last call."""
        return self.since_call.new_stretch or self.since_call.difference is Difference.WORDS

    @property
    def standing_answer(self) -> Answer[Any] | None:
        """The model's last answer, while it is what the pane is said to be doing."""
        comparison, reading = self.comparison, self.reading
        if self.outage or self.since_call.new_stretch:
            return None
        if not comparison.disagrees:
            return self.answer
        # Typing at an idle prompt brings new words, and changes nothing that the model went by.
        typing = reading.activity == "idle" and reading.headline == comparison.rules_headline
        # Its word that the pane has stopped stands only while the screen holds still.
        moved = self.moved_on or (self.since_call.has_moved and comparison.activity != "running")
        return self.answer if comparison.wins and (typing or not moved) else None

    @property
    def overrules(self) -> bool:
        """Whether the model's activity stands in place of the one that the rules read."""
        return self.comparison.disagrees and self.standing_answer is not None
