import json
import signal
import time
from pathlib import Path

import pytest

from tests.lab.ticks import first
from tests.loopback import error
from tests.screens import entries, log
from tests.tmux.forked import Forked
from transcript.store.database import Database

DAY_S = 86_400


def write(*ticks):
    Path("r.jsonl").write_text("\n".join(map(json.dumps, ticks)))
    return "r.jsonl"


def over_days():
    return write(*({"t": n * DAY_S, "pane": "p", "text": log(n).text} for n in range(4)))


def calls_in(db):
    return [row for row in entries(db) if row.kind in ("verdict", "probe") and not row.token_hours]


def test_eval_leaves_its_whole_bill_in_the_ledger_and_nothing_else(cli, server, db):
    started = time.time()
    (score,) = cli("eval", over_days(), "-y", "--json", "--db", db).json["candidates"]
    assert len(calls_in(db)) == len(server.calls) >= 8
    assert all(row.at >= started and not row.pane for row in entries(db))
    stats = cli("stats", "--json", "--db", db).json
    assert stats["cost_usd"] == pytest.approx(score["cost_usd"] + score["comparison_usd"])
    assert stats["saved_by_explicit_cache_usd"] == 0, "its caches take nothing from the saving"
    with Database(db) as database, database.reading() as connection:
        for table in ("panes", "turns", "timeline"):
            assert not connection.exec_driver_sql(f"SELECT * FROM {table}").all()


@pytest.mark.parametrize("command", ["eval", "replay", "probe"])
def test_todays_budget_holds_whatever_the_recordings_clock_says(cli, server, command):
    Path("p.yaml").write_text("extends: hybrid\ndaily_budget_usd: 0.000001\nexplicit_cache: false")
    words = ("--pause", 0) if command == "probe" else (over_days(),)
    for _ in range(2):
        ran = cli(command, *words, "-y", "--policy", "p.yaml")
    assert len(server.calls) == 1 and ran.code == 1 and "budget" in ran.err


def test_max_cost_stops_the_spending(cli, server, db):
    ran = cli("eval", first(25, "build"), "-y", "--max-cost", 0.002, "--db", db)
    costs = [row.cost_usd for row in entries(db)]
    assert ran.code == 1 and "--max-cost was reached" in ran.err
    assert sum(costs) - max(costs) < 0.002 <= sum(costs)


def test_max_cost_refuses_an_unpriced_model(cli, server):
    ran = cli("eval", over_days(), "-y", "--max-cost", 1, "--model", "unheard-of")
    assert ran.code == 1 and "unpriced" in ran.err and not server.calls


def test_a_model_with_no_credentials_does_not_pass(cli):
    words = "eval", over_days(), "--model", "gemini-3.5-flash-lite"
    assert cli(*words).code == 1
    assert cli(*words, "--provider", "offline").code == 0


def test_a_model_that_never_answers_does_not_pass(cli, server):
    server.script.extend([error(400, "No")] * 20)
    ran = cli("eval", write({"t": 0, "pane": "p", "text": "$"}), "-y")
    assert ran.code == 1 and "gave no verdict" in ran.err


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGHUP])
@pytest.mark.parametrize("command", ["classify", "eval", "replay", "probe"])
def test_a_command_that_is_terminated_books_its_call(cli, server, db, command, ending):
    server.hang()
    file = [] if command == "probe" else [str(Path(over_days()).resolve())]
    process = Forked([command, *file, "--db", db, *["-y"] * (command != "classify")])
    with process.stdout, process.stderr:
        while not server.calls and process.wait(0) is None:
            time.sleep(0.02)
        process.send_signal(ending)
        assert process.wait(30) == 128 + ending
    (row,) = calls_in(db)
    assert row.estimated and row.cost_usd > 0


@pytest.mark.parametrize("key", ["Label", " LABEL "])
def test_a_key_is_read_in_any_case_or_spacing(cli, key):
    ticks = write({"T": 0, "Pane": "p", "text": "make", "Exit Status": 2, key: "error"})
    (score,) = cli("eval", ticks, "--json").json["candidates"]
    assert (score["labelled_ticks"], score["accuracy"]) == (1, 1)


@pytest.mark.parametrize("keys", [{"lable": "idle"}, {"label": "idle", "Label": "error"}])
def test_a_label_that_is_in_doubt_is_refused(cli, keys):
    ran = cli("eval", write({"t": 0, "pane": "p", "text": "$", **keys}))
    assert ran.code == 1 and "line 1" in ran.err and "label" in ran.err
