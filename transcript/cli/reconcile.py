from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import groupby
from pathlib import Path
from typing import Any

import click
from rich.console import RenderableType
from rich.constrain import Constrain

from transcript.cli import options
from transcript.cli.output import percent, plain, say, say_json, table, usd
from transcript.config import load_policy
from transcript.errors import ConfigError
from transcript.invoice.discount import Discount
from transcript.invoice.export import read_export
from transcript.invoice.reconcile import each_once, reconcile
from transcript.store import ledger
from transcript.store.database import Database

_WIDTH = 80
_NAMED = 10  # items of a list that are printed; the JSON has them all
_ARMS_ABREAST = 3
_ANSWERS = {
    Discount.GIVEN: "Yes: cached tokens were billed at the cached price.",
    Discount.LIKELY: "Probably: enough tokens were billed at the cached price, but not only yours.",
    Discount.NOT_GIVEN: "No: cached tokens were not all billed at the cached price.",
    Discount.UNCLEAR: "Unclear: this export cannot show how cached tokens were billed.",
    Discount.NOTHING_CACHED: "The ledger has no cached tokens on these days.",
}
_LEFT_OUT = {
    "pending_days": "In the ledger after the export ends",
    "earlier_days": "In the ledger before the export begins",
    "unbilled_models": "In the ledger but under no SKU of the export",
    "other_models": "Other models in the export, left out",
}


@click.command("reconcile")
@click.argument("file", type=options.FILE)
@click.option("--experiment", metavar="LABEL", help="Only the calls with this label.")
@click.option(
    "--date-order",
    type=click.Choice(["dmy", "mdy"], case_sensitive=False),
    help="How to read 01/02/2027.",
)
@click.option(
    "--decimal",
    type=click.Choice(["point", "comma"], case_sensitive=False),
    help="The decimal mark, to read 1,234.",
)
@click.option(
    "--time-zone",
    metavar="ZONE",
    help="Of the export's days. [default: UTC for BigQuery, America/Los_Angeles for the console]",
)
@click.option(
    "--db",
    "dbs",
    multiple=True,
    metavar="PATH|URL",
    help="Repeat it for each host's database. [default: $TRANSCRIPT_DB or yours]",
)
@options.policy
@options.as_json
def command(
    file: Path,
    experiment: str | None,
    dbs: tuple[str, ...],
    policy: str,
    as_json: bool,
    **spelling: str | None,
) -> None:
    """Compare the ledger with a Google Cloud billing export, CSV or JSON.

    Fails if cached tokens were not billed at the cached price, or if the export bills much more
    than the ledgers hold.
    """
    prices, export = load_policy(policy), read_export(file, **spelling)
    with ExitStack() as stack:
        databases = [stack.enter_context(Database(db, create=False)) for db in dbs or [None]]
        report = reconcile(export, each_once(map(ledger.rows, databases)), prices, experiment)
    if as_json:
        say_json(report)
    else:
        for part in (*_days(report), *_arms(report["arms"]), *_notes(report), *_answer(report)):
            say(Constrain(part, _WIDTH) if part else "")
    if report["discount"] == Discount.NOT_GIVEN:
        overcharge = usd(report["overcharge_usd"])
        raise ConfigError(f"the invoice did not give the cache discount: {overcharge} too much")
    if report["uncovered"]:
        raise ConfigError(
            "the export covers more than the ledgers do; pass --db for each host, or narrow the"
            " export to these calls"
        )


def _days(report: dict[str, Any]) -> Iterator[RenderableType]:
    headers = ("Day", "SKU", "Ledger tokens", "Billed tokens", "Ledger", "Billed")
    by_model = sorted(report["lines"], key=lambda line: line["model"])
    for model, lines in groupby(by_model, key=lambda line: line["model"]):
        rows = [
            (
                _when(line),
                line["meter"],
                f"{line['ledger_tokens']:,}",
                f"{line['billed_tokens']:,}",
                usd(line["ledger_usd"]),
                usd(line["billed_usd"]),
            )
            for line in lines
        ]
        yield plain(f"{model}, by day in {report['time_zone']}", "bold")
        yield table(headers, rows, left=2)
        yield ""


def _arms(arms: list[dict[str, Any]]) -> Iterator[RenderableType]:
    for first in range(0, len(arms), _ARMS_ABREAST):
        shown = arms[first : first + _ARMS_ABREAST]
        columns = [_arm(arm) for arm in shown]
        rows = [(name, *(column[name] for column in columns)) for name in columns[0]]
        yield table(("Experiment", *(arm["experiment"] for arm in shown)), rows)
        yield ""


def _arm(arm: dict[str, Any]) -> dict[str, str]:
    each = arm["usd_per_1000_verdicts"]
    return {
        "Verdicts": f"{arm['verdicts']:,}",
        "Cached, in the ledger": percent(arm["ledger_cached_share"]),
        "Cached, as billed": percent(arm["billed_cached_share"]),
        "Calls, in the ledger": usd(arm["ledger_usd"]),
        "Calls, as billed": usd(arm["billed_usd"]),
        "Caches, in the ledger": usd(arm["caches_usd"]),
        "Per 1,000 verdicts": "-" if each is None else usd(each),
        "Discount": arm["discount"].replace("_", " "),
    }


def _notes(report: dict[str, Any]) -> Iterator[RenderableType]:
    credits = f", before {usd(-report['credits_usd'])} of credits" if report["credits_usd"] else ""
    yield plain(f"Ledger {usd(report['ledger_usd'])}, billed {usd(report['billed_usd'])}{credits}.")
    if report["experiment"] and not report["labelled"]:
        yield plain("The export has no labels, so it shows all calls on this arm's days.")
    for each in report["uncovered"]:
        label = f" labelled {each['experiment']}" if each["experiment"] else " with no label"
        yield plain(
            f"The export covers more than the ledgers do: {each['billed_tokens']:,} tokens"
            f"{label * report['labelled']} against {each['ledger_tokens']:,}."
            " Those have no cost per verdict.",
            "bold",
        )
    for name, what in _LEFT_OUT.items():
        if report[name]:
            yield plain(f"{what}: {_some(report[name])}.")
    if unknown := [f"{sku[:200]} ({usd(cost)})" for sku, cost in report["unknown_skus"].items()]:
        yield plain(f"Unknown SKUs, left out: {_some(unknown)}.")
    if report["other_rows"]:
        yield plain(f"Rows of other services and tax, left out: {report['other_rows']:,}.")
    yield ""


def _answer(report: dict[str, Any]) -> Iterator[RenderableType]:
    yield plain(_ANSWERS[report["discount"]], "bold")
    places = defaultdict[tuple[str, str], list[str]](list)
    for check in report["checks"]:
        if reason := check["reason"]:
            label = f" ({check['experiment']})" if check["experiment"] else ""
            places[check["discount"], reason].append(_when(check) + label)
    for (discount, reason), days in places.items():
        yield plain(f"{discount.replace('_', ' ').capitalize()} on {_some(days)}: {reason}.")


def _when(line: dict[str, str]) -> str:
    return (
        line["day"] if line["day"] == line["last_day"] else f"{line['day']} to {line['last_day']}"
    )


def _some(items: list[str]) -> str:
    items = list(dict.fromkeys(items))
    more = f" and {len(items) - _NAMED:,} more" if len(items) > _NAMED else ""
    return ", ".join(items[:_NAMED]) + more
