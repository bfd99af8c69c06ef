import time

import click

from transcript.cli import options
from transcript.cli.output import say, say_json
from transcript.config import load_policy
from transcript.store import retention
from transcript.store.database import Database


@click.command("prune")
@click.option("--days", type=click.FloatRange(0), help="For all text. [default: its own retention]")
@click.option("--panes", "whole", is_flag=True, help="Also forget panes unseen for that long.")
@options.db
@options.policy
@options.as_json
def command(days: float | None, whole: bool, db: str | None, policy: str, as_json: bool) -> None:
    """Remove the epochs and log entries that are past their retention. The cost totals stay.

    Text has the retention of the policy that wrote it. What an earlier release stored gets that of
    --policy.
    """
    override = days is not None
    kept = days if override else load_policy(policy).retention_days
    with Database(db, create=False) as database:
        now = time.time()
        epochs, panes = retention.prune(database, now, kept, whole_panes=whole, override=override)
    if as_json:
        say_json({"epochs": epochs, "panes": panes})
    else:
        say(f"Removed {epochs:,} epochs" + (f" and {panes:,} panes." if whole else "."))
