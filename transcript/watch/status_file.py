"""The file in which a running daemon posts what it knows, for `status`, `wait` and other views.

The file is written only when something in it changes. The time of the last poll is kept apart, as
the time of the lock file.

`status` runs every few seconds in a status bar, so this module imports nothing that is slow.
"""

import fcntl
import hashlib
import json
import os
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TextIO

from transcript.errors import TranscriptError
from transcript.paths import data_dir
from transcript.tmux.sockets import socket_path
from transcript.watch.rows import Status

ERRORS = ".errors"  # the folder of last_errors.py

_STUCK_AFTER_S = 30
_READ_ANYWAY_S = 5
_LOOK_EVERY_S = 0.05


class AlreadyWatchedError(TranscriptError):
    """Another daemon has this server's status file."""


def path_for(socket: str, suffix: str = ".json") -> Path:
    """One of the files that are kept for a server."""
    return data_dir() / "boards" / (hashlib.sha256(os.fsencode(socket)).hexdigest()[:16] + suffix)


@contextmanager
def posting(socket: str) -> Iterator[Callable[[Status], None]]:
    """Yields the function that posts a status. The lock says that its daemon is alive.

    Posting raises once the lock's file has been removed. No other command could find this daemon,
    a second one could start, and the default database has gone with the folder.
    """
    path = path_for(socket)
    for folder in (path.parent.parent, path.parent):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    draft, lock_path = path.with_suffix(".draft"), path.with_suffix(".lock")

    written: Status | None = None

    def holds_lock() -> bool:
        try:
            return os.path.samestat(os.fstat(lock.fileno()), lock_path.stat())
        except (FileNotFoundError, NotADirectoryError):
            return False

    def post(status: Status) -> None:
        nonlocal written
        if not holds_lock():
            raise TranscriptError(f"{data_dir()} was removed while watching; start `watch` again")
        with suppress(OSError):  # a full disk makes the status stale, and readers see that
            if not (written and _is_only_later(status, written) and path.exists()):
                draft.touch(mode=0o600)
                draft.write_text(json.dumps(status), encoding="ascii")
                draft.replace(path)
                written = status
            os.utime(lock_path, (status["polled_at"],) * 2)

    with lock_path.open("a") as lock:
        # A reader holds the lock for an instant, to test it.
        if not any(_take(lock, fcntl.LOCK_EX, after_s) for after_s in (0, 0.05, 0.2)):
            raise AlreadyWatchedError(f"another `transcript watch` is watching {socket}")
        _clear(path)
        path.with_suffix(ERRORS).mkdir(mode=0o700, exist_ok=True)
        try:
            yield post
        finally:
            if holds_lock():  # or else the status may be the next daemon's
                _clear(path)


def read(named: str | None) -> Status | None:
    """The status of the named server, or of the one that tmux itself would use."""
    return _read(path_for(socket_path(named)))


def last_polled_at(socket: str) -> float:
    """By any daemon, even one that was killed. 0 if none has watched this server."""
    with suppress(OSError):
        return path_for(socket, ".lock").stat().st_mtime
    return 0.0


def watched_ids(named: str | None) -> set[str]:
    """The panes that are being watched on the named server, or with none named, on any."""
    found = [read(named)] if named else map(_read, path_for("").parent.glob("*.json"))
    return {row["id"] for status in found if status for row in status["panes"]}


def _read(path: Path) -> Status | None:
    with suppress(OSError, ValueError):
        if _is_locked(path):
            # The time is read first, so that it is never that of a later status.
            polled_at = path.with_suffix(".lock").stat().st_mtime
            status: Status = json.loads(path.read_bytes())
            status["polled_at"] = max(status["polled_at"], polled_at)
            age_s = time.time() - status["polled_at"]
            if age_s > _STUCK_AFTER_S + 2 * status["poll_s"]:
                status["problem"] = f"the daemon has not polled for {age_s:.0f} s"
            return status
    return None


def first_posted(socket: str) -> Status | None:
    """As `read`, but it waits for a daemon that is still starting."""
    deadline = time.monotonic() + _STUCK_AFTER_S
    while not (status := read(socket)) and _is_locked(path_for(socket)):
        if time.monotonic() > deadline:
            raise TranscriptError(f"the `transcript watch` of {socket} posts no status; restart it")
        time.sleep(_LOOK_EVERY_S)
    return status


def remove_abandoned() -> None:
    """A daemon that is killed leaves its last status, which quotes screens."""
    for path in path_for("").parent.glob("*"):
        if not _is_locked(path):
            _clear(path)


def _clear(path: Path) -> None:
    for suffix in (".json", ".draft"):
        path.with_suffix(suffix).unlink(missing_ok=True)
    shutil.rmtree(path.with_suffix(ERRORS), ignore_errors=True)


def following(socket: str) -> Iterator[Status | None]:
    """The status, or None while there is no new one. It ends when the daemon does."""
    path, last = path_for(socket), None
    while True:
        stamp = None
        with suppress(OSError):  # a daemon that is killed or stuck writes nothing, so time counts
            stamp = path.stat().st_mtime_ns, time.monotonic() // _READ_ANYWAY_S
        if stamp and stamp == last:
            yield None
        elif _is_locked(path):
            yield read(socket)
        else:
            return
        last = stamp


def _is_only_later(new: Status, old: Status) -> bool:
    return new["polled_at"] >= old["polled_at"] and {**new, "polled_at": old["polled_at"]} == old


def _is_locked(path: Path) -> bool:
    with suppress(OSError), path.with_suffix(".lock").open() as lock:
        return not _take(lock, fcntl.LOCK_SH)
    return False


def _take(lock: TextIO, kind: int, after_s: float = 0) -> bool:
    time.sleep(after_s)
    try:
        fcntl.flock(lock, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
