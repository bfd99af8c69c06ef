"""`jump`, `answer`, `wait` and the names of panes, as a user meets them in real tmux."""

import csv
import re
import shlex
import shutil
import signal
import sys
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import pytest

from tests.act.test_actions import MENU
from tests.tmux import SHELL, Daemon, Tmux, eventually
from transcript.screen.redact.line import REDACTED
from transcript.store.database import Database
from transcript.store.schema import timeline
from transcript.watch import status_file

pytestmark = pytest.mark.skipif(not shutil.which("tmux"), reason="tmux is not installed")

TRANSCRIPT = f"{shlex.quote(sys.executable)} -m transcript"
DOC = Path(__file__).parents[2] / "docs/watch.md"


@pytest.fixture
def run(cli, tmux):
    return lambda command, *words, **how: cli(command, "--socket", tmux.socket, *words, **how)


@pytest.fixture
def watch(tmux, db):
    with ExitStack() as stack:

        def started():
            daemon = stack.enter_context(Daemon(tmux, "--db", db, "--provider", "offline"))
            eventually(lambda: status_file.read(tmux.socket))
            return daemon

        yield started


@pytest.fixture
def attach(tmux):
    """Attaches a client, and returns the tmux in whose only pane it runs."""
    with Tmux() as terminal:

        def attached():
            terminal.open(f"env -u TMUX tmux -S {tmux.socket} attach")
            eventually(lambda: current(tmux))
            return terminal

        yield attached


def current(tmux):
    return tmux("list-clients", "-F", "#{pane_id}").strip()


def window(tmux, name, command=SHELL):
    """Another window in the session `api`."""
    literal = re.sub(";$", r"\\;", name.replace("#", "##"))
    pane = tmux("new-window", "-d", "-t", "api:", "-P", "-F", "#{pane_id}", command).strip()
    tmux("rename-window", "-t", pane, "--", literal)
    if command == SHELL:
        tmux.shows(pane, "me@host")
    return pane


def ask(tmux, pane, question):
    tmux.type(pane, f"clear; read -p '{question} [y/N] ' x; echo got-$x")
    eventually(lambda: tmux.screen(pane).startswith(question))


def test_a_menu_is_answered_without_a_daemon_and_the_answer_is_printed(tmux, run, tmp_path):
    words = [sys.executable, MENU, "numbers confirms", tmp_path / "log", "Yes", "No"]
    tmux.shows(tmux.open(shlex.join(map(str, words)), "api"), "Esc to cancel")
    assert run("answer", "api:0.0", "maybe").err.endswith("none of the options: 1 Yes; 2 No\n")
    assert run("answer", "api:0.0", "no").out == "Do you want to deploy? -> No\n"
    refused = run("answer", "api:0.0", "yes", "--expect", "deploy")
    assert refused.code == 1 and "it is: Do you want to delete the backups?" in refused.err
    assert (tmp_path / "log").read_text() == "deploy: No\n"


def test_a_question_that_the_daemon_has_not_shown_is_not_answered(tmux, run, watch):
    pane, daemon = tmux.open(), watch()
    ask(tmux, pane, "Deploy?")
    eventually(lambda: "1 waiting" in run("status").out)
    shown = run("status", "--json").json["panes"][0]["dialog"]["fingerprint"]
    daemon.process.send_signal(signal.SIGSTOP)  # so it goes on showing that one
    tmux.type(pane, "n")
    tmux.shows(pane, "got-n")
    ask(tmux, pane, "Destroy?")
    assert "the question has changed" in run("answer", pane, "y").err
    assert "not the question" in run("answer", pane, "y", "--expect", shown).err
    assert tmux.screen(pane).strip() == "Destroy? [y/N]"
    assert run("answer", pane, "n", "--expect", "destroy").code == 0


def test_an_answer_that_the_program_ignores_has_its_own_exit_code(tmux, run, monkeypatch):
    monkeypatch.setattr("transcript.act.control.REACTION_S", 0.5)
    pane = tmux.open(r"stty raw -echo; printf 'Go? [y/N]'; cat > /dev/null")
    tmux.shows(pane, "Go?")
    assert run("answer", pane, "y").code == 3


def test_answers_in_a_row_do_not_wait_for_the_daemon(tmux, run, db):
    pane = tmux.open("bash -c 'for n in {1..6}; do read -p \"Field $n: \"; done; cat'")
    tmux.shows(pane, "Field 1")
    with Daemon(tmux, "--db", db, "--provider", "offline", "--interval", 30):
        eventually(lambda: "1 waiting" in run("status").out)
        assert [run("answer", pane, f"v{n}").code for n in range(5)] == [0] * 5


def test_a_restarted_servers_pane_is_not_taken_for_the_one_that_the_daemon_shows(tmux, run, watch):
    ask(tmux, tmux.open(), "Deploy?")
    daemon = watch()
    eventually(lambda: "1 waiting" in run("status").out)
    daemon.process.send_signal(signal.SIGSTOP)
    tmux.stop()
    ask(tmux, tmux.open(), "Deploy?")
    assert "has restarted" in run("answer", "%0", "y").err and "got" not in tmux.screen("%0")


def test_answers_go_in_the_daemons_log_by_its_policy_and_secrets_do_not(tmux, run, db):
    Path("own.yaml").write_text("extends: paced\nredact_patterns: ['ACME-\\d+']\n")
    reads = ["-p 'Use ACME-1? [y/N] '", "-p 'Title: '", "-sp 'Word: '", "-p 'API token: '"]
    script = "".join(f"read {each}; echo; " for each in reads) + "sleep 600"
    pane = tmux.open(shlex.join(["bash", "-c", script]))
    with Daemon(tmux, "--db", db, "--provider", "offline", "--policy", "own.yaml"):
        eventually(lambda: "1 waiting" in run("status").out)
        for text in ("y", "A fix", "swordfish", "Zq8vK2mXw9Lp4Rt7"):
            assert run("answer", pane, text).code == 0
    with Database(db) as database, database.reading() as connection:
        rows = connection.execute(timeline.select().where(timeline.c.kind == "answered")).all()
    assert [row.headline for row in rows] == ["yes", "A fix", "(hidden)", "(hidden)"]
    assert rows[0].question == f"Use {REDACTED}? [y/N]"


def test_a_password_is_piped_or_typed_unseen_and_is_never_printed(tmux, run):
    pane = tmux.open("bash -c 'while read -rsp Password: x; do echo; echo got ${#x}; done'")
    tmux.shows(pane, "Password:")
    assert "nothing on standard input" in run("answer", pane).err
    piped = run("answer", pane, stdin="\ufeffhunter2\r\n")
    assert (piped.out, piped.err) == ("Password: -> (typed)\n", "")
    tmux.shows(pane, "got 7")

    user = tmux.open(f"{TRANSCRIPT} answer {pane}; cat")
    tmux.shows(user, "Answer:")
    tmux.type(user, "swordfish")
    tmux.shows(user, "(typed)")
    assert "got 9" in tmux.screen(pane) and "swordfish" not in tmux.screen(user)


def test_a_question_that_changes_while_the_user_thinks_is_not_answered(tmux):
    pane = tmux.open()
    ask(tmux, pane, "Deploy?")
    user = tmux.open(f"{TRANSCRIPT} answer {pane}; cat")
    tmux.shows(user, "Deploy? [y/N]\n  1 yes\n  2 no\nAnswer:")
    tmux.type(pane, "n")
    tmux.shows(pane, "got-n")
    ask(tmux, pane, "Destroy?")
    tmux.type(user, "1")
    tmux.shows(user, "the question has changed")
    assert tmux.screen(pane).strip() == "Destroy? [y/N]"


def test_an_awkward_window_name_stays_text(tmux, run, attach, tmp_path):
    tmux.open(session="api")
    attach()
    for name in ["a;", "; kill-server", f"#(touch {tmp_path}/pwned)", "Enter", "-t"]:
        pane = window(tmux, name)
        ask(tmux, pane, "Go?")
        assert run("jump", "--", name).code == 0 and current(tmux) == pane
        assert run("answer", "--", name, "y").code == 0 and "got-y" in tmux.screen(pane)
    assert not (tmp_path / "pwned").exists()


def test_a_pane_in_grouped_and_linked_sessions_counts_once(tmux, run):
    tmux.open(session="api"), tmux.open(session="other")
    pane = window(tmux, "tests")
    tmux("new-session", "-d", "-t", "api", "-s", "twin")
    tmux("link-window", "-d", "-s", "api:1", "-t", "other:7")
    for name in (pane, "tests", "api:1.0", "twin:1", "other:7.0", "twin:tests"):
        assert "No client is attached" in run("jump", name).err
    assert tmux("display", "-p", "-t", "api:", "#{pane_id}").strip() == pane
    run("record", "r.jsonl", "--pane", "tests", "--seconds", 0)
    assert re.findall(r'"pane": "(%\d)"', Path("r.jsonl").read_text()) == [pane]


def test_an_ambiguous_name_lists_the_candidates_and_does_nothing(tmux, run, watch):
    tmux.open(session="api")
    twins = [window(tmux, "agent"), window(tmux, "agent")]
    ask(tmux, twins[0], "Go?")
    watch()
    message = "'agent' is ambiguous; name one of %1 at api:1.0 (agent), %2 at api:2.0 (agent)"
    for words in (["jump"], ["answer", "agent"], ["wait"], ["record", "r.jsonl", "--pane"]):
        ran = run(*words, "y" if "answer" in words else "agent")
        assert (ran.code, ran.err) == (1, f"transcript: {message}\n")
    assert "got" not in tmux.screen(twins[0]) and not Path("r.jsonl").exists()


def test_the_documented_key_goes_to_the_longest_wait_and_then_to_the_next(
    tmux, run, watch, attach, monkeypatch, tmp_path
):
    (tmp_path / "transcript").write_text(f'#!/bin/sh\nexec {TRANSCRIPT} "$@"\n')
    (tmp_path / "transcript").chmod(0o700)
    (tmp_path / "conf").write_text(re.search(r"(?m)^bind J .*\n", DOC.read_text())[0])
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    tmux.open(session="api")
    newer, older = window(tmux, "newer"), window(tmux, "older")
    tmux("source-file", tmp_path / "conf")
    terminal = attach()
    press = partial(terminal, "send-keys", "C-b", "J")
    assert "is not running" in run("jump").err
    watch()
    press()
    terminal.shows("%0", "no pane needs you")
    for count, pane in enumerate((older, newer), 1):
        ask(tmux, pane, "Go?")
        eventually(lambda count=count: f"{count} waiting" in run("status").out)
    for pane in (older, newer, older):
        press()
        eventually(lambda pane=pane: current(tmux) == pane)


def test_a_jump_from_outside_tmux_attaches(tmux):
    tmux.open(session="api")
    pane = window(tmux, "tests")
    with Tmux() as terminal:
        terminal.open(f"env -u TMUX {TRANSCRIPT} jump tests --socket {tmux.socket}")
        eventually(lambda: current(tmux) == pane)


def test_wait_takes_several_panes(tmux, run, watch):
    quick, slow = tmux.open(session="api"), window(tmux, "slow")
    watch()
    tmux.type(slow, "sleep 600")
    assert run("wait", quick, "slow", "--any").out == f"{quick} idle\n"
    late = run("wait", quick, "slow", "--timeout", 2)
    assert late.code == 124 and late.err.endswith("after 2 s: slow\n")
    tmux("send-keys", "-t", slow, "C-c")
    tmux.shows(slow, "^C\nme@host")
    tmux.type(slow, "sleep 0.3; read -p 'Go? [y/N] '; nonsense")
    assert run("wait", quick, "slow").out == f"{quick} idle\nslow waiting\n"
    tmux.type(slow, "y")
    assert run("wait", quick, "slow").code == 3
    assert run("wait", quick, "nowhere", "--any").code == 4


@pytest.mark.parametrize(
    "delay",
    ["sleep 2", f"{sys.executable} -c 'import select; select.select([], [], [], 2)'"],
    ids=["sleep", "a wait that tells the rules nothing"],
)
def test_wait_does_not_take_a_new_blank_pane_for_idle(tmux, run, watch, delay):
    tmux.open(session="api")
    watch()
    pane = window(tmux, "new", f"{delay}; {SHELL}")
    assert run("wait", pane).out == "idle\n" and "me@host" in tmux.screen(pane)


@pytest.fixture
def stored(tmux, run, cli, db):
    """Classifies the panes once, and returns a way to run commands on that database."""

    def classified():
        run("watch", "--once", "--provider", "offline", "--db", db)
        return lambda *words: cli(*words, "--db", db)

    return classified


def test_forget_does_not_take_a_replayed_copy_for_the_pane(tmux, run, stored):
    tmux.open(session="api")
    tmux("rename-window", "shell")
    run("record", "r.jsonl", "--seconds", 0)
    on_db = stored()
    on_db("replay", "r.jsonl")
    for command in ("forget", "show", "stats", "log"):
        refused = on_db(command, "%0")
        assert refused.code == 1 and "=%0" in refused.err and "at api:0.0 (shell)" in refused.err
    assert on_db("forget", "=%0").out == "Forgot %0.\n"
    assert on_db("show", "%0", "--json").json["name"] == "api:0.0 (shell)"


def test_a_name_means_the_open_pane_but_a_closed_one_keeps_its_own(tmux, stored):
    tmux.open(session="api")
    old, gone = window(tmux, "agent"), window(tmux, "gone")
    stored()
    tmux("kill-pane", "-t", old, ";", "kill-pane", "-t", gone)
    new = window(tmux, "agent")
    tmux("new-session", "-d", "-t", "api", "-s", "twin")
    on_db = stored()
    for name, pane in (("agent", new), ("api:1.0", new), ("twin:1.0", new), ("gone", gone)):
        assert on_db("show", name, "--json").json["pane"].endswith(pane)
    assert "is ambiguous" in on_db("forget", "agent").err
    tmux.stop()
    assert "is ambiguous" in on_db("show", "agent").err and on_db("show", old).code == 0


def test_stats_shows_names_and_keeps_ids_as_its_keys(tmux, stored):
    tmux.open(session="=api")
    tmux.open(session="web")
    tmux("rename-window", "-t", "%0", "editor", ";", "rename-window", "-t", "%1", "server")
    on_db = stored()
    assert "web:0.0 (server)" in on_db("stats").out and "%1" not in on_db("stats").out
    ((key, group),) = on_db("stats", "server", "--json").json["groups"].items()
    assert key.endswith(":%1") and group["name"] == "web:0.0 (server)"
    first = next(csv.DictReader(on_db("stats", "--csv").out.splitlines()))
    assert first["pane"].endswith(":%0") and first["name"] == "'=api:0.0 (editor)"
