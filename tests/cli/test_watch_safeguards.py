"""Where `watch` sends screens, and what it and the commands beside it keep."""

import json
import shutil
import signal
import time
from pathlib import Path

import pytest

from tests.screens import entries, rows
from tests.tmux import Daemon, eventually
from tests.watch.fake_tmux import WatchedFake
from transcript import ConfigError, Frame, load_policy
from transcript.cli.view import footer, pane_list
from transcript.tmux.server import own_pane_ignored
from transcript.watch import status_file

pytestmark = pytest.mark.skipif(not shutil.which("tmux"), reason="tmux is not installed")

ASK = "read -p 'Which one? ' it; clear; echo Done; cat"


@pytest.fixture
def run(cli, tmux, db):
    return lambda *words, **how: cli(*words, "--socket", tmux.socket, "--db", db, **how)


def asking(tmux, session=None):
    pane = tmux.open(ASK, session)
    tmux.shows(pane, "Which one?")
    return pane


def test_a_key_alone_sends_nothing_and_one_line_says_how_to_turn_a_model_on(tmux, run, server, db):
    asking(tmux)
    ran = run("watch", "--once", "--json")
    assert not server.calls and not entries(db)
    assert "--provider" in ran.err and ran.err.count("\n") == 1
    said = {"activity": "waiting", "source": "rules", "simulated": False, "cache": None}
    assert ran.json.items() >= said.items() and not ran.json["cost_usd"]
    assert "$" not in run("watch", "--once").out


def test_with_no_model_the_view_has_no_money_and_no_cache(start):
    daemon = WatchedFake(start("paced", "rules"))
    daemon.poll("working")
    status = daemon.watcher.status()
    (line,) = footer.costs(status, 80)
    assert status["model"] is None and line.plain.rstrip().endswith("such as gemini.")
    assert "CACHE" not in pane_list.Table(status["panes"], 120, 1).headings().plain


@pytest.mark.parametrize("how", ["flag", "policy", "variable"])
def test_a_named_provider_is_called_and_is_named_at_the_start(tmux, run, server, monkeypatch, how):
    asking(tmux)
    Path("own.yaml").write_text("provider: gemini")
    if how == "variable":
        monkeypatch.setenv("TRANSCRIPT_PROVIDER", "gemini")
    words = {"flag": ["--provider", "gemini"], "policy": ["--policy", "own.yaml"]}.get(how, [])
    assert "Sending screens to gemini" in run("watch", "--once", *words).err and server.calls


@pytest.mark.parametrize("flag", ["--policy", "--prompt"])
def test_a_model_or_prompt_with_no_provider_is_an_error(run, server, flag):
    Path("own").write_text("model: gemini-2.5-flash")
    ran = run("watch", "--once", flag, "own")
    assert ran.code and "needs a provider" in ran.err


def test_a_verbatim_policy_leaves_no_secret_in_the_status(start):
    daemon = WatchedFake(start("paced", "offline", verbatim=True, history=False, redact=False))
    daemon.poll("Use API_TOKEN=hunter2hunter2 for it? [y/N]")
    assert daemon.row()["dialog"] and "hunter2" not in json.dumps(daemon.watcher.status())


def test_once_withholds_what_the_daemon_does_though_its_database_is_another(tmux, cli, server, db):
    asking(tmux)
    with Daemon(tmux, "--db", db):
        (row,) = eventually(lambda: (status_file.read(tmux.socket) or {}).get("panes"))
        assert cli("forget", row["id"], "--socket", tmux.socket).code == 0
        assert cli("watch", "--once", "--provider", "gemini", "--socket", tmux.socket).code == 0
    assert not any("Which one?" in text for call in server.calls for text in call.texts)


def test_exclusions_that_are_not_written_as_a_list_hold_or_are_refused(tmp_path):
    assert load_policy(exclude_commands="psql, pass").exclude_commands == ("psql", "pass")
    assert load_policy(exclude_sessions="Doe, Jo").exclude_sessions == ("Doe, Jo", "Doe", "Jo")
    with pytest.raises(ConfigError, match="by one word"):
        load_policy(exclude_commands="psql *")
    (tmp_path / "own.yaml").write_text("exclude_sessions: >-\n  bank\n\npoll_s: 2\n")
    assert load_policy(tmp_path / "own.yaml").exclude_sessions == ("bank",)
    (tmp_path / "own.yaml").write_text("exclude_sessions:\n  bank\n  private\n")
    with pytest.raises(ConfigError, match="put `- ` before each"):
        load_policy(tmp_path / "own.yaml")


def test_a_daemons_policy_extends_paced_and_its_exclusions_hold_for_other_commands(
    tmux, run, cli, db
):
    kept, *excluded = (asking(tmux, session) for session in ("kept", "filed", "flagged"))
    Path("own.yaml").write_text("exclude_sessions: filed")
    with Daemon(
        tmux, "--db", db, "--policy", Path("own.yaml").resolve(), "--exclude-session", "fl*"
    ):
        policy = eventually(lambda: status_file.read(tmux.socket))["policy"]
        assert policy["pacing"] == load_policy("paced").pacing
        assert run("watch", "--once", "--json").json["pane"] == kept
        cli("record", "r.jsonl", "--seconds", 0, "--socket", tmux.socket)
        assert json.loads(Path("r.jsonl").read_text())["pane"] == kept
        assert run("answer", excluded[0], "plum").code == 0
        assert run("answer", excluded[1], "plum", "--policy", "lean").code == 0
    assert not rows(db, "SELECT * FROM timeline WHERE kind = 'answered'")


def test_an_answer_is_logged_by_its_policy_and_a_piped_one_is_hidden(tmux, run, db):
    typed, piped = asking(tmux, "ACME-2"), asking(tmux)
    Path("own.yaml").write_text("redact_patterns: ACME-.\nretention_days: 3")
    run("answer", typed, "plum ACME-1", "--policy", "own.yaml")
    run("answer", piped, "--policy", "own.yaml", stdin="purple monkey\n")
    assert rows(db, "SELECT headline FROM timeline")[1:] == [("(hidden)",)]
    assert rows(db, "SELECT DISTINCT keep_days FROM panes") == [(3,)]
    assert "ACME" not in str(rows(db, "SELECT * FROM timeline, panes"))


@pytest.mark.parametrize(("before", "meanwhile"), [("", ""), ("on", ""), ("", "on")])
def test_a_view_leaves_the_users_ignore_option_as_it_was(tmux, monkeypatch, before, meanwhile):
    pane = tmux.open("cat")
    monkeypatch.setenv("TMUX", f"{tmux.socket},0,0")
    monkeypatch.setenv("TMUX_PANE", pane)
    option = "-p", "-t", pane, "@transcript-ignore"
    if before:
        tmux("set", *option, before)
    with own_pane_ignored():
        assert tmux("show", "-qv", *option).strip()
        if meanwhile:
            tmux("set", *option, meanwhile)
    assert tmux("show", "-qv", *option).strip() == before + meanwhile


def test_forget_clears_a_killed_daemons_status_and_no_running_ones(tmux, cli, db):
    pane, path = asking(tmux), status_file.path_for(tmux.socket)
    with Daemon(tmux, "--db", db):
        eventually(path.exists)
        status_file.remove_abandoned()
        assert path.exists()
    cli("forget", pane, "--db", db)
    assert not path.exists()


def test_a_daemon_with_nothing_to_read_prunes_each_pane_by_the_policy_that_wrote_it(start, db):
    daemon = WatchedFake(start("paced", "rules", retention_days=1))
    daemon.now = time.time() - 7200
    daemon.poll()
    for name, days in (("expired", 14), ("kept", None)):
        with start(provider="offline", retention_days=days) as writer:
            writer.pane(name).classify(Frame("text", at=1e9))
    daemon.now += 3600
    daemon.poll()
    eventually(lambda: rows(db, "SELECT id FROM panes") == [("kept",)])
    assert len(entries(db)) == 2


@pytest.mark.parametrize("ending", [signal.SIGHUP, signal.SIGTERM])
def test_a_call_in_flight_is_booked_when_the_daemon_is_stopped(tmux, server, db, ending):
    asking(tmux)
    release = server.hang()
    with Daemon(tmux, "--db", db, "--provider", "gemini") as daemon:
        eventually(lambda: server.calls)
        daemon.process.send_signal(ending)
        release.set()
        assert daemon.process.wait(30) == 0
    assert [row.kind for row in entries(db)].count("verdict") == len(server.calls)
