"""What the commands that run all day cost."""

import os
import shlex
import subprocess
import sys
import time
from pathlib import Path

from tests.benchmarks.speed.timing import medians, ratio
from tests.screens import entries
from tests.tmux import Daemon, Tmux, eventually

QUIET_PANES, QUIET_S = 50, 65  # long enough to take in one of the periodic full captures
SETTLE_S = 5  # for the first verdicts to be stored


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
    words = "--db", f"{folder}/db", "--provider", "offline", "--interval", "1.5"
    watch = shlex.join([sys.executable, "-m", "transcript", "watch", *words])
    with Tmux() as tmux, Tmux() as terminal:
        for _ in range(QUIET_PANES):
            tmux.type(tmux.open(), "seq 300")
        time.sleep(SETTLE_S)

        def with_the_view(what, *pids):
            view = tmux.open(f"exec {watch}")
            terminal.open(f"env -u TMUX tmux -S {tmux.socket} attach -t {view}")
            tmux.shows(view, f"{QUIET_PANES} idle")
            pids += tuple(tmux("display", "-p", "-t", view, "#{pid} #{pane_pid}").split())
            time.sleep(SETTLE_S)
            used, calls = sum(map(processor_s, pids)), len(entries(f"{folder}/db"))
            time.sleep(QUIET_S)
            used, calls = sum(map(processor_s, pids)) - used, len(entries(f"{folder}/db")) - calls
            yield f"50 quiet panes, {what}", 100 * used / QUIET_S, 1, "% of a core, with tmux's"
            yield "calls for them", calls, 0, f"in {QUIET_S} s"
            tmux("send-keys", "-t", view, "q")
            eventually(lambda: view not in tmux("list-panes", "-aF", "#{pane_id}").split())

        yield from with_the_view("the view as the daemon")
        with Daemon(tmux, *words, forked=False) as daemon:
            eventually(lambda: daemon.events)
            yield from with_the_view("a daemon and a view of it", daemon.process.pid)
