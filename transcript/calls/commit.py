"""Storing what came of a call, and what waits for the next one."""

from contextlib import suppress
from dataclasses import dataclass, replace

from transcript.calls.cache_monitor import CacheMonitor
from transcript.calls.gateway import Answer
from transcript.core.ledger_row import LedgerRow
from transcript.core.pane.backlog import PendingScreen
from transcript.core.pane.live_pane import LivePane
from transcript.core.policy import Policy, cleaning_of
from transcript.core.request import Attempt, CallError, Failure
from transcript.core.transcript import checkpoints
from transcript.core.transcript.cap import TokenCap
from transcript.core.transcript.history import NewTurn
from transcript.core.transcript.planner import Plan
from transcript.cost.ledger import LedgerWriter
from transcript.errors import StoreError
from transcript.screen.clean import one_line
from transcript.screen.difference import Difference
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
        checkpoint = checkpoints.after_answer(
            plan, answer.value, reported, answer.explicit, self.cap, pace
        )
        if plan.reason and reported:
            self.cap.saw_opening(reported, request.content)
        measured = answer.reply.cache_reported and not answer.row.estimated
        row = self.monitor.judge(answer.row, plan, checkpoint, cache_reported=measured)
        row = self.ledger.with_uncalled_frames(row, extra_call=self._is_extra(plan.pending))
        turn = NewTurn(
            request.at, request.content, answer.text, plan.prompt.prefix, row.reset_reason
        )
        try:
            if self.store.append(plan.transcript, turn, checkpoint, row):
                self.ledger.count(row)
                live.answered(plan.pending, answer.text, answer.value, checkpoint)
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
            last = 0 if plan.reason else plan.transcript.checkpoint.input_tokens
            self.cap.saw_overflow(error.context_tokens, last, plan.request.content, plan.request.at)
        if checkpoints.gives_up(plan, error, self.policy):
            live.backlog.mark_sent(plan.pending)
        if error.failure is not Failure.STORE:
            checkpoint = live.with_unsent(checkpoints.after_failure(plan, error, self.policy))
            with suppress(StoreError):
                self.store.save_checkpoint(plan.transcript, checkpoint)

    def save_unsent(self, pane: str, live: LivePane) -> bool:
        """For the next process that takes the pane up. False if the pane has been forgotten."""
        with suppress(StoreError):
            stored = self.store.load(pane)
            if stored.times_forgotten != live.times_forgotten:
                return False
            self.store.save_checkpoint(stored, live.with_unsent(stored.checkpoint))
        return True

    def add_note(self, pane: str, instruction: str) -> None:
        text = one_line(cleaning_of(self.policy).without_own_secrets(instruction), _NOTE_CHARS)
        if not text or len(instruction) > _NOTE_CHARS:
            raise ValueError(f"a note must have between 1 and {_NOTE_CHARS} characters")
        self.store.add_note(pane, text, self.policy.max_notes)

    def _is_extra(self, pending: PendingScreen) -> bool:
        """Whether pacing made this call on a frame that would have got none without it."""
        return self.policy.pacing != "none" and pending.change < Difference.ROWS
