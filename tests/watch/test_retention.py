"""Which old panes the daemon forgets, where several servers and hosts share a database."""

import asyncio
import socket

import pytest

from tests.tmux import Tmux
from tests.watch.fake_tmux import FakeTmux
from transcript import Frame
from transcript.tmux.server import StalledServerError, TmuxServer
from transcript.watch.retention import apply_retention


def kept_of(classifier, keys, tmux=None):
    for key in keys:
        classifier.pane(key).classify(Frame("text", at=1e9))
    asyncio.run(apply_retention(classifier, classifier._database, tmux or FakeTmux()))
    return [key for key in keys if key in classifier.panes()]


def key_of(tmux):
    tmux.open()
    return asyncio.run(TmuxServer(tmux.socket).panes())[-1].key


def test_another_servers_quiet_pane_is_kept_for_as_long_as_it_is_open(start, tmux):
    with Tmux() as other, Tmux() as stopped:
        own, quiet, gone = key_of(tmux), key_of(other), key_of(stopped)
        stopped.stop()
        keys = [own, quiet, quiet.replace("%0", "%9"), gone, "a library's own"]
        kept = kept_of(start(provider="offline"), keys, TmuxServer(tmux.socket))
    assert kept == [own, quiet, "a library's own"]


def test_the_panes_of_a_server_that_gives_no_answer_are_kept(start, tmux, monkeypatch):
    key = key_of(tmux)

    async def stalled(self):
        raise StalledServerError("no answer")

    monkeypatch.setattr(TmuxServer, "panes", stalled)
    assert kept_of(start(provider="offline"), [key]) == [key]


@pytest.mark.parametrize(("store", "kept"), [("db", 0), ("postgres", 1)])
def test_another_host_name_is_an_earlier_one_in_a_file_and_another_machine_on_a_server(
    start, request, tmp_path, store, kept
):
    classifier = start(provider="offline", db=request.getfixturevalue(store))
    keys = [f"{host}:{tmp_path}/socket:1.2:%7" for host in ("other", socket.gethostname())]
    assert kept_of(classifier, keys) == keys[:kept]
