"""Committing an answer: its turn, its ledger row, the pane's state and its changes, all at once."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from typing import Any, NamedTuple

from transcript.calls.cache_monitor import CacheMonitor
from transcript.calls.gateway import Response
from transcript.calls.pane_store import PaneStore
from transcript.calls.state_holder import StateHolder
from transcript.change import Change
from transcript.cost.ledger import LedgerWriter
from transcript.engine import checkpoints
from transcript.engine.cap import TokenCap
from transcript.engine.history import Checkpoint, NewTurn
from transcript.engine.planner import Plan
from transcript.errors import StoreError
from transcript.log import log
from transcript.pane.model_record import ModelRecord
from transcript.pane.news import new_events
from transcript.pane.state import PaneState, TurnSize
from transcript.pane.step import Answered, Failed
from transcript.policy import Reason
from transcript.providers.request import Attempt, CallError, Failure
from transcript.screen import tokens
from transcript.screen.difference import Difference
from transcript.store.ledger_row import LedgerRow

_POOR_MODEL = (
    "the model often disagrees with rules that are sure, so its verdicts are poor; see"
    " `transcript stats --disagreements`, and try another model with `transcript eval`"
)


class Committed(NamedTuple):
    state: PaneState  # the one that the call was about, with its answer
    row: LedgerRow
    new_events: tuple[Any, ...]


class Committer:
    def __init__(
        self,
        store: PaneStore,
        ledger: LedgerWriter,
        monitor: CacheMonitor,
        record: ModelRecord,
        cap: TokenCap,
    ) -> None:
        self._store, self._ledger, self._monitor = store, ledger, monitor
        self._record, self._cap, self._policy = record, cap, store.policy
        self._warned_of_record = False

    def commit(
        self, holder: StateHolder, about: PaneState, reason: Reason, plan: Plan, response: Response
    ) -> Committed:
        """If this raises, the ledger's row is all that is stored."""
        request, verdict = plan.request, response.value
        try:
            activity = plan.prompt.schema.activity(verdict)
        except Exception:  # the caller's own function has raised, and the call is still paid for
            self._ledger.record(replace(response.row, outcome=Failure.INVALID.value))
            holder.step(Failed(about, CallError(Failure.INVALID, "activity_of raised an error")))
            raise
        events = new_events(about, verdict, self._policy.events_field)
        reported = response.reply.usage.input_tokens
        checkpoint = checkpoints.after_answer(
            plan, verdict, list(events), reported, response.explicit, self._cap
        )
        if plan.reason and reported:
            self._cap.saw_opening(reported, request.content)
        row = self._judged(response, plan, checkpoint, about, activity)
        # Only a verbatim text can hold a NUL, which PostgreSQL refuses. It is never sent again.
        content = request.content.replace("\0", "\ufffd")
        turn = NewTurn(request.at, content, response.text, plan.prompt.prefix, row.reset_reason)

        def store(state: PaneState, changes: Sequence[Change]) -> bool:
            return self._store.append(plan.transcript, turn, checkpoint, row, state, changes)

        reply_tokens = tokens.estimate(response.text)
        size = TurnSize(checkpoint.input_tokens, checkpoint.prefix_tokens, reply_tokens)
        wins = self._record.wins(about.reading, activity)
        try:
            answered = Answered(about, reason, verdict, activity, wins, size)
            if state := holder.step_if_stored(answered, store):
                self._count(row)
                return Committed(state, row, deepcopy(tuple(events.values())))
            error = CallError(Failure.SUPERSEDED, "another process is classifying this pane")
        except StoreError as cause:
            error = CallError(Failure.STORE, str(cause))
        self._ledger.record(replace(response.row, outcome=error.failure.value))
        error.attempt = Attempt(True, response.reply, row.cost_usd, row.latency_ms)
        raise error

    def _judged(
        self,
        response: Response,
        plan: Plan,
        checkpoint: Checkpoint,
        about: PaneState,
        activity: str | None,
    ) -> LedgerRow:
        """The call's row, with how the cache did, how the model did, and what pacing saved."""
        measured = response.reply.cache_reported and not response.row.estimated
        row = self._monitor.judge(response.row, plan, checkpoint, cache_reported=measured)
        row = self._record.with_exam(row, about.reading, activity)
        # Pacing can make a call on a frame that would have got none without it.
        extra = self._policy.is_paced and about.difference < Difference.ROWS
        return self._ledger.with_uncalled_frames(row, extra_call=extra)

    def _count(self, row: LedgerRow) -> None:
        self._ledger.count(row)
        self._record.add(row)
        if not (self._warned_of_record or row.simulated) and self._record.is_poor:
            self._warned_of_record = True
            log.warning(_POOR_MODEL, model=row.model)
