"""Frames that come during a call, and what a result says besides its verdict."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from tests.screens import NOW, Scripted, entries, rows
from transcript import CallError, Failure, Frame, Reply, Usage

MENU = "Bash command\n  {}\nDo you want to proceed?\n❯ 1. Yes\n  2. No"


def says(**fields):
    return Scripted(lambda _: Reply(json.dumps(fields), Usage(100)))


def kinds(result):
    return [change.kind for change in result.changes]


class Held:
    """A model that says `running`, once it is released."""

    def __init__(self):
        self.asked, self.released, self.sent = threading.Event(), threading.Event(), []

    def answer(self, request):
        self.sent.append(request.content)
        self.asked.set()
        self.released.wait(30)
        return Reply('{"activity": "running", "headline": "Old", "events": ["Built"]}', Usage(100))


@pytest.mark.parametrize("policy", ["paced", "hybrid"])
def test_a_frame_during_a_call_is_reported_and_logged_and_the_answer_does_not_undo_it(
    start, db, policy
):
    model = Held()
    pane = start(policy, Scripted(model.answer)).pane("a")
    first = pane.read(Frame("compiling", "make", at=NOW))
    assert (first.source, first.due_at, first.due_for) == ("rules", NOW, "first")
    with ThreadPoolExecutor() as threads:
        call = threads.submit(pane.call)
        model.asked.wait(30)
        asked = pane.read(Frame("Deploy? [y/N]", "make", at=NOW + 1))
        assert (asked.verdict.activity, kinds(asked), call.done()) == (
            "waiting",
            ["question"],
            False,
        )
        assert rows(db, "SELECT question FROM timeline")[-1] == ("Deploy? [y/N]",)
        model.released.set()
    late = call.result()
    assert (late.verdict.activity, late.source, late.new_events) == ("waiting", "rules", ("Built",))
    assert late.cost_usd and kinds(late) == ["words"]
    pane.read(Frame("Deploy? [y/N]", "make", at=NOW + 2))
    assert pane.call() and "Deploy?" in model.sent[-1] and pane.call() is None


def test_read_never_waits_for_a_call_and_classify_returns_its_own_verdict_as_stale(start):
    model = Held()
    pane = start("hybrid", Scripted(model.answer)).pane("a")
    with ThreadPoolExecutor() as threads:
        call = threads.submit(pane.classify, Frame("compiling", "make", at=NOW))
        model.asked.wait(30)
        assert pane.read(Frame("Deploy? [y/N]", at=NOW + 1)).verdict.activity == "waiting"
        assert not call.done()
        model.released.set()
    assert (call.result().source, call.result().verdict.headline, call.result().stale) == (
        "model",
        "Old",
        True,
    )


def test_a_verdict_about_an_earlier_dialog_is_stale_and_the_reading_is_not(start):
    pane = start("paced", says(asks="ls"), schema=dict, max_calls_a_minute=1).pane("a")
    assert not pane.classify(Frame(MENU.format("ls"), "claude", at=NOW)).stale
    result = pane.classify(Frame(MENU.format("rm -rf data"), "claude", at=NOW + 5))
    assert (result.verdict, result.source, result.stale) == ({"asks": "ls"}, "unchanged", True)
    assert "rm -rf data" in result.reading.verdict.question.prompt
    assert result.reading.sure and result.reading.evidence and kinds(result) == ["question"]


@pytest.mark.parametrize("schema", [None, dict])
def test_a_caller_may_edit_any_verdict_that_it_gets(start, schema):
    pane = start("hybrid", says(activity="running", events=["Built"]), schema=schema).pane("a")
    for _ in range(3):
        verdict = pane.classify("compiling").verdict
        events = verdict["events"] if schema else verdict.events
        assert events == ["Built"]
        events.clear()


def test_a_failure_is_typed_and_its_fix_stands_apart(start):
    def refuse(_):
        raise CallError(Failure.REJECTED, "no (really)", fix="Set a key.")

    pane = start("paced", Scripted(refuse)).pane("a")
    for result in (pane.classify("one"), pane.classify("one")):
        assert (result.failure, result.fix) == (Failure.REJECTED, "Set a key.")
        assert result.error == "rejected: no (really) (Set a key.)"


def test_a_call_reaches_the_ledger_and_the_budget_though_activity_of_raises(start, db):
    keys = {"schema": dict, "activity_of": lambda verdict: verdict["status"]}
    pane = start("paced", says(other=1), daily_budget_usd=0.00004, **keys).pane("a")
    with pytest.raises(KeyError):
        pane.classify("one")
    for _ in range(4):
        with suppress(KeyError):
            result = pane.classify("one", force=True)
    assert result.failure is Failure.BUDGET and all(row.cost_usd for row in entries(db))
    assert len(entries(db)) == 2


def test_two_questions_that_end_alike_are_two_changes_that_each_say_what_is_asked(start):
    pane, lines, asked = start("paced", "offline").pane("a"), ["$ terraform apply"], []
    for number, name in enumerate(("var.region", "var.bucket")):
        lines += [name, "  Enter a value: "]
        for tick in range(3):
            frame = Frame("\n".join(lines), "terraform", at=NOW + 9 * number + tick, reads="line")
            asked += [each for each in pane.classify(frame).changes if each.kind == "question"]
        lines[-1] += "eu"
    assert [each.question.prompt.split()[0] for each in asked] == ["var.region", "var.bucket"]


def test_finished_work_is_a_change_with_its_length_and_each_call_has_its_cause(start, db):
    pane = start("paced", "offline").pane("a")
    frames = [
        (0, "compiling", "make"),
        (30, "built\nme@host:~$", "bash"),
        (32, "built\nme@host:~$", "bash"),
    ]
    results = [pane.classify(Frame(text, command, at=NOW + at)) for at, text, command in frames]
    assert list(map(kinds, results)) == [["activity"], ["finished"], []]
    assert (results[1].changes[0].previous, results[1].changes[0].worked_s) == ("running", 30)
    assert [row.cause for row in entries(db) if row.kind == "verdict"] == ["first", "finish"]


def with_frames_during_the_call(start, texts, then=lambda classifier: None, step_s=1):
    """A paced pane whose first call, about a dialog, has been answered."""
    sent = []

    def answer(request):
        sent.append(request.content)
        if len(sent) == 1:
            for number, text in enumerate(texts, 1):
                pane.read(Frame(text, "make", at=NOW + number * step_s))
            then(classifier)
        return Reply('{"activity": "waiting", "headline": "Asks"}', Usage(100))

    classifier = start("paced", Scripted(answer))
    pane = classifier.pane("a")
    pane.read(Frame("Deploy? [y/N]", "make", at=NOW))
    return classifier, pane.call(), sent


@pytest.mark.parametrize("step_s", [1, -3600])
def test_an_answer_stands_if_its_screen_has_come_back(start, step_s):
    _, result, _ = with_frames_during_the_call(start, ["", "Deploy? [y/N]"], step_s=step_s)
    assert (result.source, result.verdict.headline, result.due_at) == ("model", "Asks", None)


def test_a_release_during_a_call_loses_no_line(start):
    texts = ["here and gone", "later"]
    classifier, _, sent = with_frames_during_the_call(
        start, texts, lambda it: it.release("a", resumable=True)
    )
    classifier.pane("a").classify(Frame("later", "make", at=NOW + 9), force=True)
    assert "here and gone" in sent[-1]


@pytest.mark.parametrize(("command", "kind"), [("git", "activity"), ("vim", "finished")])
def test_work_that_stops_in_an_editor_which_it_opened_has_not_finished(start, command, kind):
    pane = start("paced", "offline").pane("p")
    pane.read(Frame("Rebasing (1/9)", "git", at=NOW, reads="nothing"))
    editor = Frame("pick 1a2b Sort\n~\n~\n-- INSERT --", command, at=NOW + 60)
    assert kinds(pane.read(editor)) == [kind]
