"""The result for each way in which a frame can end."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from transcript.core.ledger_row import LedgerRow
from transcript.core.pane.backlog import PendingScreen
from transcript.core.pane.live_pane import LivePane, error_with_fix
from transcript.core.request import CallError, Reply, Usage
from transcript.core.result import Result, Source
from transcript.core.schema import ReplySchema
from transcript.core.transcript import carry_over
from transcript.core.transcript.machine import State, state_at
from transcript.core.transcript.planner import Plan
from transcript.rules.reader import Reading
from transcript.rules.verdict import Verdict


@dataclass(frozen=True, slots=True)
class Results:
    """`live` is the pane after the frame and its call, and `errors` the call's failed attempts."""

    schema: ReplySchema
    model: str
    idle_s: float
    simulated: bool

    def state(self, live: LivePane, at: float) -> State:
        return state_at(at, live.answered_at, self.idle_s)

    def without_call(self, live: LivePane, pending: PendingScreen) -> Result[Any, Any]:
        if live.error or live.verdict is None:
            return replace(self.by_rules(live, pending), error=live.error)
        if live.verdict_stands or not live.rules_report:
            return self._result(live, pending, live.verdict, "unchanged")
        pace, verdict = live.pace, live.verdict
        if pace.is_news or pace.answer != pending.reading.activity:
            verdict = self.schema.from_rules(pending.reading.fields() | {"events": []})
        elif isinstance(verdict, Verdict):  # the activity has lasted, so the headline is kept
            verdict = verdict.model_copy(update={"events": []})
        return self._result(live, pending, verdict, "rules")

    def by_rules(self, live: LivePane, pending: PendingScreen) -> Result[Any, Any]:
        verdict = self.schema.from_rules(pending.reading.fields())
        return self._result(live, pending, verdict, "fallback")

    def answered(
        self,
        live: LivePane,
        plan: Plan,
        reply: Reply,
        row: LedgerRow,
        errors: Sequence[CallError],
    ) -> Result[Any, Any]:
        events = carry_over.events(live.verdict, plan.prompt.events_field)
        known = plan.transcript.checkpoint.events
        result = self._result(live, plan.pending, live.verdict, "model")
        return replace(
            self.without_call(live, plan.pending) if live.is_disputed else result,
            state=plan.state,
            reset_reason=plan.reason,
            usage=reply.usage,
            cost_usd=_sum([row.cost_usd, *(error.attempt.cost_usd for error in errors)]),
            miss=row.miss,
            rebilled_usd=row.rebilled_usd,
            new_events=tuple(event for line, event in events.items() if line not in known),
            latency_ms=row.latency_ms + sum(error.attempt.latency_ms for error in errors),
            raw_reply=reply.text,
        )

    def failed(
        self,
        live: LivePane,
        pending: PendingScreen,
        plan: Plan | None,
        errors: Sequence[CallError],
    ) -> Result[Any, Any]:
        result, reply = self.by_rules(live, pending), errors[-1].attempt.reply
        return replace(
            result,
            state=plan.state if plan else result.state,
            usage=reply.usage if reply else Usage(),
            cost_usd=_sum([error.attempt.cost_usd for error in errors]),
            error=error_with_fix(errors[-1]),
            latency_ms=sum(error.attempt.latency_ms for error in errors),
            raw_reply=reply.text if reply else None,
        )

    def _result(
        self, live: LivePane, pending: PendingScreen, verdict: Any, source: Source
    ) -> Result[Any, Any]:
        due = live.next_call()
        times = [at for at in (due and due.at, pending.reading.expires_at) if at is not None]
        return Result(
            verdict=_with_cursor(verdict, pending.reading),
            source=source,
            state=self.state(live, pending.at),
            transcript_tokens=live.checkpoint.input_tokens,
            changed_at=pending.changed_at,
            simulated=self.simulated,
            due_at=min(times, default=None),
            model=self.model,
        )


def _with_cursor(verdict: Any, reading: Reading) -> Any:
    """Only the rules know which option is selected, and that can change with no call."""
    if not (isinstance(verdict, Verdict) and verdict.question and (seen := reading.question)):
        return verdict
    if len(verdict.question.options) != len(seen.options):
        return verdict
    question = verdict.question.model_copy(update={"selected": seen.selected})
    return verdict.model_copy(update={"question": question})


def _sum(costs: Sequence[float | None]) -> float | None:
    return None if None in costs else sum(cost or 0.0 for cost in costs)
