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


RULE = "─" * 40
OPTIONS = " Do you want to proceed?\n ❯ 1. Yes\n   2. No"
STEPS = "".join(f"step {letter}\n" for letter in "abcdefghij")


def boxed(text):
    return "\n".join([f"╭{RULE}╮", *(f"│ {line}  │" for line in text.split("\n")), f"╰{RULE}╯"])


@pytest.mark.parametrize("line", ["• one", "└ one", "> one", "⠋ one", RULE, "Approval required"])
@pytest.mark.parametrize(
    "dialog",
    [
        f"● Done.\n{RULE}\n Bash command\n   git push -f\n   {{}}\n   EOF\n   Push it\n{OPTIONS}",
        "• Done.\n  Run this?\n  $ git push -f\n  {}\n  EOF\n  Done\n› 1. Yes\n  2. No",
        boxed("Shell\n  git push -f\n  {}\n  EOF\n  Push it\nAllow?\n● 1. Yes\n  2. No"),
    ],
)
def test_a_command_keeps_its_top_whatever_its_lines_look_like(dialog, line):
    (found,) = dialogs([dialog.format(line)])
    assert "git push -f" in found.question.prompt and "Done." not in found.question.prompt


@pytest.mark.parametrize("rest", [STEPS, "cat <<EOF\n• one\n• two\nEOF\n"])
def test_a_command_with_no_border_keeps_its_top(rest):
    (found,) = dialogs([f"git push -f\n{rest}{OPTIONS}"])
    assert found.question.prompt.startswith("git push -f")


@pytest.mark.parametrize(
    ("dialog", "one", "other"),
    [
        (MENU, "cd ....", "cd ....."),
        (MENU, "echo 'a   b'", "echo 'a    b'"),
        (MENU, "rm a  ctrl+x", "rm a  ctrl+y"),
        (MENU, "? a", "• a"),
        (MENU, "if x:\n    a()\n    b()", "if x:\n    a()\n  b()"),
        (MENU, f"{'a b ' * 99}dev{' c d' * 99}", f"{'a b ' * 99}prod{' c d' * 99}"),
        (f"● Look\n  {{}}\n● Then\n{OPTIONS}", "dev", "prod"),
        (f"cd {{}}\n{STEPS}Go on? [y/N]", "dev", "prod"),
        ("Deploy?\n❯ 1. Yes\n     To {}\n  2. No", "dev", "prod"),
        ("Deploy?\n❯ 1. Yes --token={}\n  2. No", "dev", "prod"),
    ],
)
def test_the_words_cover_what_cleaning_and_wording_leave_out(dialog, one, other):
    first, second = dialogs([dialog.format(one), dialog.format(other)])
    assert not first.words.same_as(second.words)


@pytest.mark.parametrize(
    "beside", ["● Task(explore)\n  ⎿ Read {}.py", "● Read({}.py)", f"{{}}\n{RULE}\n Bash\n   ls"]
)
def test_work_above_a_dialog_is_no_part_of_its_words(beside):
    first, second = dialogs(f"{beside.format(name)}\n{OPTIONS}" for name in ("cart", "tax"))
    assert first.id == second.id and first.words.same_as(second.words)


def test_an_arrow_in_a_message_that_is_being_typed_is_no_cursor():
    draft = f"{RULE}\n❯ do these in turn\n  → dig\n    sow\n{RULE}\n  ? for shortcuts"
    assert dialogs([draft]) == [None]


@pytest.mark.parametrize(
    "steps",
    [
        ("│  ● Kale (hardy)\n│  ○ Leek", "│  ○ Kale\n│  ● Leek (slow)"),
        ("│  ● Yes / ○ No", "│  ○ Yes / ● No"),
        ("│  _", "│  nor█"),
    ],
)
def test_a_step_of_a_form_is_the_same_dialog_while_it_is_answered(steps):
    first, second = dialogs(f"◆  Sow what?\n{step}\n└" for step in steps)
    assert first.id == second.id and first.words.same_as(second.words)


def test_a_menu_is_the_same_dialog_as_it_scrolls():
    rows = "Pick a model\n↑ {}. m{}\n❯ {}. m{}\nEnter to select"
    first, second = dialogs(rows.format(n, n, n + 1, n + 1) for n in (3, 4))
    assert first.question.scrolls and first.id == second.id


def test_a_hint_that_goes_after_the_first_key_is_no_part_of_a_dialog():
    first, second = dialogs(["? Which? (Use arrow keys)\n❯ a\n  b", "? Which?\n  a\n❯ b"])
    assert first.id == second.id and first.words.same_as(second.words)


@pytest.mark.parametrize(
    ("rows", "checkboxes"),
    [
        ("❯ 1. [ ] a\n  2. [✔] b", True),
        ("❯ ◯ a\n  ◉ b", True),
        ("❯ a\n  b\nspace to toggle, enter to confirm", True),
        ("● a\n○ b", False),
    ],
)
def test_a_menu_says_whether_its_options_are_ticked(rows, checkboxes):
    assert dialogs([f"Which?\n{rows}"])[0].question.checkboxes == checkboxes
