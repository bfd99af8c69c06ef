"""A frame as the caller captured it, and the screen that is left after cleaning."""

import math
import time
from dataclasses import dataclass, field
from typing import Annotated, Literal, get_args

from pydantic import Field

from transcript.screen.cursor import Cursor

# What the foreground job is blocked reading from its terminal.
Reads = Literal["line", "password", "key", "nothing"]
Spinner = Literal["moving", "stopped"]

# The fields of a frame that tmux's panes and a recording's ticks have under the same names.
EVIDENCE = ("cursor_row", "cursor_column", "title", "exit_status", "reads", "report")
_YEAR_3000 = 32_503_680_000


@dataclass(frozen=True, slots=True)
class Frame:
    """One capture of a pane.

    `text` is scrollback plus screen, and `rows` is how many of its last lines are on screen (all,
    if left out). `at`, in epoch seconds, is the clock for every idle decision. `cursor_row`,
    counted from 0 at the top of the screen, tells a command that was entered from one being typed.
    With `cursor_column`, also from 0, it tells which prompt takes keys and what was typed there.
    `title` is the pane's title, `exit_status` that of a dead pane, and `reads` what the foreground
    job is waiting to read from the terminal. Leave out whatever is not known.
    `report` is what the program says of itself: an activity, then any words.
    `prepared` is sent to the model in place of the cleaned `text`, which the rules still read.
    `context` goes whole with any call for this frame, and is no reason for one.
    """

    text: str = field(repr=False)
    command: str | None = None
    rows: int | None = None
    at: float = field(default_factory=time.time)
    cursor_row: int | None = field(default=None, kw_only=True)
    cursor_column: int | None = field(default=None, kw_only=True)
    title: str | None = field(default=None, kw_only=True, repr=False)
    exit_status: int | None = field(default=None, kw_only=True)
    reads: Reads | None = field(default=None, kw_only=True)
    report: str | None = field(default=None, kw_only=True, repr=False)
    prepared: str | None = field(default=None, kw_only=True, repr=False)
    context: str | None = field(default=None, kw_only=True, repr=False)

    def __post_init__(self) -> None:
        if not isinstance(self.text, str):
            raise TypeError(f"Frame.text must be a str, not {type(self.text).__name__}")
        if self.rows is not None and self.rows < 1:
            raise ValueError(f"Frame.rows must be at least 1, not {self.rows}")
        for name in ("title", "report", "prepared", "context"):
            if not isinstance(value := getattr(self, name), str | None):
                raise TypeError(f"Frame.{name} must be a str, not {type(value).__name__}")
        if self.exit_status is not None and type(self.exit_status) is not int:
            raise TypeError(f"Frame.exit_status must be an int, not {self.exit_status!r}")
        if self.reads is not None and self.reads not in get_args(Reads):
            raise ValueError(f"Frame.reads must be one of {get_args(Reads)}, not {self.reads!r}")
        if self.at is None:
            object.__setattr__(self, "at", time.time())
        if not (math.isfinite(self.at) and 0 <= self.at < _YEAR_3000):
            raise ValueError(f"Frame.at must be in seconds since 1970, not {self.at}")


@dataclass(frozen=True, slots=True)
class Screen:
    """A frame's cleaned, redacted, non-blank lines, and what else the terminal knew."""

    lines: tuple[str, ...] = ()
    scrollback: tuple[str, ...] = ()
    command: str = ""
    blank_rows: int = 0  # below the last line
    entered: bool = False  # the cursor is known to be in one of those
    title: str = ""
    exit_status: int | None = None
    reads: Reads | None = None
    spinner: Spinner | None = None  # set by the rules, where earlier frames tell what one cannot
    report: str = ""
    # Each of `lines` as it was captured, with its escapes and secrets. It is never stored or sent.
    drawn: Annotated[tuple[str, ...], Field(exclude=True)] = field(
        default=(), repr=False, compare=False
    )

    # The rows of `lines` that have an empty row above them, apart from the sides of a frame.
    apart: Annotated[frozenset[int], Field(exclude=True)] = field(
        default=frozenset(), repr=False, compare=False
    )
    # Where it is shown. That it has moved is no change to the screen.
    cursor: Annotated[Cursor | None, Field(exclude=True)] = field(
        default=None, repr=False, compare=False
    )

    @property
    def everything(self) -> tuple[str, ...]:
        return self.scrollback + self.lines
