"""The daemon where tmux leaves formats empty, there is no /proc, or its folder is removed."""

import json
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.tmux import Daemon, eventually
from transcript import TranscriptError
from transcript.paths import data_dir
from transcript.tmux import pane_info
from transcript.tmux.sockets import socket_path
from transcript.watch import status_file

# It runs a command with an empty folder over /proc, which only that command sees.
HIDING_PROC = [
    *("unshare", "--user", "--map-root-user", "--mount"),
    *("sh", "-c", 'mount -t tmpfs none /proc && exec "$@"', "sh"),
]


def activities(output):
    return {row["pane"]: row["activity"] for row in map(json.loads, output.splitlines())}


@pytest.mark.parametrize("empty", ["pane_pid", "all but pane_id"])
def test_no_format_has_to_be_filled_in(tmux, cli, monkeypatch, empty):
    asking = tmux.open("printf 'Go on? [y/N] '; read answer")
    tmux("set", "-g", "remain-on-exit", "on")
    dead = tmux.open("exit 3")
    tmux.shows(asking, "Go on?")
    # tmux 3.3 misses about one exit in fifteen, and then never draws "Pane is dead".
    eventually(lambda: tmux("display", "-p", "-t", dead, "#{pane_dead}") == "1\n")
    names = [empty] if empty in pane_info.FIELDS else set(pane_info.FIELDS) - {"pane_id"}
    unknown = [f"no_{name}" if name in names else name for name in pane_info.FIELDS]
    monkeypatch.setattr("transcript.tmux.server.FIELDS", unknown)
    seen = activities(cli("watch", "--once", "--json", "--socket", tmux.socket).out)
    assert seen.keys() == {asking, dead} and seen[asking] == "waiting"


def test_with_no_proc_panes_are_read_from_their_text_and_reports(tmux, monkeypatch):
    hiding = HIDING_PROC if sys.platform == "linux" else []
    if hiding and not (shutil.which("unshare") and subprocess.call([*hiding, "true"]) == 0):
        pytest.skip("this system gives no user a mount namespace")
    if hiding:  # conda's tmux finds its own libraries by way of /proc
        monkeypatch.setenv("LD_LIBRARY_PATH", str(Path(shutil.which("tmux")).parents[1] / "lib"))
    wanted, report = {}, f"{sys.executable} -m transcript report error"
    for command, last_words, activity in [
        ("stty -echo; echo '[3/9] RUN make'; sleep 600", "RUN make", "running"),
        ("bash -c 'read -s -p Password:'", "Password:", "waiting"),
        ("printf 'Go on? [y/N] '; read answer", "Go on?", "waiting"),
        ("env PS1='me@host:~$ ' bash --norc", "me@host", "idle"),
        (f"{report}; echo Halfway; sleep 600", "Halfway", "error"),
    ]:
        tmux.shows(pane := tmux.open(command), last_words)
        wanted[pane] = activity
    watch = [sys.executable, "-m", "transcript", "watch", "--once", "--json"]
    assert activities(subprocess.check_output([*hiding, *watch, "--socket", tmux.socket])) == wanted


def test_a_daemon_whose_data_folder_is_removed_stops_and_says_why(tmux, cli):
    tmux.open()
    with Daemon(tmux, "--provider", "offline") as daemon:
        eventually(lambda: cli("status", "--socket", tmux.socket).out == "1 idle\n")
        data_dir().rename(data_dir().with_name("removed"))
        assert daemon.process.wait(45) == 1
        assert f"{data_dir()} was removed while watching" in daemon.process.stderr.read()


def test_a_daemon_that_lost_its_folder_leaves_the_next_ones_status_alone(tmp_path):
    socket = socket_path(str(tmp_path / "socket"))
    first = status_file.posting(socket)
    post_first = first.__enter__()
    shutil.rmtree(data_dir())
    with status_file.posting(socket) as post:
        post({"polled_at": 0, "poll_s": 1, "model": "second"})
        with pytest.raises(TranscriptError, match="was removed"):
            post_first({"polled_at": 0, "poll_s": 1, "model": "first"})
        first.__exit__(None, None, None)
        assert status_file.read(socket)["model"] == "second"


def test_a_status_is_written_again_only_when_more_than_its_time_has_changed():
    path, now = status_file.path_for("/s"), time.time()
    with status_file.posting("/s") as post:
        post({"polled_at": now - 99, "poll_s": 1, "problem": None})
        assert "has not polled" in status_file.read("/s")["problem"]
        first = path.read_bytes()
        post({"polled_at": now, "poll_s": 1, "problem": None})
        status = status_file.read("/s")
        assert (path.read_bytes(), status["problem"]) == (first, None)
        assert status["polled_at"] == pytest.approx(now, abs=1)
        post({"polled_at": now, "poll_s": 1, "problem": "no server"})
        assert status_file.read("/s")["problem"] == "no server"


def test_the_time_of_the_last_poll_follows_a_clock_that_is_set_back():
    now = int(time.time())
    with status_file.posting("/s") as post:
        for polled_at in (now + 3600, now):
            post({"polled_at": polled_at, "poll_s": 1})
        assert status_file.read("/s")["polled_at"] == now
