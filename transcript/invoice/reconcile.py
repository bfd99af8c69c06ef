"""The report of `transcript reconcile`, which `--json` prints as it is.

Only real calls to Gemini and Vertex count. The ledger's tokens are priced again, each at its own
date. Costs are compared before credits, so that a free trial cannot hide a missing discount.
`pending_days` and `earlier_days` have calls, but lie after or before the export. `unbilled_models`
are only in the ledger, and `other_models` only in the export. Neither they nor `unknown_skus` are
in the totals. An arm is the calls that share an experiment's label. The invoice has no label on a
cache, so an arm's caches are costed from the ledger. `uncovered` has each label, or null for
none, under which the export bills many more tokens than the ledgers hold. Such an arm has no cost
per verdict, since the bill is also for verdicts that were not counted.
"""

import heapq
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator
from functools import reduce
from itertools import groupby
from math import fsum
from operator import or_
from typing import Any

from transcript.cost.prices import Rates
from transcript.invoice.comparison import Comparison, Key, Period
from transcript.invoice.discount import Account, Discount, Judgement, Sums, judge
from transcript.invoice.export import Export
from transcript.invoice.skus import Meter
from transcript.policy import Policy
from transcript.store.ledger_row import LedgerRow

# Beyond this share, extra tokens are not calls that timed out, and could reorder two arms.
_MOST_UNCOVERED = 0.1


def each_once(ledgers: Iterable[Iterable[LedgerRow]]) -> Iterator[LedgerRow]:
    """Ledgers in order of time, as one. A row that several have is a copy of one call."""
    moments = [
        ((at, Counter(rows)) for at, rows in groupby(ledger, lambda row: row.at))
        for ledger in ledgers
    ]
    for _, same in groupby(heapq.merge(*moments, key=lambda each: each[0]), lambda each: each[0]):
        yield from reduce(or_, (rows for _, rows in same)).elements()


def reconcile(
    export: Export, rows: Iterable[LedgerRow], policy: Policy, experiment: str | None = None
) -> dict[str, Any]:
    comparison = Comparison(export, policy, experiment)
    for row in rows:
        comparison.add_ledger_row(row)
    comparison.require_overlap()
    comparison.add_charges()
    accounts = {
        key: account
        for key, account in sorted(comparison.accounts.items())
        # Where the export cannot label an experiment, its days stand for it.
        if not experiment
        or (key.label in comparison.verdicts and (key.label or key in comparison.rates))
    }
    uncovered = _uncovered(accounts, comparison)
    findings = {
        key: judge(account, comparison.rates[key], comparison.unknown_tokens[key.period])
        for key, account in accounts.items()
    }
    return {
        "discount": _overall(findings.values()),
        "overcharge_usd": _usd(sum(found.overcharge_usd for found in findings.values())),
        **_dollars(_sums(accounts.values())),
        "time_zone": str(export.zone),
        "experiment": experiment,
        "labelled": comparison.labelled,
        "lines": list(_lines(accounts)),
        "checks": [
            _check(key, accounts[key], found, comparison.rates[key])
            for key, found in findings.items()
            if found.discount != Discount.NOTHING_CACHED
        ],
        "arms": list(_arms(comparison, findings, uncovered)),
        "uncovered": [{"experiment": label or None, **each} for label, each in uncovered.items()],
        "pending_days": sorted(map(str, comparison.pending_days)),
        "earlier_days": sorted(map(str, comparison.earlier_days)),
        "unknown_skus": {sku: _usd(usd) for sku, usd in sorted(comparison.unknown_skus.items())},
        "unbilled_models": sorted(comparison.unbilled_models),
        "other_models": sorted(comparison.other_models),
        "other_rows": export.other_rows,
    }


def _uncovered(accounts: dict[Key, Account], comparison: Comparison) -> dict[str, dict[str, int]]:
    """By tokens, since a missing discount adds dollars but no tokens."""
    by_label = defaultdict[str, list[Sums]](list)
    for key, account in accounts.items():
        by_label[key.label] += _sums([account], [Meter.INPUT, Meter.CACHED, Meter.OUTPUT])
    tokens = {label: _tokens(sums) for label, sums in sorted(by_label.items())}
    in_all = sum(each["ledger_tokens"] for each in tokens.values())
    return {
        label: each
        for label, each in tokens.items()
        if each["billed_tokens"] - each["ledger_tokens"]
        > _MOST_UNCOVERED * (each["ledger_tokens"] if label in comparison.verdicts else in_all)
    }


def _lines(accounts: dict[Key, Account]) -> Iterator[dict[str, Any]]:
    """One for each period, model and meter, over all labels."""
    groups = defaultdict[tuple[Period, str], list[Account]](list)
    for key, account in accounts.items():
        groups[key.period, key.model].append(account)
    for (period, model), group in groups.items():
        for meter in Meter:
            sums = _sums(group, [meter])
            if any(each != Sums() for each in sums):
                named = {"meter": meter, "skus": sorted({sku for s in sums for sku in s.skus})}
                yield _where(period, model) | named | _tokens(sums) | _dollars(sums)


def _check(key: Key, account: Account, found: Judgement, rates: Rates) -> dict[str, Any]:
    cached = account[Meter.CACHED]
    billed = cached.billed_usd / cached.billed_tokens if cached.billed_tokens >= 1 else None
    return {
        **_where(key.period, key.model),
        "experiment": key.label or None,
        "discount": found.discount,
        "reason": found.reason or None,
        **_tokens([cached]),
        "price_usd_per_million": _usd(rates.cached * 1e6),
        "billed_usd_per_million": None if billed is None else _usd(billed * 1e6),
        "overcharge_usd": _usd(found.overcharge_usd),
    }


def _arms(
    comparison: Comparison, findings: dict[Key, Judgement], uncovered: Container[str]
) -> Iterator[dict[str, Any]]:
    by_label = defaultdict[str, list[Key]](list)
    for key in findings:
        by_label[key.label].append(key)
    for label in sorted(by_label.keys() - {""}):
        accounts = [comparison.accounts[key] for key in by_label[label]]
        verdicts, caches_usd = comparison.verdicts.get(label, 0), comparison.caches_usd[label]
        usd = _total(_sums(accounts), "billed_usd") + caches_usd
        is_known = verdicts and label not in uncovered
        yield {
            "experiment": label,
            "discount": _overall(findings[key] for key in by_label[label]),
            "verdicts": verdicts,
            **_dollars(_sums(accounts)),
            "caches_usd": _usd(caches_usd),
            "usd_per_1000_verdicts": _usd(1000 * usd / verdicts) if is_known else None,
            "ledger_cached_share": _cached_share(accounts, "ledger_tokens"),
            "billed_cached_share": _cached_share(accounts, "billed_tokens"),
        }


def _cached_share(accounts: list[Account], tokens: str) -> float | None:
    cached = _total(_sums(accounts, [Meter.CACHED]), tokens)
    prompt = _total(_sums(accounts, [Meter.INPUT]), tokens) + cached
    return round(cached / prompt, 6) if prompt >= 1 else None


def _overall(findings: Iterable[Judgement]) -> Discount:
    found = {finding.discount for finding in findings}
    return next((each for each in Discount if each in found), Discount.NOTHING_CACHED)


def _usd(amount: float) -> float:
    """Rounded, so that the order of the export's rows leaves no trace."""
    return round(amount, 8)


def _sums(accounts: Iterable[Account], meters: Iterable[Meter] = Meter) -> list[Sums]:
    return [account[meter] for account in accounts for meter in meters]


def _total(sums: list[Sums], name: str) -> float:
    return fsum(getattr(each, name) for each in sums)


def _dollars(sums: list[Sums]) -> dict[str, float]:
    return {name: _usd(_total(sums, name)) for name in ("ledger_usd", "billed_usd", "credits_usd")}


def _tokens(sums: list[Sums]) -> dict[str, int]:
    return {name: round(_total(sums, name)) for name in ("ledger_tokens", "billed_tokens")}


def _where(period: Period, model: str) -> dict[str, str]:
    return {"day": str(period.first), "last_day": str(period.last), "model": model}
