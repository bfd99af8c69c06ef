"""The one event type, from a pane's step to the log, the daemon's rows and the view."""

from dataclasses import dataclass
from typing import Literal, get_args

from transcript.verdict import Question

# What a pane's step finds. Only these are in a `Result`.
_Found = Literal["activity", "question", "finished", "words", "resumed", "forgotten"]
# What `answer` or `send` did. The headline is the answer, or the prompt.
Action = Literal["answered", "sent"]
# Why watching ended. It is the daemon that `stopped`, and one that is killed cannot say so.
Ending = Literal["closed", "excluded", "stopped"]
ChangeKind = _Found | Action | Ending

ACTIONS, ENDINGS = get_args(Action), get_args(Ending)
SHORTEST_WORK_S = 2  # anything quicker is a redraw, or a command that the user watched


@dataclass(frozen=True, slots=True, kw_only=True)
class Change:
    """One piece of news about a pane. Each text in it is one printable, redacted line."""

    kind: ChangeKind
    at: float
    activity: str | None = None
    previous: str | None = None  # the activity before; None in a process's first report
    source: Literal["model", "rules"] = "rules"
    headline: str = ""
    question: Question | None = None
    question_id: str = ""  # the same for as long as the question is
    events: tuple[str, ...] = ()
    since: float = 0.0  # when the activity or the question began
    worked_s: float = 0.0  # time spent running since the stop before, up to `since`
