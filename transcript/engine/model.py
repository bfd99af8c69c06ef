"""Send one request with retries, validate the reply, and price each attempt for the ledger.

Every request of every pane passes through `Model.ask`, so the safeguards on spending are here.
"""

import json
import math
import time
from collections.abc import Callable
from concurrent import futures
from concurrent.futures import Future
from dataclasses import astuple, dataclass, field, replace
from functools import partial
from typing import Generic, TypeVar

from tenacity import RetryCallState, Retrying, wait_random_exponential

from transcript.cost.ledger import LedgerWriter
from transcript.cost.prices import priced
from transcript.engine.breaker import Breaker
from transcript.engine.limits import Limits
from transcript.engine.prompt import json_object_in
from transcript.engine.prompt_cache import PromptCache
from transcript.providers.base import Adapter
from transcript.providers.failures import transport_error
from transcript.providers.request import CallError, ExplicitCache, Failure, Reply, Request, Usage
from transcript.screen import tokens
from transcript.store.ledger_row import OK, LedgerRow
from transcript.threads import in_thread

T = TypeVar("T")

# A lost cache is replaced, and if that is lost too the prompt goes inline.
_CACHE_LOSSES = 2
# A count comes in a fraction of a second. A call waits this long for one, and then goes without.
_LONGEST_COUNT_S = 3.0
# More than any vendor adds to a request, and more than any model writes or thinks.
_MOST_ADDED_TOKENS, _MOST_OUTPUT_TOKENS = 20_000, 131_072


@dataclass(slots=True)
class Attempts:
    """The requests that one call has sent. A bad reply is billed like a good one."""

    before_retry: Callable[[], object] = lambda: None  # raises if the text may no longer be sent
    rows: list[LedgerRow] = field(default_factory=list)
    reply: Reply | None = None  # to the last


@dataclass(frozen=True, slots=True)
class Response(Generic[T]):
    reply: Reply
    text: str  # the reply's JSON object, as written
    value: T  # and as parsed
    row: LedgerRow  # priced, but not yet written: it commits with whatever the answer changes
    explicit: ExplicitCache | None


class Model:
    def __init__(
        self, provider: Adapter, limits: Limits, ledger: LedgerWriter, cache: PromptCache
    ) -> None:
        self._provider, self._limits, self._ledger, self._cache = provider, limits, ledger, cache
        self._breaker = Breaker(limits)
        self._retrying = Retrying(
            retry=self._worth_retrying,
            wait=wait_random_exponential(limits.retry_wait_s, max=limits.timeout_s),
            sleep=self._sleep,
        )
        self._count_failed_at, self._count_pause_s = -math.inf, 0.0
        self._stopped = Future[object]()

    def ask(
        self, request: Request, parse: Callable[[str], T], row: LedgerRow, attempts: Attempts
    ) -> Response[T]:
        """`row` says what the call is for. Each attempt adds a copy of it to `attempts`."""
        return self._retrying(self._attempt, request, parse, row, attempts)

    def count(self, request: Request) -> int | None:
        """The provider's count for an opening request, or None if it gives none in good time.

        Counting sends the screen, so whatever would stop a call raises here too.
        """
        limits = self._limits
        self._authorise(request.at, calling=False)
        if abs(request.at - self._count_failed_at) < self._count_pause_s:
            return None
        text = "\n".join([request.system, json.dumps(request.schema), request.content])
        counting = in_thread(partial(self._provider.count_tokens, text))
        futures.wait([counting], min(_LONGEST_COUNT_S, limits.timeout_s))
        counted = counting.result() if counting.done() and not counting.exception() else None
        if isinstance(counted, int) and counted >= tokens.floor(text) / 2:  # less cannot be true
            self._count_pause_s = 0.0
            return counted
        pause_s = max(2 * self._count_pause_s, limits.backoff_s)
        self._count_failed_at, self._count_pause_s = request.at, min(pause_s, limits.max_backoff_s)
        return None

    def stop(self) -> None:
        """Give up on the calls in flight, which are then booked at an estimate. Make no more."""
        if not self._stopped.done():
            self._stopped.set_result(None)

    def _authorise(self, at: float, *, calling: bool) -> None:
        if self._stopped.done():
            raise CallError(Failure.CANCELLED, "the classifier is closed")
        self._ledger.authorise(at)
        self._breaker.check(at, calling=calling)

    def _attempt(
        self, request: Request, parse: Callable[[str], T], row: LedgerRow, attempts: Attempts
    ) -> Response[T]:
        if attempts.rows:
            attempts.before_retry()
        self._authorise(request.at, calling=True)
        if request.cache_prompt:
            request = replace(request, explicit=self._cache.obtain(request.at))
        attempts.reply, started = None, time.perf_counter()

        def book(outcome: str, *, maybe_billed: bool = False) -> LedgerRow:
            timed = replace(row, outcome=outcome, latency_ms=(time.perf_counter() - started) * 1000)
            attempts.rows.append(self._priced(timed, request, attempts.reply, maybe_billed))
            return attempts.rows[-1]

        try:
            reply = attempts.reply = _with_true_usage(self._generate(request), request)
            self._breaker.succeeded()
            value = parse(text := json_object_in(reply))
        except CallError as error:
            error.sent = True
            self._breaker.failed(error, request.at)
            if error.failure is Failure.CACHE_GONE and request.explicit:
                self._cache.gone(request.explicit, request.at)
            self._ledger.record(book(error.failure.value, maybe_billed=error.maybe_billed))
            raise
        except BaseException:  # such as Ctrl-C
            self._ledger.record(book(Failure.CANCELLED.value, maybe_billed=True))
            raise
        if request.cache_prompt:
            self._cache.answered(request.at, used=request.explicit is not None)
        return Response(reply, text, value, book(OK), request.explicit)

    def _generate(self, request: Request) -> Reply:
        # The SDKs time each read, which a server that trickles bytes never fails. Their timeout
        # must come first, since only it knows whether the request was sent, and may be billed.
        reply = in_thread(partial(self._provider.generate, request))
        either: list[Future[object]] = [reply, self._stopped]  # type: ignore[list-item]
        futures.wait(either, 2 * self._limits.timeout_s, futures.FIRST_COMPLETED)
        if reply.done():
            return reply.result()
        if self._stopped.done():
            raise CallError(Failure.CANCELLED, "the classifier was closed", maybe_billed=True)
        raise transport_error(TimeoutError(), timed_out=True)

    def _sleep(self, seconds: float) -> None:
        futures.wait([self._stopped], seconds)

    def _worth_retrying(self, state: RetryCallState) -> bool:
        error = state.outcome.exception() if state.outcome else None
        if not isinstance(error, CallError) or not error.sent or error.fix:
            return False
        if error.failure is Failure.CACHE_GONE:
            return state.attempt_number < self._limits.attempts + _CACHE_LOSSES
        return (
            error.failure is Failure.UNAVAILABLE
            and state.attempt_number < self._limits.attempts
            and (state.seconds_since_start or 0) < self._limits.timeout_s
        )

    def _priced(
        self, row: LedgerRow, request: Request, reply: Reply | None, maybe_billed: bool
    ) -> LedgerRow:
        """A call that may be billed and that reports no usage is booked at an estimate."""
        usage = reply.usage if reply else Usage()
        explicit = request.explicit.tokens if request.explicit else 0
        if not usage.input_tokens and (reply or maybe_billed):
            output = usage.output_tokens or tokens.estimate(reply.text if reply else "")
            sent = sum(map(tokens.estimate, request.texts))
            usage = replace(usage, input_tokens=sent, cached_tokens=explicit, output_tokens=output)
            row = replace(row, estimated=True)
        return priced(row, usage, self._ledger.rates_at(row.at, reply), explicit)


def _with_true_usage(reply: Reply, request: Request) -> Reply:
    """A count that cannot be true is no count, so the call is then booked at an estimate."""
    usage, texts = reply.usage, request.texts
    most_input = 4 * sum(map(len, texts)) + _MOST_ADDED_TOKENS  # a character is at most four bytes
    is_possible = (
        min(astuple(usage)) >= 0
        and max(usage.input_tokens, usage.written_tokens) <= most_input
        and usage.output_tokens + usage.thought_tokens <= _MOST_OUTPUT_TOKENS
    )
    return reply if is_possible else replace(reply, usage=Usage())
