import asyncio
import json
import shutil
import sqlite3
import time
from contextlib import closing, suppress
from pathlib import Path

import pytest
from pydantic import BaseModel
from sqlalchemy import event

from tests.screens import NOW, Scripted, log, recording
from tests.watch.fake_tmux import WatchedFake
from transcript import Frame, StoreError, Usage
from transcript.providers.request import Reply
from transcript.store import retention
from transcript.store.database import Database
from transcript.watch import status_file

ASKING = "$ make clean\nRemove the build folder? [y/N] "
ASKING_MORE = "$ make clean\nRemove the build folder? [y/N] y\nRemove the café too? [y/N] "


@pytest.fixture
def entries(cli, db):
    def read(*words, db=db):
        ran = cli("log", *words, "--json", "--db", db)
        assert ran.code == 0, ran.err
        return [json.loads(line) for line in ran.out.splitlines()]

    return read


def story(entries):
    return [(each["kind"], each["activity"], each["lasted_s"]) for each in entries]


def saying(*verdicts):
    """A model that gives these replies in turn."""
    replies = iter(verdicts)
    return Scripted(lambda _: Reply(json.dumps(next(replies)), Usage(100)))


def lunch(pane, start=NOW):
    """It works for a minute, waits for ten, asks something else, and goes back to work."""
    for at, text in [(0, log(0).text), (60, ASKING), (62, ASKING), (660, ASKING_MORE)]:
        pane.classify(Frame(text, "make", 24, start + at))
    pane.classify(log(9, at=start + 690))


def stop(daemon):
    async def run_briefly():
        with suppress(TimeoutError):
            await asyncio.wait_for(daemon.watcher.run(), 0.05)

    asyncio.run(run_briefly())


@pytest.mark.parametrize("policy", ["hybrid", "paced"])
def test_the_log_has_each_state_with_its_length_and_question(policy, start, any_db, entries):
    lunch(start(policy, "offline", db=any_db).pane("a"))
    found = entries(db=any_db)
    assert story(found) == [
        ("state", "running", 60),
        ("state", "waiting", 600),
        ("state", "waiting", 30),
        ("state", "running", None),
    ]
    question = {"prompt": "Remove the build folder? [y/N]", "options": ["yes", "no"]}
    assert found[1]["question"] == question
    assert found[1]["source"] == ("rules" if policy == "paced" else "model")


def test_it_reads_as_a_story(start, cli, db):
    model = saying(
        {"activity": "running", "headline": "Compiling"},
        {"activity": "waiting", "headline": "Wants to clean", "events": ["Built the release"]},
    )
    pane = start("paced", model).pane("build")
    noon = time.mktime((2026, 12, 1, 12, 0, 0, 0, 0, -1))
    for at, text in [(0, log(0).text), (60, ASKING), (62, ASKING), (785, log(9).text)]:
        pane.classify(Frame(text, "make", 24, noon + at))
    assert cli("log", "build", "--db", db).out.splitlines() == [
        "Tue 2026-12-01  build",
        "12:00:00  running 1m 00s    Compiling",
        "12:01:00  waiting 12m 05s   ? Remove the build folder? [y/N]",
        "                              [yes / no]",
        "12:01:02  waiting           Wants to clean",
        "                            - Built the release",
        "12:13:05  running           compiling module abd for the release",
    ]


def test_a_frame_that_changes_nothing_writes_nothing_nor_does_a_restart(start, any_db, entries):
    with start("paced", "offline", db=any_db) as first:
        for at in (0, 2):
            first.pane("a").classify(Frame(ASKING, at=NOW + at))
    before, statements = entries(db=any_db), []
    second = start("paced", "offline", db=any_db)
    event.listen(
        second._database.engine, "before_cursor_execute", lambda *told: statements.append(told[2])
    )
    second.pane("a").classify(Frame(ASKING, at=NOW + 3))
    assert not [sql for sql in statements if sql.startswith(("INSERT", "UPDATE"))]
    second._shared.wait_for_pruning()  # which the first frame began
    statements.clear()
    second.pane("a").classify(Frame(ASKING, at=NOW + 4))
    assert (statements, entries(db=any_db), len(before)) == ([], before, 1)


def test_without_a_model_the_rules_give_the_states_and_each_event_once(start, entries):
    def refuse(_):
        raise ConnectionError

    for restart in range(2):
        pane = start("paced", Scripted(refuse)).pane("a")
        for step in range(3):
            pane.classify(Frame("$ make\nok\n$ ", "bash", at=NOW + 3 * restart + step))
    found = [(each["source"], each["activity"], each["events"]) for each in entries()]
    assert found == [("rules", "idle", ["Ran make"])]


def test_a_callers_own_schema_is_kept_as_json_beside_the_rules_activity(start, entries):
    class Mood(BaseModel):
        mood: str
        events: list[dict]

    model = saying({"mood": "busy", "events": [{"did": "link"}]})
    pane = start("paced", model, schema=Mood).pane("a")
    pane.classify(log(0))
    pane.classify(Frame(ASKING, at=NOW + 1))
    first, second = entries()
    assert (first["activity"], first["headline"]) == ("running", '{"mood":"busy"}')
    assert first["events"] == ['{"did":"link"}']
    assert (second["source"], second["activity"]) == ("rules", "waiting")


def test_a_callers_own_activity_is_used(start, entries):
    model = saying({"status": "stuck", "question": "Which port?"})
    start(provider=model, schema=dict, activity_of=lambda _: "waiting").pane("a").classify(log(0))
    (entry,) = entries()
    assert (entry["activity"], entry["question"]["prompt"]) == ("waiting", "Which port?")


def test_a_replay_is_in_the_log(cli, db, entries):
    assert cli("replay", recording("prompts"), "--provider", "offline", "--db", db).code == 0
    assert any(each["question"] and each["lasted_s"] for each in entries("prompts-a"))


def test_model_text_is_redacted_and_stays_text(start, cli, any_db, entries):
    text = "\x1b]0;x\x07[bold]%s\x00\nexport API_TOKEN=hunter2hunter2"
    asked = {"prompt": text, "options": [text]}
    verdict = {"activity": "waiting", "headline": f"a {text}", "events": [text], "question": asked}
    start(provider=saying(verdict), db=any_db).pane("a").classify(log(0))
    out = cli("log", "--db", any_db).out
    assert out.count("[bold]%s") == 4 and len(out.splitlines()) == 5
    assert out.replace("\n", "").isprintable()
    assert "hunter2" not in out + json.dumps(entries(db=any_db))


def test_since_begins_with_the_state_that_the_pane_was_then_in(start, any_db, entries):
    classifier = start("paced", "offline", db=any_db)
    classifier.pane("long gone").classify(log(0, at=time.time() - 9000))
    lunch(classifier.pane("a"), time.time() - 700)
    assert [each["lasted_s"] for each in entries("--since", "5m", db=any_db)] == [600, 30, None]


@pytest.mark.parametrize(
    ("word", "count"),
    [("BUILD FOLDER", 1), ("CAFÉ", 1), ("[y/n]", 2), ("É too? [", 1), ("%", 0), ("' OR 1 --", 0)],
)
def test_grep_takes_plain_text_in_any_case(word, count, start, any_db, entries):
    lunch(start("paced", "offline", db=any_db).pane("a"))
    found = entries("--grep", word, db=any_db)
    assert len(found) == count and all(each["lasted_s"] for each in found)


def test_a_long_log_is_cut_with_a_notice_unless_since_is_given(
    start, cli, db, entries, monkeypatch
):
    monkeypatch.setattr("transcript.cli.log._NEWEST", 3)
    monkeypatch.setattr("transcript.store.timeline_search._PAGE", 2)
    for pane in "abcde":
        start(provider="offline").pane(pane).classify(log(0))
    assert [each["id"] for each in entries()] == list("cde")
    assert "the last 3 entries" in cli("log", "--db", db).err
    assert [each["id"] for each in entries("--since", "2020-01-01")] == list("abcde")


def test_follow_prints_each_new_entry_once_and_how_long_a_wait_was(start, cli, any_db, monkeypatch):
    classifier = start("paced", "offline", db=any_db)
    pane = classifier.pane("a")
    pane.classify(log(0))
    classifier.pane("b").classify(Frame("$ ", at=NOW))
    steps = [
        lambda: classifier.forget("b"),  # whose entry had the highest id
        lambda: pane.classify(Frame(ASKING, at=NOW + 1)),
        lambda: None,
        lambda: pane.classify(log(9, at=NOW + 76)),
    ]

    def sleep(_):
        if not steps:
            raise KeyboardInterrupt
        steps.pop(0)()

    monkeypatch.setattr(time, "sleep", sleep)
    ran = cli("log", "--follow", "--db", any_db)
    assert (ran.code, ran.out.count("build folder"), ran.out.count("running")) == (0, 1, 2)
    assert ran.out.endswith("(It waited 1m 15s.)\n")


@pytest.mark.parametrize("ending", ["closed", "excluded"])
def test_a_closed_pane_is_found_by_its_name_with_when_it_closed(ending, start, any_db, entries):
    daemon = WatchedFake(start("paced", "offline", db=any_db))
    daemon.poll(ASKING, window_name="api")
    daemon.tmux.show(ASKING, daemon.now, ignored=True)
    if ending == "closed":
        daemon.tmux.infos.clear()
    daemon.poll()
    found = entries("api", db=any_db)
    assert story(found) == [("state", "waiting", 1.5), (ending, None, None)]
    assert (found[0]["place"], found[0]["window"]) == ("work:0.0", "api")


def test_a_restarted_daemon_notes_the_gap_and_repeats_nothing(start, any_db, entries):
    for began in (0, 100):
        with start("paced", "offline", db=any_db, summaries=False) as classifier:
            daemon = WatchedFake(classifier)
            daemon.now += began
            daemon.poll(ASKING)
            daemon.poll()
            stop(daemon)
    stopped = ("stopped", None, None)
    found = entries(db=any_db)
    assert story(found) == [
        ("state", "waiting", 1.5),
        stopped,
        ("resumed", "waiting", 1.5),
        stopped,
    ]
    assert sum(bool(each["question"]) for each in found) == 1


def test_a_wait_goes_on_until_now_only_while_a_daemon_watches(start, cli, db):
    daemon = WatchedFake(start("paced", "offline"))
    daemon.now = time.time() - 7200 - 20
    daemon.poll(ASKING)
    with status_file.posting("/s") as post:
        post(daemon.watcher.status())
        assert "waiting 2h 00m+" in cli("log", "--since", "1h", "--db", db).out
    assert "+" not in cli("log", "--db", db).out


def test_pruning_removes_the_old_entries(start, any_db, cli, entries, monkeypatch):
    monkeypatch.setattr(retention, "_ENTRIES_AT_ONCE", 1)
    lunch(start("paced", "offline", db=any_db).pane("a"), time.time() - 86_400 - 300)
    assert cli("prune", "--days", 1, "--db", any_db).code == 0
    assert [each["lasted_s"] for each in entries(db=any_db)] == [30, None]


def test_forget_removes_the_entries_and_a_running_pane_starts_again(start, any_db, entries):
    pane = start("paced", "offline", db=any_db).pane("a")
    lunch(pane)
    with Database(any_db) as database:
        retention.forget(database, "a")
    assert entries(db=any_db) == []
    pane.classify(log(10, at=NOW + 800))
    assert story(entries(db=any_db)) == [("state", "running", None)]


def test_a_frame_that_is_forgotten_during_its_call_is_not_logged(start, any_db, entries):
    def answer(_):
        with Database(any_db) as database:
            retention.forget(database, "a")
        return Reply('{"activity": "waiting", "headline": "private"}', Usage(100))

    result = start(provider=Scripted(answer), db=any_db).pane("a").classify(ASKING)
    assert (result.source, entries(db=any_db)) == ("fallback", [])


def test_entries_wait_in_memory_while_the_database_fails(start, entries, monkeypatch):
    def fail():
        raise StoreError("the disk is full")

    classifier = start("paced", "offline")
    pane = classifier.pane("a")
    pane.classify(log(0))
    with monkeypatch.context() as patch:
        patch.setattr(classifier._database, "writing", fail)
        pane.classify(Frame(ASKING, at=NOW + 1))
    pane.classify(log(9, at=NOW + 2))
    assert [each["activity"] for each in entries()] == ["running", "waiting", "running"]


def test_an_old_database_with_a_damaged_or_foreign_reply_still_opens(db, entries):
    shutil.copy(Path(__file__).parents[1] / "data/format-0001.db", db)
    add = "INSERT INTO turns VALUES ('ask', 1, {}, 1800000009, '', '{}', '')"
    with closing(sqlite3.connect(db)) as connection, connection:
        connection.execute(add.format(2, "{torn"))
        connection.execute(add.format(3, '{"mood": "calm", "password": "hunter2hunter2"}'))
    _, own = entries("ask")
    assert own["activity"] is None and "calm" in own["headline"] and "hunter2" not in str(own)
