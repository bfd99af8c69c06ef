"""Storing what came of a call, and what waits for the next one."""

from contextlib import suppress
from dataclasses import dataclass, replace

from transcript.calls.cache_monitor import CacheMonitor
from transcript.calls.gateway import Answer
from transcript.core import memory as memories
from transcript.core.backlog import PendingScreen
from transcript.core.cap import TokenCap
from transcript.core.history import NewTurn
from transcript.core.ledger_row import LedgerRow
from transcript.core.live_pane import LivePane
from transcript.core.planner import Plan
from transcript.core.policy import Policy, style_of
from transcript.core.request import Attempt, CallError, Failure
from transcript.cost.ledger import LedgerWriter
from transcript.errors import StoreError
from transcript.screen.churn import Change
from transcript.screen.clean import one_line
from transcript.store.transcripts import Transcripts

_NOTE_CHARS = 1000


@dataclass(frozen=True, slots=True)
class Committer:
    store: Transcripts
    ledger: LedgerWriter
    monitor: CacheMonitor
    cap: TokenCap
    policy: Policy

    def commit(self, live: LivePane, plan: Plan, answer: Answer) -> LedgerRow:
        """Store the turn, its reply and its ledger row together, or the row alone and raise."""
        request, reported = plan.request, answer.reply.usage.input_tokens
        pace = live.pace_after(answer.value)
        memory = memories.after_answer(
            plan, answer.value, reported, answer.explicit, self.cap, pace
        )
        if plan.reason and reported:
            self.cap.saw_opening(reported, request.content)
        measured = answer.reply.cache_reported and not answer.row.estimated
        row = self.monitor.judge(answer.row, plan, memory, cache_reported=measured)
        row = self.ledger.with_uncalled_frames(row, extra_call=self._is_extra(plan.pending))
        turn = NewTurn(
            request.at, request.content, answer.text, plan.prompt.prefix, row.reset_reason
        )
        try:
            if self.store.append(plan.transcript, turn, memory, row):
                self.ledger.count(row)
                live.answered(plan.pending, answer.text, answer.value, memory)
                return row
            error = CallError(Failure.SUPERSEDED, "another process is classifying this pane")
        except StoreError as cause:
            error = CallError(Failure.STORE, str(cause))
        self.ledger.record(replace(answer.row, outcome=error.failure.value))
        error.attempt = Attempt(True, answer.reply, row.cost_usd, row.latency_ms)
        raise error

    def record_failure(self, live: LivePane, plan: Plan, error: CallError) -> None:
        """Count the failure, and store the lines that are still unsent. No turn is written."""
        if error.failure is Failure.OVERFLOW:
            last = 0 if plan.reason else plan.transcript.memory.input_tokens
            self.cap.saw_overflow(error.context_tokens, last, plan.request.content, plan.request.at)
        if memories.gives_up(plan, error, self.policy):
            live.backlog.mark_sent(plan.pending)
        if error.failure is not Failure.STORE:
            memory = live.with_unsent(memories.after_failure(plan, error, self.policy))
            with suppress(StoreError):
                self.store.save_memory(plan.transcript, memory)

    def save_unsent(self, pane: str, live: LivePane) -> bool:
        """For the next process that takes the pane up. False if the pane has been forgotten."""
        with suppress(StoreError):
            stored = self.store.load(pane)
            if stored.times_forgotten != live.times_forgotten:
                return False
            self.store.save_memory(stored, live.with_unsent(stored.memory))
        return True

    def add_note(self, pane: str, instruction: str) -> None:
        text = one_line(style_of(self.policy).without_own_secrets(instruction), _NOTE_CHARS)
        if not text or len(instruction) > _NOTE_CHARS:
            raise ValueError(f"a note must have between 1 and {_NOTE_CHARS} characters")
        self.store.add_note(pane, text, self.policy.max_notes)

    def _is_extra(self, pending: PendingScreen) -> bool:
        """Whether pacing made this call on a frame that would have got none without it."""
        return self.policy.pacing != "none" and pending.change < Change.ROWS
