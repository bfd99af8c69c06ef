import asyncio
import os
import sys
from collections.abc import Sequence

import click

from transcript.cli import options
from transcript.daemon import actions, naming, status_file
from transcript.daemon.pane_info import PaneInfo
from transcript.daemon.rows import PaneRow, rank
from transcript.daemon.tmux import TmuxServer
from transcript.errors import TranscriptError


@click.command("jump")
@click.argument("name", metavar="[PANE]", required=False)
@options.socket
def command(name: str | None, socket: str | None) -> None:
    """Go to PANE, such as %3, api:1.0 or a window's name.

    With no PANE, go to the one that has needed you longest, and from there to the next.
    """
    server = TmuxServer(status_file.socket_path(socket))
    panes = asyncio.run(server.panes())
    key = _next_in_need(server.socket, panes) if name is None else naming.open_pane(name, panes)
    if asyncio.run(actions.jump(server, key)):
        return
    if sys.stdin.isatty() and sys.stdout.isatty() and not os.environ.get("TMUX"):
        session = next(pane.session_id for pane in panes if pane.key == key)
        os.execvp("tmux", ["tmux", "-S", server.socket, "attach-session", "-t", session])
    click.echo("No client is attached; the pane is now its session's current one.", err=True)


def _next_in_need(socket: str, panes: Sequence[PaneInfo]) -> str:
    if (status := status_file.read(socket)) is None:
        raise TranscriptError("`transcript watch` is not running; start it, or name a pane")
    looked_at = {pane.key: pane.looked_at for pane in panes}
    if not (queue := [row["id"] for row in _in_need(status["panes"]) if row["id"] in looked_at]):
        raise TranscriptError("no pane needs you")
    here = max((n for n, key in enumerate(queue) if looked_at[key]), default=-1)
    return queue[(here + 1) % len(queue)]


def _in_need(rows: Sequence[PaneRow]) -> list[PaneRow]:
    needy = [row for row in rows if row["activity"] in ("waiting", "error") or row["unseen"]]
    return sorted(needy, key=rank)
