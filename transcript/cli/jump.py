import asyncio
import os
import sys

import click

from transcript.act.jump_order import next_in_need
from transcript.cli import options
from transcript.tmux import naming
from transcript.tmux.server import TmuxServer


@click.command("jump")
@click.argument("name", metavar="[PANE]", required=False)
@options.socket
def command(name: str | None, socket: str | None) -> None:
    """Go to PANE, such as %3, api:1.0 or a window's name.

    With no PANE, go to the one that has needed you longest, and from there to the next.
    """
    server = TmuxServer(socket)
    panes = asyncio.run(server.panes())
    key = next_in_need(server.socket, panes) if name is None else naming.open_pane(name, panes)
    pane = next(pane for pane in panes if pane.key == key)
    if asyncio.run(server.jump(pane)):
        return
    if sys.stdin.isatty() and sys.stdout.isatty() and not os.environ.get("TMUX"):
        os.execvp("tmux", ["tmux", "-S", server.socket, "attach-session", "-t", pane.session_id])
    click.echo("No client is attached; the pane is now its session's current one.", err=True)
