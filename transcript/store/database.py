"""Opening a database, and short transactions on it whose failures are one clear line."""

import os
import shutil
import threading
import weakref
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, Self

from sqlalchemy import URL, Connection, Engine, StaticPool, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError, DBAPIError, SQLAlchemyError

from transcript.errors import ConfigError, StoreError, missing_extra
from transcript.paths import data_dir
from transcript.store import forks
from transcript.store.migrate import bring_up_to_date
from transcript.store.schema import ledger

Location = str | os.PathLike[str] | None

# Transactions last a millisecond, so a longer wait means that something else holds the database.
_WAIT_S = 5
# After one such wait has failed, the next are short: other panes are queueing behind them.
_WAIT_AGAIN_S = 0.05
_ADVICE = {
    "full": "free some disk space",
    "readonly": "make the file and its folder writable",
    "malformed": "restore it from a backup, or move it aside",
    "not a database": "name another file, or restore this one from a backup",
    "locked": "another program is holding it",
    "lock timeout": "another program is holding the row",
}
_REQUIRED = [each.name for each in ledger.c if not (each.nullable or each.primary_key)]
_TRIAL_ROW = "INSERT INTO ledger ({}) VALUES ({})".format(
    ", ".join(_REQUIRED), ", ".join(["'0'"] * len(_REQUIRED))
)
_ROOM_BYTES = 256_000  # for a turn, which is larger than the trial row
# In a forked child: those whose SQLite connection could not be closed before the fork.
_inherited: list["Database"] = []


class Database:
    def __init__(self, location: Location = None, *, create: bool = True) -> None:
        url = _url(location)
        self.is_sqlite = url.get_backend_name() == "sqlite"
        self.name = (url.database or ":memory:") if self.is_sqlite else str(url.set(query={}))
        on_disk = self.is_sqlite and self.name != ":memory:" and "uri" not in url.query
        self.path = Path(self.name) if on_disk else None
        # Where another process finds it, unless that would give a password away.
        remote = (
            None if self.is_sqlite or "password" in str(url.query) or url.password else str(url)
        )
        self.shareable_location = str(self.path.resolve()) if self.path else remote
        self._identity = self.shareable_location or id(self)  # the same for the same file
        if self.path and not create and not self.path.exists():
            raise StoreError(f"{self.name}: there is no database here yet")
        self.engine = _sqlite(url) if self.is_sqlite else _postgres(url)
        # SQLite has one writer, and a lock hands over faster than its busy handler polls.
        self._lock = threading.RLock() if self.is_sqlite else None
        self._checked = self._failing = self._in_use = False
        self._file: int | None = None
        forks.watch(self)
        weakref.finalize(self, self.engine.dispose).atexit = False  # or a fork would miss it
        with self.reading():
            pass

    def reading(self) -> AbstractContextManager[Connection]:
        """One consistent snapshot."""
        return self._transaction(write=False)

    def writing(self) -> AbstractContextManager[Connection]:
        return self._transaction(write=True)

    def check_writable(self) -> None:
        """Raise `StoreError` unless a ledger row can be written now. Nothing is stored."""
        with self.writing() as connection:
            connection.exec_driver_sql(_TRIAL_ROW)
            if self.is_sqlite:  # it meets a full disk only when it commits
                connection.exec_driver_sql("DELETE FROM ledger WHERE id = last_insert_rowid()")
            else:
                connection.rollback()
            disk = self.path and shutil.disk_usage(self.path)
            if disk and disk.free < _ROOM_BYTES < disk.total:
                raise OSError("the disk is full")

    def scrub(self) -> bool:
        """Empty SQLite's log, which still holds deleted text. False if a reader prevented it."""
        if not self.is_sqlite:
            return True
        with self._one_at_a_time(), self._explained(), self.engine.connect() as connection:
            busy = connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar()
        return not busy

    def close(self) -> None:
        """Not in the middle of another thread's statement, on which SQLite would crash."""
        with suppress(StoreError), self._one_at_a_time():  # it raises for an inherited one too
            self.engine.dispose()

    def before_fork(self, after: ExitStack) -> None:
        """Close the file until the next transaction. `after` is closed on both sides of the fork.

        A child that inherits a SQLite connection believes that it has the parent's file locks,
        even on its own connections, so the parent may delete the log that the child writes to.
        """
        parent, idle = os.getpid(), False
        if self._lock and self._lock.acquire(timeout=2 * _WAIT_S + 1):
            after.callback(self._lock.release)
            if (idle := not self._in_use) and self.name != ":memory:":
                self.close()

        @after.callback
        def in_child() -> None:
            if os.getpid() != parent and not idle:
                if self.is_sqlite:
                    _inherited.append(self)
                else:
                    self.engine.dispose(close=False)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @contextmanager
    def _transaction(self, *, write: bool) -> Iterator[Connection]:
        with self._one_at_a_time(), self._explained():
            if self._checked and self._file_on_disk() != self._file:
                # SQLite would go on writing to a file that was removed, and nobody could read it.
                self.engine.dispose()
                self._checked = False
            if not self._checked:
                self._open()
            with self.engine.connect() as connection:
                self._begin(connection, write=write)
                yield connection
                connection.commit()

    @contextmanager
    def _one_at_a_time(self) -> Iterator[None]:
        if any(each._identity == self._identity for each in _inherited):
            raise StoreError(
                f"{self.name}: this process was forked during a transaction, and cannot lock the"
                " file; fork earlier, or start the process with `spawn`"
            )
        if self._lock and not self._lock.acquire(timeout=2 * _WAIT_S + 1):
            raise StoreError(f"{self.name}: database is locked; another thread is holding it")
        was_in_use, self._in_use = self._in_use, True
        try:
            yield
        finally:
            self._in_use = was_in_use
            if self._lock:
                self._lock.release()

    def _begin(self, connection: Connection, *, write: bool) -> None:
        run = connection.exec_driver_sql
        if not self.is_sqlite:
            if not write:
                connection.execution_options(isolation_level="REPEATABLE READ")
        elif write and self._failing:
            run(f"PRAGMA busy_timeout={_WAIT_AGAIN_S * 1000:.0f}")
            run("BEGIN IMMEDIATE")
            run(f"PRAGMA busy_timeout={_WAIT_S * 1000}")
            self._failing = False
        else:
            run("BEGIN IMMEDIATE" if write else "BEGIN")

    def _open(self) -> None:
        if self.path:
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with suppress(FileExistsError):
                self.path.touch(mode=0o600, exist_ok=False)
        bring_up_to_date(self.engine, self.name, self.path)
        self._checked, self._file = True, self._file_on_disk()

    def _file_on_disk(self) -> int | None:
        with suppress(FileNotFoundError):
            return self.path.stat().st_ino if self.path else None
        return None

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (SQLAlchemyError, OSError) as error:
            # Start afresh next time: the file may be restored, or the server back, by then.
            if self.name != ":memory:":
                self._checked, self._failing = False, True
                self.engine.dispose()
            # Only the driver's first line: SQLAlchemy's message quotes the row, and so the screen.
            cause = str(error.orig if isinstance(error, DBAPIError) else error).partition("\n")[0]
            advice = next((f"; {text}" for sign, text in _ADVICE.items() if sign in cause), "")
            raise StoreError(f"{self.name}: {cause}{advice}") from None


def _url(location: Location) -> URL:
    text = os.fspath(location or os.environ.get("TRANSCRIPT_DB") or data_dir() / "transcript.db")
    if text == ":memory:":
        return make_url("sqlite://")
    if "://" not in text:
        return URL.create("sqlite", database=str(Path(text).expanduser().absolute()))
    try:
        url = make_url(text)
    except (ArgumentError, ValueError):
        raise ConfigError("db: that is neither a path nor a database URL") from None
    if url.get_backend_name() in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() != "sqlite":
        raise ConfigError(
            f"db: {url.get_backend_name()} is not supported; use sqlite or postgresql"
        )
    return url.set(drivername="sqlite")


def _sqlite(url: URL) -> Engine:
    # Transactions are begun by hand: the driver's own leave DDL and reads outside them.
    arguments = {"isolation_level": None, "timeout": _WAIT_S, "check_same_thread": False}
    engine = create_engine(url, connect_args=arguments, poolclass=StaticPool)

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _: object) -> None:
        # NORMAL survives a killed process; a power cut can take the last commits, but not corrupt.
        for pragma in ("foreign_keys=ON", "synchronous=NORMAL", "secure_delete=ON"):
            connection.execute(f"PRAGMA {pragma}")

    return engine


def _postgres(url: URL) -> Engine:
    try:
        from transcript.store import postgres
    except ImportError:
        raise missing_extra("postgres") from None
    return postgres.engine(url, _WAIT_S)
