"""Where `jump` goes from press to press, and what `status` counts meanwhile."""

import asyncio
import time

import pytest

from tests.watch.fake_tmux import WatchedFake
from transcript.act.jump_order import next_in_need
from transcript.cli.status import line
from transcript.cli.view.pane_list import tally
from transcript.tmux.sockets import socket_path
from transcript.watch import status_file

PROMPT = "me@host:~$"
QUESTION, DONE, FAILED = "Go on? [y/N]", f"built\n{PROMPT}", f"make: *** [all] Error 1\n{PROMPT}"


class User:
    def __init__(self, daemon, socket, post):
        self.daemon, self._socket, self._post = daemon, socket, post
        daemon.poll(PROMPT, pane="%0", looked_at=True)

    def has(self, *screens):
        """Panes %1 and on, each of which works for a while and then shows its screen."""
        for number, screen in enumerate(screens, 1):
            self.works_until(f"%{number}", screen)

    def works_until(self, pane, screen):
        self.daemon.poll("building", pane=pane)
        self.daemon.now += 40
        self.daemon.poll(screen, pane=pane)

    def goes_to(self, pane):
        asyncio.run(self.daemon.tmux.jump(self.daemon.tmux.infos[pane]))

    def jumps(self, times):
        visited = []
        for _ in range(times):
            self.daemon.poll()
            self._post(self.daemon.watcher.status() | {"polled_at": time.time()})
            key = next_in_need(self._socket, list(self.daemon.tmux.infos.values()))
            self.goes_to(pane := key.rpartition(":")[2])
            visited.append(pane)
        return " ".join(visited)


@pytest.fixture
def user(start, tmp_path):
    socket = socket_path(str(tmp_path / "socket"))
    with status_file.posting(socket) as post:
        yield User(WatchedFake(start("paced", "offline")), socket, post)


def test_a_round_visits_each_waiting_and_finished_pane_once(user):
    user.has(*[QUESTION] * 4, *[DONE] * 4)
    assert user.jumps(13) == "%1 %2 %3 %4 %5 %6 %7 %8 %1 %2 %3 %4 %1"


def test_a_failure_that_has_been_seen_is_not_visited_twice_in_a_round(user):
    user.has(DONE, FAILED, FAILED, QUESTION)
    assert user.jumps(8) == "%4 %2 %3 %1 %4 %2 %3 %4"


def test_a_new_question_comes_next_even_in_a_pane_that_was_visited(user):
    user.has(QUESTION, DONE, DONE)
    assert user.jumps(2) == "%1 %2"
    user.works_until("%1", QUESTION)
    assert user.jumps(2) == "%1 %3"


def test_a_user_who_has_moved_starts_from_where_they_are(user):
    user.has(QUESTION, QUESTION, QUESTION, DONE)
    assert user.jumps(3) == "%1 %2 %3"
    user.goes_to("%0")
    assert user.jumps(1) == "%1"
    user.goes_to("%3")
    assert user.jumps(2) == "%4 %1"


def test_the_status_line_counts_as_the_view_does(user):
    user.has(QUESTION, DONE, DONE, FAILED, "building")
    status = user.daemon.watcher.status()
    assert line(status) == "1 waiting (work:0.0), 1 error, 1 idle, 1 running; 2 finished"
    assert tally(status).plain == "1 waiting, 1 error, 2 finished, 1 idle, 1 running"
