"""One request in, one validated answer or one `CallError` out, with every attempt booked."""

import time
from dataclasses import dataclass, replace
from typing import Generic

from tenacity import AsyncRetrying, RetryCallState, wait_random_exponential

from transcript.calls.backoff import Backoff
from transcript.calls.io_mode import Wait
from transcript.calls.prompt_cache import PromptCache
from transcript.core.ledger_row import OK, LedgerRow
from transcript.core.policy import Policy
from transcript.core.replies import Model, parse_reply
from transcript.core.request import CallError, ExplicitCache, Failure, Request, Usage
from transcript.cost.ledger import LedgerWriter
from transcript.cost.prices import priced
from transcript.providers.base import Provider
from transcript.screen import tokens

# A lost cache is replaced, and if that is lost too the prompt goes inline.
_CACHE_LOSSES = 2


@dataclass(frozen=True, slots=True)
class Answer(Generic[Model]):
    text: str
    value: Model
    entry: LedgerRow  # priced, and not yet written: it commits with whatever the answer changes
    explicit: ExplicitCache | None


class Gateway:
    def __init__(
        self, provider: Provider, policy: Policy, books: LedgerWriter, cache: PromptCache
    ) -> None:
        self._provider, self._policy, self._books, self._cache = provider, policy, books, cache
        self._backoff = Backoff(policy)
        self._pause = wait_random_exponential(policy.retry_wait_s, max=policy.timeout_s)

    async def ask(
        self, request: Request, schema: type[Model], entry: LedgerRow, wait: Wait
    ) -> Answer[Model]:
        """`entry` says what the call is for. Its copies record the attempts."""
        retrying = AsyncRetrying(retry=self._worth_retrying, wait=self._pause, sleep=wait.sleep)
        answer: Answer[Model] = await retrying(self._attempt, request, schema, entry, wait)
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
        self, request: Request, schema: type[Model], entry: LedgerRow, wait: Wait
    ) -> Answer[Model]:
        self._backoff.check(request.at)
        self._books.authorise(request.at)
        if request.cache_prompt:
            if self._cache.needs_refresh(request.at):
                await wait.call(lambda: self._cache.refresh(request.at))
            request = replace(request, explicit=self._cache.current)

        # The SDKs time each read, which a server that trickles bytes never fails. Their timeout
        # must come first, since only it knows whether the request was sent, and may be billed.
        limit_s = 2 * self._policy.timeout_s
        usage, started = Usage(), time.perf_counter()

        def booked(outcome: str = OK) -> LedgerRow:
            latency_ms = (time.perf_counter() - started) * 1000
            timed = replace(entry, latency_ms=latency_ms, outcome=outcome)
            explicit = request.explicit.tokens if request.explicit else 0
            return priced(timed, usage, self._books.rates, explicit)

        try:
            reply = await wait.generate(self._provider, request, limit_s)
            usage = reply.usage
            text, value = parse_reply(reply, schema)
        except CallError as error:
            self._books.record(failed := booked(error.failure.value))
            error.usage, error.cost_usd = usage, failed.cost_usd
            self._react(error, request)
            raise
        except BaseException:
            self._books.record(booked(Failure.CANCELLED.value))
            raise
        self._backoff.clear()
        if request.explicit:
            self._cache.served()
        return Answer(text, value, booked(), request.explicit)

    def _react(self, error: CallError, request: Request) -> None:
        if error.failure is Failure.RATE_LIMITED:
            self._backoff.start(request.at, error.retry_after_s)
        elif error.maybe_billed:
            texts = [request.system, *(text for _, text in request.messages())]
            self._books.presume(sum(map(tokens.estimate, texts)))
        elif error.failure is Failure.CACHE_GONE and request.explicit:
            self._cache.gone(request.explicit, request.at)
