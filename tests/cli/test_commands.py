import csv
import gzip
import io
import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.lab.ticks import first
from tests.loopback import Act, error
from tests.screens import log, recording, rows
from transcript import Frame
from transcript.cli import COMMANDS

TICKS = [{"t": n, "pane": "p", "text": text} for n, text in enumerate(["$", "$ make", "Go? [y/N]"])]
JSONL = "".join(f"{json.dumps(tick)}\n" for tick in TICKS)


def test_replay_show_verify_prune_and_forget_work_on_one_database(cli):
    replayed = cli("replay", recording("build"), recording("repl"), "--json")
    assert "Replaying: 186 of 186" in replayed.err and replayed.json["share_of_stateless"] < 0.6
    shown = cli("show", "build-a", "--json").json
    assert (shown["verdict"]["activity"], shown["epochs"][0]["reason"]) == ("error", "first_call")
    assert "@keyframe bash" in cli("show", "build-a", "--epoch", 1).out
    assert cli("verify", "--json").json["turns"] == replayed.json["calls"]

    cost = cli("stats", "--json").json["cost_usd"]
    assert cli("prune", "--json").json == {"epochs": 0, "panes": 0}
    assert cli("prune", "--days", 0, "--json").json["epochs"] > 0
    assert (
        cli("forget", "build-a").code == 0 and "the newest are repl-a" in cli("show", "build-a").err
    )
    assert cli("verify").out.startswith("OK") and cli("stats", "--json").json["cost_usd"] == cost
    assert cli("prune", "--days", 0, "--panes", "--json").json["panes"] == 1


def test_classify_reads_a_file_or_stdin_and_continues_the_transcript(cli):
    Path("screen.txt").write_bytes(b"caf\xe9\r\nOverwrite? [y/N]\r\n")
    assert cli("classify", "screen.txt").out.startswith("waiting Overwrite? [y/N]")
    second = cli("classify", "--json", stdin="me@host:~$ ").json
    assert (second["verdict"]["activity"], second["state"], second["simulated"]) == (
        "idle",
        "warm",
        True,
    )


def test_a_model_that_gives_no_verdict_is_a_failure_that_says_why(cli, server):
    server.script.extend([error(400, "API key not valid.")] * 4)
    ran = cli("classify", stdin="Go? [y/N]")
    assert (ran.code, ran.out[:7]) == (1, "waiting") and "API key not valid" in ran.err
    Path("r.jsonl").write_text(JSONL)
    assert "gave no verdict: rejected" in cli("replay", "r.jsonl", "-y").err


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["show", "x"], "there is no database here yet"),
        (["replay", "nope.jsonl"], "nope.jsonl: No such file"),
        (["classify", "--policy", "hybird"], "did you mean hybrid?"),
        (["classify", "--provider", "gemini"], "set GEMINI_API_KEY"),
        (["classify", "--provider", "palm"], "no provider named 'palm'"),
        (["classify", "--prompt", "nope.md"], "nope.md: No such file"),
        (["stats", "--since", "01/02/2026"], "2026-12-31"),
        (["wait", "%1", "--until", "done"], "use one or more of"),
        (["frobnicate"], "No such command"),
    ],
)
def test_an_error_is_one_line_and_a_non_zero_exit(cli, words, message):
    ran = cli(*words)
    assert ran.code and ran.err.count("\n") == 1 and message in ran.err


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_help(cli, name):
    assert cli(name, "--help").out.startswith(f"Usage: transcript {name}")


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("r.jsonl", JSONL.encode() + b'{"t": 9, "pane": "p"}', "line 4: text: Field required"),
        ("r.jsonl", b"t,pane,text\n", "line 1: Invalid JSON"),
        ("r.jsonl", b"\n", "holds no ticks"),
        ("r.jsonl", gzip.compress(JSONL.encode()), "name it *.gz"),
        ("r.jsonl.gz", gzip.compress(JSONL.encode())[:-9], "cut short"),
        ("r.jsonl.gz", JSONL.encode(), "Not a gzipped file"),
    ],
    ids=range(6),
)
def test_a_bad_recording_is_refused_before_anything_is_spent(cli, server, name, data, message):
    Path(name).write_bytes(data)
    assert message in cli("replay", name).err and not server.calls


def test_a_recording_as_windows_saves_it_is_the_same_and_two_files_do_not_share_a_pane(cli):
    Path("a.jsonl").write_text(JSONL)
    Path("b.jsonl").write_bytes(JSONL.replace("\n", "\r\n\r\n").encode("utf-8-sig"))
    panes = cli("replay", "a.jsonl", "b.jsonl", "--json").json["panes"]
    assert panes["p"]["activities"] == panes["p#2"]["activities"] == {"idle": 2, "waiting": 1}


def test_verify_fails_on_a_tampered_database(cli, start, db):
    with start(provider="offline") as classifier:
        classifier.pane("a").classify("marmalade")
    Path(db).write_bytes(Path(db).read_bytes().replace(b"marmalade", b"margarine"))
    ran = cli("verify", "--db", db)
    assert ran.code == 1 and "pane a, epoch 1, turn 1: was edited" in ran.out


def test_stats_narrows_by_pane_and_time_and_keeps_simulated_dollars_apart(cli, server, start, db):
    real, offline = start(), start(provider="offline")
    real.pane("host:%1").classify(Frame("old", at=86_400 * 365))
    real.pane("host:%1").classify("new")
    real.pane("b").classify("new")
    offline.pane("c").classify("new")

    def calls(*words):
        return cli("stats", "--db", db, "--json", *words).json["calls"]

    assert [calls(), calls("%1"), calls("--since", "1h"), calls("--since", "2000-01-01")] == [
        3,
        2,
        2,
        2,
    ]
    assert (
        calls("--simulated") == 1 and "Offline calls are left out" in cli("stats", "--db", db).out
    )
    (cost,) = rows(db, "SELECT sum(cost_usd) FROM ledger WHERE NOT simulated")[0]
    assert cli("stats", "--db", db, "--json").json["cost_usd"] == pytest.approx(cost)


def test_pane_text_stays_text_in_the_page_the_csv_and_the_terminal(cli, server, start, db):
    hostile = '=HYPERLINK("x")<script>[red]'
    server.script.append(
        Act(json.dumps({"activity": "idle", "headline": "[/b]\x1b]0;x\x07\x9b2J"}))
    )
    start().pane(hostile).classify(log(0))
    cli("stats", "--db", db, "--html", "page.html")
    page = Path("page.html").read_text()
    assert (
        "<script" not in page
        and "&lt;script&gt;" in page
        and "http" not in page.replace("http-equiv", "")
    )
    assert page.count("<svg") == 2
    table = list(csv.DictReader(io.StringIO(cli("stats", "--db", db, "--csv").out)))
    assert [(row["pane"], row["calls"]) for row in table] == [
        (f"'{hostile}", "1"),
        ("(total)", "1"),
    ]
    shown = cli("show", hostile, "--db", db).out
    assert hostile in shown and "idle: [/b]\n" in shown


@pytest.mark.parametrize(
    ("program", "unwanted"),
    [
        ("import transcript", "pydantic"),
        ("from transcript.cli import main; main(['status'])", "pydantic"),
        ("from transcript import Classifier; Classifier(':memory:')", "openai"),
    ],
)
def test_no_vendors_sdk_is_loaded_until_it_is_needed(program, unwanted):
    report = "import atexit, sys; atexit.register(lambda: print(*sys.modules))"
    loaded = subprocess.check_output(
        [sys.executable, "-c", f"{report}\n{program}"], text=True
    ).split()
    assert "transcript" in loaded and not {"google.genai", "anthropic", "openai", unwanted} & set(
        loaded
    )


def test_replay_shows_each_panes_states_and_the_bill(cli):
    out = cli("replay", first(30, "build"), "--policy", "paced").out
    assert "Simulated" in out and "compacting" in out and "of the stateless $" in out
    assert "Saved by calling less" in out and "a pane-hour" in out and "`probed`" in out
    assert max(map(len, out.splitlines())) <= 80
