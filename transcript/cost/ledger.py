"""Writing the ledger. Each row also goes to the totals, the budget and telemetry."""

import socket
import threading
import time
from collections import Counter, deque
from contextlib import suppress
from functools import partial
from typing import Any

from transcript.core.ledger_row import Kind, LedgerRow
from transcript.core.policy import Policy
from transcript.core.request import ExplicitCache, Usage
from transcript.cost.budget import Budget
from transcript.cost.prices import priced, rates_of
from transcript.cost.telemetry import Telemetry
from transcript.cost.totals import Totals
from transcript.errors import ConfigError, StoreError
from transcript.providers.base import Adapter
from transcript.store import ledger
from transcript.store.database import Database

# No verdict is asked for while rows wait, so this is far more than can pile up.
_UNWRITTEN_ROWS = 10_000


class LedgerWriter:
    def __init__(self, database: Database, provider: Adapter, policy: Policy) -> None:
        self.rates_at = partial(rates_of, provider, policy)
        if self.rates_at(time.time()) is None and policy.daily_budget_usd is not None:
            raise ConfigError(
                f"daily_budget_usd: {provider.model} is unpriced, so no budget can be kept;"
                " give its prices under `prices`"
            )
        self.skipped = Counter[str]()  # by pane, until its next row: a skip writes nothing
        self._totals = Totals(simulated=provider.simulated)
        self._database = database
        self.budget = Budget(database, policy.daily_budget_usd, simulated=provider.simulated)
        self._stamp: dict[str, Any] = {
            "host": socket.gethostname(),
            "provider": provider.name,
            "model": provider.model,
            "simulated": provider.simulated,
            "experiment": policy.experiment,
        }
        self._telemetry = Telemetry.if_installed()
        self._lock = threading.RLock()
        self._unwritten = deque[LedgerRow](maxlen=_UNWRITTEN_ROWS)

    def new_row(self, kind: Kind, at: float, **fields: Any) -> LedgerRow:
        return LedgerRow(kind=kind.value, at=at, **self._stamp, **fields)

    def record(self, row: LedgerRow) -> None:
        """Write a row now, or as soon as the database allows."""
        self.count(row)
        self._unwritten.append(row)
        with suppress(StoreError):
            self.flush()

    def record_cache(
        self, at: float, cache: ExplicitCache, stored_s: float, *, created: bool = False
    ) -> None:
        """Storage is booked ahead, up to the expiry, since the cache is left to run out."""
        row = self.new_row(Kind.CACHE, at, token_hours=cache.tokens * max(0.0, stored_s) / 3600)
        self.record(priced(row, Usage(cache.tokens if created else 0), self.rates_at(at)))

    def count(self, row: LedgerRow) -> None:
        """Take note of a row that has been written with its turn."""
        with self._lock:
            self._totals.add(row)
            if row.skipped:
                del self.skipped[row.pane]
        self.budget.add(row.cost_usd or 0.0)
        if self._telemetry:
            self._telemetry.emit(row)

    def skip(self, pane: str) -> None:
        with self._lock:
            self.skipped[pane] += 1

    def record_skipped(self, pane: str) -> None:
        """Write down the skipped frames that no later call of this pane's will carry."""
        if skipped := self.skipped[pane]:
            self.record(self.new_row(Kind.SKIPPED, time.time(), pane=pane, skipped=skipped))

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
            if rows := list(self._unwritten):
                with self._database.writing() as connection:
                    ledger.add(connection, rows)
                for _ in rows:
                    self._unwritten.popleft()
