"""Reports from real programs in real tmux: whose they are, and when they end."""

import asyncio
import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from tests.tmux import eventually
from transcript.lab.recordings import Recordings
from transcript.tmux import pane_info
from transcript.tmux.self_report import OPTION
from transcript.tmux.server import TmuxServer

REPORT = f"{shlex.quote(sys.executable)} -m transcript report"
needs_proc = pytest.mark.skipif(sys.platform != "linux", reason="it needs /proc")


def report_of(tmux, pane):
    return next(p for p in asyncio.run(TmuxServer(tmux.socket).panes()) if p.id == pane).report


def reports(tmux, pane, report):
    eventually(
        lambda: report_of(tmux, pane) == report,
        lambda: f"{report_of(tmux, pane)!r} is not {report!r}\n{tmux.screen(pane)}",
    )


def pid_of(tmux, pane):
    return int(tmux("display", "-p", "-t", pane, "#{pane_pid}"))


def agent(hook, **how):
    """A program that runs a hook, and then stays."""
    run = f"subprocess.run({hook + '; true'!r}, shell=True, **{how})"
    code = f"import subprocess; {run}; print(6 * 7, 'done'); input()"
    return shlex.join([sys.executable, "-c", code])


@pytest.mark.parametrize(
    "program",
    [
        f"sh -c '{REPORT} waiting Deploy?; echo $((6*7)) done; read answer'",
        agent(f"{REPORT} waiting Deploy?"),
        agent(f"{REPORT} waiting Deploy?", start_new_session=True),
        agent(f"{REPORT} waiting Deploy?", process_group=0),
        agent(f"env -u TMUX_PANE {REPORT} waiting Deploy?"),
        f"""sh -c 'tmux set -p {OPTION} "$$ waiting Deploy?"; echo $((6*7)) done; read x'""",
    ],
    ids=["script", "hook", "detached hook", "hook as a job", "no TMUX_PANE", "the option"],
)
def test_a_report_outlasts_its_hook_and_ends_with_its_program(tmux, program):
    pane = tmux.open()
    tmux.type(pane, program)
    tmux.shows(pane, "42 done")
    assert report_of(tmux, pane) == "waiting Deploy?"
    tmux.type(pane, "")
    reports(tmux, pane, None)


def test_a_background_job_takes_its_report_with_it(tmux):
    pane = tmux.open()
    tmux.type(pane, f"sh -c '{REPORT} running Indexing; tmux wait-for end' & read")
    reports(tmux, pane, "running Indexing")
    tmux("wait-for", "-S", "end")
    reports(tmux, pane, None)


@needs_proc
def test_a_shells_report_gives_way_while_an_interactive_program_has_the_terminal(tmux):
    pane = tmux.open()
    tmux.type(pane, f"{REPORT} running; cat; sh -c 'stty -icanon; head -n 1'; read")
    reports(tmux, pane, "running")
    tmux("send-keys", "-t", pane, "C-d")
    reports(tmux, pane, None)
    tmux.type(pane, "")
    reports(tmux, pane, "running")


def test_another_panes_id_in_the_environment_is_not_believed(tmux, cli, monkeypatch):
    own, other = tmux.open(), tmux.open()
    tmux.type(own, f"TMUX_PANE={other} {REPORT} error Mine")
    reports(tmux, own, "error Mine")
    monkeypatch.setenv("TMUX", f"{tmux.socket},1,0")
    monkeypatch.setenv("TMUX_PANE", other)
    assert cli("report", "waiting", "from a shared server").code == 0
    assert tmux("show", "-pqv", "-t", other, OPTION) == ""
    tmux("set", "-p", "-t", other, OPTION, f"{pid_of(tmux, own)} waiting")
    assert report_of(tmux, other) is None


@pytest.mark.parametrize("text", ["ends with;", "-t %0 ; kill-server", "#{pid} #(true) 'é' $HOME"])
def test_a_reports_text_stays_text(tmux, text):
    pane = tmux.open(f"{REPORT} WAITING {shlex.quote(text)}; cat; true")
    reports(tmux, pane, f"waiting {text}")


@pytest.mark.parametrize(
    "value", ["waiting", "0 idle", f"{'9' * 30} idle", "{} asleep", "{} idler"]
)
def test_a_value_of_another_form_is_no_report(tmux, value):
    pane = tmux.open()
    tmux("set", "-p", "-t", pane, OPTION, value.format(pid_of(tmux, pane)))
    assert report_of(tmux, pane) is None


@pytest.mark.parametrize(
    ("words", "code"),
    [([], 1), (["asleep"], 1), (["--json"], 1), (["--help=x"], 1), (["idle", "-h", "--x"], 0)],
)
def test_it_prints_nothing_and_never_exits_with_2(cli, words, code):
    ran = cli("report", *words)
    assert (ran.code, ran.out, ran.err) == (code, "", "")


def test_it_is_harmless_with_no_tmux_and_loads_nothing_slow():
    command = [sys.executable, "-X", "importtime", "-m", "transcript", "report", "idle"]
    ran = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"PATH": ""})
    assert (ran.returncode, ran.stdout) == (0, "")
    assert "click" in ran.stderr and "pydantic" not in ran.stderr and "asyncio" not in ran.stderr


def test_a_recording_carries_the_report_redacted(tmux, cli):
    pane = tmux.open(f"{REPORT} error API_TOKEN=hunter2; cat; true")
    reports(tmux, pane, "error API_TOKEN=hunter2")
    cli("record", "r.jsonl", "--seconds", 0, "--socket", tmux.socket)
    assert json.loads(Path("r.jsonl").read_text())["report"] == "error API_TOKEN=[redacted]"
    (tick,) = Recordings([Path("r.jsonl")])
    assert tick.frame(0).report == "error API_TOKEN=[redacted]"


@pytest.mark.parametrize(
    ("running", "status", "own", "report"),
    [
        ("", "", "", None),
        ("0", "", "", None),
        ("1", "", "", "running"),
        ("0", "0", "", "idle"),
        ("0", "130", "", "idle"),
        ("0", "2", "", "error exit status 2"),
        ("1", "", "{} waiting Go?", "waiting Go?"),
        ("0", "2", "1 waiting Go?", "error exit status 2"),
    ],
)
def test_the_command_status_of_tmux_3_8_stands_in_for_a_report(tmux, running, status, own, report):
    pid = pid_of(tmux, tmux.open())
    known = {"pane_command_running": running, "pane_command_status": status}
    known |= {"pane_pid": str(pid), OPTION: own.format(pid)}
    assert pane_info.parse([known.get(name, "") for name in pane_info.FIELDS]).report == report
