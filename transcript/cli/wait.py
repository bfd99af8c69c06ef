import asyncio
import re
import time
from collections.abc import Sequence

import click

from transcript.cli import options
from transcript.cli.exit_codes import ExitError
from transcript.daemon import naming, status_file
from transcript.daemon.rows import ACTIVITY_ORDER, Status
from transcript.daemon.tmux import NoServerError, TmuxServer
from transcript.screen.escapes import printable

FAILED, NO_PANE, NO_DAEMON, TIMED_OUT = 3, 4, 5, 124

_LOOK_EVERY_S = 0.1
_ENDS = {"idle", "error"}


def _activities(_context: object, _option: object, values: tuple[str, ...]) -> set[str]:
    wanted = {word for value in values for word in re.split(r"[|,]", value.lower())}
    if not wanted <= set(ACTIVITY_ORDER):
        raise click.BadParameter(f"use one or more of {', '.join(ACTIVITY_ORDER)}")
    return wanted


@click.command("wait")
@click.argument("names", metavar="PANE...", nargs=-1, required=True)
@click.option(
    "--until",
    multiple=True,
    default=["idle,waiting"],
    callback=_activities,
    help="idle, waiting, running or error; or several, with commas. [default: idle,waiting]",
)
@click.option("--any", "any_one", is_flag=True, help="Of several panes, one is enough.")
@click.option("--all", "every", is_flag=True, help="All must be, at once. [default]")
@click.option(
    "--timeout",
    type=click.FloatRange(0),
    default=3600,
    show_default=True,
    help="In seconds; 0 waits for ever.",
)
@options.socket
def command(
    names: tuple[str, ...],
    until: set[str],
    any_one: bool,
    every: bool,
    timeout: float,
    socket: str | None,
) -> None:
    """Block until PANE, such as %3, api:1.0 or a window's name, is in a state, and print it.

    \b
    Exit codes: 0    it is
                3    it stopped with an error, where idle was wanted
                4    there is no such pane, or it closed
                5    `transcript watch` is not running
                124  the time ran out
    """
    if any_one and every:
        raise click.UsageError("choose one of --any and --all")
    began, clock = time.time(), time.monotonic()
    socket = _status(socket).get("socket", socket)
    panes = _resolve(names, socket)
    unmet = list(panes.values())
    while not timeout or time.monotonic() - clock < timeout:
        # Only a poll from after now counts: the keys just sent to the pane must have been seen.
        if (status := _status(socket))["polled_at"] > began:
            rows = {row["id"]: row for row in status["panes"] if not row["pending"]}
            met = [key for key in panes if key in rows and rows[key]["activity"] in until]
            unmet = [name for key, name in panes.items() if key not in met]
            if not unmet or (met and any_one):
                for key in met:
                    named = f"{printable(panes[key])} " if len(names) > 1 else ""
                    click.echo(named + rows[key]["activity"])
                return
            _raise_if_hopeless(panes, status, until)
        time.sleep(_LOOK_EVERY_S)
    which = f": {', '.join(unmet)}" if len(names) > 1 else ""
    raise ExitError(TIMED_OUT, f"still not {' or '.join(sorted(until))} after {timeout:g} s{which}")


def _status(socket: str | None) -> Status:
    if (status := status_file.read(socket)) is None:
        raise ExitError(NO_DAEMON, "`transcript watch` is not running; start it first")
    return status


def _resolve(names: Sequence[str], socket: str | None) -> dict[str, str]:
    """Each pane's key, and its name as typed. A name can pass to another pane, and a key cannot."""
    try:
        listed = asyncio.run(TmuxServer(status_file.socket_path(socket)).panes())
        return {naming.open_pane(name, listed): name for name in names}
    except (naming.NoSuchPaneError, NoServerError) as error:
        raise ExitError(NO_PANE, str(error)) from None


def _raise_if_hopeless(panes: dict[str, str], status: Status, until: set[str]) -> None:
    rows = {row["id"]: row for row in status["panes"]}
    for key, name in panes.items():
        if (row := rows.get(key)) is None:
            if not status["unclassified"]:
                raise ExitError(NO_PANE, f"no pane {name} is being watched; it may have closed")
        elif row["activity"] == "error" and not row["pending"] and until & _ENDS == {"idle"}:
            raise ExitError(FAILED, f"{name} stopped with an error: {row['headline']}")
