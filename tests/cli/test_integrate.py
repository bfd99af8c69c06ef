"""Each shell's snippet, in that shell, in real tmux."""

import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.tmux import Daemon, eventually
from tests.tmux.test_self_report import report_of, reports
from transcript.tmux.self_report import OPTION


@dataclass
class Shell:
    name: str
    start: str
    startup_file: str
    prompt: str
    hook: str  # of the user's own, which prints the status that it is given
    status: str = "$?"


SHELLS = [
    Shell(
        "bash",
        "bash --noprofile --rcfile .bashrc",
        ".bashrc",
        "set -u; PS1='ready> '",
        "PROMPT_COMMAND='echo \"hook=$? ${PIPESTATUS[*]}\"'",
    ),
    Shell(
        "zsh",
        "zsh --no-globalrcs",
        ".zshrc",
        "set -u; PS1='ready> '",
        'mine() { echo "hook=$? $pipestatus" }; precmd_functions+=(mine)',
    ),
    Shell(
        "fish",
        "fish",
        ".config/fish/config.fish",
        "set fish_greeting; function fish_prompt; echo 'ready> '; end",
        'function mine --on-event fish_prompt; echo "hook=$status $pipestatus"; end',
        "$status",
    ),
]


@pytest.fixture(params=SHELLS, ids=lambda shell: shell.name)
def shell(request, tmp_path, monkeypatch):
    if not shutil.which(request.param.name):
        pytest.skip(f"{request.param.name} is not installed")
    for name in ("XDG_CONFIG_HOME", "ZDOTDIR"):
        monkeypatch.delenv(name, raising=False)
    (tmp_path / "fish/generated_completions").mkdir(parents=True)  # or fish reads every man page
    return request.param


@pytest.fixture
def snippet(shell, cli):
    return cli("integrate", shell.name).out


def started(tmux, shell, *lines):
    path = Path(shell.startup_file)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join([shell.prompt, *lines, "false\n"]))
    pane = tmux.open(f"exec {shell.start}")
    tmux.shows(pane, "ready>")
    return pane


def sleeping(tmux, pane):
    tmux.type(pane, "sleep 600")
    reports(tmux, pane, "running")
    eventually(lambda: tmux("display", "-p", "-t", pane, "#{pane_current_command}") == "sleep\n")


def test_a_shell_reports_each_command_and_how_it_ended(tmux, shell, snippet):
    pane = started(tmux, shell, snippet)
    assert report_of(tmux, pane) == "idle"
    for line, report in [
        ("sh -c 'exit 3'", "error exit status 3"),
        ("echo error: all is well", "idle"),
        ("no-such-command", "error exit status 127"),
        ("sh -c 'kill -PIPE $$'", "idle"),
        ("sh -c 'kill -KILL $$'", "error exit status 137"),
        (f"exec {shell.start}", "idle"),
    ]:
        tmux.type(pane, line)
        reports(tmux, pane, report)


def test_wait_goes_by_the_exit_status_and_not_by_words(tmux, shell, snippet, cli):
    pane = started(tmux, shell, snippet)
    with Daemon(tmux, "--provider", "offline") as daemon:
        daemon.expect(activity="idle")
        eventually(lambda: "1 idle" in cli("status", "--socket", tmux.socket).out)
        for line, report, code in [
            ("sh -c 'exit 3'", "error exit status 3", 3),
            ("echo 'Error: none'", "idle", 0),
        ]:
            tmux.type(pane, line)
            reports(tmux, pane, report)
            assert cli("wait", pane, "--until", "idle", "--socket", tmux.socket).code == code


@pytest.mark.parametrize("key", ["C-c", "C-z"])
def test_stopping_a_command_is_no_error(tmux, shell, snippet, key):
    pane = started(tmux, shell, snippet)
    tmux.type(pane, "false")
    reports(tmux, pane, "error exit status 1")
    sleeping(tmux, pane)
    tmux("send-keys", "-t", pane, key)
    reports(tmux, pane, "idle")


@pytest.mark.parametrize("hook_first", [True, False])
def test_the_status_and_the_users_own_hook_are_kept(tmux, shell, snippet, hook_first):
    pane = started(tmux, shell, *([shell.hook, snippet] if hook_first else [snippet, shell.hook]))
    tmux.type(pane, "true | sh -c 'exit 3'")
    tmux.shows(pane, "hook=3 0 3")
    reports(tmux, pane, "error exit status 3")
    tmux.type(pane, f"echo status={shell.status}")
    tmux.shows(pane, "status=3")


def test_sourced_twice_it_reports_once(tmux, shell, snippet, monkeypatch, tmp_path):
    (tmp_path / "tmux").write_text(
        f'#!/bin/sh\necho "$@" >> calls\nexec {shutil.which("tmux")} "$@"'
    )
    (tmp_path / "tmux").chmod(0o700)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    pane = started(tmux, shell, snippet, snippet)
    tmux.type(pane, "false")
    reports(tmux, pane, "error exit status 1")
    sent = [line.partition(f" {OPTION} ")[2] for line in Path("calls").read_text().splitlines()]
    assert [line.split()[1] for line in sent if line] == ["idle", "running", "error"]


@pytest.mark.parametrize("environment", ["-u TMUX -u TMUX_PANE", "TMUX_PANE=%0"])
def test_it_does_nothing_outside_tmux_or_with_another_panes_id(tmux, shell, snippet, environment):
    other = tmux.open()
    shell = Shell(**vars(shell) | {"start": f"env {environment} {shell.start}"})
    pane = started(tmux, shell, snippet)
    tmux.type(pane, "expr 6 + 36")
    tmux.shows(pane, "42\nready>")
    assert tmux.screen(pane).startswith("ready>")
    assert [tmux("show", "-pqv", "-t", each, OPTION) for each in (pane, other)] == ["", ""]


def test_it_does_nothing_in_a_script(shell, snippet):
    ran = subprocess.run([shell.name, "-c", snippet], capture_output=True, text=True)
    assert (ran.returncode, ran.stdout, ran.stderr) == (0, "", "")


def test_an_unknown_name_lists_the_known_ones(cli):
    assert "'bash', 'zsh', 'fish', 'pi'" in cli("integrate", "csh").err
