import csv
import re
import sys
from contextlib import suppress
from itertools import chain
from typing import Any, TextIO

import click
from rich.table import Table
from rich.text import Text

from transcript.cli import options
from transcript.cli.output import (
    COLOURS,
    SIMULATED,
    clock,
    counts,
    percent,
    plain,
    say,
    say_json,
    table,
    usd,
)
from transcript.cli.stats_lines import advice, agreement, facts
from transcript.cost.totals import Totals
from transcript.errors import ConfigError
from transcript.pane import pacing
from transcript.screen.escapes import printable
from transcript.store.database import Database
from transcript.store.ledger import Disagreement, Selection, disagreements, has_rows
from transcript.store.ledger_sums import GROUPS, add_up
from transcript.tmux.naming import NoSuchPaneError
from transcript.watch import stored_panes

_Stats = dict[str, Any]  # the fields of `Totals.as_json`

_DISAGREEMENTS_SHOWN = 10
_TURN_LINES_SHOWN = 10


@click.command("stats")
@click.argument("name", metavar="[PANE]", required=False)
@options.since
@click.option("--by", type=click.Choice(GROUPS), default="pane", show_default=True)
@click.option("--simulated", is_flag=True, help="Report the offline calls, not the real ones.")
@click.option(
    "--disagreements",
    "disagreeing",
    is_flag=True,
    help="List the last calls in which the model contradicted sure rules.",
)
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
    disagreeing: bool,
    as_csv: bool,
    html: TextIO | None,
    db: str | None,
    as_json: bool,
) -> None:
    """Report tokens, cost and savings from the ledger, overall or for PANE."""
    if as_csv + as_json + (html is not None) > 1:
        raise click.UsageError("choose one of --json, --csv and --html")
    if disagreeing and (as_csv or html or simulated):
        raise click.UsageError("--disagreements does not go with --csv, --html or --simulated")

    with Database(db, create=False) as database:
        selection = Selection(since, _pane(database, name) if name else None)
        if disagreeing:
            _list_disagreements(database, selection, as_json=as_json)
            return
        # Simulated dollars are never added to real ones.
        simulated = simulated or not has_rows(database, selection._replace(simulated=False))
        left_out = not simulated and has_rows(database, selection._replace(simulated=True))
        selection = selection._replace(simulated=simulated)
        sums = add_up(database, selection, "day" if html else by)
        overall = Totals.of(chain(*sums.values())).as_json()
        if html:
            from transcript.cli.page import render  # its templates are slow to load

            html.write(render(database, selection, overall))
            return
        grouped = {group: Totals.of(sums[group]).as_json() for group in sorted(sums)}
        if by == "pane":
            for pane, label in stored_panes.labels(database, grouped).items():
                grouped[pane]["name"] = label

    if as_json:
        say_json(overall | {"by": by, "groups": grouped})
    elif as_csv:
        _write_csv(by, grouped | {"(total)": overall | ({"name": ""} if by == "pane" else {})})
    else:
        _print(overall, by, grouped)
        if left_out:
            say("Offline calls are left out; --simulated shows them.")


def _pane(database: Database, name: str) -> str:
    pane = name  # the ledger keeps the ids of forgotten panes
    with suppress(NoSuchPaneError):
        pane = stored_panes.find(database, name)
    if not has_rows(database, Selection(pane=pane)):
        raise ConfigError(f"the ledger has nothing for a pane {name!r}")
    return pane


def _print(overall: _Stats, by: str, grouped: dict[str, _Stats]) -> None:
    if not grouped:
        say("The ledger has no calls in that time.")
        return
    say(table(("", ""), facts(overall), left=2))
    if by == "cause":
        say("", _cause_table(grouped, overall["cost_usd"]))
    elif len(grouped) > 1 or by != "pane":
        say("", _group_table(by, grouped))
    if warning := advice(overall):
        say(Text(f"\n{warning}", "yellow"))
    if overall["simulated"]:
        say(f"\n{SIMULATED}")


def _group_table(by: str, grouped: dict[str, _Stats]) -> Table:
    examined = any(each["sure_calls"] for each in grouped.values())
    headers = by.title(), "Calls", "Hits", "Cost", "Re-billed", "Of stateless"
    rows = [
        (
            each.get("name", group),
            f"{each['calls']:,}",
            percent(each["hit_rate"]),
            usd(each["cost_usd"]),
            usd(each["rebilled_usd"]),
            percent(each["share_of_stateless"]),
            *([percent(agreement(each))] if examined else []),
        )
        for group, each in grouped.items()
    ]
    return table((*headers, *(["Agreed"] if examined else [])), rows)


def _cause_table(grouped: dict[str, _Stats], bill_usd: float | None) -> Table:
    """The dearest first. It has no savings: those of pacing are booked to whatever call is next."""
    meanings = {row.reason: row.guard.__doc__ or "" for row in pacing.TABLE}
    rows = [
        (
            cause,
            meanings.get(cause, ""),
            f"{each['calls'] + each['summaries']:,}",
            usd(each["cost_usd"]),
            percent(each["cost_usd"] / bill_usd if bill_usd and each["cost_usd"] else None),
        )
        for cause, each in sorted(grouped.items(), key=lambda pair: -(pair[1]["cost_usd"] or 0))
        if each["calls"] or each["summaries"] or each["cost_usd"]
    ]
    return table(("Cause", "", "Calls", "Cost", "Of the bill"), rows, left=2)


def _list_disagreements(database: Database, selection: Selection, *, as_json: bool) -> None:
    found = disagreements(database, selection, _DISAGREEMENTS_SHOWN)
    names = stored_panes.labels(database, (call.pane for call, _ in found))
    if as_json:
        shared = ("at", "pane", "model", "rules_activity", "model_activity")
        listed = [
            {key: getattr(call, key) for key in shared}
            | {"name": names[call.pane], "turn": turn and dict(turn)}
            for call, turn in found
        ]
        say_json({"disagreements": listed})
    elif not found:
        say("No call that was compared with sure rules has contradicted them in that time.")
        say("Offline calls are not compared, nor are those with both your own prompt and schema.")
    else:
        for each in found:
            _print_disagreement(each, names[each.call.pane])
        say("`transcript show PANE --epoch N` has the whole turns, and those before them.")


def _print_disagreement(disagreement: Disagreement, name: str) -> None:
    call, turn = disagreement
    where = "epoch {epoch}, turn {number}".format(**turn) if turn else "its turn is no longer kept"
    say(plain(f"{clock(call.at)}  {name}", "bold") + plain(f"  {where}"))
    rules, model = (
        plain(activity, COLOURS.get(activity or "", ""))
        for activity in (call.rules_activity, call.model_activity)
    )
    say(plain("The rules read ") + rules + plain(f", and {call.model} said ") + model + ".")
    if turn:
        lines = turn["content"].split("\n")
        for line in ["..."] * (len(lines) > _TURN_LINES_SHOWN) + lines[-_TURN_LINES_SHOWN:]:
            say(plain(f"  {line}", "cyan" if line.startswith("@") else ""))
        say(plain(f"  {turn['reply']}", "magenta"))
    say()


def _write_csv(by: str, grouped: dict[str, _Stats]) -> None:
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow([by, *grouped["(total)"]])
    for group, stats in grouped.items():
        cells = (counts(value) if isinstance(value, dict) else value for value in stats.values())
        writer.writerow(_as_text(c) if isinstance(c, str) else c for c in (group, *cells))


def _as_text(cell: str) -> str:
    """A spreadsheet would run what starts like a formula, also after a separator of its own."""
    return re.sub(r"(^|;)(?=[\s\"]*[=+\-@])", r"\1'", printable(cell))
