"""What the cursor tells: which prompt takes keys, and what was typed at it."""

import pytest
from pydantic import TypeAdapter

from transcript import Classifier, Frame
from transcript.rules.keyboard import is_away_from_box
from transcript.rules.reader import NOTHING_READ, read
from transcript.screen.clean import Cleaner
from transcript.screen.frame import Screen

BAR = "[0] 0:bash*"
RULE = "─" * 30


def frame(marked, command, at=0.0):
    """`‸` stands where the cursor is."""
    above = marked.partition("‸")[0].split("\n")
    text, rows = marked.replace("‸", "") + "\n", marked.count("\n") + 1
    return Frame(text, command, rows, at, cursor_row=len(above) - 1, cursor_column=len(above[-1]))


def reading(marked, command, before=NOTHING_READ):
    return read(Cleaner().screen(frame(marked, command)), 0, before)


@pytest.mark.parametrize(
    ("text", "asked"),
    [
        (f"Wipe it? [y/N] ‸\n\n{RULE}\nSort it? [y/N]\n", "Wipe it?"),
        (f"Wipe it? [y/N]\n\n{RULE}\nSort it? [y/N] ‸\n", "Sort it?"),
        (f"me@box:~$ ‸\n\n{RULE}\nSort it? [y/N]\n", None),
        (f"Sort it? [y/N]\n\n{RULE}\n‸\n", None),
        (f"Sort it? [y/N] ‸\n\n{RULE}\nme@box:~$\n", "Sort it?"),
        ("Wipe it? [y/N] ‸  │Sort it? [y/N]\n                 │", "Wipe it?"),
        ("Wipe it? [y/N]   │Sort it? [y/N] ‸\n                 │", "Sort it?"),
        *(
            (f"                 {w}\nSort it? [y/N]   {w}Wipe it? [y/N] ‸", "Wipe it?")
            for w in "┃║|"
        ),
        ("Sort a | b? [y/N] ‸\n", "Sort a | b?"),
        (f"Wipe it? [y/N] ‸\n\n{'━' * 30}\nSort it? [y/N]\n", "Wipe it?"),
        ("Sort it? [y/N]   │‸\n                 │", None),
        ("Sort it? [y/N] ‸\n", "Sort it?"),
    ],
)
def test_in_a_nested_multiplexer_the_question_is_the_one_with_the_cursor(text, asked):
    question = reading(f"{text}\n{BAR}", "tmux").question
    assert (question and question.prompt) == (asked and f"{asked} [y/N]")


def test_the_question_follows_the_cursor_on_a_screen_that_is_the_same():
    text = f"Wipe it? [y/N] {{}}\n{RULE}\nSort it? [y/N] {{}}\n{BAR}"
    first = reading(text.format("‸", ""), "tmux")
    assert reading(text.format("", "‸"), "tmux", first).dialog.id != first.dialog.id


@pytest.mark.parametrize(
    ("line", "activity", "headline"),
    [
        ("shop ❯ ‸            09:15:00", "error", "error: no rule"),
        ("shop ❯ ls‸          09:15:00", "idle", "Typing: ls"),
        ("shop ❯ git st‸atus --short", "idle", "Typing: git st"),
        ("shop ❯ ‸git status", "idle", "Typing: git status"),
    ],
)
def test_what_is_right_of_the_cursor_was_not_typed(line, activity, headline):
    found = reading(f"shop ❯ make\nerror: no rule\n{line}", "zsh")
    assert (found.activity, found.headline) == (activity, headline)


def test_a_right_prompt_does_not_hide_a_prompt_of_an_unknown_shape():
    found = reading("[shop] make      main\nerror: no rule\n[shop] ‸          main", "zsh")
    assert found.activity == "error"


@pytest.mark.parametrize(
    ("shell", "box", "away"), [("$ ‸", "❯", True), ("‸", "❯", True), ("$", "❯ ‸", False)]
)
def test_an_agents_box_in_another_split_takes_no_prompt(shell, box, away):
    text = f"{shell}\n{RULE}\nClaude Code v2\n{RULE}\n{box}\n{RULE}\n  ? for shortcuts\n{BAR}"
    assert is_away_from_box(reading(text, "tmux").screen) == away


def test_a_cursor_that_moves_is_no_change_and_causes_no_call():
    typed = "make all"
    with Classifier(":memory:", "transcript", "offline") as classifier:
        lines = [f"error: no\n$ {typed[:n]}‸{typed[n:]}       09:15" for n in range(8, -1, -1)]
        frames = [frame(line, "zsh", 100.0 * n) for n, line in enumerate(lines)]
        results = [classifier.pane("a").classify(each) for each in frames]
    assert [each.source == "model" for each in results] == [True] + [False] * 8


def test_the_cursor_is_not_stored():
    adapter, screen = TypeAdapter(Screen), Cleaner().screen(frame("$ ‸", "sh"))
    assert b"cursor" not in (stored := adapter.dump_json(screen))
    assert adapter.validate_json(stored) == screen


@pytest.mark.parametrize(("row", "column"), [(-5, 0), (99, 0), (0, -1), (0, 10**12)])
def test_a_cursor_off_the_screen_does_no_harm(row, column):
    screen = Cleaner().screen(Frame("me@box:~$", "bash", cursor_row=row, cursor_column=column))
    assert read(screen, 0).activity == "idle"
