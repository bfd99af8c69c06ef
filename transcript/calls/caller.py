"""One call for a verdict: plan it from the stored transcript, ask, and commit what comes of it.

A call that fails adds no turn. Each request that was sent has a ledger row. A rejection or an
unusable reply is also counted in the checkpoint, and enough of those make the pane compact.
"""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from transcript.calls.commit import Committer
from transcript.calls.gateway import Gateway
from transcript.calls.io_mode import IoMode
from transcript.calls.state_holder import StateHolder
from transcript.cost.ledger import LedgerWriter
from transcript.engine import checkpoints
from transcript.engine.drafts import Outgoing
from transcript.engine.history import FrameSize, Transcript
from transcript.engine.planner import Plan, Planner
from transcript.errors import StoreError
from transcript.log import log
from transcript.pane.result import Result
from transcript.pane.state import PaneState, TurnSize, to_stored
from transcript.pane.step import Failed, is_latest_call, step
from transcript.policy import Reason
from transcript.providers.request import Attempt, CallError, Failure, Usage
from transcript.screen import tokens
from transcript.screen.difference import Difference
from transcript.store.ledger_row import LedgerRow
from transcript.store.transcripts import Transcripts

_MOST_PLANS = 4
OVERTAKEN = "a newer frame was taken first"


@dataclass(slots=True)
class Call:
    """A call so far. Once it has ended, `state` is the one that it was about, with its outcome."""

    state: PaneState
    reason: Reason
    plan: Plan | None = None
    attempts: list[Attempt] = field(default_factory=list)
    row: LedgerRow | None = None  # of the answer, once that is committed
    new_events: tuple[Any, ...] = ()

    def added_to(self, result: Result[Any, Any]) -> Result[Any, Any]:
        reply, row = self.attempts[-1].reply, self.row
        costs = [attempt.cost_usd for attempt in self.attempts]
        return replace(
            result,
            source="model" if row and result.source == "unchanged" else result.source,
            state=self.plan.state if self.plan else result.state,
            reset_reason=self.plan.reason if self.plan and row else None,
            usage=reply.usage if reply else Usage(),
            cost_usd=None if None in costs else sum(cost or 0.0 for cost in costs),
            miss=row.miss if row else None,
            rebilled_usd=row.rebilled_usd if row else 0.0,
            new_events=self.new_events,
            latency_ms=sum(attempt.latency_ms for attempt in self.attempts),
            raw_reply=reply.text if reply else None,
            cut=bool(reply and self.plan and self.plan.cut),
        )


class Caller:
    def __init__(
        self,
        planner: Planner,
        gateway: Gateway,
        store: Transcripts,
        ledger: LedgerWriter,
        committer: Committer,
    ) -> None:
        self._planner, self._gateway, self._store = planner, gateway, store
        self._ledger, self._committer = ledger, committer
        self._policy, self._cap = planner.policy, planner.cap
        self._prompt_tokens = tokens.estimate(planner.prompt.text)
        self._last_failure: Failure | None = None

    @property
    def room(self) -> int:
        """The tokens that one turn may have."""
        return self._cap.for_keyframe

    async def call(
        self, holder: StateHolder, about: PaneState, reason: Reason, io: IoMode
    ) -> Call | None:
        """Other frames may move the holder's state past `about` while this is under way.

        None, with nothing sent, if the pane turns out to have been forgotten.
        """
        call = Call(about, reason)
        while True:
            try:
                transcript = await io.database(self._store.load, holder.pane)
                holder.drop_if_forgotten(transcript.times_forgotten)
                if not is_latest_call(about, holder.state):
                    return await self._give_up(holder, call, io)
                await self._attempt(holder, call, transcript, io)
                self._last_failure = None
                return call
            except StoreError as cause:
                error = CallError(Failure.STORE, str(cause))
            except CallError as cause:
                error = cause
            call.attempts.append(error.attempt)
            # A turn that another process has added, or a lower cap, calls for a new plan.
            is_curable = error.failure is Failure.SUPERSEDED or self._lowered_cap(call.plan, error)
            if not is_curable or len(call.attempts) == _MOST_PLANS:
                return await self._fail(holder, call, error, io)

    async def _give_up(self, holder: StateHolder, call: Call, io: IoMode) -> Call | None:
        """A `forget` or a later call has come first, so this frame must not be sent."""
        overtaken = holder.state.calls.begun > call.state.calls.begun
        if not (call.attempts or overtaken):
            return None
        call.attempts = call.attempts or [Attempt()]
        error = CallError(Failure.SUPERSEDED, OVERTAKEN if overtaken else "the pane was forgotten")
        return await self._fail(holder, call, error, io)

    async def _attempt(
        self, holder: StateHolder, call: Call, transcript: Transcript, io: IoMode
    ) -> None:
        about = call.state
        outgoing = Outgoing(
            about.at, about.screen, about.vanished_lines, about.earlier, about.context
        )
        explicit = self._gateway.expects_explicit_cache(about.at)
        plan = call.plan = self._planner.plan(transcript, outgoing, explicit=explicit)
        if plan.cut or plan.too_large:
            plan = call.plan = await self._uncut_if_it_fits(plan, outgoing, io)
        response = await self._gateway.verdict(plan, call.reason, io)
        commit = self._committer.commit
        call.state, row, call.new_events = await io.database(
            commit, holder, about, call.reason, plan, response
        )
        call.row = row
        call.attempts.append(Attempt(True, response.reply, row.cost_usd, row.latency_ms))

    async def _uncut_if_it_fits(self, plan: Plan, outgoing: Outgoing, io: IoMode) -> Plan:
        """A plan goes by a ceiling, which is often three times the provider's own count."""
        uncut, counted = self._planner.uncut(plan, outgoing), None
        if self._cap.is_worth_counting(uncut.request.content):
            counted = await self._gateway.count(uncut.request, io)
        if self._cap.admits(counted):
            return uncut
        if plan.too_large:
            raise self._cap.refusal(counted)
        return plan

    async def _fail(self, holder: StateHolder, call: Call, error: CallError, io: IoMode) -> Call:
        """Count the failure, and store the lines that are still unsent."""
        plan = call.plan
        drops_lines = plan is not None and checkpoints.gives_up(plan, error, self._policy)
        failed = Failed(call.state, error, drops_lines)
        call.state, _ = step(call.state, failed, self._policy)
        state = holder.step(failed)
        self._warn_of(error)
        if plan and state.has_frame and error.failure not in (Failure.STORE, Failure.SUPERSEDED):
            checkpoint = checkpoints.after_failure(plan, error, self._policy, to_stored(state))
            with suppress(StoreError):
                await io.database(self._store.save_checkpoint, plan.transcript, checkpoint)
        return call

    def _lowered_cap(self, plan: Plan | None, error: CallError) -> bool:
        """After the provider's overflow, unless the request is one that cannot be made smaller."""
        overflowed = error.failure is Failure.OVERFLOW and error.attempt.sent
        if not (plan and overflowed) or self._policy.verbatim:
            return False
        last = 0 if plan.reason else plan.transcript.checkpoint.input_tokens
        self._cap.saw_overflow(error.context_tokens, last, plan.request.content, plan.request.at)
        return True

    def _warn_of(self, error: CallError) -> None:
        """Once, until a call succeeds or fails in another way."""
        if error.failure is not self._last_failure:
            self._last_failure = error.failure
            # A provider's message may quote the screen, so only our own words are logged.
            too_large = error.failure is Failure.OVERFLOW and not error.attempt.sent
            ours = too_large or error.failure in (Failure.STORE, Failure.BUDGET)
            why = ": ".join(filter(None, [str(error) if ours else error.failure, error.fix]))
            log.warning("verdicts fall back to the rules", why=why)

    def count_uncalled(self, pane: str, state: PaneState) -> None:
        """Note a frame that got no call, with what a stateless call on it would have taken."""
        not_sent = None
        if state.difference >= Difference.ROWS:
            size = state.answer.size if state.answer else TurnSize(prefix=self._prompt_tokens)
            frames = self._policy.whole_frames * sum(FrameSize.of(state.screen))
            not_sent = Usage(size.prefix + frames, output_tokens=size.reply)
        self._ledger.count_uncalled(pane, state.at, not_sent)

    def record_uncalled(self, pane: str) -> None:
        self._ledger.record_uncalled(pane)
