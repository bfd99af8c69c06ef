"""One pane's transcript: add screens to it, and ask the model about them."""

import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

from transcript.engine import checkpoints
from transcript.engine.engine import Engine
from transcript.engine.epoch import Checkpoint, Epoch
from transcript.engine.measuring import measured
from transcript.engine.model import Attempts, Response
from transcript.engine.plan import Plan
from transcript.engine.unsent import Unsent
from transcript.errors import StoreError
from transcript.providers.request import CallError, Failure, Turn
from transcript.screen import tokens
from transcript.screen.frame import Screen
from transcript.store.ledger_row import Kind, LedgerRow
from transcript.store.transcripts import NewTurn, StoredPane

T = TypeVar("T")

_MOST_PLANS = 4
_NEARLY_FULL = 0.6  # of `backlog_lines`, or of a turn's room
_SHARED_PANE = (
    "classifiers with different settings are taking turns on this pane, so each resets or rewrites"
    " the other's transcript; give each its own pane ids, such as 'a:%3' and 'b:%3', or its own db"
)


@dataclass(frozen=True, slots=True)
class Answer(Generic[T]):
    value: T  # the reply, parsed
    at: float
    request_tokens: int
    prefix_tokens: int  # the part of the request that is the system prompt and schema
    reply_tokens: int


@dataclass(frozen=True, slots=True)
class Call(Generic[T]):
    """What came of `ask`, and what it took."""

    outcome: Answer[T] | CallError
    plan: Plan | None  # the last; None if the store could not be read
    attempts: Attempts


class Transcript(Generic[T]):
    """Screens may be added from any thread, even during a call. Make one call at a time."""

    def __init__(self, engine: Engine[T], pane: str) -> None:
        self.pane, self.unsent = pane, Unsent()
        self.times_forgotten = 0  # as of `resume`
        self.is_forgotten = False  # since then, so nothing in this object may be sent or stored
        self._engine, self._store, self._limits = engine, engine.store, engine.limits
        self._lock = threading.Lock()  # for changing `unsent`
        self._saved_lines: list[str] = []

    def resume(self) -> tuple[Epoch, Answer[T] | None]:
        """Take up what is stored. There is no answer if the last was to another model or prompt."""
        stored = self._store.load(self.pane)
        epoch = self._epoch(stored)
        self._saved_lines = list(stored.unsent)
        lines = tuple(map(self._limits.cleaning.redacted, stored.unsent))  # a pattern may be new
        self.unsent = Unsent.resumed(epoch.checkpoint.screen, lines)
        self.times_forgotten = stored.times_forgotten
        if epoch.prefix == self._engine.prefix:
            with suppress(CallError):
                reply = epoch.turns[-1].reply
                return epoch, _answer(self._engine.prompt.parse(reply), reply, epoch.checkpoint)
        return epoch, None

    def add(
        self,
        screen: Screen,
        context: str | None = None,
        *,
        whole_rows: int = 0,
        keep_lines: bool = True,
    ) -> None:
        """Make this the screen that the next call is about.

        `context` goes whole beside it, and so do its last `whole_rows`. With `keep_lines`, its new
        lines are sent even if later screens no longer have them.
        """
        with self._lock:
            unsent = self.unsent.with_lines_of(screen, self._limits) if keep_lines else self.unsent
            self.unsent = replace(unsent, screen=screen, context=context, whole_rows=whole_rows)

    @property
    def is_nearly_full(self) -> bool:
        """Whether more lines would soon be cut."""
        lines, room = self.unsent.lines, self._engine.cap.for_keyframe
        many = len(lines) > _NEARLY_FULL * self._limits.backlog_lines
        return many or len("\n".join(lines).encode()) > _NEARLY_FULL * room

    def note(self, instruction: str) -> bool:
        """Add a lasting instruction of one clean line. False if the pane has it already."""
        store, pane, most = self._store, self.pane, self._limits.max_notes
        is_new = instruction not in store.load(pane).notes
        self.is_forgotten |= not store.add_note(pane, self.times_forgotten, instruction, most)
        return is_new

    def reset(self) -> bool:
        """Have the next call open a new epoch. False if it would have already."""
        is_new = not self._store.load(self.pane).closed
        self.is_forgotten |= not self._store.close_epoch(self.pane, self.times_forgotten)
        return is_new

    def save(self) -> None:
        """Store the unsent lines, so that they outlast a restart."""
        if (lines := self.unsent.lines) != self._saved_lines and not self._limits.verbatim:
            self._store.save_unsent(self.pane, self.times_forgotten, lines)
            self._saved_lines = lines

    def ask(
        self,
        at: float,
        cause: str,
        unsent: Unsent | None = None,
        annotate: Callable[[LedgerRow, T], LedgerRow] = lambda row, _: row,
    ) -> Call[T]:
        """Plan, call and commit. `at` is the clock for going cold, and `cause` is for the ledger.

        `unsent` is what to ask about, if not the latest screen. `annotate` fills in the caller's
        own columns of an answer's ledger row.
        """
        unsent, attempts, plan = unsent or self.unsent, Attempts(self.load), None
        for _ in range(_MOST_PLANS):
            try:
                stored = self.load()
                plan = self._plan(self._epoch(stored), unsent, at)
                response = self._send(plan, cause, attempts)
                answer = self._commit(stored, plan, response, annotate, attempts)
                return Call(answer, plan, attempts)
            except StoreError as trouble:
                error = CallError(Failure.STORE, str(trouble))
            except CallError as trouble:
                error = trouble
            if not self._needs_a_new_plan(plan, error):
                break
        if plan and error.sent:
            with suppress(StoreError):
                self._count_failure(stored, plan, error)
        return Call(error, plan, attempts)

    def load(self) -> StoredPane:
        """Raises `CallError` if the pane has been forgotten since `resume`."""
        stored = self._store.load(self.pane)
        # Another host may have taken the id before this one had stored anything under it.
        if stored.times_forgotten != self.times_forgotten or not self._store.owns(stored):
            self.is_forgotten = True
            raise CallError(Failure.SUPERSEDED, "the pane was forgotten")
        return stored

    def _epoch(self, stored: StoredPane) -> Epoch:
        """What is sent again may have been stored before the policy had its present patterns."""
        epoch = Epoch.of(stored)
        if not self._limits.redact_patterns:
            return epoch
        old, hide = epoch.checkpoint, self._limits.cleaning.without_own_secrets
        hidden = {"gist": hide(old.gist), "events": tuple(map(hide, old.events))}
        notes = tuple(map(hide, epoch.notes))
        return replace(epoch, notes=notes, checkpoint=old.model_copy(update=hidden))

    def _plan(self, epoch: Epoch, unsent: Unsent, at: float) -> Plan:
        engine, cap = self._engine, self._engine.cap
        cap.recover(at)
        plan = engine.planner.plan(self.pane, epoch, unsent, at, explicit=engine.cache.expected(at))
        if plan.cut or plan.too_large:
            # A plan goes by an upper bound, which is often three times the provider's own count.
            uncut = engine.planner.uncut(plan)
            worth_it = cap.is_worth_counting(uncut.request.content)
            counted = engine.model.count(uncut.request) if worth_it else None
            if cap.admits(counted):
                return uncut
            if plan.too_large:
                raise cap.refusal(counted)
        return plan

    def _send(self, plan: Plan, cause: str, attempts: Attempts) -> Response[T]:
        engine, reset = self._engine, plan.reason and plan.reason.value
        why = {"cause": cause, "state": plan.state.value, "reset_reason": reset}
        row = engine.ledger.new_row(Kind.VERDICT, plan.request.at, pane=self.pane, **why)
        return engine.model.ask(plan.request, engine.prompt.parse, row, attempts)

    def _commit(
        self,
        stored: StoredPane,
        plan: Plan,
        response: Response[T],
        annotate: Callable[[LedgerRow, T], LedgerRow],
        attempts: Attempts,
    ) -> Answer[T]:
        """The turn and its ledger row are stored together. If that fails, the row alone is."""
        engine, request = self._engine, plan.request
        failure = Failure.INVALID  # what the row says if the next step raises
        try:
            checkpoint = checkpoints.after_answer(plan, response, engine.planner, engine.writer)
            row = annotate(measured(response, plan, checkpoint, engine), response.value)
            turn = Turn(request.content, response.text)
            lines = self.unsent.after(plan.unsent, self._limits).lines
            if self._limits.verbatim:  # its text is not redacted, and is never sent again
                turn, lines = Turn("", response.text), []
            new = NewTurn(request.at, turn, engine.prefix, row.reset_reason)
            failure = Failure.STORE
            if not self._store.append(stored, new, checkpoint.model_dump_json(), lines, row):
                failure = Failure.SUPERSEDED
                raise CallError(failure, "another process is classifying this pane")
        except BaseException:
            attempts.rows[-1] = replace(response.row, outcome=failure.value)
            engine.ledger.record(attempts.rows[-1])
            raise
        attempts.rows[-1], self._saved_lines = row, lines
        engine.ledger.count(row)
        self._mark_sent(plan.unsent)
        if plan.reason and response.reply.usage.input_tokens:
            engine.cap.saw_opening(response.reply.usage.input_tokens, request.content)
        if len(checkpoint.writers) > len(set(checkpoint.writers)):
            engine.warn_once(_SHARED_PANE, pane=self.pane)
        return _answer(response.value, response.text, checkpoint)

    def _needs_a_new_plan(self, plan: Plan | None, error: CallError) -> bool:
        """Another process has added a turn, or the model's window is smaller than the cap."""
        if error.failure is Failure.SUPERSEDED:
            return not self.is_forgotten
        overflowed = error.failure is Failure.OVERFLOW and error.sent
        if not (plan and overflowed) or self._limits.verbatim:  # that cannot be made smaller
            return False
        request = plan.request
        last = 0 if plan.reason else plan.epoch.checkpoint.input_tokens
        self._engine.cap.saw_overflow(error.context_tokens, last, request.content, request.at)
        return True

    def _count_failure(self, stored: StoredPane, plan: Plan, error: CallError) -> None:
        checkpoint = checkpoints.after_failure(plan.epoch.checkpoint, error)
        if error.failure.is_bad_reply and checkpoint.bad_replies >= self._limits.failure_limit:
            # These lines have reached the model, and may be what it keeps refusing.
            checkpoint = checkpoint.model_copy(update={"screen": plan.screen})
            self._mark_sent(plan.unsent)
        if checkpoint != plan.epoch.checkpoint:
            self._store.save_checkpoint(stored, checkpoint.model_dump_json())

    def _mark_sent(self, told: Unsent) -> None:
        with self._lock:
            self.unsent = self.unsent.after(told, self._limits)


def _answer(value: T, reply: str, checkpoint: Checkpoint) -> Answer[T]:
    sizes = checkpoint.input_tokens, checkpoint.prefix_tokens, tokens.estimate(reply)
    return Answer(value, checkpoint.at, *sizes)
