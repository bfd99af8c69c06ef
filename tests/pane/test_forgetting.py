"""`forget` and `reset` from elsewhere, at the worst moments."""

import pytest

from tests.screens import Scripted
from transcript import Reply, Usage

SECRET_PLAN = "$ cat plan\nbuy the bakery"


class Model:
    def __init__(self):
        self.sent, self.meanwhile = [], lambda: None

    def answer(self, request):
        self.sent.append("\n".join(text for _, text in request.messages()))
        meanwhile, self.meanwhile = self.meanwhile, lambda: None
        meanwhile()
        said = '{"activity": "idle", "headline": "bakery", "summary": "bakery"}'
        return Reply(said, Usage(100))


@pytest.fixture
def model():
    return Model()


@pytest.fixture
def watcher(start, model, any_db):
    return start(provider=Scripted(model.answer), db=any_db)


@pytest.fixture
def other(start, any_db):
    return start(provider="offline", db=any_db)


@pytest.mark.parametrize("stored", [True, False])
@pytest.mark.parametrize("by", ["watcher", "other"])
def test_lines_that_wait_for_a_call_are_dropped(request, watcher, other, model, stored, by):
    pane = watcher.pane("a")
    if stored:
        pane.classify("$ ls")
    pane.read(SECRET_PLAN)
    request.getfixturevalue(by).forget("a")
    assert pane.classify("$ true").reset_reason == "first_call" and "bakery" not in model.sent[-1]


def test_nor_are_they_stored_when_the_process_ends(watcher, other):
    watcher.pane("a").read(SECRET_PLAN)
    other.forget("a")
    watcher.close()
    assert other.panes() == {}


@pytest.mark.parametrize("stored", [True, False])
def test_a_call_in_flight_is_neither_stored_nor_made_again(watcher, other, model, stored):
    pane = watcher.pane("a")
    if stored:
        pane.classify("$ ls")
    model.meanwhile = lambda: other.forget("a")
    assert pane.classify(SECRET_PLAN).source == "fallback" and other.panes() == {}
    pane.classify("$ true")
    assert ["bakery" in sent for sent in model.sent[stored:]] == [True, False]


def test_a_summary_in_flight_is_not_stored(watcher, other, model):
    model.meanwhile = lambda: other.forget("a")
    assert watcher.pane("a").summarize(SECRET_PLAN) is None and other.panes() == {}


@pytest.mark.parametrize("opening", ["first call", "after a reset", "no"])
def test_a_reset_during_a_call_closes_the_epoch_that_gets_its_turn(watcher, other, model, opening):
    pane = watcher.pane("a")
    if opening != "first call":
        pane.classify("$ ls")
    if opening == "after a reset":
        pane.reset()
    model.meanwhile = other.pane("a").reset
    assert pane.classify(SECRET_PLAN).source == "model"
    assert pane.classify("$ true").reset_reason == "manual" and "bakery" not in model.sent[-1]
    assert pane.classify("$ pwd").state == "warm"


def test_prune_keeps_a_pane_that_has_only_a_note(other, cli, any_db):
    other.pane("a").note("Be brief.")
    assert cli("prune", "--panes", "--db", any_db, "--json").json["panes"] == 0


def test_a_pane_object_that_is_kept_has_no_verdict_from_before(watcher):
    pane = watcher.pane("a")
    pane.classify("$ ls")
    watcher.forget("a")
    assert pane.classify("$ ls").reset_reason == "first_call"


def test_nor_after_a_second_forget(watcher):
    pane = watcher.pane("a")
    for _ in range(3):
        assert pane.classify("$ ls").reset_reason == "first_call"
        watcher.forget("a")


def test_a_frame_that_was_read_before_a_forget_is_not_sent_by_a_later_call(watcher, other, model):
    pane = watcher.pane("a")
    pane.read(SECRET_PLAN)
    other.forget("a")
    assert [change.kind for change in pane.call().changes] == ["forgotten"]
    assert (model.sent, other.panes(), pane.call()) == ([], {}, None)


def test_a_question_that_follows_a_forget_is_not_lost_with_it(watcher, other, model):
    pane = watcher.pane("a")
    pane.classify(SECRET_PLAN)
    other.forget("a")
    changes = pane.read("Overwrite it? [y/N]").changes
    assert [change.kind for change in changes] == ["forgotten", "question"]
    assert pane.call().reset_reason == "first_call" and "bakery" not in model.sent[-1]
