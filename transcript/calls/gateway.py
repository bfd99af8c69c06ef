"""One request in, one validated answer or one `CallError` out, with every attempt booked."""

import time
from dataclasses import dataclass, replace
from typing import Generic

from tenacity import AsyncRetrying, RetryCallState, wait_random_exponential

from transcript.calls.backoff import Backoff
from transcript.calls.io_mode import IoMode
from transcript.calls.prompt_cache import PromptCache
from transcript.core.ledger_row import OK, Kind, LedgerRow
from transcript.core.planner import Plan
from transcript.core.policy import Policy
from transcript.core.replies import Model, parse_reply
from transcript.core.request import CallError, ExplicitCache, Failure, Request, Usage
from transcript.cost.ledger import LedgerWriter
from transcript.cost.prices import priced
from transcript.log import log
from transcript.providers.base import Provider
from transcript.screen import tokens

# A lost cache is replaced, and if that is lost too the prompt goes inline.
_CACHE_LOSSES = 2


@dataclass(frozen=True, slots=True)
class Answer(Generic[Model]):
    text: str
    value: Model
    row: LedgerRow  # priced, and not yet written: it commits with whatever the answer changes
    explicit: ExplicitCache | None
    cache_reported: bool


class Gateway:
    def __init__(
        self, provider: Provider, policy: Policy, ledger: LedgerWriter, cache: PromptCache
    ) -> None:
        self._provider, self._policy, self._ledger, self._cache = provider, policy, ledger, cache
        self._backoff = Backoff(policy)
        self._trouble: Failure | None = None
        self._pause = wait_random_exponential(policy.retry_wait_s, max=policy.timeout_s)

    async def verdict(self, plan: Plan, schema: type[Model], io: IoMode) -> Answer[Model]:
        request, reason = plan.request, plan.reason and plan.reason.value
        row = self._ledger.new_row(
            Kind.VERDICT, request.at, pane=request.pane, state=plan.state.value, reset_reason=reason
        )
        return await self.ask(request, schema, row, io)

    def report(self, error: CallError | None) -> None:
        """Log trouble once, when it starts. A provider's message may quote the screen."""
        failure = error.failure if error else None
        if failure and failure is not self._trouble:
            ours = failure in (Failure.STORE, Failure.BUDGET)
            log.warning("verdicts fall back to the rules", why=str(error if ours else failure))
        self._trouble = failure

    def expects_explicit_cache(self, at: float) -> bool:
        return self._cache.expected(at)

    async def ask(
        self, request: Request, schema: type[Model], row: LedgerRow, io: IoMode
    ) -> Answer[Model]:
        """`row` says what the call is for. Its copies record the attempts."""
        retrying = AsyncRetrying(retry=self._worth_retrying, wait=self._pause, sleep=io.sleep)
        answer: Answer[Model] = await retrying(self._attempt, request, schema, row, io)
        return answer

    def _worth_retrying(self, state: RetryCallState) -> bool:
        error = state.outcome.exception() if state.outcome else None
        if not isinstance(error, CallError):
            return False
        if error.failure is Failure.CACHE_GONE:
            return state.attempt_number < self._policy.attempts + _CACHE_LOSSES
        return (
            error.failure is Failure.UNAVAILABLE
            and state.attempt_number < self._policy.attempts
            and (state.seconds_since_start or 0) < self._policy.timeout_s
        )

    async def _attempt(
        self, request: Request, schema: type[Model], row: LedgerRow, io: IoMode
    ) -> Answer[Model]:
        self._backoff.check(request.at)
        self._ledger.flush()  # nothing is bought while it cannot be written down
        self._ledger.budget.check(request.at)
        if request.cache_prompt:
            if self._cache.needs_refresh(request.at):
                await io.run(lambda: self._cache.refresh(request.at))
            request = replace(request, explicit=self._cache.current)

        # The SDKs time each read, which a server that trickles bytes never fails. Their timeout
        # must come first, since only it knows whether the request was sent, and may be billed.
        limit_s = 2 * self._policy.timeout_s
        usage, started = Usage(), time.perf_counter()

        def booked(outcome: str = OK) -> LedgerRow:
            latency_ms = (time.perf_counter() - started) * 1000
            timed = replace(row, latency_ms=latency_ms, outcome=outcome)
            explicit = request.explicit.tokens if request.explicit else 0
            return priced(timed, usage, self._ledger.rates_at(row.at), explicit)

        try:
            reply = await io.generate(self._provider, request, limit_s)
            usage = reply.usage
            text, value = parse_reply(reply, schema)
        except CallError as error:
            self._ledger.record(failed := booked(error.failure.value))
            error.usage, error.cost_usd = usage, failed.cost_usd
            self._react(error, request)
            raise
        except BaseException:
            self._ledger.record(booked(Failure.CANCELLED.value))
            raise
        self._backoff.clear()
        if request.explicit:
            self._cache.served()
        return Answer(text, value, booked(), request.explicit, reply.cache_reported)

    def _react(self, error: CallError, request: Request) -> None:
        if error.failure is Failure.RATE_LIMITED:
            self._backoff.start(request.at, error.retry_after_s)
        elif error.maybe_billed:
            texts = [request.system, *(text for _, text in request.messages())]
            price = rates.input if (rates := self._ledger.rates_at(request.at)) else 0.0
            self._ledger.budget.presume(sum(map(tokens.estimate, texts)) * price)
        elif error.failure is Failure.CACHE_GONE and request.explicit:
            self._cache.gone(request.explicit, request.at)
