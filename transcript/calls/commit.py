"""Storing what came of a call."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from transcript.calls.cache_monitor import CacheMonitor
from transcript.calls.gateway import Answer
from transcript.core import memory as memories
from transcript.core.backlog import Backlog
from transcript.core.cap import TokenCap
from transcript.core.history import Memory, NewTurn
from transcript.core.ledger_row import LedgerRow
from transcript.core.planner import Plan
from transcript.core.policy import Policy
from transcript.core.request import CallError, Failure
from transcript.cost.ledger import LedgerWriter
from transcript.errors import StoreError
from transcript.store.transcripts import Transcripts


@dataclass(frozen=True, slots=True)
class Committer:
    store: Transcripts
    ledger: LedgerWriter
    monitor: CacheMonitor
    cap: TokenCap
    policy: Policy
    idle_s: float

    def commit(self, plan: Plan, answer: Answer[Any]) -> tuple[LedgerRow, Memory]:
        """Store the turn, its reply and its ledger row together, or the row alone and raise."""
        request, reported = plan.request, answer.row.input_tokens
        memory = memories.after_answer(
            plan, answer.value, reported, answer.explicit, self.cap, self.idle_s
        )
        if plan.reason and reported:
            self.cap.saw_opening(reported, request.content)
        row = self.monitor.judge(answer.row, plan, memory, cache_reported=answer.cache_reported)
        row = replace(row, skipped=self.ledger.skipped[request.pane])
        turn = NewTurn(request.at, request.content, answer.text, plan.prefix, row.reset_reason)
        try:
            if self.store.append(plan.transcript, turn, memory, row):
                self.ledger.count(row)
                return row, memory
            error = CallError(Failure.SUPERSEDED, "another process is classifying this pane")
        except StoreError as cause:
            error = CallError(Failure.STORE, str(cause))
        self.ledger.record(replace(answer.row, outcome=error.failure.value))
        error.usage, error.cost_usd = row.usage, row.cost_usd
        raise error

    def record_failure(self, plan: Plan, error: CallError, backlog: Backlog) -> None:
        """Count the failure, and store the lines that are still unsent. No turn is written."""
        failure = error.failure
        if failure is Failure.OVERFLOW:
            last = 0 if plan.reason else plan.transcript.memory.input_tokens
            self.cap.saw_overflow(error.context_tokens, last, plan.request.content, plan.request.at)
        if memories.gives_up(plan, failure, self.policy):
            backlog.mark_sent(plan.screen)
        if failure is not Failure.STORE:
            memory = memories.after_failure(plan, failure, backlog.lines, self.policy)
            with suppress(StoreError):
                self.store.save_memory(plan.transcript, memory)
