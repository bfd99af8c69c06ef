"""What `answer`, `send` and `read` share: their options, their pane and their exit codes."""

import asyncio
import json
import sys
from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from transcript.act.agent_turn import START_S, Turn
from transcript.act.control import PaneControl, RefusedError, UnconfirmedError
from transcript.cli import ExitError, options
from transcript.tmux import naming
from transcript.tmux.server import TmuxServer

UNCONFIRMED, ASKED, FAILED, NOT_STARTED, INTERRUPTED, UNCLEAR, TIMED_OUT = 3, 6, 7, 8, 9, 10, 124


def on_a_pane(act: Callable[..., None]) -> Callable[..., None]:
    """Adds PANE and the flags that say how to read it. They reach the command as one `control`."""

    @click.argument("name", metavar="PANE")
    @options.socket
    @click.option("--policy", help="For its agents and secrets. [default: the daemon's]")
    @click.option("--db", metavar="PATH|URL", help="For the pane's log. [default: the daemon's]")
    @wraps(act)
    def command(
        name: str, socket: str | None, policy: str | None, db: str | None, **others: Any
    ) -> None:
        try:
            act(open_control(name, socket, policy, db), **others)
        except UnconfirmedError as error:
            raise ExitError(UNCONFIRMED, str(error)) from None

    return command


def open_control(
    name: str, socket: str | None, policy: str | None, db: str | None = None
) -> PaneControl:
    server = TmuxServer(socket)
    key = naming.open_pane(name, asyncio.run(server.panes()))
    return asyncio.run(PaneControl.open(server, key, policy, db))


def piped(what: str, most_bytes: int) -> str:
    """Standard input, less the end of its last line."""
    data = sys.stdin.buffer.read(2 * most_bytes)
    if not data:
        raise RefusedError(f"there is no {what}, and nothing on standard input")
    try:
        return data.decode("utf-8-sig").removesuffix("\n").removesuffix("\r")
    except UnicodeDecodeError:
        raise RefusedError("standard input is not UTF-8 text, or is too long") from None


def report(turn: Turn, place: str, *, as_json: bool) -> None:
    """Print the reply, or fail with the exit code for how the turn stands."""
    if as_json:
        click.echo(json.dumps(turn))
    elif turn["reply"]:
        click.echo(turn["reply"])
    match turn["outcome"]:
        case "waiting":
            asked = turn["dialog"]["prompt"] if turn["dialog"] else turn["headline"]
            raise ExitError(ASKED, f"{place} is asking a question: {asked}")
        case "error":
            raise ExitError(FAILED, f"{place} has failed: {turn['headline']}")
        case "not_started":
            raise ExitError(
                NOT_STARTED, f"{place} took the prompt, but has not started in {START_S:g} s"
            )
        case "interrupted":
            raise ExitError(INTERRUPTED, f"{place} was interrupted: {turn['headline']}")
        case "unclear":
            raise ExitError(UNCLEAR, f"{place} may not have finished: {turn['headline']}")
        case "running":
            raise ExitError(TIMED_OUT, f"{place} has not finished its turn: {turn['headline']}")
        case "finished" if not turn["reply"]:
            click.echo(f"{place} shows no reply.", err=True)
        case "finished" if not turn["whole"]:
            click.echo("The start of this reply could not be found.", err=True)
