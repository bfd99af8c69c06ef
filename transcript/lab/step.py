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
    wholes: tuple[Result[Any, Any], ...] = ()  # the reference's results, if it was asked

    @property
    def answered(self) -> bool:
        return is_answer(self.result)

    @property
    def refused(self) -> Result[Any, Any] | None:
        """The result of a call that could not be afforded, or written down."""
        refusals = (Failure.BUDGET, Failure.STORE)
        return next((r for r in (self.result, *self.wholes) if r.failure in refusals), None)


def is_answer(result: Result[Any, Any]) -> bool:
    """Whether the model gave a verdict. The result may hold the rules' even so."""
    return result.raw_reply is not None and result.source != "fallback"
