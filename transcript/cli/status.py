import json
import re

import click

from transcript.cli import options
from transcript.watch import status_file
from transcript.watch.rows import ACTIVITY_ORDER, Status, counts

_PANES_NAMED = 3
_PUBLIC = ("problem", "panes", "stats")


@click.command("status")
@options.socket
@options.as_json
def command(socket: str | None, as_json: bool) -> None:
    """Print one short line about the panes that `transcript watch` is watching."""
    status = status_file.read(socket)
    if as_json:
        shown = {name: value for name, value in (status or {}).items() if name in _PUBLIC}
        counted = {"counts": counts(status)} if status else {}
        click.echo(json.dumps({"running": status is not None, **counted, **shown}))
    else:
        click.echo(line(status))


def line(status: Status | None) -> str:
    """tmux expands formats in this, so it holds nothing from a screen and no `#`."""
    if status is None:
        return "transcript: not running"
    if status["problem"]:
        return "transcript: no tmux server" if not status["panes"] else "transcript: not responding"
    found = {word: f"{count} {word}" for word, count in counts(status).items()}
    parts = [found.pop(activity) for activity in ACTIVITY_ORDER if activity in found]
    if places := [row["place"] for row in status["panes"] if row["activity"] == "waiting"]:
        names = " ".join(re.sub(r"[^\w:.-]", "_", place)[-20:] for place in places[:_PANES_NAMED])
        parts[0] += f" ({names})"
    said = "; ".join(filter(None, (", ".join(parts), *found.values()))) or "no panes"
    by_rules = any(row["source"] == "fallback" for row in status["panes"])
    return said + (" [rules]" if by_rules else "")
