"""Telling each open database of a fork, which its connections must not cross."""

import os
import threading
from contextlib import ExitStack
from typing import Protocol
from weakref import WeakSet


class Forkable(Protocol):
    def before_fork(self, after: ExitStack) -> None: ...


_open = WeakSet[Forkable]()
_lock = threading.RLock()  # no database is opened, and no other fork starts, during a fork
_after = ExitStack()


def watch(database: Forkable) -> None:
    with _lock:
        _open.add(database)


def _before() -> None:
    _lock.acquire()
    for database in list(_open):
        database.before_fork(_after)


def _resume() -> None:
    try:
        _after.close()
    finally:
        _lock.release()


os.register_at_fork(before=_before, after_in_parent=_resume, after_in_child=_resume)
