"""Every entry passes through here, to the ledger, the totals, the budget and telemetry."""

import socket
import threading
import time
from collections import Counter, deque
from contextlib import suppress
from datetime import date, timedelta
from typing import Any

from transcript.core.forecast import Rates
from transcript.core.ledger_row import Kind, LedgerRow
from transcript.core.policy import Policy
from transcript.core.request import CallError, ExplicitCache, Failure, Usage
from transcript.cost.prices import priced, rates_for
from transcript.cost.telemetry import Telemetry
from transcript.cost.totals import Totals
from transcript.errors import ConfigError, StoreError
from transcript.providers.base import Provider
from transcript.store import ledger
from transcript.store.database import Database

# No verdict is asked for while entries wait, so this is far more than can pile up.
_WAITING_ENTRIES = 10_000
# How stale the day's spending may be, where other processes share the ledger.
_BUDGET_REFRESH_S = 30


class LedgerWriter:
    def __init__(self, database: Database, provider: Provider, policy: Policy) -> None:
        vendor, priced_as = provider.price_list or (None, provider.model)
        self.rates: Rates | None = rates_for(vendor, priced_as, policy)
        if self.rates is None and policy.daily_budget_usd is not None:
            raise ConfigError(
                f"daily_budget_usd: {provider.model} is unpriced, so no budget can be kept;"
                " give its prices under `prices`"
            )
        self.skipped = Counter[str]()  # by pane, until its next entry: a skip writes nothing
        self._totals = Totals(simulated=provider.simulated)
        self._database, self._budget = database, policy.daily_budget_usd
        self._stamp: dict[str, Any] = {
            "host": socket.gethostname(),
            "provider": provider.name,
            "model": provider.model,
            "simulated": provider.simulated,
            "experiment": policy.experiment,
        }
        self._telemetry = Telemetry.if_installed()
        self._lock = threading.RLock()
        self._waiting = deque[LedgerRow](maxlen=_WAITING_ENTRIES)
        self._day, self._spent, self._spent_read_at = date.min, 0.0, 0.0
        self._presumed = 0.0

    def entry(self, kind: Kind, at: float, **fields: Any) -> LedgerRow:
        return LedgerRow(kind=kind.value, at=at, **self._stamp, **fields)

    def record(self, entry: LedgerRow) -> None:
        """Write an entry now, or as soon as the database allows."""
        self.count(entry)
        self._waiting.append(entry)
        with suppress(StoreError):
            self.flush()

    def record_cache(
        self, at: float, cache: ExplicitCache, stored_s: float, *, created: bool = False
    ) -> None:
        """Storage is booked ahead, up to the expiry, since the cache is left to run out."""
        entry = self.entry(Kind.CACHE, at, token_hours=cache.tokens * max(0.0, stored_s) / 3600)
        self.record(priced(entry, Usage(cache.tokens if created else 0), self.rates))

    def count(self, entry: LedgerRow) -> None:
        """Take note of an entry that has been written with its turn."""
        with self._lock:
            self._totals.add(entry)
            if entry.skipped:
                del self.skipped[entry.pane]
            self._spent += entry.cost_usd or 0.0
        if self._telemetry:
            self._telemetry.emit(entry)

    def presume(self, tokens: int) -> None:
        """Hold against today's budget what a call that reported no usage may have been billed."""
        with self._lock:
            self._presumed += tokens * self.rates.input if self.rates else 0.0

    def skip(self, pane: str) -> None:
        with self._lock:
            self.skipped[pane] += 1

    def settle(self, pane: str) -> None:
        """Write down the skipped frames that no later call of this pane's will carry."""
        if skipped := self.skipped[pane]:
            self.record(self.entry(Kind.SKIPPED, time.time(), pane=pane, skipped=skipped))

    def close(self) -> None:
        with suppress(StoreError):
            self.flush()

    def totals(self) -> dict[str, Any]:
        with self._lock:
            fields = self._totals.as_json()
            fields["skipped_frames"] += self.skipped.total()
            return fields

    def flush(self) -> None:
        with self._lock:
            if waiting := list(self._waiting):
                with self._database.writing() as connection:
                    ledger.add(connection, waiting)
                for _ in waiting:
                    self._waiting.popleft()

    def authorise(self, at: float) -> None:
        """Raise unless a call can be both afforded and written down."""
        self.flush()
        if self._budget is not None and self._spent_on(at) >= self._budget:
            raise CallError(Failure.BUDGET, f"the daily budget of ${self._budget:g} is spent")

    def _spent_on(self, at: float) -> float:
        day = date(*time.localtime(at)[:3])
        with self._lock:
            if day != self._day or time.monotonic() - self._spent_read_at > _BUDGET_REFRESH_S:
                start, end = (time.mktime(d.timetuple()) for d in (day, day + timedelta(days=1)))
                simulated = self._stamp["simulated"]
                self._spent = ledger.spent(self._database, start, end, simulated=simulated)
                self._presumed *= day == self._day
                self._day, self._spent_read_at = day, time.monotonic()
            return self._spent + self._presumed
