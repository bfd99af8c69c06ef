"""What `classify` returns, and the ways in which one comes about."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Generic, Literal, TypeVar

from pydantic import BaseModel

from transcript.core.backlog import PendingScreen
from transcript.core.history import Memory, Transcript
from transcript.core.ledger_row import LedgerRow
from transcript.core.machine import ResetReason, State, state_at
from transcript.core.planner import Plan
from transcript.core.prompt import Prompt
from transcript.core.replies import Model, parse_reply
from transcript.core.request import CallError, Reply, Usage
from transcript.core.verdict import Verdict
from transcript.rules.reader import read_marked

Schema_co = TypeVar("Schema_co", bound=BaseModel, covariant=True)


@dataclass(frozen=True, slots=True, kw_only=True)
class Result(Generic[Schema_co]):
    """One frame's verdict, where it came from, and what it cost. See docs/api.md."""

    verdict: Schema_co | Verdict
    source: Literal["model", "unchanged", "fallback"]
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


@dataclass(frozen=True, slots=True)
class LastAnswer(Generic[Model]):
    """The model's latest verdict on a pane, and what the pane remembers of that call."""

    verdict: Model
    memory: Memory


class Results(Generic[Model]):
    """Builds the result for each way in which a frame can end."""

    def __init__(self, prompt: Prompt[Model], idle_s: float, *, simulated: bool) -> None:
        self.schema, self._prefix = prompt.schema, prompt.prefix
        self.idle_s, self._simulated = idle_s, simulated

    def resume(self, stored: Transcript) -> LastAnswer[Model] | None:
        """After a restart. None if something has been left for the next call to do."""
        memory = stored.memory
        pending = stored.closed or memory.failures or memory.backlog or stored.notes != memory.notes
        if stored.prefix != self._prefix or pending:
            return None
        try:
            _, verdict = parse_reply(Reply(stored.turns[-1].reply, Usage()), self.schema)
        except CallError:
            return None
        return LastAnswer(verdict, memory)

    def answered(
        self, last: LastAnswer[Model], plan: Plan, row: LedgerRow, errors: Sequence[CallError]
    ) -> Result[Model]:
        """`errors` are the attempts before this one, which may have been billed too."""
        return replace(
            self.unchanged(last, row.at),
            source="model",
            state=plan.state,
            reset_reason=plan.reason,
            usage=row.usage,
            cost_usd=_sum([row.cost_usd, *(error.cost_usd for error in errors)]),
            miss=row.miss,
            rebilled_usd=row.rebilled_usd,
        )

    def unchanged(self, last: LastAnswer[Model], at: float) -> Result[Model]:
        return Result(
            verdict=last.verdict,
            source="unchanged",
            state=state_at(at, last.memory.at, self.idle_s),
            transcript_tokens=last.memory.input_tokens,
            changed_at=last.memory.changed_at,
            simulated=self._simulated,
        )

    def by_rules(self, pending: PendingScreen, state: State) -> Result[Model]:
        """The verdict takes the caller's schema if the rules can fill it, and ours if not."""
        fields = read_marked(pending.screen, pending.previous).fields()
        verdict: Model | Verdict
        try:
            verdict = self.schema.model_validate(fields)
        except Exception:  # a caller's validator may raise anything
            verdict = Verdict.model_validate(fields)
        return Result(
            verdict=verdict,
            source="fallback",
            state=state,
            changed_at=pending.changed_at,
            simulated=self._simulated,
        )

    def failed(
        self, pending: PendingScreen, plan: Plan | None, errors: Sequence[CallError]
    ) -> Result[Model]:
        return replace(
            self.by_rules(pending, plan.state if plan else State.COLD),
            usage=errors[-1].usage,
            cost_usd=_sum([error.cost_usd for error in errors]),
            error=str(errors[-1]),
            transcript_tokens=plan.transcript.memory.input_tokens if plan else 0,
        )


def _sum(costs: Sequence[float | None]) -> float | None:
    return None if None in costs else sum(cost or 0.0 for cost in costs)
