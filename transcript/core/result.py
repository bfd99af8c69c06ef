"""What `classify` returns, and the ways in which one comes about."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Generic, Literal, TypeVar

from pydantic import BaseModel

from transcript.core.backlog import PendingScreen
from transcript.core.history import Memory, Prefix, Transcript
from transcript.core.ledger_row import LedgerRow
from transcript.core.machine import Event, ResetReason, State, step
from transcript.core.planner import Plan
from transcript.core.replies import Model, parse_reply
from transcript.core.request import CallError, Reply, Usage
from transcript.core.verdict import Verdict
from transcript.rules import activity as rules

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


def answered(
    verdict: Model, plan: Plan, entry: LedgerRow, memory: Memory, errors: Sequence[CallError]
) -> Result[Model]:
    """`errors` are the attempts before this one, which may have been billed too."""
    return Result(
        verdict=verdict,
        source="model",
        state=plan.state,
        reset_reason=plan.reason,
        usage=entry.usage,
        cost_usd=_sum([entry.cost_usd, *(error.cost_usd for error in errors)]),
        miss=entry.miss,
        rebilled_usd=entry.rebilled_usd,
        transcript_tokens=memory.input_tokens,
        changed_at=memory.changed_at,
        simulated=entry.simulated,
    )


def standing(result: Result[Model]) -> Result[Model]:
    """What a frame gets that changes nothing after `result`."""
    return Result(
        verdict=result.verdict,
        source="unchanged",
        state=step(result.state, Event.ANSWER),
        transcript_tokens=result.transcript_tokens,
        changed_at=result.changed_at,
        simulated=result.simulated,
    )


def resumed(
    stored: Transcript, prefix: Prefix, schema: type[Model], simulated: bool
) -> Result[Model] | None:
    """The same after a restart, unless something has been left for the next call to do."""
    memory = stored.memory
    pending = stored.closed or memory.failures or memory.backlog or stored.notes != memory.notes
    if stored.prefix != prefix or pending:
        return None
    try:
        _, verdict = parse_reply(Reply(stored.turns[-1].reply, Usage()), schema)
    except CallError:
        return None
    return Result(
        verdict=verdict,
        source="unchanged",
        state=stored.state,
        transcript_tokens=memory.input_tokens,
        changed_at=memory.changed_at,
        simulated=simulated,
    )


def by_rules(sighting: PendingScreen, schema: type[Model], simulated: bool) -> Result[Model]:
    """The verdict takes the caller's schema if the rules can fill it, and ours if not."""
    fields = rules.classify(sighting.screen, sighting.previous)
    verdict: Model | Verdict
    try:
        verdict = schema.model_validate(fields)
    except Exception:  # a caller's validator may raise anything
        verdict = Verdict.model_validate(fields)
    return Result(
        verdict=verdict,
        source="fallback",
        state=State.COLD,
        changed_at=sighting.changed_at,
        simulated=simulated,
    )


def fallen_back(
    ruled: Result[Model], plan: Plan | None, errors: Sequence[CallError]
) -> Result[Model]:
    return replace(
        ruled,
        state=plan.state if plan else State.COLD,
        usage=errors[-1].usage,
        cost_usd=_sum([error.cost_usd for error in errors]),
        error=str(errors[-1]),
        transcript_tokens=plan.transcript.memory.input_tokens if plan else 0,
    )


def _sum(costs: Sequence[float | None]) -> float | None:
    return None if None in costs else sum(cost or 0.0 for cost in costs)
