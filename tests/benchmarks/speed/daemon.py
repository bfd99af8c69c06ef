"""What the commands that run all day cost."""

import os
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

from tests.benchmarks.speed.timing import medians, ratio
from tests.screens import entries
from tests.tmux import Tmux, eventually

QUIET_PANES, QUIET_S = 50, 65  # long enough to take in one of the periodic full captures


def start_up(folder):
    def python(*words):
        return lambda: subprocess.run([sys.executable, *words], check=True, capture_output=True)

    status, sdk = medians(
        15, python("-m", "transcript", "status"), python("-c", "import google.genai")
    )
    yield ratio("transcript status / importing google-genai", status, sdk, 0.5)


def processor_s(pid):
    """A process's own time and that of its finished children. Linux only."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")


def quiet_panes(folder):
    """The view is open in a pane of the server that it watches, with a client attached."""
    watch = f"exec {shlex.quote(sys.executable)} -m transcript watch"
    with Tmux() as tmux, Tmux() as terminal:
        for _ in range(QUIET_PANES):
            tmux.type(tmux.open(), "seq 300")
        time.sleep(2)
        pids = [int(tmux("display", "-p", "#{pid}"))]
        for session in ("first", "second"):  # the first is the daemon, and stays for the second
            view = tmux.open(f"{watch} --db {folder}/db --provider offline", session)
            terminal.open(f"env -u TMUX tmux -S {tmux.socket} attach -t {session}")
            tmux.shows(view, f"{QUIET_PANES} idle")
            pids.append(int(tmux("display", "-p", "-t", view, "#{pane_pid}")))
            used, calls = sum(map(processor_s, pids)), len(entries(f"{folder}/db"))
            time.sleep(QUIET_S)
            used, calls = sum(map(processor_s, pids)) - used, len(entries(f"{folder}/db")) - calls
            yield (
                f"share of a core, 50 quiet panes: {session} view",
                used / QUIET_S,
                0.01,
                f"{used / QUIET_S:.2%}, with tmux",
            )
            yield "calls for them", calls, 0, f"in {QUIET_S} s"
        for pid in reversed(pids[1:]):  # before their folder goes
            os.kill(pid, signal.SIGTERM)
            eventually(
                lambda pid=pid: str(pid) not in tmux("list-panes", "-aF", "#{pane_pid}").split()
            )
