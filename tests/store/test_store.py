import shutil
import sqlite3
import stat
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

from tests.screens import NOW, entries, log, rows
from transcript import Classifier, ConfigError, Frame, StoreError
from transcript.paths import shipped
from transcript.store import retention, schema
from transcript.store.chain import verify
from transcript.store.database import Database


@pytest.fixture
def database(start, any_db):
    """Pane `a` with three epochs of three turns, 1,000 s apart, and pane `b` with one turn."""
    with start(provider="offline", db=any_db) as classifier:
        for step in range(9):
            classifier.pane("a").classify(log(step, at=NOW + step // 3 * 1000 + step))
        classifier.pane("b").classify(log(0))
    with Database(any_db) as opened:
        yield opened


def execute(database, *statements):
    with database.writing() as connection:
        for statement in statements:
            connection.exec_driver_sql(statement)


def tamper(database, *statements):
    if database.is_sqlite:
        triggers = rows(database.name, "SELECT name FROM sqlite_master WHERE type = 'trigger'")
        execute(database, *(f"DROP TRIGGER {name}" for (name,) in triggers), *statements)
    else:
        off = [f"ALTER TABLE {table} DISABLE TRIGGER USER" for table in ("turns", "epochs")]
        execute(database, *off, *statements)


def test_the_default_database_is_private_in_wal_mode_and_in_the_data_directory(tmp_path):
    with Classifier(provider="offline") as classifier:
        classifier.pane("a").classify("text")
        files = sorted(tmp_path.rglob("transcript.db*"))
        assert [stat.S_IMODE(file.stat().st_mode) for file in files] == [0o600] * 3
    assert rows(files[0], "PRAGMA journal_mode") == [("wal",)]


def test_the_migrations_end_at_the_schema_that_the_code_expects(database):
    assert ScriptDirectory(str(shipped("migrations"))).get_current_head() == schema.REVISION
    with database.reading() as connection:
        context = MigrationContext.configure(
            connection, opts={"version_table": schema.VERSION_TABLE}
        )
        missing = [change[1].name for change in compare_metadata(context, schema.metadata)]
    assert missing == []


def test_many_can_open_a_new_database_at_once(any_db):
    def open_and_verify(_):
        with Database(any_db) as opened:
            return verify(opened).faults

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(open_and_verify, range(6))) == [[]] * 6


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE turns SET content = 'x'",
        "UPDATE epochs SET reason = 'x'",
        "DELETE FROM turns WHERE epoch = 1 AND number = 3",
        "DELETE FROM turns",
        "DELETE FROM epochs WHERE number = 2",
        "DELETE FROM epochs WHERE pane = 'b'",
        "INSERT INTO turns VALUES ('a', 3, 0, 0, 'x', 'x', 'x', 0)",
        "REPLACE",
    ],
)
def test_the_database_itself_refuses_to_change_history(database, statement):
    if statement == "REPLACE":
        replace = "REPLACE INTO turns VALUES ('a', 3, 3, 0, 'x', 'x', 'x', 0)"
        statement = replace if database.is_sqlite else "TRUNCATE panes CASCADE"
    with pytest.raises(StoreError, match="append-only"):
        execute(database, statement)
    audit = verify(database)
    assert (audit.panes, audit.epochs, audit.turns, audit.faults) == (2, 4, 10, [])


def turn(epoch, number):
    return f"pane = 'a' AND epoch = {epoch} AND number = {number}"


@pytest.mark.parametrize(
    ("statements", "named"),
    [
        ([f"UPDATE turns SET content = 'x' WHERE {turn(2, 2)}"], "epoch 2, turn 2: was edited"),
        ([f"UPDATE turns SET reply = '{{}}' WHERE {turn(3, 3)}"], "epoch 3, turn 3: was edited"),
        ([f"DELETE FROM turns WHERE {turn(2, 2)}"], "epoch 2, turn 2: was removed"),
        ([f"DELETE FROM turns WHERE {turn(1, 3)}"], "epoch 1, turn 3: was removed"),
        ([f"DELETE FROM turns WHERE {turn(3, 3)}"], "epoch 3, turn 3: was removed"),
        (
            [
                f"UPDATE turns SET number = {new} WHERE {turn(2, old)}"
                for old, new in ((1, 9), (2, 1), (9, 2))
            ],
            "epoch 2, turn 1: was edited or moved",
        ),
        (["DELETE FROM epochs WHERE pane = 'a' AND number = 1"], "epoch 1: was removed"),
        (
            ["UPDATE epochs SET reason = 'cap' WHERE pane = 'a' AND number = 2"],
            "epoch 2: was edited",
        ),
    ],
)
def test_verify_names_the_pane_and_turn(database, statements, named):
    tamper(database, *statements)
    faults = verify(database).faults
    assert str(faults[0]).startswith(f"pane a, {named}") and {f.pane for f in faults} == {"a"}


def test_pruning_removes_whole_epochs_and_keeps_the_totals(database, any_db, start):
    ledger = entries(any_db)
    assert retention.prune(database, NOW + 1004, 0, whole_panes=False, override=True) == (2, 0)
    assert retention.prune(database, NOW + 2000, 0, whole_panes=True, override=True) == (1, 1)
    audit = verify(database)
    assert (audit.epochs, audit.turns, audit.faults, entries(any_db)) == (1, 3, [], ledger)
    resumed = start(provider="offline", db=any_db).pane("a").classify(log(9, at=NOW + 2009))
    assert resumed.state == "warm"


def test_forgetting_a_pane_keeps_the_others_and_lets_it_start_again(database, any_db, start):
    classifier, ledger = start(provider="offline", db=any_db), entries(any_db)
    held = classifier.pane("a")
    assert classifier.forget("a") and not classifier.forget("a")
    audit = verify(database)
    assert (audit.turns, audit.faults, entries(any_db)) == (1, [], ledger)
    assert held.classify(log(20)).reset_reason == "first_call"


def test_forgotten_text_is_in_no_file_even_while_another_process_has_it_open(start, db, tmp_path):
    running = start(provider="offline")
    for step in range(30):
        running.pane("a").classify(Frame(f"{log(step, lines=40).text}\nmarmalade {step}x", at=NOW))
        running.pane("b").classify(log(step))
    running.pane("a").note("marmalade")
    running.pane("a").summarize("marmalade")
    with Database(db) as database:
        retention.forget(database, "a")
    assert not [file for file in tmp_path.glob("panes.db*") if b"marmalade" in file.read_bytes()]


@pytest.mark.parametrize(
    ("statements", "message"),
    [
        (["CREATE TABLE panes (x)", "CREATE TABLE alembic_version (v)"], "another program"),
        (
            [
                "CREATE TABLE transcript_version (version_num)",
                "INSERT INTO transcript_version VALUES ('9999')",
            ],
            "newer than this release",
        ),
        (None, "not a database"),
    ],
)
def test_a_foreign_or_newer_database_is_refused_untouched(db, statements, message):
    if statements:
        with closing(sqlite3.connect(db)) as connection:
            connection.executescript(";".join(statements))
    else:
        Path(db).write_text("My notes, which are not a database at all.\n" * 9)
    before = Path(db).read_bytes(), Path(db).stat().st_mode
    with pytest.raises(StoreError, match=message):
        Classifier(db, provider="offline")
    assert (Path(db).read_bytes(), Path(db).stat().st_mode) == before


def test_a_newer_database_is_refused_on_either_engine(database, any_db):
    execute(database, "UPDATE transcript_version SET version_num = '9999'")
    with pytest.raises(StoreError, match="newer than this release"):
        Database(any_db)


def test_a_bad_url_is_named_without_its_password(tmp_path):
    with pytest.raises(ConfigError, match="mysql is not supported"):
        Database("mysql://me:hunter2@127.0.0.1/x")
    with pytest.raises(StoreError) as refused:
        Database(f"postgresql://me:hunter2@/x?host={tmp_path}")
    assert "hunter2" not in str(refused.value)


def test_hosts_share_one_store_and_stats_tells_them_apart(start, any_db, cli, monkeypatch):
    for host, calls in (("north", 2), ("south", 3)):
        monkeypatch.setattr("socket.gethostname", lambda host=host: host)
        pane = start(provider="offline", db=any_db).pane(f"{host}:%0")
        for step in range(calls):
            pane.classify(log(step))
    groups = cli("stats", "--db", any_db, "--by", "host", "--json").json["groups"]
    assert {host: stats["calls"] for host, stats in groups.items()} == {"north": 2, "south": 3}


def test_a_database_that_is_removed_while_open_begins_again(start, tmp_path):
    path = tmp_path / "folder" / "panes.db"
    pane = start(provider="offline", db=path).pane("a")
    pane.classify(Frame("one"))
    shutil.rmtree(path.parent)
    assert pane.classify(Frame("two")).error is None
    pane.classify(Frame("three"))
    assert "three" in rows(path, "SELECT content FROM turns")[-1][0]
