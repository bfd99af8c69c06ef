import json

import click

from transcript.cli import ExitError, options
from transcript.screen.escapes import printable
from transcript.tmux.naming import NoSuchPaneError
from transcript.tmux.server import NoServerError
from transcript.watch import waiting

_EXIT_CODES = {
    waiting.PaneFailedError: 3,
    NoSuchPaneError: 4,
    NoServerError: 4,
    waiting.NoDaemonError: 5,
    waiting.WaitTimeoutError: 124,
}


def _states(_context: object, _option: object, values: tuple[str, ...]) -> set[str]:
    wanted = {word for value in values for word in value.lower().split(",")}
    if not wanted <= set(waiting.STATES):
        raise click.BadParameter(f"use one or more of {', '.join(waiting.STATES)}")
    return wanted


@click.command("wait")
@click.argument("names", metavar="PANE...", nargs=-1, required=True)
@click.option(
    "--until",
    multiple=True,
    default=["idle,waiting"],
    callback=_states,
    help="Any of idle, waiting, running, error and finished, with commas. [default: idle,waiting]",
)
@click.option("--any", "any_one", is_flag=True, help="Of several panes, one is enough.")
@options.timeout
@options.socket
@options.as_json
def command(
    names: tuple[str, ...],
    until: set[str],
    any_one: bool,
    timeout: float,
    socket: str | None,
    as_json: bool,
) -> None:
    """Block until PANE, such as %3, api:1.0 or a window's name, is in a state, and print it.

    \b
    Exit codes: 0    it is
                3    it stopped with an error, where idle or finished was wanted
                4    there is no such pane, or it closed
                5    `transcript watch` is not running
                124  the time ran out
    """
    try:
        met = waiting.wait(names, until, socket, timeout, any_one=any_one)
    except tuple(_EXIT_CODES) as error:
        raise ExitError(_EXIT_CODES[type(error)], str(error)) from None
    for name, (state, row) in met.items():
        line = f"{printable(name)} {state}" if len(names) > 1 else state
        click.echo(json.dumps({"name": name, "reached": state, **row}) if as_json else line)
