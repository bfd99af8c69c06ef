"""Writing the ledger. Each row also goes to the totals, the budget and telemetry."""

import socket
import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from transcript.cost.budget import Budget
from transcript.cost.prices import cost_of, priced, rates_of
from transcript.cost.telemetry import Telemetry
from transcript.cost.totals import Totals
from transcript.errors import StoreError
from transcript.log import log
from transcript.providers.base import Adapter
from transcript.providers.request import ExplicitCache, Usage
from transcript.providers.settings import ModelSettings
from transcript.store import ledger
from transcript.store.database import Database
from transcript.store.ledger_row import Kind, LedgerRow

# No verdict is asked for while rows wait, so this is far more than can pile up.
_UNWRITTEN_ROWS = 10_000
_CLOSING_WAIT_S, _CLOSING_RETRY_S = 5, 0.2


@dataclass(slots=True)
class _Uncalled:
    skipped: int = 0  # frames that were no change
    held: int = 0  # changes that pacing held back
    pacing_saving_usd: float = 0.0


class LedgerWriter:
    def __init__(self, database: Database, provider: Adapter, policy: ModelSettings) -> None:
        self.rates_at = partial(rates_of, provider, policy)
        # By pane, until its next row: a frame with no call writes nothing to the ledger.
        self._uncalled = defaultdict[str, _Uncalled](_Uncalled)
        self._totals = Totals(simulated=provider.simulated)
        self._database = database
        self._budget = Budget(database, provider, policy)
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
        # For a run on a recording: when a call is really made, and another ledger that pays.
        self.clock: Callable[[float], float] = lambda at: at
        self.payer: LedgerWriter | None = None

    def new_row(self, kind: Kind, at: float, **fields: Any) -> LedgerRow:
        return LedgerRow(kind=kind.value, at=self.clock(at), **self._stamp, **fields)

    def record(self, row: LedgerRow) -> None:
        """Write a row now, or as soon as the database allows."""
        self.count(row)
        with self._lock:
            self._unwritten.append(row)
        with suppress(StoreError):
            self._flush()

    def record_cache(
        self,
        at: float,
        cache: ExplicitCache,
        stored_s: float,
        *,
        created: bool = False,
        estimated: bool = False,
        kind: Kind = Kind.CACHE,
    ) -> None:
        """Storage is booked ahead, up to the expiry, since the cache is left to run out.

        A cache that is deleted gives its storage back, with a negative `stored_s`.
        """
        hours = cache.tokens * stored_s / 3600
        row = self.new_row(kind, at, token_hours=hours, estimated=estimated)
        self.record(priced(row, Usage(cache.tokens if created else 0), self.rates_at(at)))

    def count(self, row: LedgerRow) -> None:
        """Take note of a row that has been written with its turn."""
        with self._lock:
            self._totals.add(row)
            if row.skipped or row.held:
                self._uncalled.pop(row.pane, None)
        self._budget.add(row)
        if self.payer:
            self.payer.record(row)
        elif self._telemetry:
            self._telemetry.emit(row)

    def count_uncalled(self, pane: str, at: float, not_sent: Usage | None) -> None:
        """A frame with no call. If it was a change, `not_sent` is a stateless call's usage."""
        with self._lock:
            frames = self._uncalled[pane]
            frames.skipped += not_sent is None
            frames.held += not_sent is not None
            if not_sent and (rates := self.rates_at(at)):
                frames.pacing_saving_usd += cost_of(not_sent, rates)

    def with_uncalled_frames(self, row: LedgerRow, *, extra_call: bool = False) -> LedgerRow:
        """A call that pacing made on a frame with no change counts against its saving."""
        with self._lock:
            frames = self._uncalled.get(row.pane) or _Uncalled()
            saving = frames.pacing_saving_usd - (row.stateless_usd if extra_call else 0.0)
            return replace(row, skipped=frames.skipped, held=frames.held, pacing_saving_usd=saving)

    def record_uncalled(self, pane: str) -> None:
        """Write down the frames that no later call of this pane's will carry."""
        if pane in self._uncalled:
            row = self.new_row(Kind.SKIPPED, time.time(), pane=pane)
            self.record(self.with_uncalled_frames(row))

    def totals(self) -> dict[str, Any]:
        with self._lock:
            totals = copy(self._totals)
            for frames in self._uncalled.values():
                totals.add_uncalled(frames.skipped, frames.held, frames.pacing_saving_usd)
            return totals.as_json()

    def authorise(self, at: float) -> None:
        """Raise unless a call can be both written down and afforded."""
        self._flush()
        self._budget.check(self.clock(at), is_priced=self.rates_at(at) is not None)
        self._database.check_writable()
        if self.payer:
            self.payer.authorise(at)

    def close(self) -> None:
        """The rows that still wait would be lost, so a database that is down gets a moment more."""
        deadline = time.monotonic() + _CLOSING_WAIT_S
        while self._unwritten:
            with suppress(StoreError):
                self._flush()
            paid = [row for row in list(self._unwritten) if row.cost_usd != 0]
            if not paid:
                return
            if time.monotonic() > deadline:
                usd = sum(row.cost_usd or 0 for row in paid)
                log.warning("paid calls are missing from the ledger", calls=len(paid), usd=usd)
                self._unwritten.clear()
            time.sleep(_CLOSING_RETRY_S)

    def _flush(self) -> None:
        # No lock is held while the database is waited for: the event loop takes this one.
        with self._lock:
            rows = list(self._unwritten)
            self._unwritten.clear()
        try:
            if rows:
                with self._database.writing() as connection:
                    ledger.add(connection, rows)
        except StoreError:
            with self._lock:
                self._unwritten.extendleft(reversed(rows))
            raise
