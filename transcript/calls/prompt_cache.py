"""The one explicit cache of the system prompt, shared by every pane and every process.

The provider's own list is the record of it, so a restart finds it again by its label.
"""

import math
import threading
from collections import deque
from contextlib import suppress

from transcript.core.history import digest
from transcript.core.policy import Policy
from transcript.core.request import CallError, ExplicitCache, Failure
from transcript.cost.ledger import LedgerWriter
from transcript.log import log
from transcript.providers.base import Adapter, CacheRefusedError, ExplicitCaches


class PromptCache:
    def __init__(
        self, provider: Adapter, system: str, policy: Policy, ledger: LedgerWriter
    ) -> None:
        self._caches = provider.caches if policy.explicit_cache else None
        self._label = f"pane-transcript-{digest(provider.model, system)[:40]}"
        self._system, self._policy, self._ledger = system, policy, ledger
        self._lock = threading.Lock()
        self._dead = deque[str](maxlen=16)  # a list can still show a cache that no call accepts
        self._losses = 0  # since a call last used one
        self._checked_at = self._failed_at = -math.inf
        self._warned = False
        self.current: ExplicitCache | None = None

    def expected(self, at: float) -> bool:
        return self.current is not None or self._may_ask(at)

    def needs_refresh(self, at: float) -> bool:
        if (cache := self.current) is None:
            return self._may_ask(at)
        # A replay's clock outruns the provider's, and would otherwise renew on every call.
        rested = abs(at - self._checked_at) >= self._policy.explicit_renew_s / 2
        return rested and cache.expires_at - at < self._policy.explicit_renew_s

    def refresh(self, at: float) -> None:
        """Find, create or extend it. Panes that start together wait here for the first."""
        with self._lock:
            if self._caches is None or not self.needs_refresh(at):
                return
            try:
                self.current = self._obtain(self._caches, at)
            except CacheRefusedError as error:
                self._caches = self.current = None
                self._warn(error)
            except CallError as error:
                self._failed_at = at
                self._warn(error)
            self._checked_at = at

    def served(self) -> None:
        self._losses = 0

    def gone(self, cache: ExplicitCache, at: float) -> None:
        if cache.name in self._dead:
            return  # another pane met the same loss
        self._dead.append(cache.name)
        self._losses += 1
        if self._losses > 1:  # its replacement was gone too: stop paying for more
            self._failed_at = at
        if self.current and self.current.name == cache.name:
            self.current = None

    def _may_ask(self, at: float) -> bool:
        rested = abs(at - self._failed_at) >= self._policy.explicit_retry_s
        return self._caches is not None and rested

    def _obtain(self, caches: ExplicitCaches, at: float) -> ExplicitCache:
        cache = self._oldest(caches, at)
        if cache is None:
            return self._create(caches, at)
        if cache.expires_at - at >= self._policy.explicit_renew_s:
            return cache
        try:
            longer = caches.extend(cache, self._policy.explicit_ttl_s, at)
        except CallError as error:
            if error.failure is not Failure.CACHE_GONE:
                raise
            self._dead.append(cache.name)
            return self._create(caches, at)
        self._ledger.record_cache(at, longer, longer.expires_at - cache.expires_at)
        return longer

    def _create(self, caches: ExplicitCaches, at: float) -> ExplicitCache:
        mine = kept = caches.create(self._label, self._system, self._policy.explicit_ttl_s, at)
        # Another process may have made one at the same moment. Both then keep the older.
        with suppress(CallError):
            if (oldest := self._oldest(caches, at)) and oldest.name != mine.name:
                caches.delete(mine, at)
                kept = oldest
        stored_s = mine.expires_at - mine.created_at if kept is mine else 0.0
        self._ledger.record_cache(at, mine, stored_s, created=True)
        return kept

    def _oldest(self, caches: ExplicitCaches, at: float) -> ExplicitCache | None:
        try:
            found = [c for c in caches.find(self._label, at) if c.name not in self._dead]
        except CallError as error:
            if error.failure is not Failure.REJECTED:
                raise
            return self.current  # this key may not list caches
        return min(found, key=lambda cache: (cache.created_at, cache.name), default=None)

    def _warn(self, error: Exception) -> None:
        if not self._warned and self.current is None:
            self._warned = True
            log.warning("no explicit cache, so the system prompt goes inline", why=str(error))
