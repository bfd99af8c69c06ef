"""When two dialogs are the same, and when they have the same words."""

import pytest

from transcript import Frame
from transcript.rules.reader import NOTHING_READ, read
from transcript.screen.clean import Cleaner

MENU = "Bash command\n  {}\nDo you want to proceed?\n❯ 1. Yes\n  2. No"


def dialogs(texts, every_s=1.5):
    reading, found = NOTHING_READ, []
    for n, text in enumerate(texts):
        reading = read(Cleaner().screen(Frame(text, "claude")), n * every_s, reading)
        found.append(reading.dialog)
    return found


@pytest.mark.parametrize(
    "timers",
    [
        ("90 seconds", "89 seconds", "87 seconds"),
        ("3 seconds", "2 seconds", "1 second"),
        ("58s", "59s", "1m 1s"),
        ("1:01", "1:00", "0:58"),
        ("3 min", "2 min", "1 min"),
    ],
)
def test_a_timer_that_moves_with_the_clock_leaves_the_dialog_the_same(timers):
    first, second, third = dialogs(f"Restarting in {each}. Continue? [y/N]" for each in timers)
    assert first.id == second.id == third.id
    assert not second.words.same_as(first.words), "one move could be chance"
    assert third.words.same_as(first.words)


@pytest.mark.parametrize(
    "commands",
    [
        ("sleep 5s", "sleep 50s", "sleep 500s"),
        ("kill 4711", "kill 4712", "kill 4713"),
        ("vault rm --token=dev", "vault rm --token=prod", "vault rm --token=test"),
    ],
)
def test_any_other_difference_makes_another_dialog_even_in_a_secret(commands):
    first, second, third = dialogs(map(MENU.format, commands))
    assert first.id != second.id != third.id
    assert not second.words.same_as(first.words) and not third.words.same_as(second.words)
    assert "prod" not in repr(second)


def test_a_moving_timer_does_not_excuse_one_that_stands_still():
    shown = [MENU.format(f"sleep {n}s  # cancels in {9 - at}s") for at, n in enumerate([5] * 3)]
    *_, ticking = dialogs(shown, every_s=1)
    (other,) = dialogs([MENU.format("sleep 50s  # cancels in 6s")])
    assert not ticking.words.same_as(other.words)


def test_the_cursor_is_no_part_of_a_dialog():
    moved = MENU.format("ls").replace("❯ 1", "  1").replace("  2", "❯ 2")
    first, second = dialogs([MENU.format("ls"), moved])
    assert first.id == second.id and first.words.same_as(second.words)
