"""`stats` and `log` on a million rows, each as a process of its own."""

import os
import random
import resource
import sqlite3
import statistics
import subprocess
import sys
import time
from contextlib import closing
from dataclasses import astuple, fields
from pathlib import Path

from tests.ledgers import random_row
from tests.screens import WORDS
from transcript.cost.totals import Totals
from transcript.store import ledger
from transcript.store.database import Database
from transcript.store.ledger_row import LedgerRow
from transcript.store.transcripts import ensure_pane

ROWS, PANES, DAYS = 1_000_000, 100, 30
KINDS_OF_ROW = 50_000


def cpu_s(*words):
    return statistics.median(one_run_cpu_s(words) for _ in range(3))


def one_run_cpu_s(words):
    def spent():
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    before = spent()
    subprocess.run([sys.executable, "-m", "transcript", *words], check=True, capture_output=True)
    return spent() - before


def times():
    start = time.time() - DAYS * 86_400
    return (start + n * DAYS * 86_400 / ROWS for n in range(ROWS))


def insert(db, table, columns, rows):
    statement = (
        f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))})"
    )
    with closing(sqlite3.connect(db)) as connection, connection:
        connection.executemany(statement, rows)


def add_panes(db):
    with Database(db) as database, database.writing() as connection:
        for pane in range(PANES):
            ensure_pane(connection, pane_id(pane))


def pane_id(number):
    return f"laptop:/tmp/tmux-1000/default:1800000000.4242:%{number % PANES}"


def fill_ledger(db):
    add_panes(db)
    dice = random.Random(0)
    kinds = [astuple(random_row(dice, 0, pane_id(n)))[1:] for n in range(KINDS_OF_ROW)]
    rows = ((at, *dice.choice(kinds)) for at in times())
    insert(db, "ledger", [field.name for field in fields(LedgerRow)], rows)


def one_by_one_s(db):
    """The rows read into Python, and added to the totals and to their group's."""
    started, totals, groups = time.process_time(), Totals(), {}
    with Database(db) as database:
        for row in ledger.rows(database):
            totals.add(row)
            (groups.get(row.pane) or groups.setdefault(row.pane, Totals())).add(row)
    return time.process_time() - started


def stats(folder):
    fill_ledger(db := f"{folder}/db")
    slow = one_by_one_s(db)
    for words in (["stats"], ["stats", "--by", "day"], ["show", "%7"]):
        # A report's first run adds up all thirty days, and keeps their sums for the later ones.
        first, spent = one_run_cpu_s([*words, "--db", db]), cpu_s(*words, "--db", db)
        what = f"{' '.join(words)}, 1M rows / adding them one by one"
        detail = f"{spent:.2f} CPU-s against {slow:.1f}; the first run ever took {first:.2f}"
        yield what, spent / slow, 0.1, detail


def page(folder):
    """Each call opens an epoch, which makes its bar the largest."""
    Database(db := f"{folder}/db").close()
    start, columns = time.time() - DAYS * 86_400, [field.name for field in fields(LedgerRow)]
    call = {"kind": "verdict", "input_tokens": 12_345, "cached_tokens": 1234, "cost_usd": 0.001}
    row = astuple(LedgerRow(at=0, reset_reason="settings_changed", **call))
    calls = ((start + 8 * n, row[1], f"%{n % 1000}", *row[3:]) for n in range(300_000))
    insert(db, "ledger", columns, calls)
    command = [sys.executable, "-m", "transcript", "stats", "--db", db, "--html", f"{folder}/page"]
    *_, usage = os.wait4(os.posix_spawn(sys.executable, command, os.environ), 0)
    size = Path(folder, "page").stat().st_size
    yield "MB of stats --html, 1,000 panes, 300k calls", size / 1e6, 2, ""
    yield "peak MB to write it", usage.ru_maxrss / 1024, 300, ""


def fill_timeline(db):
    add_panes(db)
    dice = random.Random(0)

    def row(at):
        kind = dice.choice(["state", "update", "update"])
        activity = dice.choice(["running", "waiting", "idle"])
        text = f"Editing module {dice.choice(WORDS)} for the release"
        return pane_id(dice.randrange(PANES)), at, kind, "model", activity, text, "", "", "", text

    columns = "pane at kind source activity headline question options dialog events"
    insert(db, "timeline", columns.split(), map(row, times()))


def log(folder):
    fill_timeline(db := f"{folder}/db")
    add_panes(empty := f"{folder}/empty")
    start_up = cpu_s("log", "--db", empty)
    cases = [([], 1.5), (["%7"], 1.5), (["--since", "2h"], 1.5), (["%7", "--since", "2h"], 1.5)]
    for words, most in [*cases, (["--grep", "absent"], 4), (["--grep", "été"], 4)]:
        spent = cpu_s("log", *words, "--db", db)
        what = f"{' '.join(['log', *words])}, 1M entries / none"
        yield what, spent / start_up, most, f"{spent:.2f} CPU-s against {start_up:.2f}"
