"""What tmux says about a pane, besides its text."""

import signal
import socket
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

from transcript.tmux import self_report, terminal

IGNORE_OPTION = "@transcript-ignore"

FIELDS = (
    *("pane_id", "socket_path", "start_time", "pid", "session_name", "window_index", "pane_index"),
    *("pane_current_command", "pane_width", "pane_height", "alternate_on", "window_activity"),
    *("history_size", "cursor_y", IGNORE_OPTION, "pane_title", "host", "pane_tty", "pane_pid"),
    *("pane_dead", "pane_dead_status", "pane_dead_signal", "window_name", "window_id"),
    *("session_id", "session_attached", "window_active", "pane_active"),
    *("pane_in_mode", "pane_synchronized", "pane_input_off", "pane_current_path"),
    *(self_report.OPTION, "pane_command_running", "pane_command_status", "cursor_x", "cursor_flag"),
)
_LOOKED_AT = ("session_attached", "window_active", "pane_active")
# Each of these sends keys somewhere other than to the pane's program alone.
_KEY_OBSTACLES = {
    "pane_in_mode": "it is in copy mode, or another of tmux's modes",
    "pane_synchronized": "its window has synchronize-panes on",
    "pane_input_off": "its input is turned off",
}


@dataclass(frozen=True, slots=True)
class PaneInfo:
    id: str  # tmux's own, such as %3, which a restarted server gives out again
    socket: str
    server: str  # its start time and process id
    session: str
    place: str
    command: str
    cols: int
    rows: int
    alternate: bool
    active_at: int  # the window's last output, in whole seconds
    history: int
    ignored: bool
    cursor_row: int | None  # None if a full-screen program hides it, and so leaves it anywhere
    title: str | None = None  # None while it is the default, the host's name
    exit_status: int | None = None
    reads: terminal.Reads | None = None
    report: str | None = None
    cursor_column: int | None = None  # None while the cursor is hidden
    # The rest say nothing about the screen, so a change in them calls for no capture.
    window_name: str = field(default="", compare=False)
    window_id: str = field(default="", compare=False)  # such as @2
    session_id: str = field(default="", compare=False)  # such as $1
    looked_at: bool = field(default=False, compare=False)  # it is a client's current pane
    folder: str = field(default="", compare=False)
    tty: str = field(default="", compare=False)
    key_obstacle: str | None = field(default=None, compare=False)  # why no keys can be sent

    @property
    def key(self) -> str:
        return f"{socket.gethostname()}:{self.socket}:{self.server}:{self.id}"


def parse(values: Sequence[str]) -> PaneInfo:
    """From the value of each of `FIELDS`. Any that this tmux does not know is empty."""
    found = dict(zip(FIELDS, values, strict=True))
    dead, pid = found["pane_dead"] == "1", int(found["pane_pid"] or 0)
    alive = bool(pid) and not dead  # a dead pane's terminal may since have been given to another
    alternate, cursor_row = found["alternate_on"] == "1", found["cursor_y"]
    shown = found["cursor_flag"] == "1"
    ending = found["pane_dead_status"], found["pane_dead_signal"]
    return PaneInfo(
        id=found["pane_id"].strip(),
        socket=found["socket_path"],
        server=f"{found['start_time']}.{found['pid']}",
        session=found["session_name"],
        place=f"{found['session_name']}:{found['window_index']}.{found['pane_index']}",
        command=found["pane_current_command"],
        cols=int(found["pane_width"] or 0),
        rows=int(found["pane_height"] or 0),
        alternate=alternate,
        active_at=int(found["window_activity"] or 0),
        history=int(found["history_size"] or 0),
        ignored=is_on(found[IGNORE_OPTION]),
        cursor_row=int(cursor_row) if cursor_row and (shown or not alternate) else None,
        cursor_column=int(found["cursor_x"] or 0) if shown else None,
        title=None if found["pane_title"] == found["host"] else found["pane_title"],
        exit_status=_exit_status(pid, *ending) if dead else None,
        reads=terminal.reads(found["pane_tty"], pid) if alive else None,
        report=_report(found, pid) if alive else None,
        window_name=found["window_name"],
        folder=found["pane_current_path"],
        tty=found["pane_tty"],
        window_id=found["window_id"],
        session_id=found["session_id"],
        looked_at=all(found[flag] not in ("", "0") for flag in _LOOKED_AT),
        key_obstacle=next(
            (why for flag, why in _KEY_OBSTACLES.items() if found[flag] not in ("", "0")), None
        ),
    )


def is_on(option: str) -> bool:
    return option.lower() not in ("", "0", "off", "no", "false")


def _report(found: Mapping[str, str], pid: int) -> str | None:
    """A program's own report, or else what tmux knows of the shell's last command."""
    command = self_report.of_shell(pid, found["pane_command_running"], found["pane_command_status"])
    current = partial(self_report.current, tty=found["pane_tty"], pane_pid=pid)
    return current(found[self_report.OPTION]) or current(command)


def _exit_status(pane_pid: int, status: str, killed_by: str) -> int | None:
    """As a shell gives it: 128 more than a signal, which some systems give by name."""
    if killed_by.isdecimal():
        return 128 + int(killed_by)
    if killed_by:
        return 128 + int(getattr(signal, f"SIG{killed_by.upper()}", 0))
    return int(status) if status else terminal.unreaped_status(pane_pid)
