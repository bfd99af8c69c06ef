"""Real programs in real tmux, whose text does not say what they are waiting for."""

import asyncio
import shlex
import sys

import pytest

from tests.tmux import Tmux, eventually
from transcript.tmux import terminal
from transcript.tmux.server import TmuxServer

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it needs /proc")


def python(code):
    return shlex.join([sys.executable, "-c", code])


def bash(script):
    return shlex.join(["bash", "-c", script])


def listed(tmux):
    return asyncio.run(TmuxServer(tmux.socket).panes())[-1]


@pytest.fixture
def server():
    with Tmux() as tmux:
        yield tmux


READY = "print('ready', flush=True)"
POLL = f"import select, os; r, _ = os.pipe(); {READY}; select.select([r], [], [])"
SOCKET = f"import socket; a, b = socket.socketpair(); {READY}; a.recv(1)"


@pytest.mark.parametrize(
    ("command", "reads"),
    [
        (bash("echo ready; read name"), "line"),
        (bash("echo ready; read -t 99 name"), "line"),
        (bash("echo ready; read name </dev/tty"), "line"),
        (bash("echo ready; cat | cat; :"), "line"),
        (python(f"import sys; {READY}; sys.stdin.readline()"), "line"),
        (bash("echo ready; read -s word"), "password"),
        (bash("echo ready; read -n 1 key"), "key"),
        (bash("echo ready; sleep 99 | cat"), "nothing"),
        (bash("stty -echo; echo ready; sleep 99"), "nothing"),
        (python(SOCKET), "nothing"),
        (python(POLL), None),
        (bash(f"stty -echo; {python(POLL)}"), None),
        (python(f"import sys, threading; threading.Thread(target=input).start(); {POLL}"), None),
        ("env PS1=ready bash --norc", None),
    ],
)
def test_a_pane_says_what_its_job_is_reading(server, command, reads):
    server.shows(server.open(command), "ready")
    eventually(lambda: [listed(server).reads for _ in range(3)] == [reads] * 3)


def test_a_job_that_starts_to_read_is_noticed_with_no_new_output(server):
    server.open(bash(f"tmux -S {server.socket} wait-for go; read name"))
    assert listed(server).reads != "line"
    server("wait-for", "-S", "go")
    eventually(lambda: listed(server).reads == "line")


def test_a_read_is_known_where_system_calls_are_hidden(server, monkeypatch):
    monkeypatch.setattr(terminal, "_first_argument", lambda thread: None)
    server.open(bash("read name"))
    eventually(lambda: listed(server).reads == "line")


@pytest.mark.parametrize(("script", "status"), [("exit 0", 0), ("exit 3", 3), ("kill -9 $$", 137)])
def test_a_dead_pane_has_its_exit_status(server, script, status):
    server("start", ";", "set", "-g", "exit-empty", "off", ";", "set", "-g", "remain-on-exit", "on")
    server.open(bash(f"sleep 0.1; {script}"))
    eventually(lambda: listed(server).exit_status == status)
    assert listed(server).reads is None


def test_a_pane_has_a_title_only_once_one_is_set(server):
    pane = server.open()
    assert listed(server).title is None
    server("select-pane", "-t", pane, "-T", "⠋ Fix it")
    assert listed(server).title == "⠋ Fix it"


def test_a_terminal_that_is_gone_tells_nothing(tmp_path):
    assert terminal.reads(str(tmp_path / "tty"), 1) is None


@pytest.mark.parametrize(
    ("waits", "reads"),
    [(["other", "hidden"], "password"), (["hidden", "hidden"], None), (["unnamed"], None)],
    ids=["sudo asks", "sudo runs a build", "the kernel names no waits"],
)
def test_echo_being_off_is_a_password_only_for_a_lone_hidden_job(server, monkeypatch, waits, reads):
    server.shows(server.open(bash("stty -echo; echo ready; sleep 99")), "ready")
    monkeypatch.setattr(terminal, "_job", lambda pane_pid: [[wait] for wait in waits])
    monkeypatch.setattr(terminal, "_wait", lambda thread, tty: thread)
    assert listed(server).reads == reads
