import asyncio
import os
import sys

import click

from transcript.cli import options
from transcript.daemon import actions, naming, status_file
from transcript.daemon.jump_order import next_in_need
from transcript.daemon.tmux import TmuxServer


@click.command("jump")
@click.argument("name", metavar="[PANE]", required=False)
@options.socket
def command(name: str | None, socket: str | None) -> None:
    """Go to PANE, such as %3, api:1.0 or a window's name.

    With no PANE, go to the one that has needed you longest, and from there to the next.
    """
    server = TmuxServer(status_file.socket_path(socket))
    panes = asyncio.run(server.panes())
    key = next_in_need(server.socket, panes) if name is None else naming.open_pane(name, panes)
    if asyncio.run(actions.jump(server, key)):
        return
    if sys.stdin.isatty() and sys.stdout.isatty() and not os.environ.get("TMUX"):
        session = next(pane.session_id for pane in panes if pane.key == key)
        os.execvp("tmux", ["tmux", "-S", server.socket, "attach-session", "-t", session])
    click.echo("No client is attached; the pane is now its session's current one.", err=True)
