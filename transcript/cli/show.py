import json
import time
from typing import Any

import click

from transcript.cli import options
from transcript.cli.output import (
    COLOURS,
    SIMULATED,
    clock,
    counts,
    plain,
    say,
    say_json,
    table,
    usd,
)
from transcript.cost.totals import Totals
from transcript.engine.epoch import Epoch
from transcript.engine.machine import state_at
from transcript.errors import ConfigError
from transcript.store.ledger import Selection
from transcript.store.ledger_sums import add_up
from transcript.store.transcripts import Transcripts
from transcript.watch import stored_panes

_EPOCHS_SHOWN = 10


@click.command("show")
@click.argument("name", metavar="PANE")
@click.option("--turns", "with_turns", is_flag=True, help="Print the turns, as they were sent.")
@click.option("--epoch", type=click.IntRange(1), help="Those of this epoch, not of the open one.")
@options.socket
@options.db
@options.as_json
def command(
    name: str,
    with_turns: bool,
    epoch: int | None,
    socket: str | None,
    db: str | None,
    as_json: bool,
) -> None:
    """Show a pane's verdict, summary and epochs. PANE is %3, api:1.0, a name, a title or an id."""
    with stored_panes.opened(db, socket) as database:
        pane, store = stored_panes.find(database, name, socket), Transcripts(database)
        stored = store.load(pane)
        transcript, turns = Epoch.of(stored), store.turns(pane, epoch or stored.epoch)
        last = store.turns(pane, stored.epoch) if epoch else turns
        if epoch and not turns:
            raise ConfigError(f"pane {pane} has no epoch {epoch}")
        shown: dict[str, Any] = {
            "pane": pane,
            "name": stored_panes.labels(database, [pane])[pane],
            "state": state_at(time.time(), transcript.answered_at, transcript.checkpoint.idle_s),
            "verdict": json.loads(last[-1]["reply"]) if last else None,
            "summary": store.summary(pane),
            "notes": transcript.notes,
            "transcript_tokens": transcript.checkpoint.input_tokens,
            "epochs": [
                {key: row[key] for key in ("number", "at", "reason", "provider", "model", "turns")}
                for row in store.epochs(pane)
            ],
            "turns": [
                {key: row[key] for key in ("number", "at", "content", "reply")} for row in turns
            ],
            "stats": Totals.of(add_up(database, Selection(pane=pane), "pane")[pane]).as_json(),
        }
    if as_json:
        say_json(shown)
        return
    _print(shown)
    for turn in shown["turns"] if with_turns or epoch else ():
        say()
        say(plain(f"Turn {turn['number']}, {clock(turn['at'])}", "bold"))
        for line in turn["content"].split("\n"):
            say(plain(line, "cyan" if line.startswith("@") else ""))
        say(plain(turn["reply"], "magenta"))


def _print(shown: dict[str, Any]) -> None:
    verdict, stats, epochs = shown["verdict"] or {}, shown["stats"], shown["epochs"]
    activity = str(verdict.get("activity", ""))
    said = f"{activity}: {verdict.get('headline') or ''}" if activity else json.dumps(verdict)
    facts = [
        ("Pane", shown["name"]),
        *([("Id", shown["pane"])] if shown["pane"] != shown["name"] else []),
        ("Verdict", plain(said if verdict else "none yet", COLOURS.get(activity, ""))),
        *([("Summary", shown["summary"])] if shown["summary"] else []),
        *(("Note", note) for note in shown["notes"]),
        ("Transcript", f"{shown['transcript_tokens']:,} tokens; {shown['state']} now"),
        (
            "Cost",
            f"{usd(stats['cost_usd'])} for {stats['calls']:,} call{'s' * (stats['calls'] != 1)}",
        ),
        ("Resets", counts(stats["resets"])),
    ]
    say(table(("", ""), facts, left=2))
    rows = [
        (each["number"], clock(each["at"]), each["reason"], each["model"], each["turns"])
        for each in epochs[-_EPOCHS_SHOWN:]
    ]
    say("", table(("Epoch", "Opened", "Why", "Model", "Turns"), rows, left=4))
    if len(epochs) > _EPOCHS_SHOWN:
        say(f"and {len(epochs) - _EPOCHS_SHOWN:,} before those, which --json lists")
    if stats["simulated"]:
        say(SIMULATED)
