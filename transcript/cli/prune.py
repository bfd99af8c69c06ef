import time

import click

from transcript.cli import options
from transcript.cli.output import say, say_json
from transcript.config import load_policy
from transcript.errors import ConfigError
from transcript.store import retention
from transcript.store.database import Database
from transcript.store.transcripts import Transcripts


@click.command("prune")
@click.option("--days", type=click.FloatRange(0), help="[default: the policy's retention_days]")
@click.option("--panes", "whole", is_flag=True, help="Also forget panes unseen for that long.")
@options.db
@options.policy
@options.as_json
def command(days: float | None, whole: bool, db: str | None, policy: str, as_json: bool) -> None:
    """Remove closed epochs and log entries older than the retention. The cost totals stay."""
    days = load_policy(policy).retention_days if days is None else days
    if days is None:
        raise ConfigError("the policy's retention_days is null, so pass --days")
    before = time.time() - days * 86_400
    with Database(db, create=False) as database:
        epochs = retention.prune(database, before)
        last_calls = Transcripts(database).last_calls() if whole else {}
        panes = sum(retention.forget(database, p) for p, at in last_calls.items() if at < before)
    if as_json:
        say_json({"epochs": epochs, "panes": panes})
    else:
        say(f"Removed {epochs:,} closed epochs" + (f" and {panes:,} panes." if whole else "."))
        say(f"The log now goes back {days:g} days at most.")
