"""Finished work, and how the user is told: the row, tmux's options and `--on-change`."""

import asyncio
import json
import sqlite3
from contextlib import closing

import pytest

from tests.loopback import Act
from tests.watch.fake_tmux import WatchedFake
from transcript import Change
from transcript.act.jump_order import in_need
from transcript.cli.status import line
from transcript.cli.view.pane_list import tally
from transcript.store import watched
from transcript.watch.marks import ACTIVITY_OPTION, WINDOW_OPTION, Marks
from transcript.watch.notifier import Notifier
from transcript.watch.rows import counts

PROMPT = "me@host:~$"
MENU = "Bash command\n  {}\nDo you want to proceed?\n❯ 1. Yes\n  2. No\nEsc to cancel"


@pytest.fixture
def daemon(start):
    return WatchedFake(start("paced", "offline"))


def lasts(daemon, text, seconds, **info):
    daemon.poll(text, **info)
    daemon.now += seconds - 1.5


def flags(daemon):
    return daemon.row()["activity"], daemon.row()["finished"], daemon.row()["unseen"]


def notified(daemon, tmp_path, variables, **options):
    path = tmp_path / "notified"
    path.write_text("")
    notifier = Notifier(f'echo "{variables}" >> {path}', **options)

    async def run():
        task = asyncio.create_task(notifier.run())
        for event in daemon.events:
            notifier.on_event(event)
        await notifier.drained()
        task.cancel()

    asyncio.run(run())
    return path.read_text().splitlines()


def test_finished_work_is_unseen_until_a_visit_and_its_time_leaves_out_questions(daemon):
    lasts(daemon, PROMPT, 500)
    assert flags(daemon) == ("idle", False, False)
    lasts(daemon, "building", 40), lasts(daemon, "Go on? [y/N]", 900), lasts(daemon, "linking", 20)
    lasts(daemon, f"built\n{PROMPT}", 9000), daemon.poll()
    assert flags(daemon) == ("idle", True, True) and daemon.row()["worked_s"] == 60
    assert line(daemon.watcher.status()) == "1 finished"
    for looked_at in (True, False):
        daemon.poll(f"built\n{PROMPT}", looked_at=looked_at)
    assert flags(daemon) == ("idle", True, False)
    lasts(daemon, "testing", 5), daemon.poll(f"make: *** [test] Error 1\n{PROMPT}")
    assert flags(daemon) == ("error", True, True) and daemon.row()["worked_s"] == 5


def test_the_view_and_the_status_count_alike(daemon):
    lasts(daemon, "building", 40), daemon.poll(PROMPT), daemon.poll(PROMPT, pane="%2")
    lasts(daemon, "building", 40, pane="%3"), daemon.poll(PROMPT, pane="%3", looked_at=True)
    status = daemon.watcher.status() | {"unclassified": 1}
    assert counts(status) == {"finished": 1, "idle": 2, "being read": 1}
    assert tally(status).plain == "1 finished, 2 idle, 1 being read"
    assert line(status) == "2 idle; 1 finished; 1 being read"


def test_a_jump_goes_to_questions_then_unseen_work_then_old_errors(daemon):
    daemon.poll(f"make: *** [test] Error 1\n{PROMPT}", pane="%3"), daemon.poll(PROMPT, pane="%4")
    lasts(daemon, "building", 40, pane="%2"), daemon.poll(PROMPT, pane="%2")
    daemon.poll("Go on? [y/N]")
    assert [row["pane"] for row in in_need(daemon.watcher.status()["panes"])] == ["%1", "%2", "%3"]


def test_work_that_ends_under_the_users_eyes_is_seen(daemon):
    lasts(daemon, "building", 40), daemon.poll(PROMPT, looked_at=True)
    assert flags(daemon) == ("idle", True, False) and not daemon.events[-1]["unseen"]


def test_a_flicker_is_no_work_and_does_not_hide_work(daemon):
    daemon.poll(PROMPT), daemon.poll("redrawing"), daemon.poll(PROMPT)
    assert flags(daemon) == ("idle", False, False)
    lasts(daemon, "building", 40), daemon.poll(PROMPT), daemon.poll("redrawing")
    assert flags(daemon) == ("running", False, False)
    daemon.poll(PROMPT)
    assert flags(daemon) == ("idle", True, True)


def test_a_title_is_redacted_and_only_the_last_events_are_kept(server, start):
    events = [f"Edited file{n}.py" for n in range(12)]
    server.script.append(Act(json.dumps({"activity": "running", "events": events})))
    daemon = WatchedFake(start("paced"))
    daemon.poll("working", title="API_TOKEN=hunter2")
    assert daemon.row()["title"] == "API_TOKEN=[redacted]"
    assert [event["text"] for event in daemon.row()["recent_events"]] == events[-8:]


def test_a_dialog_is_notified_once_though_the_model_rewords_it(server, start, tmp_path):
    daemon = WatchedFake(start("paced"))
    server.script.append(Act('{"activity": "running"}'))
    for prompt in ("Run ls?", "May it list the files?", "May it list the files?"):
        server.script.append(
            Act(json.dumps({"activity": "waiting", "question": {"prompt": prompt}}))
        )
    daemon.poll("working"), daemon.poll(MENU.format("ls")), daemon.poll()
    lasts(daemon, f"a task goes on\n{'─' * 40}\n{MENU.format('ls')}", 9000), daemon.poll()
    sources = [event["source"] for event in daemon.events if event["event"] == "verdict"]
    assert sources[:4] == ["rules", "model"] * 2 and sources.count("model") == 3
    assert notified(daemon, tmp_path, "$TRANSCRIPT_OPTIONS") == ["1 Yes / 2 No"]
    daemon.poll(MENU.format("ls -a"))  # another dialog, which the model words in the same way
    assert len(notified(daemon, tmp_path, "$TRANSCRIPT_OPTIONS")) == 2


def test_a_notification_tells_finished_from_idle_and_can_skip_the_current_pane(daemon, tmp_path):
    daemon.poll("Go on? [y/N]", looked_at=True), daemon.poll(PROMPT)
    lasts(daemon, "building", 200), daemon.poll(f"built\n{PROMPT}", looked_at=False)
    said = "$TRANSCRIPT_ACTIVITY,$TRANSCRIPT_FINISHED,$TRANSCRIPT_WORKED,$TRANSCRIPT_WORKED_S"
    everything = ["waiting,,0s,0", "idle,,0s,0", "running,,0s,0", "idle,1,3m,200"]
    assert notified(daemon, tmp_path, said) == everything
    assert notified(daemon, tmp_path, said, skip_current=True) == everything[-1:]


def test_a_window_is_marked_by_its_neediest_pane_and_the_marks_are_cleared(daemon):
    marks = Marks(daemon.tmux)

    def marked(rows):
        asyncio.run(marks.update(rows))
        return {
            at: word for (at, name), word in daemon.tmux.options.items() if name == ACTIVITY_OPTION
        }

    daemon.poll("building", pane="%2", window_id="@1"), lasts(daemon, "testing", 9, window_id="@1")
    daemon.poll(PROMPT)
    rows = daemon.watcher.status()["panes"]
    assert marked(rows) == {"%1": "finished", "%2": "running", "@1": "finished"}
    assert daemon.tmux.options["@1", WINDOW_OPTION] == "finished"
    daemon.tmux.options.clear()
    assert marked(rows) == {}  # nothing has changed, so tmux is left alone
    restarted = [row | {"id": f"other:{row['pane']}"} for row in rows[:1]]
    assert marked(restarted) == {"%2": "running", "@1": "running"}
    assert marked([]) == {} and daemon.tmux.options == {}


def test_a_locked_database_holds_up_neither_polls_nor_the_status(daemon, db):
    async def while_locked(other):
        async with asyncio.TaskGroup() as group:
            other.execute("BEGIN EXCLUSIVE")
            daemon.tmux.show("Go on? [y/N]", daemon.now, "%2")
            del daemon.tmux.infos["%1"]  # its unsent lines are to be stored
            for _ in range(5):
                await daemon.watcher.poll(group)
                await asyncio.sleep(0.02)
                status = daemon.watcher.status()
            other.rollback()
        return status

    daemon.poll("building"), daemon.poll("linking")
    with closing(sqlite3.connect(db)) as other:
        assert asyncio.run(while_locked(other))["unclassified"] == 1
    assert (daemon.row()["activity"], daemon.row()["error"]) == ("waiting", None)


@pytest.mark.parametrize(("goes_on_s", "worked_s"), [(0, 40), (20, 60)])
def test_work_from_before_a_restart_still_counts_and_the_gap_does_not(start, goes_on_s, worked_s):
    first = WatchedFake(start("paced", "offline"))
    lasts(first, "building", 41.5)
    stop = first.row()["id"], Change(kind="stopped", at=first.now)
    watched.save(first.database, {}, [stop], keep_days=30)
    first.classifier.close()
    second = WatchedFake(start("paced", "offline"))
    second.now = first.now + 900
    if goes_on_s:
        lasts(second, "building", goes_on_s)
    second.poll(f"built\n{PROMPT}")
    assert flags(second) == ("idle", True, True) and second.row()["worked_s"] == worked_s
