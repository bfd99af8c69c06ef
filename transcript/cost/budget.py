"""The daily budget, which all processes that share a ledger share too."""

import threading
import time
from datetime import date, timedelta

from transcript.providers.base import Adapter
from transcript.providers.request import CallError, Failure
from transcript.providers.settings import ModelSettings
from transcript.store import ledger
from transcript.store.database import Database
from transcript.store.ledger_row import LedgerRow

# Other processes spend too. So the day's total is read again after this long, and once this
# process has used this share of what was left. Near the limit, that is before every call.
_REFRESH_S, _REFRESH_SHARE = 30, 0.01


class Budget:
    """Dollars cannot limit a model with no price, so a hosted one is held to a number of calls."""

    def __init__(self, database: Database, provider: Adapter, settings: ModelSettings) -> None:
        self._database, self._provider, self._settings = database, provider, settings
        self._lock = threading.Lock()
        self._day, self._read_at = date.min, 0.0
        self._usd, self._unpriced_calls = self._as_read = 0.0, 0

    def add(self, row: LedgerRow) -> None:
        with self._lock:
            self._usd += row.cost_usd or 0.0
            self._unpriced_calls += row.cost_usd is None and not row.is_for_a_cache

    def check(self, at: float, *, is_priced: bool) -> None:
        most_usd, most_calls = self._settings.daily_budget_usd, self._settings.daily_unpriced_calls
        if most_usd is None or not (is_priced or self._provider.hosted):
            return
        self._refresh(at, most_usd, most_calls)
        if self._usd >= most_usd:
            raise CallError(Failure.BUDGET, f"the daily budget of ${most_usd:g} is spent")
        if not is_priced and self._unpriced_calls >= most_calls:
            raise CallError(
                Failure.BUDGET,
                f"{self._provider.model} has no price, and has had its {most_calls:,} calls for"
                " today; give its prices under `prices`, or raise daily_unpriced_calls",
            )

    def _refresh(self, at: float, *limits: float) -> None:
        day = date(*time.localtime(at)[:3])
        amounts = zip((self._usd, self._unpriced_calls), self._as_read, limits, strict=True)
        is_due = any(now - then > _REFRESH_SHARE * abs(most - then) for now, then, most in amounts)
        if is_due or day != self._day or time.monotonic() - self._read_at > _REFRESH_S:
            start, end = (time.mktime(d.timetuple()) for d in (day, day + timedelta(days=1)))
            spent = ledger.spent(self._database, start, end, self._provider)
            with self._lock:
                self._day, self._read_at = day, time.monotonic()
                self._usd, self._unpriced_calls = self._as_read = spent
