"""Which server a command means, and which of its panes."""

import shutil

import pytest

from tests.tmux import Daemon, Tmux, eventually

pytestmark = pytest.mark.skipif(not shutil.which("tmux"), reason="tmux is not installed")


def test_no_command_answers_for_another_server(tmux, cli, db, monkeypatch):
    pane = tmux.open()
    with Tmux() as other, Daemon(tmux, "--db", db) as daemon:
        assert other.open() == pane
        key = daemon.expect(activity="idle")["id"]
        eventually(lambda: cli("status", "--socket", tmux.socket).out == "1 idle\n")
        assert cli("status").out == "transcript: not running\n"
        monkeypatch.setenv("TMUX", f"{other.socket},1,0")
        assert cli("status", "--json").json == {"running": False}
        assert cli("wait", pane).code == 5
        for command in ("show", "log", "forget"):
            assert other.socket in cli(command, pane, "--db", db).err
        assert cli("show", key, "--db", db).code == 0
        assert cli("show", key, "--db", db, "--socket", other.socket).code != 0
        where = "--socket", tmux.socket, "--json"  # which also finds the daemon's database
        assert cli("status", *where).json["counts"] == {"idle": 1}
        assert cli("show", pane, *where).json["pane"] == key
        assert cli("forget", pane, *where).json == {"forgotten": key}


def test_a_title_names_a_pane_unless_it_is_ambiguous_or_looks_like_an_id(tmux, cli, db):
    def shown(name):
        return cli("show", name, "--json", *where)

    first, second, where = tmux.open(), tmux.open(), ("--socket", tmux.socket, "--db", db)
    cli("watch", "--once", *where)
    tmux("select-pane", "-t", first, "-T", "✳ Fix login")
    tmux("select-pane", "-t", second, "-T", first)
    for name in ("✳ Fix login", "Fix login", first):
        assert shown(name).json["pane"].endswith(first)
    assert cli("jump", "Fix login", "--socket", tmux.socket).code == 0
    tmux("select-pane", "-t", second, "-T", "Fix login")
    for ran in (shown("Fix login"), cli("jump", "Fix login", "--socket", tmux.socket)):
        assert ran.code and all(word in ran.err for word in ("ambiguous", first, second))
