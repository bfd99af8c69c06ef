"""The pause that all panes share while calls cannot succeed. Nobody sleeps through it.

A 429 pauses calls for as long as it says. A failure that retrying cannot cure, such as a bad key or
a provider that has gone silent, pauses them for longer and longer. One call after each pause finds
out whether it is over.
"""

import math
import threading
import time
from collections import Counter

from transcript.engine.limits import Limits
from transcript.providers.request import CallError, Failure

_LONGEST_NAMED_S = 86_400  # a daily quota is the longest that a provider has reason to name
_FIRST_PROBE_S, _LONGEST_PROBE_S = 60.0, 900.0  # so a cure is noticed within a quarter of an hour
# All panes pause after this many with no answer between them. One pane's text can be rejected,
# but its epoch is reset before that.
_TOLERATED = {Failure.REJECTED: 6, Failure.TIMEOUT: 3}


class Breaker:
    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._lock = threading.Lock()
        self._until = self._until_monotonic = -math.inf
        self._backoff_s, self._probe_s = limits.backoff_s, _FIRST_PROBE_S
        self._failures = Counter[Failure]()
        self._incurable: CallError | None = None

    def check(self, at: float, *, calling: bool) -> None:
        """Raise if calls are paused."""
        with self._lock:
            left, cause = self._left(at), self._incurable
            if left <= 0 and cause and calling:  # this is the probe, so the others go on waiting
                self._probe_s = min(2 * self._probe_s, _LONGEST_PROBE_S)
                self._pause(at, self._probe_s)
        if left > 0 and cause:
            raise CallError(cause.failure, cause.message, fix=cause.fix)
        if left > 0:
            message = f"the provider asked for a pause, of which {math.ceil(left)} s are left"
            raise CallError(Failure.RATE_LIMITED, message, retry_after_s=left)

    def failed(self, error: CallError, at: float) -> None:
        with self._lock:
            self._failures[error.failure] += 1
            too_many = self._failures[error.failure] >= _TOLERATED.get(error.failure, math.inf)
            if too_many or (error.fix and not error.failure.is_bad_reply):
                self._incurable = error
                self._pause(at, self._probe_s)
                return
            if self._incurable:  # another kind of error means that the old cause is gone
                self._close()
            if error.failure is Failure.RATE_LIMITED:
                self._back_off(at, error.retry_after_s)
                error.retry_after_s = self._until - at  # as it is obeyed

    def succeeded(self) -> None:
        with self._lock:
            self._backoff_s = self._limits.backoff_s
            self._failures.clear()
            if self._incurable:
                self._close()

    def _back_off(self, at: float, named_s: float | None) -> None:
        if named_s is not None and named_s >= 0:
            self._pause(at, max(min(named_s, _LONGEST_NAMED_S), self._left(at)))
        elif self._left(at) <= 0:  # or this call was already in flight, and met the same limit
            self._pause(at, self._backoff_s)
            self._backoff_s = min(2 * self._backoff_s, self._limits.max_backoff_s)

    def _close(self) -> None:
        self._incurable, self._probe_s, self._until = None, _FIRST_PROBE_S, -math.inf

    def _pause(self, at: float, seconds: float) -> None:
        self._until, self._until_monotonic = at + seconds, time.monotonic() + seconds

    def _left(self, at: float) -> float:
        """By the frames' clock or the real one, so that a clock set back cannot prolong it."""
        return min(self._until - at, self._until_monotonic - time.monotonic())
