import asyncio
from contextlib import suppress
from pathlib import Path

import click

from transcript.cli import options
from transcript.cli.output import plain, say, say_json
from transcript.errors import TranscriptError
from transcript.pane import fence
from transcript.tmux.naming import NamedPane
from transcript.tmux.server import TmuxServer
from transcript.watch import policy, status_file, stored_panes
from transcript.watch.fences import all_text


@click.command("forget")
@click.argument("name", metavar="PANE")
@options.socket
@options.db
@options.as_json
def command(name: str, socket: str | None, db: str | None, as_json: bool) -> None:
    """Remove a pane's turns, notes and summary for good. Its costs stay in the ledger."""
    status_file.remove_abandoned()
    with stored_panes.opened(db, socket) as database:
        pane = stored_panes.find(database, name, socket, prefer_open=False)  # it cannot be undone
        if server := NamedPane(pane).server:
            fence.exclude(database, pane, _live_lines(pane, socket or server[1]))
        fence.forget(database, pane)
    if as_json:
        say_json({"forgotten": pane})
    else:
        say(plain(f"Forgot {pane}."))


def _live_lines(key: str, socket: str) -> tuple[str, ...]:
    """A tmux pane may hold more than any daemon has seen."""
    with suppress(TranscriptError, OSError):  # it has closed, or is another host's
        if Path(socket).is_socket():
            tmux = TmuxServer(socket)
            chosen = policy.chosen(policy.daemons(tmux.socket))
            text = asyncio.run(all_text(tmux, asyncio.run(tmux.pane(key)), chosen))
            return fence.lines_in(text, chosen.cleaning)
    return ()
