"""The daily budget, which all processes that share a ledger share too."""

import threading
import time
from datetime import date, timedelta

from transcript.providers.request import CallError, Failure
from transcript.store import ledger
from transcript.store.database import Database

# How stale the day's spending may be, where other processes share the ledger.
_REFRESH_S = 30


class Budget:
    def __init__(self, database: Database, daily_usd: float | None, *, simulated: bool) -> None:
        self._database, self._daily_usd, self._simulated = database, daily_usd, simulated
        self._lock = threading.Lock()
        self._day, self._spent, self._read_at = date.min, 0.0, 0.0

    def add(self, usd: float) -> None:
        with self._lock:
            self._spent += usd

    def check(self, at: float) -> None:
        if self._daily_usd is not None and self._spent_on(at) >= self._daily_usd:
            raise CallError(Failure.BUDGET, f"the daily budget of ${self._daily_usd:g} is spent")

    def _spent_on(self, at: float) -> float:
        day = date(*time.localtime(at)[:3])
        if day != self._day or time.monotonic() - self._read_at > _REFRESH_S:
            start, end = (time.mktime(d.timetuple()) for d in (day, day + timedelta(days=1)))
            spent = ledger.spent(self._database, start, end, simulated=self._simulated)
            with self._lock:
                self._day, self._spent, self._read_at = day, spent, time.monotonic()
        return self._spent
