import asyncio
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import pairwise
from pathlib import Path

import psycopg
import pytest

from tests import crashing
from tests.loopback import error
from tests.screens import NOW, entries, log, rows
from transcript.store.chain import verify
from transcript.store.database import Database


def audit(db):
    with Database(db) as database:
        found = verify(database)
    assert found.faults == []
    return found


async def arrived(server, calls):
    async with asyncio.timeout(30):
        while len(server.calls) < calls:
            await asyncio.sleep(0.01)


def test_threads_take_turns_on_one_pane_and_tasks_keep_their_order(server, start, any_db):
    pane = start(db=any_db).pane("a")

    async def tasks():
        return await asyncio.gather(*(pane.aclassify(log(step)) for step in range(10)))

    results = asyncio.run(tasks())
    assert [result.verdict.headline for result in results] == [f"Call {n + 1}" for n in range(10)]
    assert all(call.texts[-1].endswith(log(n).text[-30:]) for n, call in enumerate(server.calls))
    with ThreadPoolExecutor(5) as pool:
        results = list(pool.map(pane.classify, map(log, range(10, 20))))
    assert [result.source for result in results] == ["model"] * 10
    assert all(later.extends(earlier) for earlier, later in pairwise(server.calls))
    assert audit(any_db).turns == len(server.calls) == 20


def test_no_lock_is_held_across_a_call_and_the_loser_of_a_race_extends_the_winner(
    server, start, any_db
):
    slow, fast = start(db=any_db).pane("a"), start(db=any_db).pane("a")
    slow.classify(log(0))
    release = server.hang()
    with ThreadPoolExecutor(1) as pool:
        loser = pool.submit(slow.classify, log(1))
        asyncio.run(arrived(server, 2))
        assert fast.classify(log(2)).source == "model"
        release.set()
    assert loser.result().state == "warm" and server.calls[3].extends(server.calls[2])
    ledger = entries(any_db)
    assert [row.outcome for row in ledger].count("superseded") == 1 and audit(any_db).turns == 3
    assert loser.result().cost_usd == pytest.approx(
        sum(e.cost_usd for e in ledger if e.at == NOW + 1)
    )


def test_two_processes_on_one_pane_never_fork_it(any_db):
    program = (
        "import sys; from tests.screens import NOW, log; from transcript import Classifier\n"
        "with Classifier(sys.argv[1], 'transcript', 'offline') as classifier:\n"
        "    frames = [log(int(sys.argv[2]) + step, at=NOW) for step in range(60)]\n"
        "    print(sum(classifier.pane('a').classify(f).source == 'model' for f in frames))"
    )
    commands = [[sys.executable, "-c", program, any_db, first] for first in ("0", "500")]
    processes = [subprocess.Popen(command, stdout=subprocess.PIPE) for command in commands]
    answered = [int(process.communicate(timeout=120)[0]) for process in processes]
    assert audit(any_db).turns == sum(answered) > 60


def test_a_cancelled_call_commits_and_one_that_was_still_in_line_is_not_made(server, start, db):
    pane = start().pane("a")

    async def cancel_one_in_flight_and_one_in_line():
        release = server.hang()
        texts = ("Go on? [y/N]", "here and gone", "last")
        tasks = [asyncio.create_task(pane.aclassify(text)) for text in texts]
        await arrived(server, 1)
        tasks[1].cancel(), tasks[0].cancel()
        await asyncio.wait(tasks[:2])
        release.set()
        return await tasks[2]

    last = asyncio.run(cancel_one_in_flight_and_one_in_line())
    assert last.state == "warm" and "here and gone" in server.calls[1].texts[-1]
    assert [row.outcome for row in entries(db)] == ["ok", "ok"] and audit(db).turns == 2
    assert last.changes[0].kind == "question", "no change is lost"


@pytest.mark.parametrize(("answers", "outcome"), [(True, "ok"), (False, "cancelled")])
def test_closing_books_the_call_that_is_in_flight(server, start, db, monkeypatch, answers, outcome):
    monkeypatch.setattr("transcript.engine.engine._CLOSING_WAIT_S", 30 * answers)

    async def run():
        async with start() as classifier:
            release = server.hang()
            task = asyncio.create_task(classifier.pane("a").aclassify(log(0)))
            await arrived(server, 1)
            task.cancel()
            if answers:
                asyncio.get_running_loop().call_later(0.05, release.set)

    asyncio.run(run())
    assert [(row.outcome, row.cost_usd > 0) for row in entries(db)] == [(outcome, True)]


def test_a_frame_that_is_read_at_once_comes_after_those_that_were_in_line(server, start, db):
    pane = start().pane("a")

    async def run():
        release = server.hang()
        tasks = [asyncio.create_task(pane.aclassify(text)) for text in ("first", "second")]
        await arrived(server, 1)
        assert (await pane.aread("Go on? [y/N]")).verdict.activity == "waiting"
        release.set()
        pane.classify("last")  # it blocks the loop, which the calls ahead of it do not need
        await asyncio.gather(*tasks)

    asyncio.run(run())
    sent = [line for turn in server.calls[-1].texts[1::2] for line in turn.split("\n")]
    assert [line for line in sent if line[0] != "@"] == ["first", "second", "Go on? [y/N]", "last"]


def test_a_storm_loses_no_line_and_the_epoch_goes_on_after_it(server, start, capsys):
    pane = start(max_backoff_s=5).pane("a")
    pane.classify(log(0, kept=0))
    server.script.extend([*[error(503, "Busy")] * 30, *[error(429, "Quota")] * 4])
    results = [pane.classify(log(step, kept=0)) for step in range(1, 80)]
    assert (results[0].source, results[-1].source) == ("fallback", "model")
    assert not any(result.reset_reason for result in results)
    assert set(log(79, kept=999).text.split("\n")) <= set(
        "\n".join(server.calls[-1].texts).split("\n")
    )
    assert capsys.readouterr().err.count("fall back") == 2


def test_a_clock_set_back_does_not_prolong_a_pause(server, start):
    pane = start().pane("a")
    server.script.append(error(429, "Quota", {"Retry-After": "0.05"}))
    pane.classify(log(0))
    time.sleep(0.06)
    assert pane.classify(log(1, at=NOW - 86_400)).source == "model"


@pytest.mark.parametrize(
    ("pragma", "message", "outcomes"),
    [
        # The trial write before the call still fits, and the turn does not.
        ("max_page_count = 1", "disk is full; free some disk", ["ok", "store", "ok"]),
        ("query_only = 1", "readonly database; make", ["ok", "ok"]),
    ],
)
def test_an_unwritable_database_is_named_loses_no_cost_and_recovers(
    server, start, db, pragma, message, outcomes
):
    classifier = start()
    pane = classifier.pane("a")
    pane.classify(log(0))
    # A failure makes the store reconnect, which is what ends this one.
    with classifier._database.reading() as connection:
        connection.exec_driver_sql(f"PRAGMA {pragma}")
    failed = pane.classify(log(3, lines=60))
    assert failed.source == "fallback" and message in failed.error and "module" not in failed.error
    assert pane.classify(log(3, lines=60, at=NOW + 13)).state == "warm"
    assert server.calls[-1].extends(server.calls[0]) and len(server.calls) == len(outcomes)
    assert [row.outcome for row in entries(db)] == outcomes and audit(db).turns == 2


def test_nothing_is_bought_while_it_cannot_be_written_down(server, db):
    program = (
        "import resource, signal, sys; from tests.screens import log; from transcript import *\n"
        "signal.signal(signal.SIGXFSZ, signal.SIG_IGN)\n"
        "with Classifier(sys.argv[1], 'transcript') as classifier:\n"
        "    for step, limit in enumerate([-1, 1, 1, 1, -1]):\n"
        "        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, -1))\n"
        "        print(classifier.pane('a').classify(log(step)).source)"
    )
    ran = subprocess.run([sys.executable, "-c", program, db], capture_output=True, text=True)
    assert ran.stdout.split() == ["model", "fallback", "fallback", "fallback", "model"], ran.stderr
    assert [row.outcome for row in entries(db)] == ["ok", "ok"]
    assert len(server.calls) == 2 and audit(db).turns == 2


def test_a_locked_database_is_named_and_stops_the_spending(server, start, db, monkeypatch):
    monkeypatch.setattr("transcript.store.database._WAIT_S", 0)
    pane = start().pane("a")
    with closing(sqlite3.connect(db)) as holder:
        holder.execute("BEGIN IMMEDIATE")
        assert all("another program" in pane.classify(log(step)).error for step in range(3))
    assert pane.classify(log(3)).source == "model" and len(server.calls) == 1


def test_a_damaged_database_is_named_and_a_restored_one_is_taken_up(server, start, db, cli):
    with start() as first:
        first.pane("a").classify(log(0))
    whole = Path(db).read_bytes()
    classifier = start()
    pane = classifier.pane("a")
    classifier._database.close()
    Path(db).write_bytes(whole[:4096] + b"\xff" * (len(whole) - 4096))
    assert "malformed; restore it" in pane.classify(log(1)).error
    assert "malformed" in cli("verify", "--db", db).err and len(server.calls) == 1
    Path(db).write_bytes(whole)
    assert pane.classify(log(2)).state == "warm"


def test_a_damaged_row_is_named_and_forgetting_the_pane_mends_it(server, start, db):
    start().pane("a").classify(log(0))
    with closing(sqlite3.connect(db)) as connection, connection:
        connection.execute("UPDATE panes SET memory = 'x'")
    classifier = start()
    assert "transcript forget" in classifier.pane("a").classify(log(1)).error
    classifier.forget("a")
    assert classifier.pane("a").classify(log(1)).source == "model"
    assert rows(db, "SELECT count(*) FROM turns") == [(1,)]


def test_a_dropped_postgres_connection_is_replaced(server, start, postgres):
    pane = start(db=postgres).pane("a")
    pane.classify(log(0))
    with psycopg.connect(postgres) as admin:
        others = "datname = current_database() AND pid <> pg_backend_pid()"
        admin.execute(
            f"SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE {others}"
        )
    assert pane.classify(log(1)).state == "warm"


def test_sigkill_loses_no_returned_verdict():
    """A few of the kills that `make crash` does by the hundred."""
    ran = subprocess.run(
        [sys.executable, "-m", crashing.__name__, "8"], capture_output=True, text=True
    )
    assert ran.returncode == 0 and "8 kills" in ran.stdout, ran.stderr
