import json
import re
from collections import Counter

import click

from transcript.cli import options
from transcript.daemon import status_file as boards

_PANES_NAMED = 3


@click.command("status")
@options.socket
@options.as_json
def command(socket: str | None, as_json: bool) -> None:
    """Print one short line about the panes that `transcript watch` is watching."""
    board = boards.read(socket)
    if as_json:
        shown = {name: board[name] for name in ("problem", "panes", "stats")} if board else {}
        click.echo(json.dumps({"running": board is not None, **shown}))
    else:
        click.echo(line(board))


def line(board: boards.Board | None) -> str:
    """tmux expands formats in this, so it holds nothing from a screen and no `#`."""
    if board is None:
        return "transcript: not running"
    if board["problem"]:
        return "transcript: no tmux server" if not board["panes"] else "transcript: not responding"
    counts = Counter(row["activity"] for row in board["panes"])
    parts = [f"{counts[activity]} {activity}" for activity in boards.ORDER if counts[activity]]
    if counts["waiting"]:
        places = [row["place"] for row in board["panes"] if row["activity"] == "waiting"]
        names = " ".join(re.sub(r"[^\w:.-]", "_", place)[-20:] for place in places[:_PANES_NAMED])
        parts[0] += f" ({names})"
    by_rules = any(row["source"] == "fallback" for row in board["panes"])
    return (", ".join(parts) or "no panes") + (" [rules]" if by_rules else "")
