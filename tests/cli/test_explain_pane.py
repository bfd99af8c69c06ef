"""`explain` on live panes, with and without a daemon, and the cases that it saves."""

import json
import re
import time
from pathlib import Path

import pytest

from tests.loopback import Act
from tests.tmux import Daemon, eventually
from transcript.lab.recordings import Recordings

ASKING = "printf 'API_TOKEN=hunter2 ACME-1\\nGo on? [y/N] '; read answer"


@pytest.fixture
def explain(cli, tmux):
    return lambda *words: cli("explain", "--socket", tmux.socket, *words)


@pytest.fixture
def asking(tmux):
    tmux.shows(pane := tmux.open(ASKING, session="api"), "Go on?")
    return pane


def test_with_no_daemon_it_gives_the_rules_reading_and_says_so(explain, asking):
    found = explain(asking, "--json").json
    assert (found["watched"], found["winner"], found["model_said"]) == (False, "rules", None)
    assert found["reading"]["activity"] == found["activity"] == "waiting"
    first, rules, evidence, *_, last = explain("api:0").out.splitlines()
    assert first == "%0 api:0.0 waiting Go on? [y/N]"
    assert rules.split()[:2] == ["Rules", "waiting,"] and evidence.split()[0] == "-"
    assert last == "This is the rules' reading alone: `transcript watch` is not running."


@pytest.mark.parametrize(
    ("look", "winner", "activity"), [(True, "rules", "idle"), (False, "model", "running")]
)
def test_it_says_what_the_model_said_and_who_won(explain, tmux, server, look, winner, activity):
    pane = tmux.open()
    (policy := Path("own.yaml").resolve()).write_text(f"second_look: {look}\nprovider: gemini")
    with Daemon(tmux, "--policy", policy):
        eventually(lambda: explain(pane, "--json").json["model_said"] == "running")
        found, said = explain(pane, "--json").json, " ".join(explain(pane).out.split())
        assert (found["winner"], found["activity"]) == (winner, activity)
        assert found["watched"] and found["reading"]["activity"] == "idle"
        assert f"Model last said running Winner the {winner} Next call" in said
        assert "alone: --policy was given" in explain(pane, "--policy", "paced").out


def test_it_says_why_the_model_is_silent_and_when_it_is_asked_again(explain, tmux, server, asking):
    server.script.extend([Act(status=503)] * 200)
    with Daemon(tmux, "--provider", "gemini"):
        eventually(lambda: explain(asking, "--json").json["error"])
        said = " ".join(explain(asking).out.split())
    assert "has said nothing yet - its last call failed:" in said
    assert re.search(r"Next call (now|in \d+[sm]) \(\w+\)$", said)


def test_a_pane_that_the_daemon_leaves_out_is_read_by_the_rules(explain, tmux, asking):
    other = tmux.open()
    with Daemon(tmux, "--provider", "offline", "--exclude-session", "api"):
        eventually(lambda: explain(other, "--json").json["winner"] == "both")
        assert "alone: `transcript watch` has no reading of this pane" in explain(asking).out


@pytest.mark.parametrize("name", ["cases.jsonl", "cases.jsonl.gz"])
def test_saved_screens_are_redacted_private_and_cases_for_eval(explain, cli, asking, name):
    Path("own.yaml").write_text("redact_patterns: ACME-.")
    for label in ("waiting", "IDLE"):
        assert explain(asking, "--save", name, "--label", label, "--policy", "own.yaml").code == 0
    ticks = list(Recordings([Path(name)]))
    assert [(t.pane, t.label) for t in ticks] == [("case-1", "waiting"), ("case-2", "idle")]
    assert ticks[0].text.startswith("API_TOKEN=[redacted] [redacted]\n")
    assert Path(name).stat().st_mode & 0o777 == 0o600
    scored = cli("eval", name, "--provider", "offline", "--no-agreement", "--json").json
    assert scored["candidates"][0]["accuracy"] == 0.5


def test_a_case_is_redacted_even_if_the_policy_redacts_nothing(explain, asking):
    Path("open.yaml").write_text("redact: false")
    explain(asking, "--save", "c.jsonl", "--label", "idle", "--policy", "open.yaml")
    assert "API_TOKEN=[redacted]" in Path("c.jsonl").read_text()


def test_a_case_follows_a_recording_that_lacks_its_last_newline(explain, asking):
    Path("r.jsonl").write_text(json.dumps({"t": 9, "pane": "case-1", "text": "$"}))
    explain(asking, "--save", "r.jsonl", "--label", "waiting")
    ticks = Recordings([Path("r.jsonl")])
    assert [(tick.t, tick.pane) for tick in ticks] == [(9, "case-1"), (9, "case-2")]


def test_it_spoils_no_other_file_and_saves_nothing_unlabelled(explain, asking):
    Path("notes.txt").write_text("mine\n")
    ran = explain(asking, "--save", "notes.txt", "--label", "idle")
    assert ran.code == 1 and "a recording has one JSON object a line" in ran.err
    assert Path("notes.txt").read_text() == "mine\n"
    assert "go together" in explain(asking, "--save", "new.jsonl").err
    assert not Path("new.jsonl").exists()


def test_the_next_call_is_not_the_time_at_which_a_spinner_would_count_as_stopped(explain, tmux):
    # In minutes, so that a late capture cannot make the time seem to jump, which would be news.
    turning = "for n in $(seq 9999); do printf '\\r⠋ Working (%sm)' $((n % 2)); sleep 0.2; done"
    tmux.shows(pane := tmux.open(turning), "Working")
    with Daemon(tmux, "--provider", "offline"):
        found = eventually(lambda: (f := explain(pane, "--json").json)["due_for"] == "sample" and f)
        assert re.search(r"Next call +in [23]m \(sample\)", explain(pane).out)
    assert found["call_at"] > time.time() + 120
