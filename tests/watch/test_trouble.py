"""The daemon when tmux stalls or is too old."""

import os

import pytest

from tests.watch.fake_tmux import WatchedFake
from transcript import TranscriptError
from transcript.tmux.server import NoServerError, StalledServerError, TmuxServer


def test_panes_of_a_stalled_server_are_not_reported_closed(start):
    daemon = WatchedFake(start("paced", "offline"))
    daemon.poll("working")
    daemon.tmux.trouble = StalledServerError("no answer")
    daemon.poll()
    assert daemon.watcher.status()["problem"] == "no answer" and daemon.row()["pane"] == "%1"
    daemon.tmux.trouble = NoServerError("gone")
    daemon.poll()
    assert [event["event"] for event in daemon.events] == ["verdict", "verdict", "closed"]


@pytest.mark.parametrize(("version", "works"), [("2.9a", False), ("3.0", True), ("master", True)])
def test_a_tmux_that_is_too_old_is_refused_by_name(tmp_path, monkeypatch, version, works):
    (tmp_path / "tmux").write_text(f"#!/bin/sh\necho tmux {version}")
    (tmp_path / "tmux").chmod(0o700)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    if works:
        assert TmuxServer(str(tmp_path / "socket"))
    else:
        with pytest.raises(TranscriptError, match=r"tmux 2\.9a is too old; install 3\.0"):
            TmuxServer(str(tmp_path / "socket"))
