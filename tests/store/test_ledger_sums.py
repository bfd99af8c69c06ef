import random
import re
import time
from collections import Counter, defaultdict
from dataclasses import replace

import pytest
from sqlalchemy import Engine, event

from tests.ledgers import random_row
from tests.screens import NOW, log
from transcript.cost.totals import Totals
from transcript.store import ledger, ledger_sums
from transcript.store.database import Database
from transcript.store.ledger_row import LedgerRow
from transcript.store.transcripts import ensure_pane

CLOCKS_GO_BACK = 1_762_063_200  # 2025-11-02 in New York, a day of 25 hours
GROUPS = {
    "pane": lambda row: row.pane or "(shared)",
    "host": lambda row: row.host,
    "model": lambda row: row.model,
    "experiment": lambda row: row.experiment or "(none)",
    "day": lambda row: time.strftime("%Y-%m-%d", time.localtime(row.at)),
    "cause": lambda row: row.cause or ("(unknown)" if row.kind == "verdict" else f"({row.kind})"),
}


@pytest.fixture
def zone(monkeypatch):
    """New York's time, and the function that moves to another zone."""
    with monkeypatch.context() as patch:

        def move(name):
            patch.setenv("TZ", name)
            time.tzset()

        move("EST5EDT,M3.2.0,M11.1.0")
        yield move
    time.tzset()


def store(db, rows):
    with Database(db) as database, database.writing() as connection:
        ensure_pane(connection, "a")
        ledger.add(connection, rows)
    return rows


@pytest.fixture
def stored(any_db, zone, monkeypatch):
    monkeypatch.setattr(ledger_sums, "_LONG_DAY", 100)
    dice = random.Random(0)
    times = [CLOCKS_GO_BACK + dice.uniform(-2, 2) * 86_400 for _ in range(1500)]
    rows = [random_row(dice, at, dice.choice(["a", "A", "b", ""])) for at in times]
    return store(any_db, [replace(row, simulated=dice.random() < 0.2) for row in rows])


def assert_adds_up(stats, rows):
    totals = Totals()
    for row in rows:
        totals.add(row)
    for key, value in totals.as_json().items():
        assert stats[key] == (value and pytest.approx(value, rel=1e-9)), key


@pytest.mark.parametrize("by", GROUPS)
def test_stats_equals_the_rows_added_one_by_one(by, stored, cli, any_db):
    since = time.mktime((2025, 11, 1, 12, 0, 0, 0, 0, -1))
    for words, keep in [
        ([], lambda row: not row.simulated),
        ([], lambda row: not row.simulated),  # now from the sums that were kept
        (["--simulated"], lambda row: row.simulated),
        (["--since", "2025-11-01T12:00"], lambda row: row.at >= since and not row.simulated),
        (["a"], lambda row: row.pane == "a" and not row.simulated),
    ]:
        stats = cli("stats", *words, "--by", by, "--json", "--db", any_db).json
        groups = defaultdict(list)
        for row in filter(keep, stored):
            groups[GROUPS[by](row)].append(row)
        assert_adds_up(stats, filter(keep, stored))
        assert list(stats["groups"]) == sorted(groups)
        for group, rows in groups.items():
            assert_adds_up(stats["groups"][group], rows)


def run_sql(db, statement):
    with Database(db) as database, database.writing() as connection:
        result = connection.exec_driver_sql(statement)
        return result.all() if result.returns_rows else None


def assert_days_add_up(cli, db):
    with Database(db) as database:
        rows = [row for row in ledger.rows(database) if not row.simulated]
    days = cli("stats", "--by", "day", "--json", "--db", db).json["groups"]
    assert set(days) == set(map(GROUPS["day"], rows))
    for day, stats in days.items():
        assert_adds_up(stats, [row for row in rows if GROUPS["day"](row) == day])


def test_a_long_day_that_has_ended_is_added_up_only_once(stored, cli, any_db):
    store(any_db, [LedgerRow(at=time.time() + 3600, kind="verdict")] * 100)
    cli("stats", "--db", any_db)
    sums = []

    def count(_connection, _cursor, sql, *_):
        sums.extend(["sum("] * ("sum(" in sql))

    event.listen(Engine, "before_cursor_execute", count)
    try:
        cli("stats", "--db", any_db)
    finally:
        event.remove(Engine, "before_cursor_execute", count)
    lengths = Counter(map(GROUPS["day"], stored)).values()
    assert len(sums) == 1 + sum(rows < 100 for rows in lengths) < len(lengths)


def test_kept_sums_never_outlive_a_change_to_the_ledger(stored, cli, any_db):
    assert_days_add_up(cli, any_db)
    store(any_db, [LedgerRow(at=CLOCKS_GO_BACK, kind="verdict", cost_usd=5)])
    assert_days_add_up(cli, any_db)
    run_sql(any_db, "UPDATE ledger SET cost_usd = 2 * cost_usd")
    assert_days_add_up(cli, any_db)
    run_sql(any_db, "DELETE FROM ledger WHERE cost_usd = 10")
    store(any_db, [LedgerRow(at=CLOCKS_GO_BACK, kind="verdict", cost_usd=7)])
    assert_days_add_up(cli, any_db)


def test_readers_in_different_time_zones_each_get_their_own_days(stored, zone, cli, any_db):
    for name in ("UTC0", "NPT-5:45", "<-03>3<-02>,M11.1.0/0,M2.3.0/0", "UTC0"):
        zone(name)
        assert_days_add_up(cli, any_db)


def test_a_database_that_cannot_be_written_is_added_up_all_the_same(stored, cli, any_db):
    if "://" in any_db:
        read_only = f"{any_db}&options=-cdefault_transaction_read_only%3Don"
    else:
        read_only = f"sqlite:///file:{any_db}?mode=ro&uri=true"
    assert_days_add_up(cli, read_only)
    assert run_sql(any_db, "SELECT * FROM ledger_days") == []


def test_show_equals_the_panes_rows_added_one_by_one(stored, cli, any_db):
    stats = cli("show", "a", "--json", "--db", any_db).json["stats"]
    assert_adds_up(stats, [row for row in stored if row.pane == "a"])


def test_latencies_are_rounded_alike_at_every_size(cli, any_db):
    sizes = [digits * 10.0**power for digits in (1, 1.26, 9.94, 9.96) for power in range(-3, 8)]
    rows = [
        LedgerRow(at=NOW, kind="verdict", host=repr(ms), latency_ms=ms)
        for ms in [0, 1.25, 12.5, 125, 135, 995, 1250, *sizes]
        if ms < 10**7
    ]
    store(any_db, rows)
    groups = cli("stats", "--by", "host", "--json", "--db", any_db).json["groups"]
    for row in rows:
        assert_adds_up(groups[row.host], [row])


def test_the_chart_ends_at_the_totals(stored, cli, any_db):
    stats = cli("stats", "--json", "--db", any_db).json
    keys = re.findall(r'class="key .*?, \$([\d.]+)<', cli("stats", "--db", any_db, "--html").out)
    made = stats["stateless_usd"] - stats["saved_by_pacing_usd"]
    ends = [stats["stateless_usd"], made, stats["verdicts_usd"] + stats["caches_usd"]]
    assert keys == [f"{usd:.4f}" for usd in ends]


def test_under_pacing_the_savings_are_apart_and_add_up(start, cli, db):
    with start("paced", "offline") as classifier:
        for step in range(100):
            classifier.pane("a").classify(log(step))
    stats, text = cli("stats", "--json", "--db", db).json, cli("stats", "--db", db).out
    assert stats["calls"] + stats["held_frames"] == 100
    assert re.search(rf"Held back +{stats['held_frames']} changed frames", text)
    saved = dict(re.findall(r"Saved by (\D+?) +(-?\$[\d.]+)", text))
    assert list(saved) == ["calling less", "caches", "deltas"]
    whole = sum(float(usd.replace("$", "")) for usd in saved.values())
    assert whole == pytest.approx(stats["stateless_usd"] - stats["cost_usd"], abs=2e-4)

    page = cli("stats", "--db", db, "--html").out
    assert f"on each change, ${stats['stateless_usd']:.4f}" in page
    assert page.count("<polyline") == 3


def test_stats_says_how_many_calls_are_estimated(cli, db):
    store(db, [LedgerRow(at=NOW, kind="verdict", estimated=n < 2) for n in range(5)])
    for words in ([], ["--html"]):
        assert "cost of 2 calls that reported no usage" in cli("stats", "--db", db, *words).out
