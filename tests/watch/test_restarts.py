"""What a daemon takes over from the one before, which may have been killed."""

from dataclasses import replace

import pytest

from tests.watch.fake_tmux import INFO, WatchedFake
from transcript.store import fences
from transcript.store.timeline_search import Search
from transcript.tmux.server import NoServerError

DONE = "built\nme@host:~$"


@pytest.fixture
def daemon(start, any_db):
    return WatchedFake(start("paced", "offline", db=any_db))


@pytest.fixture
def restart(start, any_db):
    """The old daemon is given no chance to write anything more."""

    def restarted(old):
        new = WatchedFake(start("paced", "offline", db=any_db))
        new.tmux.infos, new.tmux.texts, new.now = old.tmux.infos, old.tmux.texts, old.now + 900
        new.watcher._writer.end_last_run(old.now)
        return new

    return restarted


def work(daemon):
    daemon.poll("building")
    daemon.now += 38.5


def logged(daemon, key=INFO.key):
    kinds = [found.change.kind for found in Search(daemon.database, key).newest(99)]
    return [kind for kind in kinds if kind != "words"]


def test_finished_work_keeps_its_mark_over_any_number_of_restarts(daemon, restart):
    work(daemon), daemon.poll(DONE)
    for _ in range(2):
        (daemon := restart(daemon)).poll()
        row = daemon.row()
        assert (row["finished"], row["unseen"], row["worked_s"]) == (True, True, 40)


@pytest.mark.parametrize("visit", ["before", "at the restart"])
def test_work_that_was_seen_is_not_marked_again(daemon, restart, visit):
    work(daemon), daemon.poll(DONE)
    daemon = daemon if visit == "before" else restart(daemon)
    daemon.poll(DONE, looked_at=True), daemon.poll(DONE, looked_at=False)
    (daemon := restart(daemon)).poll()
    assert not daemon.row()["unseen"]


def test_work_counts_up_to_a_killed_daemons_last_poll(daemon, restart):
    work(daemon), daemon.poll()
    (daemon := restart(daemon)).poll(DONE)
    assert daemon.row()["unseen"] and daemon.row()["worked_s"] == 40
    assert logged(daemon) == ["activity", "stopped", "activity"]


@pytest.mark.parametrize("server", [INFO.server, "3.4"])
def test_a_pane_that_closed_meanwhile_is_closed_once_and_loses_its_fence(daemon, restart, server):
    elsewhere = replace(INFO, id="%7", socket="/other", server="5.6").key
    daemon.classifier.pane(elsewhere).classify("building")
    daemon.poll("Go on? [y/N]")
    for key in (INFO.key, elsewhere):
        fences.add(daemon.database, key, {"abc"}, None)
    daemon.tmux.infos.clear()
    for _ in range(2):
        (daemon := restart(daemon)).poll(DONE, pane="%2", server=server)
    assert logged(daemon) == ["question", "stopped", "closed"]
    assert logged(daemon, elsewhere) == ["activity"]
    assert fences.fenced_panes(daemon.database) == {elsewhere}


def test_with_no_server_panes_are_closed_and_fences_wait_for_the_next(daemon, restart):
    daemon.poll("Go on? [y/N]")
    fences.add(daemon.database, INFO.key, {"abc"}, None)
    daemon = restart(daemon)
    daemon.tmux.trouble = NoServerError("gone")
    daemon.poll()
    assert logged(daemon)[-1] == "closed" and fences.fenced_panes(daemon.database) == {INFO.key}
    daemon.tmux.trouble = None
    daemon.poll(DONE, server="3.4")
    assert fences.fenced_panes(daemon.database) == set()
