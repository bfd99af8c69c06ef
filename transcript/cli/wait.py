import re
import time

import click

from transcript.cli import options
from transcript.daemon import status_file
from transcript.daemon.rows import ACTIVITY_ORDER

FAILED, NO_PANE, NO_DAEMON, TIMED_OUT = 3, 4, 5, 124

_LOOK_EVERY_S = 0.1


class _Unmet(click.ClickException):
    def __init__(self, exit_code: int, message: str) -> None:
        super().__init__(message)
        self.exit_code = exit_code  # type: ignore[misc]  # click reads it from the instance


def _activities(_context: object, _option: object, values: tuple[str, ...]) -> set[str]:
    wanted = {word for value in values for word in re.split(r"[|,]", value.lower())}
    if not wanted <= set(ACTIVITY_ORDER):
        raise click.BadParameter(f"use one or more of {', '.join(ACTIVITY_ORDER)}")
    return wanted


@click.command("wait")
@click.argument("name", metavar="PANE")
@click.option(
    "--until",
    multiple=True,
    default=["idle,waiting"],
    callback=_activities,
    help="idle, waiting, running or error; or several, with commas. [default: idle,waiting]",
)
@click.option(
    "--timeout",
    type=click.FloatRange(0),
    default=3600,
    show_default=True,
    help="In seconds; 0 waits for ever.",
)
@options.socket
def command(name: str, until: set[str], timeout: float, socket: str | None) -> None:
    """Block until PANE, such as %3 or work:1.0, is in a state, and print that state.

    \b
    Exit codes: 0    it is
                3    it stopped with an error, where idle was wanted
                4    there is no such pane, or it closed
                5    `transcript watch` is not running
                124  the time ran out
    """
    began, clock = time.time(), time.monotonic()
    while not timeout or time.monotonic() - clock < timeout:
        if (status := status_file.read(socket)) is None:
            raise _Unmet(NO_DAEMON, "`transcript watch` is not running; start it first")
        # Only a poll from after now counts: the keys just sent to the pane must have been seen.
        if status["polled_at"] > began:
            rows = [
                row for row in status["panes"] if name in (row["pane"], row["place"], row["id"])
            ]
            if not rows and not status["unclassified"]:
                raise _Unmet(NO_PANE, f"no pane {name} is being watched; it may have closed")
            for row in rows:
                name = row["id"]  # its place, and after a restart its tmux id, can go to another
                if row["activity"] in until and not row["pending"]:
                    click.echo(row["activity"])
                    return
                if row["activity"] == "error" and "idle" in until and not row["pending"]:
                    raise _Unmet(FAILED, f"{row['pane']} stopped with an error: {row['headline']}")
        time.sleep(_LOOK_EVERY_S)
    raise _Unmet(TIMED_OUT, f"still not {' or '.join(sorted(until))} after {timeout:g} s")
