"""A script's last `report error` reaches the status and the log, however soon the script ends."""

import shutil

import pytest

from tests.tmux import Daemon, eventually
from tests.tmux.test_self_report import REPORT
from tests.watch.fake_tmux import INFO, WatchedFake
from transcript.pane import fence
from transcript.screen.line_cleaning import LineCleaning
from transcript.store.timeline_search import Search
from transcript.watch import last_errors, status_file

PROMPT = "me@host:~$"


@pytest.fixture
def daemon(start):
    with status_file.posting(INFO.socket):
        daemon = WatchedFake(start("paced", "offline"))
        daemon.poll("uploading", cursor_row=1)
        yield daemon


def report(words):
    last_errors.leave(INFO.socket, "1.2:%1", words)


def errors(daemon):
    changes = [found.change for found in Search(daemon.database).newest(99)]
    return [each.headline for each in changes if each.activity == "error" and each.kind != "words"]


@pytest.mark.parametrize("shells", [None, "idle", "error exit status 1"])
def test_it_stands_until_the_next_command_though_the_prompt_is_slow(daemon, shells):
    report("error No space left")
    daemon.poll("uploading\nbye" + "\n" * 23, cursor_row=2, report=shells)
    for _ in range(3):
        daemon.poll(f"uploading\nbye\n\n{PROMPT}" + "\n" * 21, cursor_row=3)
    assert daemon.row()["activity"] == "error" and errors(daemon) == ["No space left"]
    daemon.poll(f"uploading\nbye\n\n{PROMPT} cd\n{PROMPT}", cursor_row=4, report=None)
    assert daemon.row()["activity"] == "idle"


def test_a_later_report_withdraws_it(daemon):
    report("error No space left"), report("idle")
    daemon.poll(PROMPT)
    assert errors(daemon) == []


@pytest.mark.parametrize("ending", ["closes", "stays dead"])
def test_it_is_logged_when_the_pane_ends_with_its_script(daemon, ending):
    report("error No space left")
    daemon.tmux.show("uploading", daemon.now, exit_status=0)
    if ending == "closes":
        daemon.tmux.infos.clear()
    daemon.poll(), daemon.poll()
    assert errors(daemon) == ["No space left"]
    assert len(daemon.watcher.status()["panes"]) == (ending != "closes")


def test_a_pane_that_closes_on_an_error_is_still_fenced(server, start):
    with status_file.posting(INFO.socket):
        daemon = WatchedFake(start("hybrid"))
        fence.add(daemon.database, INFO.key, ["patient"], LineCleaning())
        daemon.poll("patient\nuploading")
        report("error No space left")
        daemon.tmux.infos.clear()
        daemon.poll(), daemon.poll()
    sent = str([call.texts for call in server.calls])
    assert "No space left" in sent and "patient" not in sent


def test_nothing_is_kept_of_an_excluded_pane_or_with_no_daemon(daemon):
    report("error No space left")
    daemon.poll(PROMPT, ignored=True)
    last_errors.leave("/unwatched", "1.2:%1", "error No space left")
    assert errors(daemon) == [] and not list(status_file.path_for("").parent.glob("*/*"))


@pytest.mark.skipif(not shutil.which("tmux"), reason="tmux is not installed")
def test_in_a_real_shell(tmux, cli, db):
    pane = tmux.open()
    with Daemon(tmux, "--db", db, "--interval", 1) as daemon:
        daemon.expect(activity="idle")
        tmux.type(pane, f"sh -c '{REPORT} error Out of disk; true'; echo $((6*7))")
        tmux.shows(pane, "42\nme@host")
        assert cli("wait", pane, "--until", "error", "--socket", tmux.socket).code == 0
        assert "Out of disk" in cli("log", "--socket", tmux.socket).out
        tmux.type(pane, "cd")
        eventually(lambda: cli("status", "--socket", tmux.socket).out == "1 idle\n")
