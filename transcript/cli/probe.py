from contextlib import closing
from typing import Any

import click

from transcript.cli import options
from transcript.cli.output import ask_to_spend, percent, plain, progress, say, say_json, table, usd
from transcript.cli.signals import unwinding_on_signals
from transcript.config import load_policy
from transcript.connect import connect
from transcript.cost.ledger import LedgerWriter
from transcript.lab.probe import REPLY_TOKENS, Probe, behaviour, recommendation
from transcript.store.database import Database


@click.command("probe")
@click.option("--tries", type=click.IntRange(1, 50), default=5, show_default=True, help="Of each.")
@click.option(
    "--pause",
    type=click.FloatRange(0, 60),
    default=0.5,
    show_default=True,
    help="Seconds between calls, for the cache to be written.",
)
@options.db
@options.policy
@options.provider
@options.yes
@options.as_json
@unwinding_on_signals()
def command(
    tries: int,
    pause: float,
    db: str | None,
    policy: str,
    provider: str | None,
    yes: bool,
    as_json: bool,
) -> None:
    """Measure how your provider's cache behaves, with filler text, and recommend a policy."""
    loaded = load_policy(policy)
    limit = loaded.max_output_tokens or REPLY_TOKENS
    loaded = loaded.model_copy(update={"max_output_tokens": limit})
    with closing(connect(provider, loaded)) as adapter, Database(db) as database:
        ledger = LedgerWriter(database, adapter, loaded)
        probe = Probe(adapter, ledger, loaded, tries, 0 if adapter.simulated else pause)
        if not adapter.simulated:
            most = probe.most_usd()
            cost = "an unknown price" if most is None else f"a cost of at most {usd(most)}"
            calls = probe.experiments * (tries + 1)
            ask_to_spend(f"This makes up to {calls} calls to {adapter.model}, at {cost}.", yes=yes)
        findings = []
        with progress("Probing", probe.experiments) as advance, closing(probe.run()) as run:
            for measurement in run:
                findings.append(measurement)
                advance()

    policy, why = recommendation(findings)
    report = {
        "provider": adapter.name,
        "model": adapter.model,
        "simulated": adapter.simulated,
        "experiments": [measurement.as_json() for measurement in findings],
        "behaviour": behaviour(findings),
        "policy": policy,
        "cost_usd": ledger.totals()["cost_usd"],
    }
    if as_json:
        say_json(report)
    else:
        _print(report)
        say(plain(f"Use the {policy} policy: {why}.", "bold"))


def _print(report: dict[str, Any]) -> None:
    rows = [
        (e["name"], f"{e['tokens']:,}", f"{e['hits']} of {e['tries']}", percent(e["share"]))
        for e in report["experiments"]
        if not e["skipped"]
    ]
    say(table(("Experiment", "Tokens", "Hits", "Reused in a hit"), rows))
    for each in report["experiments"]:
        if each["skipped"]:
            say(plain(f"Not tried, {each['name']}: {each['skipped']}"))
    cost = usd(report["cost_usd"]) + (", simulated" if report["simulated"] else "")
    say(f"\nThe nearest --cache for bench and tune is {report['behaviour']}. This cost {cost}.")
