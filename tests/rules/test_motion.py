"""Work is known by its motion, in any words, and rest by the rows above the box."""

import textwrap

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from transcript import Frame
from transcript.rules.motion import STILL_S, TICK_S
from transcript.rules.reader import NOTHING_READ, read
from transcript.screen.clean import Cleaner

RULE = "─" * 40


def screen(rows, draft=""):
    return f"❯ sort it\n\n● I will look.\n\n{rows}\n\n{RULE}\n❯ {draft}\n{RULE}\n  ? for shortcuts"


def watch(texts, command="claude", every=1.0):
    readings = [NOTHING_READ]
    for n, text in enumerate(texts):
        readings.append(read(Cleaner().screen(Frame(text, command)), n * every, readings[-1]))
    return readings[1:]


WORDS = st.lists(st.text("bcdfgklmzßжλ語", min_size=2, max_size=9), min_size=1, max_size=5)
MOTIONS = [
    lambda words, n: f"{'✢✳✶✻'[n % 4]} {words}",
    lambda words, n: f"{'•◦'[n % 2]} {words}",
    lambda words, n: f"• {words} ({n}s)",
    lambda words, n: f"● {words} {90 - n}",
    lambda words, n: f"  {words}{'.' * (n % 3 + 1)}",
    lambda words, n: f"{words} {'abc'[n % 3]}\n  ⎿ Tip: {words}",
    lambda words, n: "\n".join(f"  ├ {words} · {n + row} uses" for row in range(4)),
    lambda words, n: f"◈ {words} {n}/90" + "\n  ☐ A task" * 9,
    lambda words, n: f"✻ Paused for {50 - n}s",
]


@settings(max_examples=60, deadline=None)
@given(WORDS.map(" ".join), st.sampled_from(MOTIONS), st.sampled_from(["claude", "codex", "acme"]))
def test_a_status_row_that_keeps_moving_is_work_in_any_words(words, motion, command):
    readings = watch([screen(motion(words, n)) for n in range(14)], command)
    assert all(each.activity == "running" or each.look_again_s for each in readings[:2])
    assert {(each.activity, each.sure, each.look_again_s) for each in readings[2:]} == {
        ("running", True, 0)
    }


def test_a_reply_that_keeps_growing_is_work_until_it_stands():
    texts = [screen("\n".join(f"  Step {'x' * row}" for row in range(n))) for n in range(1, 14)]
    readings = watch([*texts, *texts[-1:] * 3])
    assert {each.activity for each in readings[3:13]} == {"running"}
    assert readings[-1].activity == "idle"


def test_scrolling_back_and_resizing_are_no_work():
    rows = [f"  Step {letter * 9}" for letter in "abcdefghijklmnopqrstuvwx"]
    scrolled = [screen("\n".join(rows[top : top + 12])) for top in (12, 10, 8, 6, 4)]
    resized = [screen(textwrap.fill(" ".join(rows), width)) for width in (90, 70, 50, 30)]
    assert {each.activity for each in [*watch(scrolled), *watch(resized)]} == {"idle"}


def test_a_time_in_a_draft_is_no_status():
    assert watch([screen("● Done.", "fix the row ✓ tests · 12s")])[0].activity == "idle"


def test_a_number_that_changes_once_is_no_work():
    readings = watch([screen(f"  Credits: {n}") for n in (9, 9, 8, 8, 8, 8)])
    assert {each.activity for each in readings} == {"idle"}
    assert not readings[-1].look_again_s


def test_a_row_that_follows_typing_is_no_work():
    readings = watch([screen(f"  {n} letters", "x" * n) for n in range(1, 6)])
    assert {each.activity for each in readings} == {"idle"}


@pytest.mark.parametrize("end", ["● It is sorted.", "✻ Worked for 4s"])
def test_work_ends_as_soon_as_its_row_gives_way(end):
    readings = watch([*(screen(f"Rows {n}") for n in range(4)), screen(end)])
    assert [each.activity for each in readings[-2:]] == ["running", "idle"]


def test_work_goes_on_while_output_arrives_above_its_row():
    texts = [screen("● A step.\n" * max(0, n - 2) + f"Rows {n}") for n in range(6)]
    assert {each.activity for each in watch(texts)[2:]} == {"running"}


@pytest.mark.parametrize(
    "quoted", ["⠋ Working...", "Busy (4s • esc to interrupt)", "esc to interrupt", "Thinking…"]
)
def test_a_status_that_a_reply_quotes_is_still_and_so_no_work(quoted):
    text = f" what does it show?\n\n It shows this:\n {quoted}\n\n{RULE}\n\n{RULE}\n~/shop\n2%/200k"
    first, last = watch([text] * 2, "pi", STILL_S)
    assert first.look_again_s
    assert (last.activity, last.at_rest, last.look_again_s) == ("idle", True, 0)


@pytest.mark.parametrize("row", ["● Sorted.", "✻ Worked for 2s"])
def test_rest_is_trusted_once_a_timer_would_have_ticked(row):
    assert [each.look_again_s for each in watch([screen(row)] * 2, every=TICK_S)] == [TICK_S, 0]


@pytest.mark.parametrize(
    ("text", "activity"),
    [
        ("\x1b[31m● Your session is over.\x1b[0m", "error"),
        ("● Sorted.\n\n  \x1b[31m⚠ That was all for today\x1b[0m", "error"),
        ("\x1b[31mError: no such model\x1b[0m", "error"),
        ("\x1b[1m● Error: no such file\x1b[0m", "idle"),
        ("● It lost this line:\n  \x1b[31m- return 1\x1b[0m", "idle"),
    ],
)
def test_an_agent_that_draws_in_colour_has_its_own_failures_in_red(text, activity):
    assert watch([screen(text)])[0].activity == activity


@pytest.mark.parametrize(
    ("rows", "activity", "at_rest"),
    [
        ("● Sorted.\n  ◇ by name\n  ◇ by age", "idle", True),
        ("● Sorted.\n\n✻ Worked for 2s", "idle", True),
        ("◈ Held for review", "idle", False),
        ("◈ Held · ask an owner", "idle", False),
        ("Held for review", "idle", False),
        ("✻ Worked for 2s\n  ◈ Held for review", "idle", False),
        ("• Sorting (2m 5s)", "running", False),
        ("✻ No answer yet · next try in 40s", "running", False),
        ("✻ Simmering · 3 remote jobs still running", "running", False),
        ("● The server is still running.", "idle", True),
        ("● It took 40s.", "idle", True),
        ('● It now logs "Retrying in 5s".', "idle", True),
        ("● Waiting for 3 replicas is now the default.", "idle", True),
        ("● API Error handling is in client.py.", "idle", True),
        ("ⓘ This request was blocked\n  Our terms say why.", "error", True),
        (f"{RULE}\n ✗ The plan has lapsed\n It goes when you type.\n{RULE}\n", "error", True),
        ("  News\n    • Login errors name their cause\n    • Less memory", "idle", True),
    ],
)
def test_one_screen_is_at_rest_only_if_each_row_above_the_box_is_known(rows, activity, at_rest):
    (reading,) = watch([screen(rows)])
    assert (reading.activity, reading.at_rest) == (activity, at_rest)


@pytest.mark.parametrize(("command", "midway"), [("git", True), ("vim", False), ("ssh", False)])
def test_a_command_that_is_blocked_in_its_editor_has_not_finished(command, midway):
    (reading,) = watch(["pick 1a2b Sort\n~\n~\n-- INSERT --"], command)
    assert (reading.activity, reading.midway) == ("idle", midway)
