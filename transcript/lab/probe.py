"""Measuring a real provider's cache with a few dozen calls of filler text."""

import random
import secrets
import time
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from statistics import fmean

from transcript.cost.ledger import LedgerWriter
from transcript.cost.prices import priced
from transcript.errors import TranscriptError
from transcript.log import log
from transcript.policy import Policy
from transcript.providers.base import Adapter, CacheRefusedError, ExplicitCaches
from transcript.providers.request import (
    CallError,
    ExplicitCache,
    Failure,
    Reply,
    Request,
    Turn,
    Usage,
)
from transcript.screen import tokens
from transcript.store.ledger_row import OK, Kind
from transcript.verdict import Verdict, wire_schema

# One size on each side of the reported dead zone, and three across it.
BASE_SIZE, SIZES = 8400, (10_000, 13_000, 16_000, 18_500)
DEAD_ZONE = range(9000, 17_000)
REPLY_TOKENS = 512  # unless the policy names a limit: the stated cost needs one
_SYSTEM_SIZE = 4600  # above every vendor's minimum for caching
_BLOCK = 4096
_CACHE_TTL_S = 600  # so that even a killed probe leaves little to pay
_LONGEST_WAIT_S = 90
_WORDS = ("build", "test", "merge", "cache", "file", "line", "queue", "patch", "shell", "value")
_INSTRUCTION = 'This is a test. Whatever follows, reply {"activity": "idle"}.'


@dataclass(frozen=True, slots=True)
class Measurement:
    """One experiment. Each try holds the tokens reused and the tokens that could have been."""

    name: str
    size: int = 0
    tries: Sequence[tuple[int, int]] = ()
    skipped: str | None = None

    @property
    def hits(self) -> list[tuple[int, int]]:
        return [(reused, possible) for reused, possible in self.tries if reused > 0]

    @property
    def share(self) -> float | None:
        return fmean(min(1, got / of) for got, of in self.hits) if self.hits else None


class Probe:
    def __init__(
        self, provider: Adapter, ledger: LedgerWriter, policy: Policy, tries: int, pause_s: float
    ) -> None:
        self._provider, self._ledger, self._policy = provider, ledger, policy
        self._tries, self._pause_s = tries, pause_s
        self._words_per_token = 1.0
        window = policy.context_tokens or provider.context_tokens or max(SIZES) * 2
        self._base = min(BASE_SIZE, window * 3 // 4)
        self._system_size = min(_SYSTEM_SIZE, self._base * 2 // 3)
        self._sizes = [self._base, *(size for size in SIZES if size < window * 0.95)]
        self.experiments = len(self._sizes) + 3

    def most_usd(self) -> float | None:
        """The cost if nothing hits and every reply is as long as it may be."""
        if (rates := self._ledger.rates_at(time.time())) is None:
            return None
        sizes = [*self._sizes, *[self._base] * 3]
        each = self._policy.reply_tokens * rates.output
        calls = sum(size * rates.written + each for size in sizes) * (self._tries + 1)
        return calls + _SYSTEM_SIZE * (rates.input + rates.storage * _CACHE_TTL_S / 3600)

    def run(self) -> Generator[Measurement, None, None]:
        """Close the iterator to stop early: the caches are deleted either way."""
        yield self._shared_prefix()
        for size in self._sizes:
            yield self._extension("extension", size, self._filler(self._system_size), None)
        caches, system = self._provider.caches, self._filler(self._system_size)
        try:
            if caches is None:
                raise CacheRefusedError("this provider has no named caches")
            with self._cached(caches, system) as cache:
                yield self._explicit(system, cache)
                yield self._extension("stacked", self._base, system, cache)
        except CacheRefusedError as refusal:
            yield from (Measurement(name, skipped=str(refusal)) for name in ("explicit", "stacked"))

    def _shared_prefix(self) -> Measurement:
        size = self._base - 100
        system = self._filler(size)
        first = self._call(self._request(system, self._filler(20))).usage.input_tokens
        if not first:
            raise TranscriptError("the provider reports no token counts, so it cannot be probed")
        self._words_per_token = size / first
        usages = [
            self._call(self._request(system, self._filler(20))).usage for _ in range(self._tries)
        ]
        return Measurement(
            "shared prefix", first, [(u.cached_tokens, u.input_tokens) for u in usages]
        )

    def _explicit(self, system: str, cache: ExplicitCache) -> Measurement:
        requests = [self._request(system, self._filler(20), cache) for _ in range(self._tries)]
        tries = [(self._call(request).usage.cached_tokens, cache.tokens) for request in requests]
        return Measurement("explicit", cache.tokens, tries)

    def _extension(
        self, name: str, size: int, system: str, cache: ExplicitCache | None
    ) -> Measurement:
        request = self._request(system, self._filler(size - self._system_size), cache)
        reply = self._call(request)
        opening, floor, tries = reply.usage.input_tokens, cache.tokens if cache else 0, []
        for _ in range(self._tries):
            history = [*request.history, Turn(request.content, reply.text or "{}")]
            request = replace(request, history=history, content=self._filler(10))
            before, reply = reply.usage.input_tokens, self._call(request)
            tries.append((reply.usage.cached_tokens - floor, max(1, before - floor)))
        return Measurement(name, opening, tries)

    @contextmanager
    def _cached(self, caches: ExplicitCaches, system: str) -> Iterator[ExplicitCache]:
        label, made = f"pane-transcript-probe-{secrets.token_hex(8)}", list[ExplicitCache]()
        self._authorise()
        started = time.time()
        try:
            try:
                made.append(caches.create(label, system, _CACHE_TTL_S, started))
            except CallError as error:
                raise CacheRefusedError(str(error)) from None
            yield made[0]
        finally:
            # An interrupted create may have gone through, and then only the label finds it.
            with suppress(CallError):
                made = made or list(caches.find(label, time.time()))
            for cache in made:
                self._ledger.record_cache(started, cache, time.time() - started, created=True)
                try:
                    caches.delete(cache, time.time())
                except CallError:
                    log.warning("a cache could not be deleted; it will expire", name=cache.name)

    def _request(self, system: str, content: str, cache: ExplicitCache | None = None) -> Request:
        return Request(
            system, (), content, wire_schema(Verdict), 0.0, system[:40], True, True, cache
        )

    def _call(self, request: Request) -> Reply:
        for attempt in range(1, self._policy.attempts + 1):
            time.sleep(self._pause_s)  # an implicit cache takes a moment to be written
            self._authorise()
            try:
                reply = self._booked_call(replace(request, at=time.time()))
            except CallError as error:
                passing = error.failure in (Failure.RATE_LIMITED, Failure.UNAVAILABLE)
                wait_s = error.retry_after_s or self._policy.retry_wait_s * 4**attempt
                if not passing or attempt == self._policy.attempts or wait_s > _LONGEST_WAIT_S:
                    raise TranscriptError(f"the probe stopped: {error}") from None
                time.sleep(wait_s)
            else:
                break
        return reply

    def _authorise(self) -> None:
        try:
            self._ledger.authorise(time.time())
        except CallError as error:
            raise TranscriptError(f"the probe stopped: {error}") from None

    def _booked_call(self, request: Request) -> Reply:
        """A call that may be billed and that reports no usage is booked at an estimate."""
        outcome, usage, maybe_billed = Failure.CANCELLED.value, Usage(), True
        started = time.perf_counter()
        try:
            reply = self._provider.generate(request)
            outcome, usage = OK, reply.usage
            return reply
        except CallError as error:
            outcome, maybe_billed = error.failure.value, error.maybe_billed
            raise
        finally:
            explicit = request.explicit.tokens if request.explicit else 0
            if estimated := maybe_billed and not usage.input_tokens:
                texts = [request.system, *(text for _, text in request.messages())]
                usage = Usage(sum(map(tokens.estimate, texts)), explicit)
            row = self._ledger.new_row(Kind.PROBE, request.at, outcome=outcome, estimated=estimated)
            row = replace(row, latency_ms=(time.perf_counter() - started) * 1000)
            self._ledger.record(priced(row, usage, self._ledger.rates_at(row.at), explicit))

    def _filler(self, size: int) -> str:
        """It starts with a nonce, so that it shares no prefix with anything sent before."""
        words = random.choices(_WORDS, k=round(size * self._words_per_token))
        instruction = _INSTRUCTION if size > 100 else ""
        return f"{secrets.token_hex(4)} {instruction} {' '.join(words)}"


def behaviour(measurements: Sequence[Measurement]) -> str:
    """The nearest of the behaviours that `bench` and `tune` can simulate."""
    extensions = [measurement for measurement in measurements if measurement.name == "extension"]
    hits = [hit for measurement in extensions for hit in measurement.hits]
    inside = [measurement for measurement in extensions if measurement.size in DEAD_ZONE]
    if not hits:
        return "never"
    if inside and not any(measurement.hits for measurement in inside):
        return "dead-zone"
    # Gemini's counts fall a few tokens short of a whole block.
    if all(-reused % _BLOCK < 64 for reused, _ in hits):
        return "blocks"
    always = all(len(measurement.hits) == len(measurement.tries) for measurement in extensions)
    return "exact" if always and all(got >= 0.97 * of for got, of in hits) else "probed"


def recommendation(measurements: Sequence[Measurement]) -> tuple[str, str]:
    """A policy, and why."""
    stacked = next(measurement for measurement in measurements if measurement.name == "stacked")
    kind = behaviour(measurements)
    if kind == "never":
        return "adaptive", "history is never discounted, so keep as little of it as pays"
    if stacked.tries and not stacked.hits:
        return "adaptive", "history is not discounted on top of the explicit cache"
    if kind == "dead-zone":
        return "hybrid", "history is discounted, and it is dropped once it stops paying"
    return "hybrid", "history is discounted, so the model can keep it cheaply"
