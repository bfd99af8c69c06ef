import os
import resource
import select
import signal
import socket
import sqlite3
import threading
from contextlib import closing, suppress

import psycopg
import pytest
from sqlalchemy import make_url

from tests.screens import entries, log
from transcript import Failure
from transcript.errors import StoreError
from transcript.store.database import Database

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")


class Proxy:
    """Forwards to the server until it is told to stop, and then stays open and says nothing."""

    def __init__(self, url):
        with psycopg.connect(url) as direct:
            self._host, self._port = direct.info.host, direct.info.port
        self._listener = socket.create_server(("127.0.0.1", 0))
        port = self._listener.getsockname()[1]
        through = make_url(url).set(host="127.0.0.1", port=port, query={})
        self.url = through.render_as_string(hide_password=False)
        self.peers, self.muted, self.silent, self._open = {}, set(), False, True
        self._thread = threading.Thread(target=self._serve)
        self._thread.start()

    def _upstream(self):
        if not self._host.startswith("/"):
            return socket.create_connection((self._host, self._port))
        upstream = socket.socket(socket.AF_UNIX)
        upstream.connect(f"{self._host}/.s.PGSQL.{self._port}")
        return upstream

    def _serve(self):
        while self._open:
            heard = [] if self.silent else [self._listener, *self.peers.keys() - self.muted]
            for each in select.select(heard, [], [], 0.01)[0]:
                if each is self._listener:
                    client, upstream = each.accept()[0], self._upstream()
                    self.peers |= {client: upstream, upstream: client}
                elif not self.silent and each not in self.muted:
                    data = b""
                    with suppress(OSError):
                        self.peers[each].sendall(data := each.recv(65_536))
                    if not data:
                        self.muted.add(each)

    def close(self):
        self._open = False
        self._thread.join()
        for each in (self._listener, *self.peers):
            each.close()


@pytest.fixture
def proxy(postgres, monkeypatch):
    monkeypatch.setattr("transcript.store.postgres._SILENCE_S", 0.1)
    monkeypatch.setattr("transcript.store.postgres._ASKING_S", 2)
    with closing(Proxy(postgres)) as made:
        yield made


def one(database, sql):
    with database.reading() as connection:
        return connection.exec_driver_sql(sql).scalar()


def test_a_server_that_falls_silent_gives_a_store_fallback(proxy, start):
    pane = start(db=proxy.url, provider="offline").pane("a")
    assert pane.classify(log(0)).failure is None
    proxy.silent = True
    assert pane.classify(log(1)).failure is Failure.STORE


def test_a_server_that_accepts_and_says_nothing_is_an_error(proxy, monkeypatch):
    monkeypatch.setattr("transcript.store.database._WAIT_S", 2)
    proxy.silent = True
    with pytest.raises(StoreError, match="does not answer"):
        Database(proxy.url)


def test_a_slow_query_finishes_and_a_lost_connection_does_not_hang(proxy):
    with Database(proxy.url) as database:
        assert one(database, "SELECT 1 FROM pg_sleep(0.6)") == 1
        with pytest.raises(StoreError, match="does not answer"), database.writing() as connection:
            proxy.muted |= set(proxy.peers)
            connection.exec_driver_sql("SELECT 1")
        assert one(database, "SELECT 1") == 1


def forked(work):
    """The child is killed once it has done its work. Any failure is exit code 1."""
    if pid := os.fork():
        return lambda: os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == -signal.SIGKILL
    try:
        work()
        os.kill(os.getpid(), signal.SIGKILL)
    finally:
        os._exit(1)


def test_a_killed_child_loses_no_turn_though_its_parent_closed_first(db, start):
    parent = Database(db)
    ours, theirs = socket.socketpair()

    def work():
        pane = start(provider="offline").pane("child")
        pane.classify(log(0))
        theirs.send(b".")
        theirs.recv(1)
        pane.classify(log(1))

    with ours, theirs:
        succeeded = forked(work)
        ours.settimeout(30)
        ours.recv(1)
        parent.check_writable()
        parent.close()
        ours.send(b".")
        assert succeeded()
    with Database(db) as database:
        assert one(database, "SELECT count(*) FROM turns") == 2


def test_a_child_forked_during_a_transaction_refuses_the_file(db):
    def work():
        with pytest.raises(StoreError, match="forked during a transaction"):
            Database(db)

    with Database(db) as database, database.reading():
        assert forked(work)()


def test_a_fork_waits_for_another_threads_transaction(db):
    begun, finish = threading.Event(), threading.Event()

    def hold():
        with database.writing():
            begun.set()
            finish.wait()

    with Database(db) as database:
        threading.Thread(target=hold).start()
        begun.wait()
        threading.Timer(0.05, finish.set).start()
        assert forked(database.check_writable)()


def test_a_database_in_memory_outlives_a_fork():
    with Database(":memory:") as database:
        assert forked(database.check_writable)()
        database.check_writable()


def test_a_child_leaves_its_parents_postgres_session_alone(postgres):
    def work():
        assert one(database, "SELECT pg_backend_pid()") != session
        database.close()

    with Database(postgres) as database:
        session = one(database, "SELECT pg_backend_pid()")
        assert forked(work)()
        assert one(database, "SELECT pg_backend_pid()") == session


def test_checking_stores_nothing(any_db):
    with Database(any_db) as database:
        database.check_writable()
    assert not entries(any_db)


def test_a_locked_or_read_only_file_is_not_writable(db, monkeypatch):
    monkeypatch.setattr("transcript.store.database._WAIT_S", 0)
    with Database(db) as database, closing(sqlite3.connect(db)) as other:
        other.execute("BEGIN IMMEDIATE")
        with pytest.raises(StoreError, match="locked"):
            database.check_writable()
    with (
        Database(f"sqlite:///file:{db}?mode=ro&uri=true") as database,
        pytest.raises(StoreError, match="readonly"),
    ):
        database.check_writable()


def test_a_file_that_cannot_grow_is_not_writable(db):
    def work():
        database = Database(db)
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))
        with pytest.raises(StoreError):
            database.check_writable()

    assert forked(work)()


def test_a_read_only_server_is_not_writable(postgres):
    Database(postgres).close()
    url = make_url(postgres).update_query_dict({"options": "-c default_transaction_read_only=on"})
    with (
        Database(url.render_as_string(hide_password=False)) as database,
        pytest.raises(StoreError, match="read-only"),
    ):
        database.check_writable()
