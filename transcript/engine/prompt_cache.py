"""The one explicit cache of the system prompt, shared by every pane and every process.

The provider's own list is the record of it, so a restart finds it again by its label. It is found,
created and extended in a thread, and no call waits long for that.
"""

import math
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable
from concurrent import futures
from concurrent.futures import Future
from contextlib import suppress

from transcript.cost.ledger import LedgerWriter
from transcript.engine.limits import Limits
from transcript.log import log
from transcript.providers.base import Adapter, CacheRefusedError, ExplicitCaches
from transcript.providers.request import CallError, ExplicitCache, Failure
from transcript.screen import tokens
from transcript.store.chain import digest
from transcript.threads import InProgress, in_thread

# Calls wait this long for a refresh, and then go on with the prompt inline.
_LONGEST_WAIT_S = 4.0
_CALLS_KEPT = 1000  # far more than any cache needs to pay for itself

_Clock = Callable[[], float]


class PromptCache:
    def __init__(
        self,
        provider: Adapter,
        system: str,
        limits: Limits,
        ledger: LedgerWriter,
        in_progress: InProgress,
        call_times: Iterable[float] | None,
    ) -> None:
        """With the `call_times` so far, it is made only when it pays. With None, it always is."""
        self._caches = provider.caches if limits.explicit_cache else None
        self._label = f"pane-transcript-{digest(provider.model, system)[:40]}"
        self._system, self._limits, self._ledger = system, limits, ledger
        self._in_progress, self._lock = in_progress, threading.Lock()
        self._unbooked: ExplicitCache | None = None  # an estimate of one that is being made
        self._current: ExplicitCache | None = None
        self._refreshing: Future[None] | None = None
        self._refresh_began = 0.0  # by the monotonic clock
        self._always_pays = call_times is None
        self._calls = deque(call_times or (), maxlen=_CALLS_KEPT)
        self._dead = deque[str](maxlen=16)  # a list can still show a cache that no call accepts
        self._losses = 0  # since a call last used one
        self._checked_at = self._failed_at = -math.inf
        self._warned = False

    def expected(self, at: float) -> bool:
        return self._usable(at) is not None or self._needs_refresh(at)

    def obtain(self, at: float) -> ExplicitCache | None:
        """The cache for a call at that time, or None to send the prompt inline."""
        with self._lock:
            running_s = time.monotonic() - self._refresh_began
            stuck = running_s > self._limits.explicit_retry_s + _LONGEST_WAIT_S
            idle = self._refreshing is None or self._refreshing.done() or stuck
            if idle and self._needs_refresh(at):
                self._refresh_began, running_s = time.monotonic(), 0.0
                self._refreshing = in_thread(lambda: self._refresh(_clock_from(at)))
                self._in_progress.add(self._refreshing)
            refreshing = self._refreshing
        if refreshing and not refreshing.done() and running_s < _LONGEST_WAIT_S:
            futures.wait([refreshing], _LONGEST_WAIT_S - running_s)
        return self._usable(at)

    def answered(self, at: float, *, used: bool) -> None:
        with self._lock:
            self._calls.append(at)
        if used:
            self._losses = 0

    def gone(self, cache: ExplicitCache, at: float) -> None:
        if cache.name not in self._dead:  # or another pane has met the same loss
            self._losses += 1
            if self._losses > 1:  # its replacement was gone too: stop paying for more
                self._failed_at = at
        self._drop(cache)

    def _drop(self, cache: ExplicitCache) -> None:
        if cache.name not in self._dead:
            self._dead.append(cache.name)
        if self._current and self._current.name == cache.name:
            self._current = None

    def stop(self) -> None:
        """A cache that is still being made will be billed, so book an estimate of it."""
        self._caches = None
        self._book_created(None)

    def _usable(self, at: float) -> ExplicitCache | None:
        """A cache that does not pay is left to run out. Otherwise only the provider can end one."""
        cache = self._current
        ran_out = cache and cache.expires_at <= at and not self._pays(at, creating=True)
        return None if ran_out else cache

    def _needs_refresh(self, at: float) -> bool:
        if self._caches is None:
            return False
        if (cache := self._current) is None:
            rested = abs(at - self._failed_at) >= self._limits.explicit_retry_s
            return rested and self._pays(at, creating=True)
        # A replay's clock outruns the provider's, and would otherwise renew on every call.
        rested = abs(at - self._checked_at) >= self._limits.explicit_renew_s / 2
        ending = cache.expires_at - at < self._limits.explicit_renew_s
        return rested and ending and self._pays(at, creating=cache.expires_at <= at)

    def _pays(self, at: float, *, creating: bool) -> bool:
        """Whether calls have lately come often enough for one more lifetime of the cache.

        Buy it once sending the prompt inline has cost as much as the cache would. A wrong guess
        then at most doubles the loss.
        """
        ttl_s = self._limits.explicit_ttl_s
        if self._always_pays or not (rates := self._ledger.rates_at(at)):
            return True
        calls = 1 + sum(abs(at - called_at) <= ttl_s for called_at in tuple(self._calls))
        cost = rates.storage * ttl_s / 3600 + (rates.input if creating else 0.0)
        return calls * (rates.input - rates.cached) >= cost

    def _refresh(self, now: _Clock) -> None:
        try:
            self._current = self._find_or_create(self._caches, now) if self._caches else None
        except CacheRefusedError as error:
            self._caches = self._current = None
            self._warn(error)
        except CallError as error:
            self._failed_at = now()
            self._warn(error)
        self._checked_at = now()

    def _find_or_create(self, caches: ExplicitCaches, now: _Clock) -> ExplicitCache:
        cache = self._oldest(caches, now())
        if cache is None:
            return self._create(caches, now)
        if cache.expires_at - now() >= self._limits.explicit_renew_s:
            return cache
        try:
            longer = caches.extend(cache, self._limits.explicit_ttl_s, now())
        except CallError as error:
            if error.failure is not Failure.CACHE_GONE:
                raise
            self._drop(cache)
            return self._create(caches, now)
        self._ledger.record_cache(now(), longer, max(0.0, longer.expires_at - cache.expires_at))
        return longer

    def _create(self, caches: ExplicitCaches, now: _Clock) -> ExplicitCache:
        ttl_s, at = self._limits.explicit_ttl_s, now()
        self._unbooked = ExplicitCache("", tokens.estimate(self._system), at + ttl_s, at)
        try:
            mine = caches.create(self._label, self._system, ttl_s, at)
        except (CallError, CacheRefusedError) as error:
            if isinstance(error, CallError) and error.maybe_billed:
                self._book_created(None)
            self._unbooked = None
            raise
        self._book_created(mine)
        # Another process may have made one at the same moment. Both then keep the older.
        with suppress(CallError):
            if (oldest := self._oldest(caches, now())) and oldest.name != mine.name:
                caches.delete(mine, now())
                self._ledger.record_cache(now(), mine, mine.created_at - mine.expires_at)
                return oldest
        return mine

    def _book_created(self, made: ExplicitCache | None) -> None:
        """Once for each cache: as it was made, or else at its estimate."""
        with self._lock:
            estimate, self._unbooked = self._unbooked, None
        if estimate:
            cache, at = made or estimate, estimate.created_at
            stored_s = cache.expires_at - cache.created_at
            self._ledger.record_cache(at, cache, stored_s, created=True, estimated=not made)

    def _oldest(self, caches: ExplicitCaches, at: float) -> ExplicitCache | None:
        try:
            found = [c for c in caches.find(self._label, at) if c.name not in self._dead]
        except CallError as error:
            if error.failure is not Failure.REJECTED:
                raise
            return self._current  # this key may not list caches
        return min(found, key=lambda cache: (cache.created_at, cache.name), default=None)

    def _warn(self, error: Exception) -> None:
        if not self._warned and self._current is None:
            self._warned = True
            log.warning("no explicit cache, so the system prompt goes inline", why=str(error))


def _clock_from(at: float) -> _Clock:
    """The frames' clock, going on from `at` in whole seconds: a refresh can take many."""
    began = time.monotonic()
    return lambda: at + int(time.monotonic() - began)
