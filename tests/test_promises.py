"""What a release promises: its public surface stays, and its databases open whole.

`data/surface.txt` may gain lines. It must never lose one, nor `data/` a database.
"""

import dataclasses
import enum
import inspect
import json
import shutil
from pathlib import Path

import pytest
from pydantic import BaseModel

import transcript
from tests.daemon.fake_tmux import WatchedFake
from tests.screens import NOW, log, recording, rows
from transcript import Frame
from transcript.cli import COMMANDS, cli
from transcript.core.ledger_row import LedgerRow
from transcript.rules.reader import Reading
from transcript.store import ledger
from transcript.store.database import Database

DATA = Path(__file__).parent / "data"
# Under these the keys are data, not fields.
COUNTED = {"resets", "misses", "failures", "states", "activities", "confusion", "changes", "chosen"}
KEYED = {"groups", "panes", "agreement_by_depth"}


def python_surface():
    for name in transcript.__all__:
        thing = getattr(transcript, name)
        yield f"python {name}"
        if inspect.isfunction(thing):
            yield from parameters(name, thing)
        elif issubclass(thing, enum.Enum):
            yield from (f"python {name}.{member.name} = {member.value}" for member in thing)
        elif issubclass(thing, BaseModel):
            yield from (f"python {name}.{field}" for field in thing.model_fields)
        elif dataclasses.is_dataclass(thing):
            yield from parameters(name, thing)
        else:
            for member, value in vars(thing).items():
                if not member.startswith("_"):
                    yield f"python {name}.{member}"
                    yield from parameters(f"{name}.{member}", value) if callable(value) else ()
    yield from parameters("Classifier", transcript.Classifier)
    public = (name for name in ("verdict", "sure", "evidence") if hasattr(Reading, name))
    yield from (f"python Result.reading.{name}" for name in public)


def parameters(name, function):
    found = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    for place, each in enumerate(found):
        position = f", at {place}" if each.kind < each.VAR_POSITIONAL else ""
        yield f"python {name}({each.name}{position})"


def flags():
    for name in COMMANDS:
        for parameter in cli.get_command(None, name).params:
            yield from (f"flag {name} {flag}" for flag in parameter.opts if flag.startswith("-"))


def fields(path, value):
    if isinstance(value, list):
        for item in value:
            yield from fields(path, item)
    elif isinstance(value, dict):
        for key, item in value.items():
            yield f"json {path}.{key}"
            if key not in COUNTED:
                keyed = key in KEYED and isinstance(item, dict)
                yield from fields(f"{path}.{key}", list(item.values()) if keyed else item)


def json_fields(cli, start):
    short = recording("prompts")
    runs = [
        ["replay", short],
        ["classify"],
        ["show", "prompts-a"],
        ["stats"],
        ["verify"],
        ["status"],
        ["bench", short, "--policy", "hybrid", "--cache", "never"],
        ["tune", short, "--cache", "exact"],
        ["probe", "--tries", 1],
        ["eval", recording("repl")],
        ["prune"],
        ["forget", "cli"],
    ]
    for words in runs:
        yield from fields(words[0], cli(*words, "--json", stdin="Go? [y/N]").json)
    for line in cli("log", "--json").out.splitlines():
        yield from fields("log", json.loads(line))
    call = LedgerRow(
        at=1_797_098_400, kind="verdict", provider="vertex", model="gemini-3.1-flash-lite"
    )
    with Database("billed.db") as database, database.writing() as connection:
        ledger.add(connection, [dataclasses.replace(call, input_tokens=10**7, cached_tokens=10**6)])
    export = DATA / "billing/bigquery.jsonl"
    yield from fields("reconcile", cli("reconcile", export, "--db", "billed.db", "--json").json)
    daemon = WatchedFake(start(provider="offline"))
    daemon.poll("Go? [y/N]")
    yield from fields("watch", daemon.row())
    yield from fields("watch", daemon.events[0])


def test_the_public_names_flags_policy_keys_and_json_fields_are_those_promised(
    cli, start, tmp_path
):
    surface = sorted({*python_surface(), *flags(), *json_fields(cli, start)})
    promised = (DATA / "surface.txt").read_text().splitlines()
    (tmp_path / "surface.txt").write_text("\n".join(surface) + "\n")
    assert sorted(set(promised) - set(surface)) == [], "these were promised, and are gone"
    assert surface == promised, f"to promise the new ones too, copy {tmp_path}/surface.txt"


@pytest.mark.parametrize("name", ["format-0001.db"])
def test_a_released_database_opens_whole(name, cli, start, db):
    shutil.copy(DATA / name, db)
    stored = rows(db, "SELECT pane, epoch, number, content, reply, hash FROM turns")
    audit = cli("verify", "--db", db, "--json").json
    assert audit == {"ok": True, "panes": 2, "epochs": 3, "turns": 7, "faults": []}
    assert rows(db, "SELECT pane, epoch, number, content, reply, hash FROM turns") == stored

    stats = cli("stats", "--db", db, "--json").json
    assert (stats["calls"], stats["summaries"], stats["skipped_frames"]) == (8, 1, 1)
    assert stats["cost_usd"] == pytest.approx(0.0019848)
    shown = cli("show", "ask", "--db", db, "--json").json
    assert (shown["notes"], shown["verdict"]["activity"]) == (["Be brief."], "waiting")
    assert shown["summary"] == "Last output: 請求書を削除しますか? [y/N]"

    result = start(provider="offline").pane("build").classify(log(7, at=NOW + 7))
    assert (result.source, result.state) == ("model", "warm")
    assert cli("verify", "--db", db).code == 0


def test_the_verdicts_of_a_format_0001_database_are_in_the_log(cli, start, db):
    shutil.copy(DATA / "format-0001.db", db)
    start(provider="offline").pane("build").classify(log(6, at=NOW + 7), force=True)
    entries = list(map(json.loads, cli("log", "--db", db, "--json").out.splitlines()))
    assert [(each["id"], each["kind"]) for each in entries] == [
        ("ask", "state"),
        ("build", "state"),
        *[("build", "update")] * 5,
    ]
    question = {"prompt": "請求書を削除しますか? [y/N]", "options": ["yes", "no"]}
    assert entries[0]["question"] == question


def test_a_format_0002_database_opens_whole(cli, start, db):
    shutil.copy(DATA / "format-0002.db", db)
    audit = cli("verify", "--db", db, "--json").json
    assert audit == {"ok": True, "panes": 2, "epochs": 2, "turns": 4, "faults": []}
    stats = cli("stats", "--db", db, "--json").json
    assert (stats["calls"], stats["held_frames"]) == (5, 3)
    assert stats["saved_by_pacing_usd"] > 0
    entries = list(map(json.loads, cli("log", "api:1.0", "--db", db, "--json").out.splitlines()))
    assert [(each["window"], each["activity"], each["lasted_s"]) for each in entries] == [
        ("tests", "running", 4.5),
        ("tests", "waiting", 6.0),
        ("tests", None, None),
    ]
    assert rows(db, "SELECT * FROM forgotten") == [("gone", 1)]

    result = start(provider="offline").pane("build").classify(log(2))
    assert (result.source, result.state) == ("model", "warm")


@pytest.mark.parametrize(
    ("format", "policy"), [("0001", "transcript"), ("0002", "paced"), ("0003", "paced")]
)
def test_a_released_pane_resumes_warm_with_its_unsent_lines_and_its_pace(
    format, policy, start, cli, db
):
    """Each release stored it after one call at NOW, and frames at 10 s and 20 s that had none."""
    shutil.copy(DATA / f"format-{format}-unsent.db", db)
    pane = start(policy, "offline", prompt="Classify the pane.", stop_loss=False).pane("build")
    result = pane.classify(Frame("compiling the arena", "make", at=NOW + 21, reads="nothing"))
    if policy == "paced":
        assert (result.source, result.due_at, result.due_for) == ("rules", NOW + 70, "heartbeat")
        result = pane.classify(Frame("compiling the arena", "make", at=NOW + 70, reads="nothing"))
    assert (result.source, result.state) == ("model", "warm")
    assert "compiling the lexer" in rows(db, "SELECT content FROM turns")[-1][0]
    assert cli("verify", "--db", db).code == cli("log", "--db", db).code == 0
