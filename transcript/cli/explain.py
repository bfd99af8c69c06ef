import asyncio
import time
from collections.abc import Iterator
from pathlib import Path

import click

from transcript.act.explanation import Explanation, explain
from transcript.cli import options
from transcript.cli.acting import open_control
from transcript.cli.output import COLOURS, plain, say, say_json, table
from transcript.lab.recorder import save_case
from transcript.watch import status_file
from transcript.watch.rows import ACTIVITY_ORDER, Status, span

_WINNERS = {"rules": "the rules", "model": "the model", "both": "both, since they agree"}


@click.command("explain")
@click.argument("name", metavar="PANE")
@click.option("--save", type=options.FILE, help="Append the redacted screen to this recording.")
@click.option(
    "--label",
    type=click.Choice(ACTIVITY_ORDER, case_sensitive=False),
    help="What the saved pane is really doing.",
)
@click.option("--policy", help="Read the pane with this policy's rules, in place of the daemon.")
@options.socket
@options.as_json
def command(
    name: str,
    save: Path | None,
    label: str | None,
    policy: str | None,
    socket: str | None,
    as_json: bool,
) -> None:
    """Say how PANE is read and on what evidence, what the model said, and when it is asked next.

    If the reading is wrong, --save FILE --label STATE keeps the screen as a case for `eval`.
    """
    if (save is None) != (label is None):
        raise click.UsageError("--save and --label go together")
    control = open_control(name, socket, policy)
    status = status_file.read(control.tmux.socket)
    found = explain(control, None if policy else status)
    if not found["watched"]:
        asyncio.run(control.look_for_motion())
        found = explain(control, None)
    if save and label:
        asyncio.run(save_case(control, save, label))
        click.echo(f"Saved as {label}. Read {save} before you share it.", err=True)
    if as_json:
        say_json(found)
        return
    activity = plain(found["activity"], COLOURS[found["activity"]])
    say(plain(f"{found['pane']} {found['place']}"), activity, plain(found["headline"]))
    say(table(["", ""], _lines(found, bool(status and status["model"])), left=2))
    if not found["watched"]:
        say(plain(f"This is the rules' reading alone: {_why_alone(status, policy)}.", "dim"))


def _lines(found: Explanation, has_model: bool) -> Iterator[tuple[str, str]]:
    reading = found["reading"]
    trust = f"sure ({reading['grade']})" if reading["sure"] else "a guess"
    yield "Rules", f"{reading['activity']}, {trust}"
    yield from (("", f"- {evidence}") for evidence in reading["evidence"])
    if found["report"]:
        yield "Its report", found["report"]
    if not (found["watched"] and has_model):
        return
    simulated = " (offline, so simulated)" if found["simulated"] else ""
    said = found["model_said"]
    yield "Model", f"last said {said}{simulated}" if said else "has said nothing yet"
    if found["error"]:
        yield "", f"- its last call failed: {found['error']}"
    yield "Winner", _WINNERS[found["winner"]]
    if found["call_at"] is None:
        yield "Next call", "none until the pane changes"
    else:
        wait_s = found["call_at"] - time.time()
        when = f"in {span(wait_s)}" if wait_s >= 1 else "now"
        yield "Next call", f"{when} ({found['due_for']})"


def _why_alone(status: Status | None, policy: str | None) -> str:
    if policy:
        return "--policy was given"
    if status is None:
        return "`transcript watch` is not running"
    return status["problem"] or "`transcript watch` has no reading of this pane"
