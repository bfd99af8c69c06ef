"""One request in, one validated answer or one `CallError` out, with every attempt booked."""

import asyncio
import json
import math
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from tenacity import AsyncRetrying, RetryCallState, wait_random_exponential

from transcript.calls.breaker import Breaker
from transcript.calls.io_mode import IoMode
from transcript.calls.prompt_cache import PromptCache
from transcript.cost.ledger import LedgerWriter
from transcript.cost.prices import priced
from transcript.engine.planner import Plan
from transcript.engine.replies import parse_reply
from transcript.errors import StoreError
from transcript.pane.schema import ReplySchema
from transcript.policy import Policy, Reason
from transcript.providers.base import Adapter
from transcript.providers.request import (
    Attempt,
    CallError,
    ExplicitCache,
    Failure,
    Reply,
    Request,
    Usage,
)
from transcript.screen import tokens
from transcript.store.ledger_row import OK, Kind, LedgerRow
from transcript.threads import in_thread

# A lost cache is replaced, and if that is lost too the prompt goes inline.
_CACHE_LOSSES = 2
# A count comes in a fraction of a second. A call waits this long for one, and then goes without.
_LONGEST_COUNT_S = 3.0


@dataclass(frozen=True, slots=True)
class Response:
    reply: Reply
    text: str  # the reply's JSON object, as written
    value: Any  # and as parsed
    row: LedgerRow  # priced, and not yet written: it commits with whatever the answer changes
    explicit: ExplicitCache | None


class Gateway:
    def __init__(
        self, provider: Adapter, policy: Policy, ledger: LedgerWriter, cache: PromptCache
    ) -> None:
        self._provider, self._policy, self._ledger, self._cache = provider, policy, ledger, cache
        self._breaker = Breaker(policy)
        self._pause = wait_random_exponential(policy.retry_wait_s, max=policy.timeout_s)
        self._count_failed_at, self._count_pause_s = -math.inf, 0.0

    def expects_explicit_cache(self, at: float) -> bool:
        return self._cache.expected(at)

    async def count(self, request: Request, io: IoMode) -> int | None:
        """The provider's count for an opening request, or None if it gives none in good time.

        Counting sends the screen, so whatever would stop a call raises here too.
        """
        policy, count = self._policy, self._provider.count_tokens
        await io.database(self._ledger.authorise, request.at)
        self._breaker.check(request.at, calling=False)
        if abs(request.at - self._count_failed_at) < self._count_pause_s:
            return None
        text = "\n".join([request.system, json.dumps(request.schema), request.content])
        counting = in_thread(partial(count, text))
        await io.wait_for(counting, min(_LONGEST_COUNT_S, policy.timeout_s))
        counted = counting.result() if counting.done() and not counting.exception() else None
        if isinstance(counted, int) and counted >= tokens.floor(text) / 2:  # or it is no count
            self._count_pause_s = 0.0
            return counted
        pause_s = max(2 * self._count_pause_s, policy.backoff_s)
        self._count_failed_at, self._count_pause_s = request.at, min(pause_s, policy.max_backoff_s)
        return None

    async def verdict(self, plan: Plan, cause: Reason, io: IoMode) -> Response:
        request, reset = plan.request, plan.reason and plan.reason.value
        why = {"cause": cause.value, "state": plan.state.value, "reset_reason": reset}
        row = self._ledger.new_row(Kind.VERDICT, request.at, pane=request.pane, **why)
        return await self.ask(request, plan.prompt.schema, row, io)

    async def ask(
        self, request: Request, schema: ReplySchema, row: LedgerRow, io: IoMode
    ) -> Response:
        """`row` says what the call is for. Its copies record the attempts."""
        retrying = AsyncRetrying(retry=self._worth_retrying, wait=self._pause, sleep=io.sleep)
        response: Response = await retrying(self._attempt, request, schema, row, io)
        return response

    def _worth_retrying(self, state: RetryCallState) -> bool:
        error = state.outcome.exception() if state.outcome else None
        if not isinstance(error, CallError) or not error.attempt.sent or error.fix:
            return False
        if error.failure is Failure.CACHE_GONE:
            return state.attempt_number < self._policy.attempts + _CACHE_LOSSES
        return (
            error.failure is Failure.UNAVAILABLE
            and state.attempt_number < self._policy.attempts
            and (state.seconds_since_start or 0) < self._policy.timeout_s
        )

    async def _attempt(
        self, request: Request, schema: ReplySchema, row: LedgerRow, io: IoMode
    ) -> Response:
        await io.database(self._ledger.authorise, request.at)
        self._breaker.check(request.at)
        if request.cache_prompt:
            request = replace(request, explicit=await self._cache.obtain(request.at, io))

        reply, started = None, time.perf_counter()

        def booked(outcome: str, *, maybe_billed: bool = False) -> LedgerRow:
            timed = replace(row, outcome=outcome, latency_ms=(time.perf_counter() - started) * 1000)
            return self._priced(timed, request, reply, maybe_billed)

        try:
            # The SDKs time each read, which a server that trickles bytes never fails. Their timeout
            # must come first, since only it knows whether the request was sent, and may be billed.
            reply = await io.generate(self._provider, request, 2 * self._policy.timeout_s)
            self._breaker.succeeded()
            text, value = parse_reply(reply, schema)
        except CallError as error:
            failed = booked(error.failure.value, maybe_billed=error.maybe_billed)
            error.attempt = Attempt(True, reply, failed.cost_usd, failed.latency_ms)
            self._breaker.failed(error, request.at)
            if error.failure is Failure.CACHE_GONE and request.explicit:
                self._cache.gone(request.explicit, request.at)
            await self._record(failed, io)
            raise
        except (asyncio.CancelledError, KeyboardInterrupt, SystemExit):
            await self._record(booked(Failure.CANCELLED.value, maybe_billed=True), io)
            raise
        if request.cache_prompt:
            self._cache.answered(request.at, used=request.explicit is not None)
        return Response(reply, text, value, booked(OK), request.explicit)

    def _priced(
        self, row: LedgerRow, request: Request, reply: Reply | None, maybe_billed: bool
    ) -> LedgerRow:
        """A call that may be billed and that reports no usage is booked at an estimate."""
        usage = reply.usage if reply else Usage()
        explicit = request.explicit.tokens if request.explicit else 0
        if not usage.input_tokens and (reply or maybe_billed):
            texts = [request.system, *(text for _, text in request.messages())]
            output = usage.output_tokens or tokens.estimate(reply.text if reply else "")
            sent = sum(map(tokens.estimate, texts))
            usage = replace(usage, input_tokens=sent, cached_tokens=explicit, output_tokens=output)
            row = replace(row, estimated=True)
        return priced(row, usage, self._ledger.rates_at(row.at), explicit)

    async def _record(self, row: LedgerRow, io: IoMode) -> None:
        with suppress(StoreError):  # the row waits in memory
            await io.database(self._ledger.record, row)
