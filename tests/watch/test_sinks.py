"""Nothing that the daemon tells, or is told, can hold it up or leave it with old news."""

import asyncio
import json
import shutil
import signal
import subprocess
import sys
import threading

import pytest

from tests.screens import Scripted
from tests.tmux import Daemon, eventually
from tests.watch.fake_tmux import POLL_S, WatchedFake
from transcript import Reply, Usage
from transcript.watch import waiting

needs_tmux = pytest.mark.skipif(not shutil.which("tmux"), reason="tmux is not installed")


@pytest.mark.parametrize("pacing", ["full", "none"])
def test_a_question_is_in_the_status_after_one_poll_however_many_calls_hang(start, pacing, request):
    released = threading.Event()
    request.addfinalizer(released.set)
    hung = Scripted(lambda _: released.wait())
    daemon = WatchedFake(start("paced", hung, pacing=pacing, concurrency=2))
    panes = [f"%{n}" for n in range(6)]

    async def rows_after_a_poll(group, text, activity):
        for pane in panes:
            daemon.tmux.show(text, daemon.now + POLL_S, pane)
        daemon.now += POLL_S
        await daemon.watcher.poll(group)
        while [row["activity"] for row in daemon.watcher.status()["panes"]] != [activity] * 6:
            await asyncio.sleep(0.01)
        return daemon.watcher.status()["panes"]

    async def run():
        async with asyncio.timeout(30), asyncio.TaskGroup() as group:
            await rows_after_a_poll(group, "building", "running")
            rows = await rows_after_a_poll(group, "Deploy? [y/N]", "waiting")
            daemon.tmux.infos.clear()  # which ends their calls
            await daemon.watcher.poll(group)
        return rows

    assert not any(row["pending"] for row in asyncio.run(run()))


def test_a_countdown_is_one_change(start):
    daemon = WatchedFake(start("paced", "offline"))
    for left in range(90, 30, -3):
        daemon.now += 3 - POLL_S
        daemon.poll(f"Restarting in {left} seconds. Continue? [y/N]")
    kinds = [change.kind for event in daemon.events for change in event["changes"]]
    assert kinds.count("question") == 1


def test_a_forgotten_pane_leaves_the_status_and_is_not_sent_again(start):
    said = (
        '{"activity": "running", "headline": "bakery", "events": ["bakery"], "summary": "bakery"}'
    )
    asked = []

    def answer(request):
        asked.append(request)
        return Reply(said, Usage(100))

    daemon = WatchedFake(start("paced", Scripted(answer)))
    daemon.poll("planning"), daemon.poll("planning more")
    daemon.now += 4000
    daemon.poll("planning still"), daemon.poll()
    assert all(
        "bakery" in str(daemon.row()[name]) for name in ("headline", "summary", "recent_events")
    )
    other = start(provider="offline")
    other.forget(daemon.row()["id"])
    said = said.replace("bakery", "unknown")
    asked.clear()
    assert daemon.poll() + daemon.poll() == 0
    daemon.now += 4000
    daemon.poll()
    assert asked == [] and "bakery" not in json.dumps(daemon.watcher.status())
    assert daemon.poll("planning still\nDeploy? [y/N]") + daemon.poll() == 1
    assert not any("planning" in repr(request) for request in asked)


def test_a_windows_name_is_redacted(start):
    daemon = WatchedFake(start("paced", "offline", redact_patterns=["acme-\\d+"]))
    daemon.poll("working", window_name="API_TOKEN=hunter2 acme-42")
    assert daemon.row()["window"] == "API_TOKEN=[redacted] [redacted]"


@needs_tmux
def test_a_reader_that_stops_reading_holds_up_neither_the_status_nor_the_exit(tmux, cli, db):
    tmux.open("bash -c 'for n in {1..9999}; do read -t 0.2 -p \"Delete $n? [y/N] \"; echo; done'")
    watch = ["watch", "--json", "--socket", tmux.socket, "--db", db, "--interval", "0.02"]
    command = [sys.executable, "-m", "transcript", *watch, "--provider", "offline"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, pipesize=4096) as daemon:
        try:
            seen = set()

            def more_than_a_pipe_holds():
                rows = cli("status", "--json", "--socket", tmux.socket).json.get("panes", [])
                seen.update(row["dialog"]["prompt"] for row in rows if row["dialog"])
                return len(seen) > 8

            eventually(more_than_a_pipe_holds)
            daemon.send_signal(signal.SIGTERM)
            assert daemon.wait(30) == 0
        finally:
            daemon.kill()


@needs_tmux
def test_a_second_socket_is_not_dropped_without_a_word(tmux, cli):
    tmux.open()
    ran = cli("watch", "--once", "--json", "--socket", "other", "--socket", tmux.socket)
    assert ran.code == 0 and f"only {tmux.socket} is watched" in ran.err


@needs_tmux
def test_waiting_until_finished_passes_over_idleness_and_an_earlier_finish(tmux, cli, db):
    def wait(timeout):
        return cli(
            "wait",
            pane,
            "--until",
            "finished",
            "--json",
            "--timeout",
            timeout,
            "--socket",
            tmux.socket,
        )

    pane = tmux.open()
    with Daemon(tmux, "--db", db, "--provider", "offline") as daemon:
        daemon.expect(activity="idle")
        eventually(lambda: cli("status", "--socket", tmux.socket).out == "1 idle\n")
        assert wait(0.8).code == 124
        tmux.type(pane, "sleep 3; echo built")
        row = wait(40).json
        assert (row["reached"], row["pane"]) == ("finished", pane)
        # A later wait takes it too. A real one would miss it if a poll had caught it half drawn.
        still = row | {"changed_at": row["since"]}
        assert waiting._state(still, {"finished"}, row["since"] + 60) == "finished"
        tmux("send-keys", "-t", pane, "the next task")
        tmux.shows(pane, "the next task")
        assert wait(0.8).code == 124
