"""What a pane's foreground job is waiting to read, from the terminal's mode and Linux's /proc.

None means that it is not known: there is no /proc, the job is another user's, or it waits on
several things at once, as `ssh` and most full-screen programs do.
"""

import math
import os
import termios
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Literal, NamedTuple

Reads = Literal["line", "password", "key", "nothing"]
# What one thread is doing. One that polls may be watching the terminal among other things.
_Wait = Literal["reads", "polls", "hidden", "unnamed", "other"]

_MOST_THREADS = 64  # a job with more is not worth the time that it takes to look at each
_SHELLS = ("sh", "bash", "zsh", "dash", "ksh", "fish")
_GONE = (FileNotFoundError, ProcessLookupError)


class _TooLargeError(Exception):
    """The job has more than `_MOST_THREADS`."""


def reads(tty: str, pane_pid: int) -> Reads | None:
    try:
        input_mode, mode = _modes(tty)
    except (OSError, termios.error):
        return None
    if not mode & termios.ICANON:
        # Line editors and full-screen programs mostly clear this flag, which saves a look at /proc.
        keys = input_mode & termios.ICRNL and _script_reads_a_key(tty, pane_pid)
        return "key" if keys else None
    try:
        job = [[_wait(thread, tty) for thread in threads] for threads in _job(pane_pid)]
    except (OSError, _TooLargeError):
        return None
    waits = [wait for process in job for wait in process]
    # A thread that has only just gone to sleep is unnamed, but on some kernels all are.
    if set(waits) in ({"other"}, {"other", "unnamed"}):
        return "nothing"
    if not mode & termios.ECHO:
        # Progress displays turn echo off too. `sudo` is hidden, but asks before it starts anything.
        return "password" if "reads" in waits or waits.count("hidden") == 1 else None
    # A server may keep one thread on the terminal while the others serve.
    return "line" if any("reads" in each and "polls" not in each for each in job) else None


def another_job_takes_keys(tty: str, pid: int) -> bool:
    """Whether an interactive program, such as an editor or `ssh`, has this process's terminal."""
    try:
        if _modes(tty)[1] & termios.ICANON:
            return False
        process = _stat(f"/proc/{pid}")
    except (OSError, termios.error):
        return False
    return process.group != process.foreground


def is_shell(program: str) -> bool:
    return os.path.basename(program).removeprefix("-") in _SHELLS  # a login shell has the dash


def written_at(tty: str) -> float:
    """When it last had output, to within 8 s: Linux blurs this. Infinite if it is not known."""
    try:
        return os.stat(tty).st_mtime
    except OSError:
        return math.inf


def unreaped_status(pid: int) -> int | None:
    """The exit status of a pane's process. tmux 3.3 can miss its end, and then never gives one."""
    try:
        state, *_, status = _text(f"/proc/{pid}/stat").rpartition(")")[2].split()
    except OSError:
        return None
    if state != "Z":
        return None
    code = os.waitstatus_to_exitcode(int(status))
    return code if code >= 0 else 128 - code


@contextmanager
def opened(tty: str) -> Iterator[int]:
    descriptor = os.open(tty, os.O_RDONLY | os.O_NOCTTY | os.O_NONBLOCK)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def _modes(tty: str) -> tuple[int, int]:
    with opened(tty) as descriptor:
        input_mode, _, _, local_mode, *_ = termios.tcgetattr(descriptor)
    return input_mode, local_mode


def _script_reads_a_key(tty: str, pane_pid: int) -> bool:
    """A line editor or a full-screen program always waits for a key, so only a script counts."""
    try:
        leader = f"/proc/{_stat(f'/proc/{pane_pid}').foreground}"
        program, *arguments = _text(f"{leader}/cmdline").rstrip("\0").split("\0")
    except OSError:
        return False
    script = is_shell(program) and any(word[:1] != "-" for word in arguments)
    return script and _wait(leader, tty) == "reads"


def _job(pane_pid: int) -> Iterator[list[str]]:
    """For each process in the foreground group, the folders of its threads."""
    foreground = _stat(f"/proc/{pane_pid}").foreground
    pending, seen = [str(pane_pid)], 0
    while pending:
        pid = pending.pop()
        process = f"/proc/{pid}"
        with suppress(*_GONE):
            threads = [f"{process}/task/{number}" for number in os.listdir(f"{process}/task")]
            if (seen := seen + len(threads)) > _MOST_THREADS:
                raise _TooLargeError
            pending += [child for each in threads for child in _text(f"{each}/children").split()]
            if os.getpgid(int(pid)) == int(foreground):
                yield threads


def _wait(thread: str, tty: str) -> _Wait:
    try:
        function = _text(f"{thread}/wchan")  # where in the kernel it sleeps
        if function in ("", "0"):
            os.readlink(f"{thread}/cwd")  # raises if it is another user's
            return "unnamed" if _stat(thread).state == "S" else "other"
        if function in ("wait_woken", "n_tty_read"):
            return _source_of_read(thread, tty)
        if "poll" in function or "select" in function:
            # A select on one descriptor is on standard input, as in `read -t`.
            on_input = _first_argument(thread) == 1 and _is_terminal(thread, 0, tty)
            return "reads" if on_input else "polls"
    except _GONE:
        return "hidden" if os.path.exists(f"{thread}/cwd") else "other"
    except OSError:
        return "hidden"
    return "other"


def _source_of_read(thread: str, tty: str) -> _Wait:
    """A read from a socket sleeps in the same function as one from a terminal."""
    if (descriptor := _first_argument(thread)) is not None:
        return "reads" if _is_terminal(thread, descriptor, tty) else "other"
    files = [os.readlink(f"{thread}/fd/{name}") for name in os.listdir(f"{thread}/fd")]
    return "hidden" if any(file.startswith("socket:") for file in files) else "reads"


def _first_argument(thread: str) -> int | None:
    """Of the system call that the thread is in. Many systems show it only to a debugger."""
    try:
        return int(_text(f"{thread}/syscall").split()[1], 16)
    except (PermissionError, FileNotFoundError, IndexError):
        return None


def _is_terminal(thread: str, descriptor: int, tty: str) -> bool:
    return os.readlink(f"{thread}/fd/{descriptor}") in (tty, "/dev/tty")


class _Stat(NamedTuple):
    state: str
    parent: str
    group: str
    session: str
    terminal: str
    foreground: str  # the process group that has the terminal


def _stat(folder: str) -> _Stat:
    return _Stat(*_text(f"{folder}/stat").rpartition(")")[2].split(maxsplit=6)[:6])


def _text(path: str) -> str:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        return os.fsdecode(os.read(descriptor, 4096))
    finally:
        os.close(descriptor)
