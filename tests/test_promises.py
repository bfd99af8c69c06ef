"""What a release promises: its databases open whole. `data/` must never lose one."""

import json
import shutil
from pathlib import Path

import pytest

from tests.screens import NOW, log, rows
from transcript import Frame

DATA = Path(__file__).parent / "data"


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
    ("format", "policy"),
    [("0001", "transcript"), ("0002", "paced"), ("0003", "paced"), ("0004", "paced")],
)
def test_a_released_pane_resumes_warm_with_its_unsent_lines_and_its_pace(
    format, policy, start, cli, db, monkeypatch
):
    """Each release stored it after one call at NOW, and frames at 10 s and 20 s that had none."""
    monkeypatch.setattr("socket.gethostname", lambda: "box")  # where it was stored
    shutil.copy(DATA / f"format-{format}-unsent.db", db)
    pane = start(policy, "offline", prompt="Classify the pane.", adaptive=False).pane("build")
    result = pane.classify(Frame("compiling the arena", "make", at=NOW + 21, reads="nothing"))
    if policy == "paced":
        assert (result.source, result.due_at, result.due_for) == ("rules", NOW + 70, "heartbeat")
        result = pane.classify(Frame("compiling the arena", "make", at=NOW + 70, reads="nothing"))
    assert (result.source, result.state) == ("model", "warm")
    assert "compiling the lexer" in rows(db, "SELECT content FROM turns")[-1][0]
    assert cli("verify", "--db", db).code == cli("log", "--db", db).code == 0
