"""The ledger's rows and an export's charges, added up by period, model and label."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import date, datetime
from typing import NamedTuple

from transcript.cost.prices import Rates, rates_for
from transcript.errors import ConfigError
from transcript.invoice.discount import Account, Sums
from transcript.invoice.export import Charge, Export
from transcript.invoice.skus import Meter, billed_family, family, is_regional, meter
from transcript.policy import Policy
from transcript.store.ledger_row import Kind, LedgerRow

_GOOGLE = ("gemini", "vertex")
_LAG_S = 2 * 86_400  # Google usually reports a call within a day, and sometimes takes longer


class Period(NamedTuple):
    first: date
    last: date


class Key(NamedTuple):
    period: Period
    model: str
    label: str  # empty where the export would show none


class Comparison:
    def __init__(self, export: Export, policy: Policy, experiment: str | None) -> None:
        self._export, self._policy, self._experiment = export, policy, experiment
        self._billed_models = {billed_family(charge.sku) for charge in export.charges}
        self._start = min(charge.start for charge in export.charges)
        self._last_day = max(charge.last_day for charge in export.charges)
        self._periods = _periods(charge for charge in export.charges if meter(charge.sku))
        # The ledger does not say which endpoint a call went to, but the SKUs do.
        self._regional = {
            (self._period(charge.start.date()), billed_family(charge.sku))
            for charge in export.charges
            if meter(charge.sku) and is_regional(charge.sku)
        }
        self.labelled = any(charge.experiment for charge in export.charges)

        self.accounts = defaultdict[Key, Account](lambda: Account(Sums))
        # Where a price changes within a period, the higher one, so that no bill is wrongly blamed.
        self.rates = defaultdict[Key, Rates](lambda: Rates(0, 0, 0, 0))
        self.verdicts: dict[str, int] = {}  # for each label that has a call
        self.caches_usd = defaultdict[str, float](float)

        # What is not compared.
        self.earlier_days: set[date] = set()
        self.pending_days: set[date] = set()
        self.unbilled_models: set[str] = set()
        self.other_models: set[str] = set()
        self.unknown_skus = defaultdict[str, float](float)
        self.unknown_tokens = defaultdict[Period, float](float)
        self._left_out = Counter[str]()

    def add_ledger_row(self, row: LedgerRow) -> None:
        if row.kind == Kind.SKIPPED:
            return
        at = datetime.fromtimestamp(row.at, self._export.zone)
        if row.simulated or row.provider not in _GOOGLE:
            self._left_out["simulated" if row.simulated else "of other providers"] += 1
        elif self._experiment and row.experiment != self._experiment:
            self._left_out["without that label"] += 1
        elif at < self._start:
            self.earlier_days.add(at.date())
        elif at.date() > self._last_day:
            self.pending_days.add(at.date())
        elif (model := family(row.model)) and model in self._billed_models:
            self._add_usage(row, at.date(), model)
        else:
            self.unbilled_models.add(row.model)

    def _add_usage(self, row: LedgerRow, day: date, model: str) -> None:
        period = self._period(day)
        regional = row.provider == "vertex" and (period, model) in self._regional
        rates = _rates(row, self._policy, regional=regional)
        # Only Vertex takes labels, and only on calls: a cache's creation and storage have none.
        arm = (row.experiment or "") if self.labelled and row.provider == "vertex" else ""
        is_cache = row.is_for_a_cache
        key = Key(period, model, "" if is_cache else arm)
        account = self.accounts[key]
        self.rates[key] = max(rates, self.rates[key], key=lambda each: each.cached)
        for each, tokens in _tokens_by_meter(row).items():
            usd = tokens * getattr(rates, each)
            account[each].ledger_tokens += tokens
            account[each].ledger_usd += usd
            if day == self._last_day and self._export.saved_at - row.at < _LAG_S:
                account[each].late_tokens += tokens
            if is_cache:
                self.caches_usd[arm] += usd
        if not is_cache:
            self.verdicts[arm] = self.verdicts.get(arm, 0) + (row.kind == Kind.VERDICT)

    def require_overlap(self) -> None:
        if self.verdicts:
            return
        if self.unbilled_models:
            raise ConfigError(
                f"the export has no SKU for the ledger's {min(self.unbilled_models)};"
                f" it bills {min(charge.sku for charge in self._export.charges)[:100]!r}"
            )
        if days := self.earlier_days | self.pending_days:
            raise ConfigError(
                f"the export covers {self._start:%Y-%m-%d %H:%M} to {self._last_day}, and has none"
                f" of the ledger's calls ({min(days)} to {max(days)}); it can lag by a day"
            )
        labelled = f" labelled {self._experiment!r}" if self._experiment else ""
        counts = ", ".join(f"{count:,} {why}" for why, count in sorted(self._left_out.items()))
        raise ConfigError(
            f"the ledger has no real call to Gemini or Vertex{labelled}"
            + (f"; ledger rows left out: {counts}" if counts else "")
        )

    def add_charges(self) -> None:
        charges, ledger_models = self._export.charges, {key.model for key in self.rates}
        # Google gives six places, but a spreadsheet saves only those that it shows.
        places = next((n for n in range(2, 6) if all(round(c.usd, n) == c.usd for c in charges)), 6)
        for charge in charges:
            model, each = billed_family(charge.sku), meter(charge.sku)
            period = self._period(charge.start.date())
            if model and model not in ledger_models:
                self.other_models.add(model)
            elif not (model and each):
                self.unknown_skus[charge.sku] += charge.usd
                self.unknown_tokens[period] += abs(charge.amount)
            else:
                sums = self.accounts[Key(period, model, charge.experiment or "")][each]
                sums.billed_tokens += charge.amount
                sums.billed_usd += charge.usd
                sums.credits_usd += charge.credits_usd
                sums.rounding_usd += 0.5 / 10**places if charge.amount else 0.0
                sums.skus.add(charge.sku)

    def _period(self, day: date) -> Period:
        place = bisect_right(self._periods, day, key=lambda period: period.first)
        if place and day <= self._periods[place - 1].last:
            return self._periods[place - 1]
        return Period(day, day)


def _periods(charges: Iterable[Charge]) -> list[Period]:
    """A row of the console's cost table can span a month, and cannot be split into days."""
    merged: list[Period] = []
    for first, last in sorted({(charge.start.date(), charge.last_day) for charge in charges}):
        if merged and first <= merged[-1].last:
            merged[-1] = Period(merged[-1].first, max(last, merged[-1].last))
        else:
            merged.append(Period(first, last))
    return merged


def _rates(row: LedgerRow, policy: Policy, *, regional: bool) -> Rates:
    if rates := rates_for("google", row.model, policy, row.at, regional=regional):
        return rates
    raise ConfigError(f"{row.model} is unpriced; give its prices under `prices` in a --policy file")


def _tokens_by_meter(row: LedgerRow) -> dict[Meter, float]:
    return {
        Meter.INPUT: max(0, row.input_tokens - row.cached_tokens),
        Meter.CACHED: row.cached_tokens,
        Meter.OUTPUT: row.output_tokens + row.thought_tokens,
        Meter.STORAGE: row.token_hours,
    }
