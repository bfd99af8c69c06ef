import random

import pytest

from transcript import Frame
from transcript.rules import reader
from transcript.rules.motion import STILL_S
from transcript.screen.clean import Cleaner
from transcript.screen.ticks import only_ticked

RULE = "─" * 40
BOX = f"{RULE}\n❯ \n{RULE}\n  ? for shortcuts"
MENU = "Do you want to proceed?\n❯ 1. Yes\n  2. No\nEsc to cancel"


@pytest.fixture
def read():
    """Reads one pane's frames in order."""
    readings, cleaner = [reader.NOTHING_READ], Cleaner()

    def read(text, command="claude", at=0.0, **evidence):
        screen = cleaner.screen(Frame(text, command, **evidence))
        readings.append(reader.read(screen, at, readings[-1]))
        return readings[-1]

    return read


def test_an_identical_screen_is_not_read_again(read):
    first = read("Overwrite it? [y/N]", "cp")
    assert read("Overwrite it? [y/N]", "cp", at=99).dialog is first.dialog


def test_a_screen_that_shows_nothing_known_is_unsure(read):
    reading = read("Something new\nand more of it")
    assert (reading.activity, reading.sure) == ("running", False)


@pytest.mark.parametrize(("status", "activity"), [(0, "idle"), (1, "error"), (137, "error")])
def test_a_dead_pane_is_judged_by_its_status_alone(read, status, activity):
    reading = read(f"{MENU}\nPane is dead", exit_status=status, title="⠋ Fixing it")
    assert (reading.activity, reading.sure, reading.screen.title) == (activity, True, "")


@pytest.mark.parametrize(
    ("text", "command", "reads", "activity"),
    [
        ("Nombre del depósito", "bash", "line", "waiting"),
        ("Name> ", "bash", "line", "waiting"),
        ("", "cat", "line", "waiting"),
        ("Unlocking", "bash", "password", "waiting"),
        ("$ ls\nnotes\n$ ", "sh", "line", "idle"),
        (">>> ", "python", "line", "idle"),
        ("Is it up to date? ", "sleep", "nothing", "running"),
        ("Retry on failure [y/n]", "bash", "nothing", "running"),
        ("job finished, err=<nil>", "bash", "nothing", "running"),
    ],
)
def test_what_the_job_is_reading_outweighs_its_last_line(read, text, command, reads, activity):
    reading = read(text, command, reads=reads)
    assert (reading.activity, reading.sure) == (activity, True)


def test_the_model_hears_that_nothing_is_read_only_when_that_decides(read):
    assert read("Linking", "make", reads="nothing").screen.reads is None
    assert read("Linking?", "make", reads="nothing").screen.reads == "nothing"


@pytest.mark.parametrize(
    ("command", "title", "activity"),
    [
        ("claude", "⠂ Fix the parser", "running"),
        ("claude", "◐ Fix the parser", "running"),
        ("claude", "✳ Fix the parser", "idle"),
        ("codex", "[ ! ] Action Required | shop", "waiting"),
        ("node", "✦  Working… (shop)", "running"),
        ("node", "✋  Action Required (shop)", "waiting"),
    ],
)
def test_a_title_tells_what_the_text_does_not(read, command, title, activity):
    assert read(f"Some text\n{BOX}", command, title=title).activity == activity


@pytest.mark.parametrize("title", ["laptop", "build-3.example.com", "me@laptop: ~/shop"])
def test_a_default_title_is_no_evidence(read, title):
    assert read("Linking", "make", title=title).screen.title == ""


def test_a_title_is_stale_once_its_program_has_gone(read):
    title = "✋ Action Required"
    assert read(MENU, "node", title=title).screen.title == title
    for text, command in [("me@host:~$", "bash"), ("Listening", "node"), ("Linking", "make")]:
        reading = read(text, command, title=title)
        assert (reading.screen.title, reading.tool) == ("", command)


@pytest.mark.parametrize(("text", "command"), [("me@host:~$", "ssh"), ("Linking", "make")])
def test_an_agents_title_is_stale_at_first_sight_under_another_program(read, text, command):
    assert read(text, command, title="✋  Action Required").screen.title == ""


def test_a_spinner_that_moves_is_work_for_as_long_as_it_does(read):
    for second, glyph in enumerate("✢✳✶✻" * 10):
        reading = read(f"{glyph} Pondering…\n{BOX}", at=second)
        assert (reading.activity, reading.expires_at) == ("running", second + STILL_S)


@pytest.mark.parametrize(("text", "title"), [("✻ Pondering… (3s)", None), ("Text", "⠂ Fix it")])
def test_a_spinner_left_in_a_still_screen_is_not_work(read, text, title):
    live = read(f"{text}\n{BOX}", title=title)
    assert read(f"{text}\n{BOX}", at=live.expires_at - 1, title=title).activity == "running"
    still = read(f"{text}\n{BOX}", at=live.expires_at, title=title)
    assert (still.activity, still.sure, still.expires_at) == ("idle", False, None)
    assert not only_ticked(live.screen, still.screen)
    assert read(f"✶ Pondering… (4s)\n{BOX}", at=60, title=title).activity == "running"


def test_a_clock_in_the_footer_does_not_keep_a_stopped_spinner_alive(read):
    readings = [read(f"✻ Pondering… (3s)\n{BOX} · 10:00:{at}", at=at) for at in range(10, 40)]
    assert [readings[0].activity, readings[-1].activity] == ["running", "idle"]


def test_a_wait_for_background_work_needs_no_motion(read):
    text = f"✻ Waiting for 2 background agents to finish\n{BOX}"
    assert [read(text, at=at).activity for at in (0, 600)] == ["running", "running"]


def test_a_glyph_of_no_known_kind_is_a_spinner_while_it_turns(read):
    frames = [("♠", 0), ("♣", 1), ("♥", 2), ("♥", 3), ("♥", 30)]
    seen = [read(f"{glyph} Shuffling\n{BOX}", at=at).activity for glyph, at in frames]
    assert seen == ["idle", "running", "running", "running", "idle"]


def test_twinkling_is_neither_work_nor_a_change(read):
    dice = random.Random(0)

    def sky():
        return "".join(dice.choices(" ⠁⠄⢀⋆✦", [60, 1, 1, 1, 1, 1], k=40))

    texts = [f"• Done.\n{sky()}\n›  {sky()}\n{sky()}\n  model · ~/shop" for _ in range(50)]
    readings = [read(text, "codex", at=at) for at, text in enumerate(texts)]
    assert readings[0].activity == "idle"
    assert all((each.activity, each.difference) == ("idle", 0) for each in readings[1:])


@pytest.mark.parametrize(
    "beside", ["● Task(explore)\n  ⎿ Read {}.py", "● Read({}.py)", f"{{}}\n{RULE}"]
)
def test_a_question_stays_the_same_while_work_goes_on_above_it(read, beside):
    first, second = (read(f"{beside.format(name)}\n{MENU}").question for name in ("cart", "tax"))
    assert first == second


def test_a_question_stays_the_same_when_its_cursor_moves(read):
    first, second = read(MENU).question, read(MENU.replace("❯", " ").replace("  2", "❯ 2")).question
    assert (first == second, first.selected, second.selected) == (True, 0, 1)


@pytest.mark.parametrize(
    "dialog",
    [
        f"Bash command\n  gh pr merge {{}}\n{MENU}",
        f"{RULE}\nEdit file\n{RULE}\n  4 +port = {{}}\n{RULE}\n{MENU}",
        "Delete {} files? [y/N]",
    ],
)
def test_a_question_differs_if_its_dialog_differs_by_a_number(read, dialog):
    assert read(dialog.format(101)).question != read(dialog.format(207)).question


@pytest.mark.parametrize(
    ("text", "kind", "keys", "selected"),
    [
        (MENU, "menu", ["1", "2"], 0),
        ("Run it?\n→ Run (y)\n  Skip\nenter to select", "menu", ["y", None], 0),
        ("Run it?\nAllow   Reject", "buttons", [None, None], None),
        ("Delete it? [y/N]", "letter", ["y", "n"], 1),
        ("Stage this hunk [y,n,q,?]?", "letter", ["y", "n", "q", "?"], None),
        ("Go on (yes/no)?", "letter", ["yes", "no"], None),
        ("1) red\n2) blue\n#?", "line", ["1", "2"], None),
        ("Password:", "password", [], None),
        ("Press any key to go on", "key", [], None),
    ],
)
def test_a_question_says_how_it_is_answered(read, text, kind, keys, selected):
    asked = read(text, "x").question
    assert (asked.kind, [each.key for each in asked.options], asked.selected) == (
        kind,
        keys,
        selected,
    )


def test_an_event_is_reported_once_when_it_is_complete(read):
    steps = ["⏺ Bash(make)", "  ⎿  ok", "⏺ Write(a.py)\n  ⎿  Wrote 3 lines", "⏺ Done."]
    seen = [read("\n".join([*steps[: n + 1], BOX])).events for n in range(len(steps))]
    assert seen == [(), ("Ran make",), ("Wrote a.py",), ()]


def test_a_failed_command_is_an_event(read):
    reading = read("$ make\nerror: no such target\n$", "bash")
    assert reading.events == ("Ran make", "Failed: error: no such target")


def test_a_log_line_that_ends_like_a_prompt_is_output_if_the_cursor_is_under_it(read):
    assert read("finished, err=<nil>\n\n", "bash", rows=2, cursor_row=1).activity == "running"
