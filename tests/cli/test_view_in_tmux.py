"""The view in real terminals. A second tmux server stands in for the user's own terminal."""

import re
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.tmux import SHELL, Daemon, Tmux, eventually

pytestmark = pytest.mark.skipif(not shutil.which("tmux"), reason="tmux is not installed")

WATCH = f"{shlex.quote(sys.executable)} -m transcript watch --interval 0.1"


def test_with_no_colour_it_skips_itself_answers_and_quits(tmux, db):
    asks = tmux.open("read -p 'Delete the 請求書 folder? [y/N] ' it; echo got-$it; cat", "asks")
    view = tmux.open(f"NO_COLOR=1 {WATCH} --db {db}; echo left-$?; cat", "view")
    tmux.shows(view, "│ Delete the 請求書 folder? [y/N]")
    assert "view:0.0" not in tmux.screen(view)
    assert not re.search(r"\x1b\[[\d;]*\b[349][0-8]\b", tmux.screen(view, "-e"))

    second = tmux.open(f"{WATCH}; cat", "second")
    tmux.shows(second, "[1] yes")
    eventually(lambda: "second:0.0" not in tmux.screen(view))
    tmux("send-keys", "-t", view, "/ask1")  # all at once, and still the 1 is part of the filter
    tmux.shows(view, "0 match /ask1")
    tmux("send-keys", "-t", view, "BSpace", "Enter")
    tmux.shows(view, "1-2 answer")
    eventually(lambda: tmux("send-keys", "-t", view, "2") or "got-" in tmux.screen(asks))
    assert "got-n" in tmux.screen(asks).lower()

    tmux("send-keys", "-t", view, "q")
    tmux.shows(view, "left-0")
    tmux.shows(second, "has stopped")


def test_in_a_popup_enter_jumps_to_finished_work_and_closes_it(tmux, db, cli):
    tmux.open(session="home")
    if "display-popup" not in tmux("list-commands"):
        pytest.skip("popups need tmux 3.2")
    job = tmux.open(session="job")
    tmux("bind", "W", "display-popup", "-E", "-w", "90%", "-h", "80%", WATCH)
    with Tmux() as terminal, Daemon(tmux, "--db", db) as daemon:
        client = terminal.open(f"env -u TMUX tmux -u -S {tmux.socket} attach -t home")
        daemon.expect(pane=job, activity="idle")
        tmux.type(job, "sleep 3")
        daemon.expect(pane=job, unseen=True)
        terminal("send-keys", "-t", client, "C-b", "W")
        terminal.shows(client, "finished*")
        terminal("send-keys", "-t", client, "Enter")
        eventually(lambda: tmux("list-clients", "-F", "#{session_name}") == "job\n")
        eventually(lambda: terminal.screen(client).startswith("me@host:~$ sleep 3\nme@host:~$\n\n"))
        eventually(lambda: cli("status", "--socket", tmux.socket).out == "2 idle\n")


def test_closing_its_terminal_ends_it_and_clears_its_marks(tmux, db, cli):
    pane = tmux.open()
    view = tmux.open(f"exec {WATCH} --db {db} --mark-panes")
    tmux.shows(view, "At the prompt")
    eventually(lambda: "idle" in tmux("show", "-p", "-t", pane))
    tmux("kill-pane", "-t", view)
    eventually(lambda: cli("status", "--socket", tmux.socket).out == "transcript: not running\n")
    assert tmux("show", "-p", "-t", pane) == ""


def test_the_documented_formats_show_a_question_in_a_pane_that_is_not_current(tmux, db):
    page = (Path(__file__).parents[2] / "docs/watch.md").read_text()
    formats = dict(re.findall(r"set -g (window-status-format|pane-border-format) '(.*)'", page))
    asks = tmux.open("read -p 'Go on? [y/N] '")
    current = tmux("split-window", "-t", asks, "-P", "-F", "#{pane_id}", SHELL).strip()

    def drawn(name):
        return tmux("display", "-p", "-t", current, formats[name])

    with Daemon(tmux, "--db", db, "--mark-panes") as daemon:
        eventually(lambda: "waiting" in drawn("window-status-format"))
        eventually(lambda: "idle" in drawn("pane-border-format"))
        daemon.process.send_signal(signal.SIGTERM)
        daemon.process.wait(30)
    assert tmux("show", "-w", "-t", asks) + tmux("show", "-p", "-t", asks) == ""


def test_once_in_a_terminal_prints_the_list_with_each_question(tmux, db):
    asks = tmux.open("read -p 'May I delete the folder and everything that is in it? [y/N] '")
    tmux.shows(asks, "May I")
    once = tmux.open(f"{WATCH} --once --provider offline --db {db}; cat")
    tmux.shows(once, "hits; 1 call\n")
    assert "\n    May I delete the folder and everything that is in it? [y/N]" in tmux.screen(once)


def test_neither_status_nor_a_daemon_with_no_view_imports_textual():
    code = "import sys, transcript.cli.status, transcript.cli.watch; exit('textual' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
