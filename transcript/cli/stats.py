import csv
import re
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TextIO

import click

from transcript.cli import options, panes
from transcript.cli.output import SIMULATED, counts, percent, say, say_json, table, usd
from transcript.cli.stats_lines import facts
from transcript.core.ledger_row import LedgerRow, RowSum
from transcript.cost.totals import Totals
from transcript.daemon.naming import NoSuchPaneError
from transcript.errors import ConfigError
from transcript.screen.escapes import printable
from transcript.store.database import Database
from transcript.store.ledger import Selection, has_rows
from transcript.store.ledger_sums import by_day, by_owner

_GROUPS: dict[str, Callable[[LedgerRow], str]] = {
    "pane": lambda row: row.pane or "(shared)",
    "host": lambda row: row.host,
    "model": lambda row: row.model,
    "experiment": lambda row: row.experiment or "(none)",
    "day": lambda row: time.strftime("%Y-%m-%d", time.localtime(row.at)),
}


@click.command("stats")
@click.argument("name", metavar="[PANE]", required=False)
@options.since
@click.option("--by", type=click.Choice(_GROUPS), default="pane", show_default=True)
@click.option("--simulated", is_flag=True, help="Report the offline calls, not the real ones.")
@click.option("--csv", "as_csv", is_flag=True, help="Print a row for each group.")
@click.option(
    "--html",
    type=click.File("w", encoding="utf-8", lazy=True),
    is_flag=False,
    flag_value="-",
    metavar="[FILE]",
    help="Write a page with charts.",
)
@options.db
@options.as_json
def command(
    name: str | None,
    since: float | None,
    by: str,
    simulated: bool,
    as_csv: bool,
    html: TextIO | None,
    db: str | None,
    as_json: bool,
) -> None:
    """Report tokens, cost and savings from the ledger, overall or for PANE."""
    if as_csv + as_json + (html is not None) > 1:
        raise click.UsageError("choose one of --json, --csv and --html")

    with Database(db, create=False) as database:
        selection = Selection(since, _pane(database, name) if name else None)
        sums = list((by_day if by == "day" else by_owner)(database, selection))
        # Simulated dollars are never added to real ones.
        kinds = {alike.row.simulated for alike in sums}
        simulated = simulated or kinds == {True}
        sums = [alike for alike in sums if alike.row.simulated == simulated]
        overall = Totals.of(sums).as_json()
        if html:
            from transcript.cli.page import render  # its templates are slow to load

            selection = selection._replace(simulated=simulated)
            html.write(render(database, selection, overall))
            return
        grouped = _grouped(sums, by)
        for group, label in (panes.labels(database, grouped) if by == "pane" else {}).items():
            grouped[group]["name"] = label

    if as_json:
        say_json(overall | {"by": by, "groups": grouped})
    elif as_csv:
        _write_csv(by, grouped | {"(total)": overall | ({"name": ""} if by == "pane" else {})})
    else:
        _print(overall, by, grouped)
        if len(kinds) > 1 and not simulated:
            say("Offline calls are left out; --simulated shows them.")


def _pane(database: Database, name: str) -> str:
    pane = name  # the ledger keeps the ids of forgotten panes
    with suppress(NoSuchPaneError):
        pane = panes.find(database, name)
    if not has_rows(database, Selection(pane=pane)):
        raise ConfigError(f"the ledger has nothing for a pane {name!r}")
    return pane


def _grouped(sums: list[RowSum], by: str) -> dict[str, dict[str, Any]]:
    groups = defaultdict[str, Totals](Totals)
    for alike in sums:
        groups[_GROUPS[by](alike.row)].add_sum(alike)
    return {group: totals.as_json() for group, totals in sorted(groups.items())}


def _print(overall: dict[str, Any], by: str, grouped: dict[str, dict[str, Any]]) -> None:
    if not grouped:
        say("The ledger has no calls in that time.")
        return
    say(table(("", ""), facts(overall), left=2))
    if len(grouped) > 1 or by != "pane":
        rows = [
            (
                each.get("name", group),
                f"{each['calls']:,}",
                percent(each["hit_rate"]),
                usd(each["cost_usd"]),
                usd(each["rebilled_usd"]),
                percent(each["share_of_stateless"]),
            )
            for group, each in grouped.items()
        ]
        say("", table((by.title(), "Calls", "Hits", "Cost", "Re-billed", "Of stateless"), rows))
    if overall["simulated"]:
        say(f"\n{SIMULATED}")


def _write_csv(by: str, grouped: dict[str, dict[str, Any]]) -> None:
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow([by, *grouped["(total)"]])
    for group, stats in grouped.items():
        cells = (counts(value) if isinstance(value, dict) else value for value in stats.values())
        writer.writerow(_as_text(c) if isinstance(c, str) else c for c in (group, *cells))


def _as_text(cell: str) -> str:
    """A spreadsheet would run what starts like a formula, also after a separator of its own."""
    return re.sub(r"(^|;)(?=[\s\"]*[=+\-@])", r"\1'", printable(cell))
