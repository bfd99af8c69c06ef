"""What `classify` returns."""

from dataclasses import dataclass, field
from typing import Any, Generic, Literal

from typing_extensions import TypeVar

from transcript.change import Change
from transcript.engine.machine import ResetReason, State
from transcript.providers.request import Failure, Usage
from transcript.rules.reader import NOTHING_READ, Reading
from transcript.verdict import Verdict

# The type of the model's verdicts, and that of the rules'.
Model_co = TypeVar("Model_co", covariant=True)
Rules_co = TypeVar("Rules_co", covariant=True, default=Verdict)

Source = Literal["model", "unchanged", "rules", "fallback"]


@dataclass(frozen=True, slots=True, kw_only=True)
class Result(Generic[Model_co, Rules_co]):
    """One frame's verdict, where it came from, and what it cost. See docs/reference.md."""

    verdict: Model_co | Rules_co
    source: Source
    state: State
    reset_reason: ResetReason | None = None
    usage: Usage = field(default_factory=Usage)
    cost_usd: float | None = 0.0
    error: str | None = None
    miss: str | None = None
    rebilled_usd: float = 0.0
    transcript_tokens: int = 0
    changed_at: float = 0.0
    simulated: bool = False
    due_at: float | None = None
    new_events: tuple[Any, ...] = ()
    model: str = ""
    latency_ms: float = 0.0
    raw_reply: str | None = field(default=None, repr=False)
    reading: Reading = field(default=NOTHING_READ, repr=False, compare=False)
    changes: tuple[Change, ...] = ()
    stale: bool = False
    failure: Failure | None = None
    fix: str | None = None
    call_at: float | None = None
    due_for: str | None = None
    model_activity: str | None = None
    cut: bool = False
