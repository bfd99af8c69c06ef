"""One tick of a run, and what came of it."""

from dataclasses import dataclass
from typing import Any

from transcript import Failure, Frame, Result
from transcript.lab.recordings import Tick


@dataclass(slots=True)
class Step:
    tick: Tick
    frame: Frame
    result: Result[Any, Any]
    activity: str | None  # of the verdict, if it has one that we can read
    recorded: bool  # or it is the pane's last tick again, because something was due
    whole: Result[Any, Any] | None = None  # the reference's result, if it was asked

    @property
    def answered(self) -> bool:
        """Whether the model gave a verdict. The result may hold the rules' even so."""
        return self.result.raw_reply is not None and self.result.source != "fallback"

    @property
    def refused(self) -> Result[Any, Any] | None:
        """The result of a call that could not be afforded, or written down."""
        last = self.whole or self.result
        return last if last.failure in (Failure.BUDGET, Failure.STORE) else None
