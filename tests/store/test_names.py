import threading

import pytest
from sqlalchemy import event

from tests.watch.fake_tmux import WatchedFake
from transcript import StoreError
from transcript.store.watched import load_names


@pytest.fixture
def daemon(start, any_db):
    return WatchedFake(start("paced", "offline", db=any_db, summaries=False))


def stored(daemon):
    return list(load_names(daemon.database).values())


def test_a_pane_keeps_its_last_name_after_it_closes(daemon):
    daemon.poll("$ ", window_name="shell")
    assert stored(daemon) == [("work:0.0", "shell")]
    daemon.poll("$ ", place="api:1.0", window_name="tests")
    daemon.tmux.infos.clear()
    daemon.poll()
    assert stored(daemon) == [("api:1.0", "tests")]


def test_a_name_is_redacted_and_printable(daemon):
    daemon.poll("$ ", window_name="\x1b[2Jmysql --password=hunter2hunter2\x00")
    ((_, window),) = stored(daemon)
    assert "mysql" in window and "hunter2" not in window and window.isprintable()


def test_a_name_is_written_only_when_it_changes_and_never_on_the_event_loop(start, any_db):
    threads = []

    def note_the_thread(_connection, _cursor, statement, *_):
        if statement.startswith("UPDATE panes SET place"):
            threads.append(threading.current_thread())

    for _restart in range(2):
        daemon = WatchedFake(start("paced", "offline", db=any_db))
        event.listen(daemon.database.engine, "before_cursor_execute", note_the_thread)
        for step in range(3):
            daemon.poll(f"$ echo {'x' * step}", window_name="shell")
    assert len(threads) == 1 and threads != [threading.current_thread()]


def test_a_name_that_could_not_be_written_is_tried_again(daemon, monkeypatch):
    def fail(_):
        raise StoreError("the disk is full")

    with monkeypatch.context() as patch:
        patch.setattr("transcript.store.watched.load_names", fail)
        daemon.poll("$ ", window_name="shell")
        daemon.poll()
    assert stored(daemon) == []
    daemon.poll()
    assert stored(daemon) == [("work:0.0", "shell")]


def test_forget_removes_the_name_until_the_pane_starts_again(daemon, cli, any_db):
    daemon.poll("$ ", window_name="shell")
    daemon.poll()
    assert cli("forget", daemon.row()["id"], "--db", any_db).code == 0
    daemon.poll()
    assert stored(daemon) == []
    daemon.poll("$ rm x\nremove x? [y/N] ")
    for _ in range(3):
        daemon.poll()
    assert stored(daemon) == [("work:0.0", "shell")]
