import asyncio
import json
import os
import shutil
import signal
import time
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.loopback import Act
from tests.screens import rows
from tests.tmux import Daemon, eventually
from transcript import load_policy
from transcript.tmux.poller import Poller
from transcript.tmux.server import TmuxServer
from transcript.watch import status_file

pytestmark = pytest.mark.skipif(not shutil.which("tmux"), reason="tmux is not installed")

FULL_SCREEN = r"printf '\033[?1049h\033[HSave changes? [y/n]'; read; printf '\033[?1049l'"


@pytest.fixture(autouse=True)
def named_provider(request, monkeypatch):
    has_server = "server" in request.fixturenames
    monkeypatch.setenv("TRANSCRIPT_PROVIDER", "gemini" if has_server else "offline")


@pytest.fixture
def watch(tmux, db):
    with ExitStack() as stack:
        yield lambda *words, **how: stack.enter_context(Daemon(tmux, "--db", db, *words, **how))


@pytest.fixture
def once(cli, tmux, db):
    def classified(*words):
        ran = cli("watch", "--once", "--json", "--socket", tmux.socket, "--db", db, *words)
        return {row["pane"]: row for row in map(json.loads, ran.out.splitlines())}

    return classified


def test_a_shell_a_prompt_a_full_screen_program_a_closed_pane_and_a_restart(tmux, watch, cli, db):
    pane, other = tmux.open(), tmux.open()
    daemon = watch("--policy", "hybrid")
    first = daemon.expect(pane=pane, activity="idle", state="cold", source="model")
    tmux.type(pane, "read -p 'Deploy? [y/N] '; sleep 600")
    assert daemon.expect(pane=pane, activity="waiting")["question"]["prompt"] == "Deploy? [y/N]"
    tmux.type(pane, "y")
    daemon.expect(pane=pane, activity="running", command="sleep")
    time.sleep(2.5)  # long enough to count as work
    tmux("send-keys", "-t", pane, "C-c")
    daemon.expect(pane=pane, activity="idle")
    assert "Ran `read -p" in daemon.expect(pane=pane, event="summary")["summary"]
    assert "Ran `read -p" in cli("show", pane, "--db", db).out

    tmux.type(pane, FULL_SCREEN)
    daemon.expect(pane=pane, headline="Save changes? [y/n]")
    tmux.type(pane, "n")
    daemon.expect(pane=pane, activity="idle")

    tmux("kill-pane", "-t", other)
    daemon.expect(pane=other, event="closed")
    tmux.stop()
    daemon.expect(pane=pane, event="closed")
    assert tmux.open() == pane
    assert daemon.expect(pane=pane, reset_reason="first_call")["id"] != first["id"]
    assert [event["event"] for event in daemon.events].count("closed") == 2
    assert cli("verify", "--db", db).code == 0


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_a_hung_call_holds_up_neither_other_panes_nor_a_clean_exit(
    tmux, watch, server, cli, ending
):
    tmux.open()
    server.hang()
    daemon = watch(forked=False)
    eventually(lambda: server.calls)
    daemon.expect(pane=tmux.open(), reset_reason="first_call")
    daemon.process.send_signal(ending)
    assert daemon.process.wait(30) == 0 and daemon.process.stderr.read().count("\n") == 1
    assert cli("status", "--socket", tmux.socket).out == "transcript: not running\n"


def test_frames_that_arrive_during_a_call_are_reported_and_go_with_the_next(tmux, watch, server):
    pane, release = tmux.open(), server.hang()
    daemon = watch("--no-summaries")
    eventually(lambda: server.calls)
    tmux.type(
        pane, "for word in one two three; do echo said-$word; sleep 0.3; done; sleep 0.5; exec cat"
    )
    daemon.expect(command="cat", activity="waiting")  # while the first call still hangs
    release.set()
    eventually(lambda: len(server.calls) > 1)
    assert "said-one\nsaid-two\nsaid-three" in server.calls[1].texts[-1]


def test_there_is_a_plain_message_for_no_tmux_and_for_no_server(cli, tmux, monkeypatch):
    ran = cli("watch", "--once", "--provider", "offline", "--socket", tmux.socket)
    assert ran.code == 1 and ran.err.endswith(f": no tmux server is running at {tmux.socket}\n")
    with monkeypatch.context() as patch:
        patch.setenv("PATH", "")
        assert "tmux is not installed" in cli("watch").err


def test_panes_can_be_excluded_by_session_command_or_option(tmux, once):
    kept, _, marked = tmux.open(), tmux.open(session="private-1"), tmux.open()
    sleeping = tmux.open("exec sleep 600")
    eventually(lambda: "sleep" in tmux("display", "-p", "-t", sleeping, "#{pane_current_command}"))
    tmux("set", "-p", "-t", marked, "@transcript-ignore", "on")
    assert list(once("--exclude-session", "private*", "--exclude-command", "sleep")) == [kept]


def test_glyphs_survive_a_locale_that_is_not_utf_8(tmux, once, monkeypatch):
    pane = tmux.open(session="請求書")
    monkeypatch.setenv("LC_ALL", "C")
    assert once()[pane]["place"] == "請求書:0.0"


def test_an_answered_prompt_in_scrollback_is_not_waiting(tmux, once):
    pane = tmux.open()
    tmux.type(pane, "echo 'Go on? [y/N]'; seq 30")
    tmux.shows(pane, "30\nme@host")
    assert once()[pane]["activity"] == "idle"


def test_dim_text_is_marked_and_an_alternate_screen_has_no_history(tmux, once, db):
    pane = tmux.open(r"seq 7000 7050; printf '\033[?1049h\033[H> \033[2mTry a task\033[0m'; cat")
    tmux.shows(pane, "Try a task")
    once()
    ((turn,),) = rows(db, "SELECT content FROM turns")
    assert turn.endswith("@screen\n> [placeholder: Try a task]") and "70" not in turn


def test_a_pane_that_closes_between_listing_and_capture_costs_the_others_nothing(tmux):
    panes, server = [tmux.open() for _ in range(3)], TmuxServer(tmux.socket)
    listed = asyncio.run(server.panes())
    tmux("kill-pane", "-t", panes[1])
    texts = asyncio.run(server.capture(listed, 10))
    assert [key.rpartition(":")[2] for key in texts] == [panes[0], panes[2]]
    assert all(text.startswith("me@host") for text in texts.values())


def test_output_in_the_same_second_as_a_capture_is_seen_and_a_quiet_pane_is_left_alone(tmux):
    pane, poller = tmux.open("cat"), Poller(TmuxServer(tmux.socket), load_policy())

    def poll():
        (capture,) = asyncio.run(poller.poll(time.time())).values()
        return capture

    for word in ("one", "two", "three"):
        tmux("send-keys", "-t", pane, word)
        tmux.shows(pane, word)
        assert word in poll().text
    eventually(lambda: poll().at == poll().at)


def test_output_ends_a_silence_without_tmux_being_asked(tmux):
    pane, poller = tmux.open("cat"), Poller(TmuxServer(tmux.socket), load_policy())
    (capture,) = asyncio.run(poller.poll(time.time())).values()
    assert not poller.is_silent(time.time())
    object.__setattr__(capture.pane, "active_at", 0)  # as if it had been quiet for long
    os.utime(capture.pane.tty, (0, 0))
    assert poller.is_silent(time.time())
    tmux.type(pane, "hello")
    eventually(lambda: not poller.is_silent(time.time()))


def test_status_and_wait_read_the_daemons_status_file(tmux, watch, cli):
    pane = tmux.open(session="api")
    tmux("rename-session", "-t", "api", "a##(x)")

    def wait(*words):
        return cli("wait", *words, "--socket", tmux.socket).code

    assert wait(pane) == 5
    daemon = watch()
    daemon.expect(activity="idle")
    eventually(lambda: cli("status", "--socket", tmux.socket).out == "1 idle\n")
    assert (wait(pane, "--until", "waiting", "--timeout", 0.3), wait("%99")) == (124, 4)
    tmux.type(pane, "sleep 1; read -p 'Go? [y/N] '; nonsense")
    assert wait(pane, "--until", "waiting") == 0
    assert cli("status", "--socket", tmux.socket).out == "1 waiting (a__x_:0.0)\n"
    tmux.type(pane, "y")
    assert wait(pane, "--until", "idle") == 3
    assert "another `transcript watch`" in cli("watch", "--socket", tmux.socket).err
    daemon.process.kill()
    daemon.process.wait()
    assert cli("status", "--socket", tmux.socket).out == "transcript: not running\n"


def test_a_change_is_printed_as_its_kind_and_the_activity_before(tmux, once):
    pane = tmux.open()
    assert once()[pane]["changes"] == [{"kind": "activity", "previous": None}]


def test_watch_uses_a_policy_as_it_is(tmux, watch):
    tmux.open()
    watch("--policy", "hybrid", "--provider", "offline")
    assert eventually(lambda: status_file.read(tmux.socket))["policy"]["pacing"] == "none"


def test_the_notifier_gets_text_as_data(tmux, once, server):
    hostile = "-x $(touch pwned) `touch pwned` '; touch pwned #(touch pwned) #[fg=red]\x1b[2J"
    server.script.append(Act(json.dumps({"activity": "waiting", "headline": hostile})))
    tmux.shows(tmux.open("read -p 'Go on? [y/N] '"), "Go on?")
    once(
        "--policy",
        "hybrid",
        "--on-change",
        'printf %s "$TRANSCRIPT_HEADLINE" > headline; cat > row',
    )
    inert = "x $(touch pwned) `touch pwned` '; touch pwned # (touch pwned) # [fg=red][2J"
    assert Path("headline").read_text() == inert and not Path("pwned").exists()
    assert json.loads(Path("row").read_text())["headline"] == hostile


def test_piped_output_is_plain_lines(tmux, cli):
    tmux.open(session="shell")
    ran = cli("watch", "--once", "--socket", tmux.socket)
    assert ran.out.splitlines()[0][9:] == "%0 shell:0.0 idle    At the prompt"


def test_a_recording_is_redacted_private_and_replays(tmux, cli):
    pane = tmux.open("printf 'API_TOKEN=hunter2 ACME-1\\nGo on? [y/N]'; cat")
    tmux.shows(pane, "Go on?")
    Path("own.yaml").write_text("redact_patterns: ACME-.")
    words = ["--seconds", 0.3, "--interval", 0.1, "--policy", "own.yaml"]
    cli("record", "r.jsonl", "--socket", tmux.socket, *words)
    assert "API_TOKEN=[redacted] [redacted]" in Path("r.jsonl").read_text()
    assert Path("r.jsonl").stat().st_mode & 0o777 == 0o600
    assert (
        cli("replay", "r.jsonl", "--json").json["panes"][pane]["verdict"]["activity"] == "waiting"
    )
    assert "exists" in cli("record", "r.jsonl", "--socket", tmux.socket).err


def test_a_capture_never_starts_in_the_middle_of_a_wrapped_line(tmux):
    pane = tmux.open(f"echo '{'.' * 70} password: swordfish'; seq 30; cat")
    tmux.shows(pane, "30")
    server = TmuxServer(tmux.socket)
    [info] = asyncio.run(server.panes())
    for scrollback in range(info.history + 1):
        text = asyncio.run(server.capture([info], scrollback))[info.key]
        assert ("swordfish" in text) == ("password:" in text) == (scrollback == info.history)
