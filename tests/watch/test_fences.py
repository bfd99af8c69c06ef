"""What a pane printed while it was excluded, or before it was forgotten, is never sent."""

import asyncio
import shutil

import pytest

from tests.screens import rows
from tests.tmux import eventually
from tests.watch.fake_tmux import INFO, WatchedFake
from transcript import Pane, StoreError, load_policy
from transcript.pane import fence
from transcript.tmux.poller import Poller
from transcript.tmux.server import NoServerError, TmuxServer

needs_tmux = pytest.mark.skipif(not shutil.which("tmux"), reason="tmux is not installed")


def sent(server):
    return "\n".join(text for call in server.calls for text in call.texts)


@pytest.fixture
def daemon(server, start):
    return WatchedFake(start("hybrid", exclude_commands=["psql"], summaries=False))


@pytest.mark.parametrize("watched_before", [True, False])
def test_an_excluded_commands_output_is_withheld_and_later_output_is_not(
    daemon, server, watched_before
):
    if watched_before:
        daemon.poll("building")
    daemon.poll("patient one", command="psql")
    daemon.poll("patient one\npatient two", command="make")
    daemon.poll("patient one\npatient two\nlinking")
    assert "linking" in sent(server) and "patient" not in sent(server)


def test_a_pane_is_not_read_until_its_exclusion_is_stored(daemon, server, monkeypatch):
    def down(self, hidden=""):
        raise StoreError("down")

    with monkeypatch.context() as patch:
        patch.setattr(Pane, "exclude", down)
        daemon.poll("patient", command="psql")
        daemon.poll("patient", command="make")
        assert daemon.watcher.status()["panes"] == []
    daemon.poll(), daemon.poll(), daemon.poll("patient\nlinking")
    assert "linking" in sent(server) and "patient" not in sent(server)


def test_a_fence_outlasts_a_change_of_the_hosts_name(daemon, server, monkeypatch):
    daemon.poll("patient", command="psql")
    daemon.poll("patient", command="make")
    monkeypatch.setattr("socket.gethostname", lambda: "renamed")
    daemon.poll("patient"), daemon.poll("patient\nlinking")
    assert "linking" in sent(server) and "patient" not in sent(server)


def test_a_fence_outlasts_a_lost_socket_and_goes_with_its_pane(daemon, db):
    daemon.poll("patient", command="psql")
    daemon.tmux.trouble = NoServerError("gone")
    daemon.poll()
    assert rows(db, "SELECT pane FROM fences") == [(INFO.key,)]
    daemon.tmux.trouble, daemon.tmux.infos = None, {}
    daemon.poll()
    assert rows(db, "SELECT pane FROM fences") == []


def test_a_still_pane_is_read_again_once_forgotten_so_its_next_output_is_sent(daemon, server):
    daemon.poll("merger")
    fence.exclude(daemon.database, INFO.key)
    fence.forget(daemon.database, INFO.key)
    server.calls.clear()
    daemon.poll(), daemon.poll("merger\nlinking")
    assert "linking" in sent(server) and "merger" not in sent(server)


@needs_tmux
def test_a_pane_that_is_excluded_between_listing_and_capture_is_left_out(tmux, monkeypatch):
    pane, server = tmux.open(), TmuxServer(tmux.socket)
    listed = asyncio.run(server.panes())
    tmux.type(pane, "echo patient; exec sleep 600")
    eventually(lambda: asyncio.run(server.panes())[0].command == "sleep")

    async def earlier():
        return listed

    monkeypatch.setattr(server, "panes", earlier)
    poller = Poller(server, load_policy(exclude_commands=["sleep"]))
    assert asyncio.run(poller.poll(0)) == {} and poller.excluded == {listed[0].key}


@needs_tmux
@pytest.mark.parametrize("how", ["excluded", "forgotten"])
def test_scrollback_and_a_main_screen_that_a_full_screen_program_hid_are_fenced_too(
    tmux, server, cli, db, how
):
    def once(*words):
        cli("watch", "--once", "--provider", "gemini", "--policy", "hybrid", *where, *words)

    where = "--socket", tmux.socket, "--db", db
    hide, show = r"printf '\033[?1049h\033[Hpager'", r"printf '\033[?1049l'"
    script = f"read; seq -f 'patient %g' 60; {hide}; read; {show}; echo linking; cat"
    pane = tmux.open(script, "work")
    once()
    tmux.type(pane, "")
    tmux.shows(pane, "pager")
    if how == "excluded":
        once("--exclude-session", "work")
    else:
        assert cli("forget", pane, "--db", db).code == 0
    once()
    tmux.type(pane, "")
    tmux.shows(pane, "linking")
    once()
    assert "linking" in sent(server) and "patient" not in sent(server)
