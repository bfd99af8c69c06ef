"""A program's own report, and the evidence that ends it."""

import pytest

from transcript import Frame
from transcript.act.choice import holds
from transcript.rules.finding import Grade
from transcript.rules.reader import NOTHING_READ, read
from transcript.screen.clean import Cleaner

RULE = "─" * 40
BOX = f"{RULE}\n> \n{RULE}"
MENU = "Proceed?\n❯ 1. Yes\n  2. No"


def last_reading(*frames):
    reading = NOTHING_READ
    for at, frame in enumerate(frames):
        reading = read(Cleaner().screen(frame), at, reading)
    return reading


@pytest.mark.parametrize(
    ("frame", "activity", "headline"),
    [
        (Frame(BOX, "acme", report="RUNNING Sorting rows"), "running", "Sorting rows"),
        (Frame("Done", "job", reads="nothing", report="idle"), "idle", "Done"),
        (
            Frame("…", "job", reads="nothing", report="waiting for a token"),
            "waiting",
            "for a token",
        ),
        (Frame("$ false\n$", "bash", report="error exit status 1"), "error", "exit status 1"),
        (Frame("$ cat log\nerror: old\n$", "bash", report="idle"), "idle", "error: old"),
        (
            Frame("$ x\nerror: no\n$", "bash", report="error status 2"),
            "error",
            "status 2: error: no",
        ),
        (Frame("$ pytest\n..^C\n$", "bash", report="error exit status 2"), "idle", "Interrupted"),
        (Frame(f"⠋ Working\n{MENU}", "pi", report="waiting"), "waiting", "Proceed?"),
        (Frame("⠋ Working\nA form", "pi", report="waiting Name it"), "waiting", "Name it"),
    ],
)
def test_a_report_tells_what_the_screen_does_not(frame, activity, headline):
    reading = last_reading(frame)
    assert (reading.activity, reading.grade, reading.headline) == (activity, Grade.TOLD, headline)
    assert (reading.dialog is not None) == (activity == "waiting")


@pytest.mark.parametrize(
    ("report", "command", "text", "evidence", "activity"),
    [
        ("running", "job", "Bye", {"exit_status": 1}, "error"),
        ("running", "job", "Name", {"reads": "line"}, "waiting"),
        ("running", "claude", MENU, {}, "waiting"),
        ("idle", "claude", MENU, {}, "waiting"),
        ("running", "bash", "$ ls\nnotes\n$", {}, "idle"),
        ("running", "python", ">>> 1\n1\n>>>", {}, "idle"),
        ("waiting", "claude", f"⏺ Done.\n{BOX}", {}, "idle"),
        ("waiting", "claude", f"✻ Pondering… (3s)\n{BOX}", {}, "running"),
        ("idle", "claude", f"✻ Pondering… (3s)\n{BOX}", {}, "running"),
        ("asleep", "bash", "$", {}, "idle"),
    ],
)
def test_harder_evidence_ends_a_report_until_it_changes(report, command, text, evidence, activity):
    against = Frame(text, command, report=report, **evidence)
    reading = last_reading(against)
    assert (reading.activity, reading.screen.report) == (activity, "")
    assert last_reading(against, Frame("Text", "job", report=report)).grade is Grade.GUESSED
    assert last_reading(against, Frame("Text", "job", report="idle again")).grade is Grade.TOLD


def test_a_report_of_running_is_not_sure_against_what_looks_like_a_question():
    reading = last_reading(Frame("Bucket name:", "setup", report="running"))
    assert (reading.activity, reading.sure) == ("running", False)


def test_output_that_goes_on_ends_a_report_of_idle_but_its_last_lines_do_not():
    def log(count, report):
        return Frame("\n".join(f"part {'x' * n}" for n in range(count)), "job", report=report)

    frames = [log(1, None), log(2, None), log(3, None), log(4, "idle")]
    assert last_reading(*frames).activity == "idle"
    assert last_reading(*frames, log(5, "idle")).activity == "running"


def test_a_reported_question_stays_the_same_while_the_screen_moves():
    frames = [Frame(text, "job", report="waiting Approve it") for text in ("1s left", "0s left")]
    other = Frame("0s left", "job", report="waiting Pay for it")
    assert last_reading(*frames).dialog.id == last_reading(frames[0]).dialog.id
    assert last_reading(*frames, other).dialog.id != last_reading(*frames).dialog.id


@pytest.mark.parametrize(("frames_against", "activity"), [(1, "waiting"), (3, "running")])
def test_a_new_report_outlasts_only_a_screen_that_is_yet_to_be_drawn(frames_against, activity):
    working = f"✻ Pondering… (3s)\n{BOX}"
    against = [Frame(working, "claude", report="waiting Run it?")] * frames_against
    drawn = Frame("the top of a tall dialog", "claude", report="waiting Run it?")
    before = Frame(working, "claude", report="running")
    assert last_reading(before, *against).activity == "running"
    assert last_reading(before, *against, drawn).activity == activity


def asking(text, **evidence):
    return Frame(text, "bash", 9, report="waiting Publish it?", **evidence)


@pytest.mark.parametrize(
    ("text", "prompt", "kind"),
    [("Packed", "Publish it?", "line"), ("Sure? [y/N]", "Publish it? · Sure? [y/N]", "letter")],
)
def test_a_report_words_the_question_and_the_screen_says_how_it_is_answered(text, prompt, kind):
    asked = last_reading(asking(text, reads="line")).question
    assert (asked.prompt, asked.kind) == (prompt, kind)


@pytest.mark.parametrize("reads", ["nothing", "line", None])
def test_a_reported_question_outlasts_typing_and_ends_when_the_program_prints(reads):
    frames = [
        asking(text + "\n" * (9 - text.count("\n")), reads="line", cursor_row=1)
        for text in ("Packed", "Packed\ny", "Packed\nyes")
    ]
    assert last_reading(*frames).question.prompt == "Publish it?"
    printed = asking("Packed\nyes\nSending", reads=reads)
    for after in ([printed], [printed, printed, asking("Packed\nyes\nSending it", reads=reads)]):
        assert "Publish" not in last_reading(*frames, *after).headline


@pytest.mark.parametrize(
    ("expected", "holding"), [("Publish it", False), ("Drop", True), ("Publish it? · Drop", True)]
)
@pytest.mark.parametrize("line", ["Drop it all? [y/N]", "Drop which table:"])
def test_a_report_that_may_be_over_lends_no_words_to_another_question(line, expected, holding):
    assert holds(last_reading(asking(line, reads="line")).question, expected) == holding


def test_a_report_ends_though_its_still_pane_was_read_only_once():
    frames = [Frame("Packed", "bash", at=0), asking("Packed", reads="line", at=1)]
    later, reading = asking("Packed\nyes\nName it", reads="line", at=30), NOTHING_READ
    for frame in (*frames, later):
        reading = read(Cleaner().screen(frame), frame.at, reading)
    assert "Publish" not in reading.question.prompt


def test_a_report_ends_when_the_program_asks_something_else():
    frames = [asking("Packed" + "\n" * 9, reads="line", cursor_row=1)] * 3
    other = asking("Packed\nDrop it all? [y/N]" + "\n" * 8, reads="line", cursor_row=1)
    assert last_reading(*frames, other).question.prompt.endswith("Drop it all? [y/N]")
    assert "Publish" not in last_reading(*frames, other).question.prompt
