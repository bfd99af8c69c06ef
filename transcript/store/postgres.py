"""Connections to PostgreSQL that notice a silent server, and that a forked child cannot use.

A slow query and a lost server both say nothing. So after a silence, a second connection asks the
server whether it is still working for the first.
"""

import math
import os
import secrets
import time
from collections.abc import Callable, Generator
from typing import Any, TypeVar

import psycopg
from sqlalchemy import URL, Engine, create_engine, event

T = TypeVar("T")

_SILENCE_S = 1.0
_ASKING_S = 4  # to connect and ask; libpq takes whole seconds, and no fewer than two
# One frame can need several transactions, and only the first of them should wait.
_GIVE_UP_S = 1.0
_SILENT = "the server does not answer"
# By name, since behind a pooler a connection does not know its process.
_IS_WORKING = """SELECT 1 FROM pg_stat_activity
    WHERE application_name = %s AND pid <> pg_backend_pid()
    AND state = 'active' AND wait_event_type IS DISTINCT FROM 'Client'"""


def engine(url: URL, wait_s: float) -> Engine:
    limits = {"connect_timeout": wait_s, "tcp_user_timeout": wait_s * 1000}
    made = create_engine(url, pool_pre_ping=True, pool_timeout=wait_s, connect_args=limits)
    server = _Server()

    @event.listens_for(made, "do_connect")
    def connect(_dialect: object, _record: object, _words: object, arguments: Any) -> Any:
        connection = server.connect(arguments)
        connection.is_awaited = lambda name: server.is_working(arguments, name)
        connection.execute(f"SET lock_timeout = {max(1, round(wait_s * 1000))}")
        connection.commit()
        return connection

    return made


class _Connection(psycopg.Connection[Any]):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        self._owner = os.getpid()
        self.is_awaited: Callable[[str | None], bool] = lambda _name: False
        super().__init__(*arguments, **options)

    @property
    def closed(self) -> bool:
        """To a forked child it is closed already, so the child never ends its parent's session."""
        return self._owner != os.getpid() or super().closed

    def wait(self, gen: Generator[Any, Any, T], *arguments: Any, **options: Any) -> T:
        if self.closed:
            raise psycopg.OperationalError("the connection is closed")
        return super().wait(self._watched(gen), *arguments, **options)

    def _watched(self, exchange: Generator[Any, Any, T]) -> Generator[Any, Any, T]:
        """psycopg resumes this several times a second, with whether the socket is ready."""
        heard_at, lost = time.monotonic(), False
        try:
            wanted = next(exchange)
            while True:
                if ready := (yield wanted):
                    heard_at, lost = time.monotonic(), False
                elif lost:  # only now, since the answer may have come while we were asking
                    self.close()
                    raise psycopg.OperationalError(_SILENT)
                elif time.monotonic() - heard_at > _SILENCE_S:
                    lost = not self.is_awaited(self.info.parameter_status("application_name"))
                    heard_at = time.monotonic()
                wanted = exchange.send(ready)
        except StopIteration as end:
            result: T = end.value
            return result


class _Server:
    def __init__(self) -> None:
        self._silent_at = -math.inf

    def connect(self, arguments: dict[str, Any]) -> _Connection:
        if time.monotonic() - self._silent_at < _GIVE_UP_S:
            raise psycopg.OperationalError(_SILENT)
        name = f"pane-transcript-{secrets.token_hex(4)}"
        arguments = {"fallback_application_name": name, **arguments}
        try:
            return _Connection.connect(**arguments)
        except psycopg.errors.ConnectionTimeout:
            self._silent_at = time.monotonic()
            raise psycopg.OperationalError(_SILENT) from None

    def is_working(self, arguments: dict[str, Any], name: str | None) -> bool:
        try:
            with self.connect(arguments | {"connect_timeout": _ASKING_S}) as asking:
                return bool(asking.execute(_IS_WORKING, [name]).fetchone())
        except psycopg.Error:
            self._silent_at = time.monotonic()
            return False
