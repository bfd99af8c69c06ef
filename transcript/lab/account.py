"""Whose ledger pays for a run, and on which day. A recording has a clock of its own."""

import time
from dataclasses import replace

from transcript.cost.ledger import LedgerWriter
from transcript.policy import Policy
from transcript.providers.base import Adapter
from transcript.providers.request import CallError, Failure
from transcript.store.database import Database
from transcript.store.ledger_row import Kind, LedgerRow


def today(at: float) -> float:
    """A recording's time if that is today, since reports find a turn by it. Otherwise now."""
    now = time.time()
    return at if time.localtime(at)[:3] == time.localtime(now)[:3] else now


class Account(LedgerWriter):
    """The user's ledger, for a run whose panes are kept in a database of their own."""

    def __init__(
        self, database: Database, provider: Adapter, policy: Policy, most_usd: float | None
    ) -> None:
        super().__init__(database, provider, policy)
        rates = self.rates_at(time.time())
        self._most_usd = most_usd if rates and (rates.input or rates.output) else None

    @property
    def is_used_up(self) -> bool:
        return self._most_usd is not None and self.totals()["cost_usd"] >= self._most_usd

    def authorise(self, at: float) -> None:
        if self.is_used_up:
            raise CallError(Failure.BUDGET, "--max-cost is spent")
        super().authorise(time.time())

    def record(self, row: LedgerRow) -> None:
        """Only the bill: an experiment says nothing of the user's panes, savings or model."""
        if row.kind != Kind.SKIPPED:
            bill = {name: getattr(row, name) for name in _BILL}
            super().record(replace(self.new_row(Kind.PROBE, time.time(), cause="eval"), **bill))


_BILL = (
    *("outcome", "latency_ms", "estimated", "token_hours", "cost_usd"),
    *(f"{kind}_tokens" for kind in ("input", "cached", "explicit", "written", "output", "thought")),
)
