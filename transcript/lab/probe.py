"""Measuring a real provider's cache with a few dozen calls of filler text."""

import random
import secrets
import time
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from statistics import fmean
from typing import Any

from transcript.cost.ledger import LedgerWriter
from transcript.engine.model import Attempts, Model
from transcript.engine.prompt_cache import PromptCache
from transcript.errors import TranscriptError
from transcript.log import log
from transcript.policy import Policy
from transcript.providers.base import Adapter, CacheRefusedError
from transcript.providers.request import CallError, ExplicitCache, Failure, Reply, Request, Turn
from transcript.store.ledger_row import Kind
from transcript.threads import InProgress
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

    def as_json(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "tokens": self.size,
            "tries": len(self.tries),
            "hits": len(self.hits),
            "share": fmean(min(1, got / of) for got, of in self.hits) if self.hits else None,
            "skipped": self.skipped,
        }


class Probe:
    def __init__(
        self, provider: Adapter, ledger: LedgerWriter, policy: Policy, tries: int, pause_s: float
    ) -> None:
        self._caches, self._ledger, self._policy = provider.caches, ledger, policy
        # The engine's own cache is turned off, since the probe makes one and deletes it.
        inline = policy.model_copy(update={"explicit_cache": False})
        no_cache = PromptCache(provider, "", inline, ledger, InProgress(), None)
        self._model = Model(provider, inline, ledger, no_cache)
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
        try:
            yield self._shared_prefix()
            for size in self._sizes:
                yield self._extension("extension", size, self._filler(self._system_size), None)
            system = self._filler(self._system_size)
            with self._cached(system) as cache:
                yield self._explicit(system, cache)
                yield self._extension("stacked", self._base, system, cache)
        except CacheRefusedError as refusal:
            yield from (Measurement(name, skipped=str(refusal)) for name in ("explicit", "stacked"))
        except CallError as error:
            raise TranscriptError(f"the probe stopped: {error}") from None

    def _shared_prefix(self) -> Measurement:
        size = self._base - 100
        system = self._filler(size)
        first = self._call(self._request(system, 20)).usage.input_tokens
        if not first:
            raise TranscriptError("the provider reports no token counts, so it cannot be probed")
        self._words_per_token = size / first
        usages = [self._call(self._request(system, 20)).usage for _ in range(self._tries)]
        tries = [(usage.cached_tokens, usage.input_tokens) for usage in usages]
        return Measurement("shared prefix", first, tries)

    def _explicit(self, system: str, cache: ExplicitCache) -> Measurement:
        usages = [self._call(self._request(system, 20, cache)).usage for _ in range(self._tries)]
        tries = [(usage.cached_tokens, cache.tokens) for usage in usages]
        return Measurement("explicit", cache.tokens, tries)

    def _extension(
        self, name: str, size: int, system: str, cache: ExplicitCache | None
    ) -> Measurement:
        request = self._request(system, size - self._system_size, cache)
        reply = self._call(request)
        opening, floor, tries = reply.usage.input_tokens, cache.tokens if cache else 0, []
        for _ in range(self._tries):
            history = [*request.history, Turn(request.content, reply.text or "{}")]
            request = replace(request, history=history, content=self._filler(10))
            before, reply = reply.usage.input_tokens, self._call(request)
            tries.append((reply.usage.cached_tokens - floor, max(1, before - floor)))
        return Measurement(name, opening, tries)

    @contextmanager
    def _cached(self, system: str) -> Iterator[ExplicitCache]:
        if (caches := self._caches) is None:
            raise CacheRefusedError("this provider has no named caches")
        label, made = f"pane-transcript-probe-{secrets.token_hex(8)}", list[ExplicitCache]()
        self._ledger.authorise(started := time.time())
        book = partial(self._ledger.record_cache, started, created=True, kind=Kind.PROBE)
        interrupted = False
        try:
            try:
                made.append(caches.create(label, system, _CACHE_TTL_S, started))
            except CallError as error:
                raise CacheRefusedError(str(error)) from None
            except (KeyboardInterrupt, SystemExit):
                interrupted = True
                raise
            yield made[0]
        finally:
            # An interrupted create may have gone through, and then only the label finds it.
            with suppress(CallError):
                made = made or list(caches.find(label, time.time()))
            if interrupted and not made:  # it may still be made, and then runs to its expiry
                guess = ExplicitCache("", self._system_size, started + _CACHE_TTL_S, started)
                book(guess, _CACHE_TTL_S, estimated=True)
            for cache in made:
                book(cache, time.time() - started)
                try:
                    caches.delete(cache, time.time())
                except CallError:
                    log.warning("a cache could not be deleted; it will expire", name=cache.name)

    def _request(self, system: str, size: int, cache: ExplicitCache | None = None) -> Request:
        content, schema = self._filler(size), wire_schema(Verdict)
        # With `cache_prompt`, the engine would put its own cache in the place of this one.
        return Request(system, (), content, schema, 0.0, system[:40], cache is None, True, cache)

    def _call(self, request: Request) -> Reply:
        """The engine retries, prices and books a call. Only a 429 is left to be waited out here."""
        attempts = Attempts()
        while attempts.reply is None:
            time.sleep(self._pause_s)  # an implicit cache takes a moment to be written
            row = self._ledger.new_row(Kind.PROBE, time.time())
            try:
                response = self._model.ask(replace(request, at=row.at), str, row, attempts)
                self._ledger.record(response.row)
            except CallError as error:
                wait_s = error.retry_after_s or 0
                may_wait = len(attempts.rows) < self._policy.attempts and wait_s <= _LONGEST_WAIT_S
                if error.failure is Failure.RATE_LIMITED and may_wait:
                    time.sleep(wait_s)
                elif attempts.reply is None:  # a reply that is no JSON still shows what was cached
                    raise
        return attempts.reply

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
