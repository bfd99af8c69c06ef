"""What a program says that it is doing, kept in an option of its pane as `PID STATE [TEXT]`.

Nothing clears the option. A report names its process, and counts only while that runs in the pane.
Hooks send reports many times a minute, so this module imports nothing that is slow.
"""

import os
import re
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from transcript.tmux import terminal

OPTION = "@transcript-report"
STATES = ("running", "waiting", "idle", "error")

_VALUE = re.compile(rf"([1-9][0-9]{{0,8}}) ((?:{'|'.join(STATES)})(?:\s.*)?)", re.DOTALL)
# Ctrl-C, a pager that was closed, and Ctrl-Z, whose signals are numbered differently on macOS.
_NO_FAILURE = ("0", "130", "141", "145", "146", "147", "148")
_MOST_CHARS = 2000  # far more than is shown, so that a secret is redacted before it is cut
_TIMEOUT_S = 5


def current(value: str, tty: str, pane_pid: int) -> str | None:
    """`STATE [TEXT]` from the option's value, if its program still speaks for the pane."""
    if not (found := _VALUE.fullmatch(value)):
        return None
    pid = int(found[1])
    if _session(pid) != pane_pid or terminal.another_job_takes_keys(tty, pid):
        return None
    return found[2][:_MOST_CHARS].strip()


def of_shell(pid: int, running: str, status: str) -> str:
    """The value that says what tmux 3.8 knows of a shell's command. Empty if it knows nothing."""
    if running == "1":
        return f"{pid} running"
    if not status:
        return ""
    return f"{pid} idle" if status in _NO_FAILURE else f"{pid} error exit status {status}"


def send(state: str, text: str) -> tuple[str, str] | None:
    """Report for the program that started this process. Outside a pane, nothing happens.

    The pane is found by descent, since a hook's TMUX_PANE may be missing or another pane's.
    Returns the pane's short id, and the report as `current` will give it.
    """
    with suppress(OSError, subprocess.SubprocessError):
        template = "#{pane_pid} #{start_time}.#{pid}:#{pane_id}"
        panes = _output("tmux", "list-panes", "-a", "-F", template).splitlines()
        pane_of = dict(line.split(" ") for line in panes)
        ancestors = list(_ancestors())
        if root := next((each.pid for each in ancestors if str(each.pid) in pane_of), None):
            program = _program([each for each in ancestors if _session(each.pid) == root])
            pane, report = pane_of[str(root)], " ".join([state, *text.split()])[:_MOST_CHARS]
            # tmux would take a final semicolon for the end of its command, so a space comes last.
            value = f"{program} {report} "
            _output("tmux", "set-option", "-p", "-t", pane.partition(":")[2], OPTION, value)
            return pane, report.strip()
    return None


class _Process(NamedTuple):
    pid: int
    parent: int
    job: int  # its process group
    foreground: int  # the job that has its terminal
    name: str


def _ancestors() -> Iterator[_Process]:
    """The nearest first."""
    columns = ("-opid=", "-oppid=", "-opgid=", "-otpgid=", "-ocomm=")
    processes = {}
    for line in _output("ps", "-A", *columns).splitlines():
        pid, parent, job, foreground, *name = line.split(maxsplit=4)
        processes[int(pid)] = _Process(
            int(pid), int(parent), int(job), int(foreground), "".join(name)
        )
    ancestor = os.getppid()
    while process := processes.pop(ancestor, None):
        yield process
        ancestor = process.parent


def _program(ancestors: list[_Process]) -> int:
    """The first process of the job that a report is about.

    An agent may run each hook as a short job of its own, so the foreground job comes first. A
    shell's jobs are programs in their own right.
    """
    first_of = {each.job: each for each in ancestors}
    nearest = first_of[ancestors[0].job]
    foreground = first_of.get(nearest.foreground, nearest)
    return nearest.pid if terminal.is_shell(foreground.name) else foreground.pid


def _session(pid: int) -> int | None:
    """For a process on a pane's terminal, this is the pane's first process."""
    try:
        return os.getsid(pid)
    except OSError:
        return None


def _output(*command: str) -> str:
    ran = subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, check=True, timeout=_TIMEOUT_S
    )
    return os.fsdecode(ran.stdout)
