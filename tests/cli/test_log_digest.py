import json
import socket
import time

import pytest

from transcript import Change
from transcript.store import timeline
from transcript.store.database import Database
from transcript.store.schema import timeline as table
from transcript.store.transcripts import ensure_pane
from transcript.verdict import Question
from transcript.watch import status_file

NOON = time.mktime((2025, 12, 1, 12, 0, 0, 0, 0, -1))


@pytest.fixture
def write(db):
    """Each entry is its minute, its activity or kind, and its words."""

    def entries(pane, *told, db=db, start=NOON):
        with Database(db) as database, database.writing() as connection:
            ensure_pane(connection, pane)
            for minute, what, *words in told:
                row = timeline.as_row(pane, entry(start + 60 * minute, what, *words))
                connection.execute(table.insert(), row)

    return entries


def entry(at, what, text="", answer=""):
    if what == "answered":
        return Change(at=at, kind=what, question=Question(prompt=text), headline=answer)
    if what == "waiting":
        asked = Question(prompt=text, options=["a", "b"])
        return Change(at=at, kind="question", activity=what, question=asked)
    if what in ("running", "idle", "error"):
        return Change(at=at, kind="activity", activity=what, headline=text)
    kind, _, activity = what.replace("update", "words").partition(" while ")
    events = tuple(answer.split())
    return Change(
        at=at, kind=kind, source="model", activity=activity or None, headline=text, events=events
    )


@pytest.fixture
def printed(cli, db):
    def run(*words, db=db):
        ran = cli("log", *words, *(["--db", db] if db else []))
        assert ran.code == 0, ran.err
        lines = ran.out.replace("Dec 01 ", "").splitlines()
        return list(map(json.loads, lines)) if "--json" in words else lines

    return run


def test_an_answer_or_a_prompt_is_shown_and_ends_no_state(write, printed, any_db):
    told = [
        (0, "waiting", "Deploy?"),
        (1, "answered", "Deploy?", "a"),
        (2, "idle", "Deployed"),
        (3, "sent", "Now roll back"),
        (5, "running", "Rolling back"),
    ]
    write("api", *told, db=any_db)
    assert printed("api", db=any_db)[1:] == [
        "12:00:00  waiting 2m 00s    ? Deploy?",
        "                              [a / b]",
        "12:01:00  answered          Deploy? -> a",
        "12:02:00  idle    3m 00s    Deployed",
        "12:03:00  sent              Now roll back",
        "12:05:00  running           Rolling back",
    ]
    answered = printed("--json", db=any_db)[1]
    assert (answered["kind"], answered["activity"], answered["lasted_s"]) == (
        "answered",
        None,
        None,
    )
    assert (answered["question"]["prompt"], answered["headline"]) == ("Deploy?", "a")
    since = printed("--json", "--since", "2025-12-01T12:04", db=any_db)
    assert [each["activity"] for each in since] == ["idle", "running"]


def test_a_paragraph_says_where_a_pane_stands_then_what_it_finished_and_asked(write, printed):
    write(
        "api",
        (0, "running"),
        (1, "update while running", "Testing", "Forgettable"),
        (2, "idle", "The last line"),
        (2, "update while idle", "Fixed the rounding", "Late"),
        (3, "sent", "Now deploy"),
        (4, "running"),
        (5, "update while running", "Building", "Built"),
        (6, "waiting", "Deploy?"),
        (7, "waiting", "Really?"),
        (7, "answered", "Deploy?", "a"),
    )
    assert printed("--digest") == [
        "api  waiting since 12:07",
        "  Really? [a / b]",
        "  12:06 asked    Deploy? -> a",
        "  12:05 did      Built",
        "  12:03 sent     Now deploy",
        "  12:02 finished Fixed the rounding",
    ]


def test_the_most_urgent_pane_comes_first(write, printed, any_db):
    panes = {
        "asked first": [(1, "waiting", "Go?")],
        "asked later": [(2, "waiting", "Go?"), (3, "stopped")],
        "failed": [(0, "error")],
        "finished": [(0, "running"), (1, "waiting", "Go?"), (2, "idle")],
        "running": [(0, "running")],
        "only flickered": [(0, "running"), (0.01, "idle")],
        "answered with no daemon": [(0, "answered", "Go?", "a")],
        "closed": [(0, "waiting", "Go?"), (1, "closed")],
    }
    for pane in sorted(panes):
        write(pane, *panes[pane], db=any_db)
    found = printed("--digest", "--json", db=any_db)
    assert [each["id"] for each in found] == list(panes)
    assert [each["state"] and each["state"]["kind"] for each in found[3:7]] == [
        *("finished", "running", "idle", None)
    ]
    lines = printed("--digest", db=any_db)
    assert "asked later  waiting since 12:02; not watched since 12:03" in lines
    assert "  12:00 asked    Go? -> a" in lines


def test_a_long_history_is_counted_unless_its_pane_is_named(write, printed):
    write("api", *((n, "waiting", f"Step {n}?") for n in range(10)))
    assert printed("--digest")[-2:] == ["  12:05 asked    Step 5?", "  Earlier: asked 5"]
    assert printed("--digest", "api")[-1] == "  12:00 asked    Step 0?"
    assert len(printed("--digest", "--json")[0]["history"]) == 9


def test_work_that_began_before_the_period_is_finished_in_it(write, printed):
    write("api", (0, "running"), (1, "idle", "Old news"), (2, "running"), (9, "idle", "Done"))
    lines = printed("--digest", "--since", "2025-12-01T12:05")
    assert lines == ["api  finished at 12:09", "  Done"]


def test_a_pane_that_has_long_been_waiting_is_not_crowded_out(write, printed, monkeypatch):
    monkeypatch.setattr("transcript.cli.log._NEWEST", 3)
    start = time.time() - 7220
    write(
        "quiet",
        (-2, "waiting", "Deploy?"),
        (-1, "stopped"),
        (0, "resumed while waiting"),
        start=start,
    )
    write("busy", *((n, "running") for n in range(1, 9)), start=start)
    with status_file.posting("/s") as post:
        post({"polled_at": time.time(), "poll_s": 1, "panes": [{"id": "quiet"}]})
        head, question, *_ = printed("--digest")
    assert head.startswith("quiet  waiting since") and head.endswith("(2h 02m)")
    assert question == "  Deploy? [a / b]"


def test_stored_text_stays_text_in_a_digest(write, printed):
    text = "\x1b]0;x\x07[bold]%s"
    write("api", (0, "waiting", text), (1, "answered", text, text), (2, "error", text))
    out = "".join(printed("--digest"))
    assert out.isprintable() and out.count("[bold]%s") == 3


@pytest.mark.parametrize("words", [["--follow"], ["--grep", "x"]])
def test_a_digest_refuses_what_would_make_it_wrong(words, cli):
    ran = cli("log", "--digest", *words)
    assert ran.code == 2 and "--digest does not go with" in ran.err


def pane_at(path):
    return f"{socket.gethostname()}:{path}:1.2:%0"


def test_a_socket_chooses_its_servers_panes_and_their_names(write, printed, cli, any_db, tmp_path):
    (tmp_path / "link").symlink_to(tmp_path)
    for path in ("link/work", "work2", "WORK"):
        write(pane_at(tmp_path / path), (0, "idle", path), db=any_db)
    assert "ambiguous" in cli("log", "%0", "--db", any_db).err
    for words in ([], ["%0"], ["--digest"]):
        found = printed(*words, "--socket", "work", "--json", db=any_db)
        assert [each["id"] for each in found] == [pane_at(tmp_path / "link/work")]
    assert printed("--socket", "other", db=any_db) == []


def test_a_socket_leads_to_its_daemons_database_and_panes(write, printed, db):
    pane = pane_at("started/elsewhere")  # tmux keeps a relative path as it was given
    write(pane, (0, "waiting", "Go?"))
    with status_file.posting("/s") as post:
        post({"polled_at": time.time(), "poll_s": 1, "panes": [{"id": pane}], "db": db})
        assert "+" in printed("--socket", "/s", db=None)[1]
