"""Who wins when the model and the rules disagree."""

import pytest

from tests.pane.test_pacing import PROMPT, Driver
from tests.screens import WORDS, entries
from transcript.config import shipped_policies

RULE = "─" * 40
ASKED_IN_PROSE = (
    f"❯ plan it\n\n⏺ There are two ways. Which one do you want?\n\n{RULE}\n❯ {{}}\n{RULE}"
)
GUESS = {"text": "speak, friend", "command": "bash"}
RECOGNISED = {"text": PROMPT, "command": "bash"}
TOLD = {"text": "exporting rows", "exit_status": 0}


def examined(start, right, wrong=0, **keys):
    pane = Driver(start, **keys)
    for number in range(right + wrong):
        pane.activity = "waiting" if number < right else "idle"
        pane.show(f"Delete {WORDS[number]}? [y/N]", force=True)
    return pane


def wins(pane, frame):
    pane.activity = "waiting"
    result = pane.show(**frame, force=True)
    assert result.reading.activity != "waiting" and result.model_activity == "waiting"
    assert (result.source == "model") == (result.verdict.activity == "waiting")
    assert pane.show(**frame).verdict.activity == result.verdict.activity
    return result.source == "model"


@pytest.mark.parametrize(
    ("right", "wrong", "frame", "expected"),
    [
        (0, 0, GUESS, True),
        (8, 2, GUESS, False),
        (39, 1, GUESS, False),
        (59, 1, GUESS, True),
        (0, 0, RECOGNISED, False),
        (20, 0, RECOGNISED, False),
        (60, 0, RECOGNISED, True),
        (58, 2, RECOGNISED, False),
        (60, 0, TOLD, False),
    ],
)
def test_the_reader_with_the_better_record_wins(start, right, wrong, frame, expected):
    assert wins(examined(start, right, wrong), frame) == expected


def test_a_record_outlasts_a_restart_and_belongs_to_one_model(start, db):
    pane = examined(start, 2, 8)
    assert [(row.rules_activity, row.model_activity) for row in entries(db)][-1] == (
        "waiting",
        "idle",
    )
    pane.classifier.close()
    pane.classifier = pane.open()
    assert not wins(pane, GUESS)
    pane.model = "another"
    pane.classifier = pane.open()
    assert wins(pane, GUESS)


def test_a_poor_record_gets_one_warning_that_says_what_to_do(start, capsys):
    examined(start, 5, 20)
    assert capsys.readouterr().err.count("stats --disagreements") == 1


@pytest.mark.parametrize("policy", shipped_policies())
@pytest.mark.parametrize("second_look", [True, False])
def test_told_evidence_wins_under_every_policy(start, policy, second_look):
    pane = examined(start, 0, 12, policy=policy, second_look=second_look)
    assert not wins(pane, TOLD)
    assert wins(pane, GUESS) == wins(pane, RECOGNISED) == (not second_look)


def test_a_caller_who_brings_a_prompt_and_a_schema_gets_the_reply_as_it_came(start):
    own = {"schema": dict, "from_rules": lambda verdict, _: verdict.model_dump()}
    pane = examined(start, 0, 12, prompt="Mine.", **own)
    pane.activity = "waiting"
    assert pane.show(**TOLD, force=True).source == "model"


def test_a_prose_question_that_a_callers_prompt_counts_as_a_wait_lasts_through_typing(start):
    pane = Driver(start, prompt="A question in prose counts as waiting.")
    pane.activity = "waiting"
    typed = [ASKED_IN_PROSE.format("the second"[:n]) for n in range(10) for _ in range(2)]
    assert {pane.show(text, command="claude").verdict.activity for text in typed} == {"waiting"}
    assert len(pane.requests) == 1 and pane.classifier.stats()["sure_calls"] == 0
    working = ASKED_IN_PROSE.format("").replace(f"\n{RULE}", f"\n✻ Working… (2s)\n{RULE}", 1)
    assert pane.show(working, command="claude").verdict.activity == "running"


@pytest.mark.parametrize(
    ("later", "activity"),
    [("tests/test_pay.py .....  10:00", "running"), ("tests/test_pay.py ..  10:01", "idle")],
)
def test_the_models_word_that_a_pane_has_stopped_stands_only_while_it_holds_still(
    start, later, activity
):
    pane = Driver(start)
    pane.activity = "idle"
    assert pane.show("tests/test_pay.py ..  10:00", command="pytest").verdict.activity == "idle"
    assert pane.show(later, command="pytest").verdict.activity == activity
