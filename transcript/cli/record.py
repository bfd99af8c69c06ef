import asyncio
from pathlib import Path

import click

from transcript.cli import options
from transcript.cli.output import plain, say
from transcript.cli.signals import until_signal
from transcript.config import DEFAULT
from transcript.errors import ConfigError
from transcript.lab.recorder import Recorder
from transcript.tmux.naming import NoSuchPaneError, open_pane
from transcript.tmux.pane_info import PaneInfo
from transcript.tmux.poller import Poller
from transcript.tmux.server import TmuxServer
from transcript.watch import policy as policies


@click.command("record")
@click.argument("file", type=options.FILE)
@click.option("--seconds", type=click.FloatRange(0), help="Stop after this long, or at Ctrl-C.")
@click.option("--pane", "panes", multiple=True, help="Only these, such as %3, api:1.0 or a window.")
@options.socket
@options.interval
@options.exclude_session
@options.exclude_command
@options.policy
def command(
    file: Path,
    seconds: float | None,
    panes: tuple[str, ...],
    socket: str | None,
    interval: float | None,
    exclude_session: tuple[str, ...],
    exclude_command: tuple[str, ...],
    policy: str,
) -> None:
    """Save tmux panes, redacted, to FILE, for `replay`, `bench`, `tune` and `eval`.

    Name it *.jsonl.gz to have it compressed.
    """
    if file.exists():
        raise ConfigError(f"{file} exists; name a new file")
    server = TmuxServer(socket)
    flags = {"exclude_sessions": exclude_session, "exclude_commands": exclude_command}
    loaded = policies.beside(policies.daemons(server.socket), policy, DEFAULT, **flags)
    listed = asyncio.run(server.panes())
    poller = Poller(server, loaded)
    recorder = Recorder(poller, [_tmux_id(name, listed) for name in panes], loaded.cleaning)
    if seconds is None:
        click.echo("Recording; Ctrl-C stops it.", err=True)
    asyncio.run(until_signal(recorder.run(file, interval or loaded.poll_s, seconds)))
    say(plain(f"Wrote {recorder.ticks:,} ticks to {file}. Read it before you share it."))


def _tmux_id(name: str, listed: list[PaneInfo]) -> str:
    try:
        return open_pane(name, listed).rpartition(":")[2]
    except NoSuchPaneError:
        click.echo(f"No pane {name!r} is open yet.", err=True)
        return name  # the recorder takes up an id or a place when it appears
