import click

from transcript.cli import options
from transcript.cli.output import plain, say, say_json
from transcript.pane import fence
from transcript.store.database import Database
from transcript.watch import stored_panes


@click.command("forget")
@click.argument("name", metavar="PANE")
@options.db
@options.as_json
def command(name: str, db: str | None, as_json: bool) -> None:
    """Remove a pane's turns, notes and summary for good. Its costs stay in the ledger."""
    with Database(db, create=False) as database:
        pane = stored_panes.find(database, name, prefer_open=False)  # this cannot be undone
        fence.forget(database, pane)
    if as_json:
        say_json({"forgotten": pane})
    else:
        say(plain(f"Forgot {pane}."))
