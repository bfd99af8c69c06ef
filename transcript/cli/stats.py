import csv
import re
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from typing import Any, TextIO

import click

from transcript.cli import options, panes
from transcript.cli.output import SIMULATED, counts, latency, percent, say, say_json, table, usd
from transcript.cli.page import Page
from transcript.core.ledger_row import LedgerRow
from transcript.cost.totals import Totals
from transcript.daemon.naming import NoSuchPaneError
from transcript.errors import ConfigError
from transcript.screen.escapes import printable
from transcript.store import ledger
from transcript.store.database import Database

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
_GROUPS: dict[str, Callable[[LedgerRow], str]] = {
    "pane": lambda row: row.pane or "(shared)",
    "host": lambda row: row.host,
    "model": lambda row: row.model,
    "experiment": lambda row: row.experiment or "(none)",
    "day": lambda row: time.strftime("%Y-%m-%d", time.localtime(row.at)),
}


def _since(_context: object, _option: object, text: str | None) -> float | None:
    if text is None:
        return None
    if span := re.fullmatch(r"(\d+(?:\.\d+)?) ?([smhdw])", text.strip().lower()):
        return time.time() - float(span[1]) * _UNITS[span[2]]
    try:
        day = time.strftime("%Y-%m-%d") if text.lower() == "today" else text
        return datetime.fromisoformat(day).timestamp()
    except (ValueError, OverflowError):
        raise click.BadParameter("write today, a span such as 2h or 7d, or 2026-12-31") from None


@click.command("stats")
@click.argument("name", metavar="[PANE]", required=False)
@click.option("--since", callback=_since, help="today, a span such as 2h or 7d, or an ISO date.")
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

    totals, groups, page = Totals(), defaultdict[str, Totals](Totals), Page()
    with Database(db, create=False) as database:
        pane = name  # the ledger keeps the ids of forgotten panes
        with suppress(NoSuchPaneError):
            pane = name and panes.find(database, name)
        # Simulated dollars are never added to real ones.
        kinds = ledger.simulated_or_not(database, since=since, pane=pane)
        if name and not ledger.simulated_or_not(database, pane=pane):
            raise ConfigError(f"the ledger has nothing for a pane {name!r}")
        simulated = simulated or kinds == {True}
        for row in ledger.rows(database, since=since, pane=pane, simulated=simulated):
            totals.add(row)
            groups[_GROUPS[by](row)].add(row)
            if html:
                page.add(row)
        labels = panes.labels(database, groups) if by == "pane" else {}

    overall = totals.as_json()
    grouped = {group: each.as_json() for group, each in sorted(groups.items())}
    for group, label in labels.items():
        grouped[group]["name"] = label
    if html:
        html.write(page.render(overall, facts(overall)))
    elif as_json:
        say_json(overall | {"by": by, "groups": grouped})
    elif as_csv:
        _write_csv(by, grouped | {"(total)": overall | ({"name": ""} if by == "pane" else {})})
    else:
        _print(overall, by, grouped)
        if len(kinds) > 1 and not simulated:
            say("Offline calls are left out; --simulated shows them.")


def facts(stats: dict[str, Any]) -> list[tuple[str, str]]:
    """The report's lines, for the terminal and the page."""

    def dollars(**parts: str) -> str:
        return ", ".join(
            f"{word.replace('_', ' ')} {usd(stats[key])}" for word, key in parts.items()
        )

    spent = {part: f"{part}_usd" for part in ("verdicts", "caches", "summaries", "probes")}
    spent = {part: key for part, key in spent.items() if stats[key]}
    unpriced = (
        f"; {stats['unpriced_calls']:,} calls are unpriced" if stats["unpriced_calls"] else ""
    )
    sources = {s: f"saved_by_{s}_usd" for s in ("explicit_cache", "implicit_cache", "deltas")}
    share = f"; these cost {percent(stats['share_of_stateless'])} of that"
    tokens = "{cached_tokens:,} read from cache, {written_tokens:,} written, {fresh_tokens:,} fresh"
    return [
        ("Calls", f"{stats['calls']:,}, of which {stats['warm_calls']:,} warm"),
        ("Failures", counts(stats["failures"])),
        ("Skipped", f"{stats['skipped_frames']:,} unchanged frames, not counted in the saving"),
        ("Input tokens", tokens.format(**stats)),
        ("Output tokens", "{output_tokens:,}, and {thought_tokens:,} of thought".format(**stats)),
        ("Hit rate", f"{percent(stats['hit_rate'])} of warm calls"),
        ("Misses", f"{counts(stats['misses'])}; {usd(stats['rebilled_usd'])} re-billed"),
        ("Resets", counts(stats["resets"])),
        ("Latency", latency(stats)),
        ("Cost", usd(stats["cost_usd"]) + (f" ({dollars(**spent)})" if spent else "") + unpriced),
        ("Stateless", usd(stats["stateless_usd"]) + (share if stats["stateless_usd"] else "")),
        ("Saved by", dollars(**sources)),
    ]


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
