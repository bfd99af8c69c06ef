"""The ledger beside a billing export: by day and SKU, and by experiment."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Any, NamedTuple

from transcript.core.forecast import Rates
from transcript.core.ledger_row import Kind, LedgerRow
from transcript.core.policy import Policy
from transcript.cost.prices import rates_for
from transcript.errors import ConfigError
from transcript.invoice.discount import Account, Discount, Finding, Sums, judge
from transcript.invoice.export import Charge, Export
from transcript.invoice.skus import Meter, family, meter

_GOOGLE = ("gemini", "vertex")


class _Period(NamedTuple):
    first: date
    last: date


class _Key(NamedTuple):
    period: _Period
    model: str
    label: str  # empty where the export would show none


@dataclass(slots=True)
class _Arm:
    verdicts: int = 0
    caches_usd: float = 0.0
    meters: defaultdict[Meter, Sums] = field(default_factory=lambda: defaultdict(Sums))
    findings: list[Finding] = field(default_factory=list)


def reconcile(
    export: Export, entries: Iterable[LedgerRow], policy: Policy, experiment: str | None = None
) -> dict[str, Any]:
    """The public fields, which docs/reconcile.md lists."""
    comparison = _Comparison(export, policy, experiment)
    for entry in entries:
        comparison.add_entry(entry)
    comparison.require_overlap()
    comparison.add_charges()
    return comparison.report()


class _Comparison:
    def __init__(self, export: Export, policy: Policy, experiment: str | None) -> None:
        self._export, self._policy, self._experiment = export, policy, experiment
        self._billed_models = {family(charge.sku) for charge in export.charges} - {None}
        self._labelled = any(charge.experiment for charge in export.charges)
        self._start = min(charge.start for charge in export.charges)
        self._last_day = max(charge.last_day for charge in export.charges)
        self._periods = _periods(charge for charge in export.charges if meter(charge.sku))

        self._accounts = defaultdict[_Key, Account](Account)
        self._arms = defaultdict[str, _Arm](_Arm)
        self._rates: dict[str, Rates] = {}
        self._call_labels: set[str] = set()
        self._earlier: set[date] = set()
        self._pending: set[date] = set()
        self._unbilled_models: set[str] = set()
        self._other_models: set[str] = set()
        self._unknown = defaultdict[str, float](float)
        self._unknown_tokens = defaultdict[_Period, float](float)
        self._left_out = Counter[str]()

    def add_entry(self, entry: LedgerRow) -> None:
        if entry.kind == Kind.SKIPPED:
            return
        at = datetime.fromtimestamp(entry.at, self._export.zone)
        if entry.simulated or entry.provider not in _GOOGLE:
            self._left_out["simulated" if entry.simulated else "of other providers"] += 1
        elif self._experiment and entry.experiment != self._experiment:
            self._left_out["without that label"] += 1
        elif at < self._start:
            self._earlier.add(at.date())
        elif at.date() > self._last_day:
            self._pending.add(at.date())
        elif (model := family(entry.model)) and model in self._billed_models:
            self._book(entry, at.date(), model)
        else:
            self._unbilled_models.add(entry.model)

    def _book(self, entry: LedgerRow, day: date, model: str) -> None:
        if model not in self._rates:
            self._rates[model] = _rates(entry.model, self._policy)
        # Only Vertex takes labels, and only on calls: a cache's creation and storage have none.
        arm = (entry.experiment or "") if self._labelled and entry.provider == "vertex" else ""
        label = "" if entry.kind == Kind.CACHE else arm
        account = self._accounts[_Key(self._period(day), model, label)]
        usd = 0.0
        for each, tokens in _metered(entry).items():
            cost = tokens * getattr(self._rates[model], each)
            account.meters[each].ledger_tokens += tokens
            account.meters[each].ledger_usd += cost
            usd += cost
        if day == self._last_day:
            account.late_tokens += entry.cached_tokens
        if entry.kind == Kind.CACHE:
            self._arms[arm].caches_usd += usd
        else:
            self._arms[arm].verdicts += entry.kind == Kind.VERDICT
            self._call_labels.add(label)

    def require_overlap(self) -> None:
        if self._call_labels:
            return
        if self._unbilled_models:
            raise ConfigError(
                f"the export has no SKU for the ledger's {min(self._unbilled_models)};"
                f" it bills {min(charge.sku for charge in self._export.charges)[:100]!r}"
            )
        if days := self._earlier | self._pending:
            raise ConfigError(
                f"the export covers {self._start:%Y-%m-%d %H:%M} to {self._last_day}, and has none"
                f" of the ledger's calls ({min(days)} to {max(days)}); it can lag by a day"
            )
        labelled = f" labelled {self._experiment!r}" if self._experiment else ""
        counts = ", ".join(f"{count:,} {why}" for why, count in sorted(self._left_out.items()))
        raise ConfigError(
            f"the ledger has no real call to Gemini or Vertex{labelled}"
            + (f"; entries left out: {counts}" if counts else "")
        )

    def add_charges(self) -> None:
        charges = self._export.charges
        # Google gives six places, but a spreadsheet saves only those that it shows.
        places = next((n for n in range(2, 6) if all(round(c.usd, n) == c.usd for c in charges)), 6)
        rounding = 0.5 / 10**places
        for charge in charges:
            model, each, label = family(charge.sku), meter(charge.sku), charge.experiment or ""
            period = self._period(charge.start.date())
            if model and model not in self._rates:
                self._other_models.add(model)
            elif not (model and each):
                self._unknown[charge.sku] += charge.usd
                self._unknown_tokens[period] += abs(charge.amount)
            else:
                self._accounts[_Key(period, model, label)].meters[each].add(
                    Sums(
                        billed_tokens=charge.amount,
                        billed_usd=charge.usd,
                        credits_usd=charge.credits_usd,
                        rounding_usd=rounding if charge.amount else 0.0,
                        skus={charge.sku},
                    )
                )

    def report(self) -> dict[str, Any]:
        lines = defaultdict[tuple[_Period, str, Meter], Sums](Sums)
        findings: dict[_Key, Finding] = {}
        checks = []
        total = Sums()
        for key, account in sorted(self._accounts.items()):
            if self._experiment and key.label not in self._call_labels:
                continue
            found = judge(account, self._rates[key.model], self._unknown_tokens[key.period])
            findings[key] = found
            self._arms[key.label].findings.append(found)
            for each, sums in account.meters.items():
                line, arm = lines[key.period, key.model, each], self._arms[key.label]
                for into in (total, line, arm.meters[each]):
                    into.add(sums)
            if found.discount != Discount.NOTHING_CACHED:
                checks.append(_check(key, account, found, self._rates[key.model]))
        ordered = sorted(lines, key=lambda key: (*key[:2], list(Meter).index(key[2])))
        return {
            "discount": _overall(findings.values()),
            "overcharge_usd": _usd(sum(found.overcharge_usd for found in findings.values())),
            **_dollars(total),
            "time_zone": str(self._export.zone),
            "experiment": self._experiment,
            "labelled": self._labelled,
            "lines": [_line(*key, lines[key]) for key in ordered if lines[key] != Sums()],
            "checks": checks,
            "arms": [
                _arm(name, arm) for name, arm in sorted(self._arms.items()) if name and arm.findings
            ],
            "pending_days": sorted(map(str, self._pending)),
            "earlier_days": sorted(map(str, self._earlier)),
            "unknown_skus": {sku: _usd(usd) for sku, usd in sorted(self._unknown.items())},
            "unbilled_models": sorted(self._unbilled_models),
            "other_models": sorted(self._other_models),
            "other_rows": self._export.other_rows,
        }

    def _period(self, day: date) -> _Period:
        place = bisect_right(self._periods, day, key=lambda period: period.first)
        if place and day <= self._periods[place - 1].last:
            return self._periods[place - 1]
        return _Period(day, day)


def _periods(charges: Iterable[Charge]) -> list[_Period]:
    """A row of the console's cost table can span a month, and cannot be split into days."""
    merged: list[_Period] = []
    for first, last in sorted({(charge.start.date(), charge.last_day) for charge in charges}):
        if merged and first <= merged[-1].last:
            merged[-1] = _Period(merged[-1].first, max(last, merged[-1].last))
        else:
            merged.append(_Period(first, last))
    return merged


def _rates(model: str, policy: Policy) -> Rates:
    if rates := rates_for("google", model, policy):
        return rates
    raise ConfigError(f"{model} is unpriced; give its prices under `prices` in a --policy file")


def _metered(entry: LedgerRow) -> dict[Meter, float]:
    return {
        Meter.INPUT: max(0, entry.input_tokens - entry.cached_tokens),
        Meter.CACHED: entry.cached_tokens,
        Meter.OUTPUT: entry.output_tokens + entry.thought_tokens,
        Meter.STORAGE: entry.token_hours,
    }


def _overall(findings: Iterable[Finding]) -> Discount:
    found = {finding.discount for finding in findings}
    return next((each for each in Discount if each in found), Discount.NOTHING_CACHED)


def _usd(amount: float) -> float:
    """Rounded, so that the order of the export's rows leaves no trace."""
    return round(amount, 8)


def _dollars(sums: Sums) -> dict[str, float]:
    return {name: _usd(getattr(sums, name)) for name in ("ledger_usd", "billed_usd", "credits_usd")}


def _where(period: _Period, model: str) -> dict[str, str]:
    return {"day": str(period.first), "last_day": str(period.last), "model": model}


def _tokens(sums: Sums) -> dict[str, int]:
    return {"ledger_tokens": round(sums.ledger_tokens), "billed_tokens": round(sums.billed_tokens)}


def _line(period: _Period, model: str, each: Meter, sums: Sums) -> dict[str, Any]:
    named = {"meter": each, "skus": sorted(sums.skus)}
    return _where(period, model) | named | _tokens(sums) | _dollars(sums)


def _check(key: _Key, account: Account, found: Finding, rates: Rates) -> dict[str, Any]:
    cached = account.meters[Meter.CACHED]
    billed = cached.billed_usd / cached.billed_tokens if cached.billed_tokens >= 1 else None
    return {
        **_where(key.period, key.model),
        "experiment": key.label or None,
        "discount": found.discount,
        "reason": found.reason or None,
        **_tokens(cached),
        "price_usd_per_million": _usd(rates.cached * 1e6),
        "billed_usd_per_million": None if billed is None else _usd(billed * 1e6),
        "overcharge_usd": _usd(found.overcharge_usd),
    }


def _arm(name: str, arm: _Arm) -> dict[str, Any]:
    total, prompt, cached = Sums(), Sums(), arm.meters[Meter.CACHED]
    for each, sums in arm.meters.items():
        total.add(sums)
        if each in (Meter.INPUT, Meter.CACHED):
            prompt.add(sums)
    whole = total.billed_usd + arm.caches_usd
    return {
        "experiment": name,
        "discount": _overall(arm.findings),
        "verdicts": arm.verdicts,
        **_dollars(total),
        "caches_usd": _usd(arm.caches_usd),
        "usd_per_1000_verdicts": _usd(1000 * whole / arm.verdicts) if arm.verdicts else None,
        "ledger_cached_share": _share(cached.ledger_tokens, prompt.ledger_tokens),
        "billed_cached_share": _share(cached.billed_tokens, prompt.billed_tokens),
    }


def _share(part: float, whole: float) -> float | None:
    return round(part / whole, 6) if whole >= 1 else None
