"""A question that was cut says so, and keeps what could do harm."""

import pytest

from transcript import Frame
from transcript.pane.news import question_of
from transcript.rules import gist
from transcript.rules.reader import read
from transcript.screen.clean import Cleaner
from transcript.screen.line_cleaning import CUT

TOP = f"{'─' * 40}\n Bash command\n"
OPTIONS = " Do you want to proceed?\n ❯ 1. Yes\n   2. No"
HARM = "rm -rf ~/photos"


def reading(text):
    return read(Cleaner().screen(Frame(text, "claude")), 0)


def steps(count, start=0):
    return [f"cp notes/part{n}.txt backup/part{n}.txt" for n in range(start, start + count)]


def command(lines):
    return "".join(f"   {line}\n" for line in lines)


def test_a_command_of_a_dozen_lines_is_shown_whole():
    lines = [*steps(6), HARM, *steps(5, 6)]
    prompt = reading(TOP + command(lines) + OPTIONS).question.prompt
    assert all(line in prompt for line in lines) and CUT not in prompt


@pytest.mark.parametrize("between", ["\n   ", " && ", "; ", " "])
@pytest.mark.parametrize("before", [5, 30, 55])
def test_a_longer_one_is_cut_around_what_could_do_harm(between, before):
    lines = between.join([*steps(before), HARM, *steps(60 - before, before)])
    read = reading(TOP + command([lines]) + OPTIONS)
    prompt = read.question.prompt
    assert prompt.startswith("Bash command") and prompt.endswith("proceed?")
    assert HARM in prompt and CUT in prompt and len(prompt) <= gist.MOST_CHARS
    assert question_of(read.fields()).prompt == prompt, "the log and the view cut no more"


def test_more_harm_than_fits_is_still_cut_to_length():
    prompt = gist.of([f"rm old{n}" if n % 2 else f"ls new{n}" for n in range(400)])
    assert CUT in prompt and len(prompt) <= gist.MOST_CHARS


@pytest.mark.parametrize(
    "text",
    [
        command(steps(3)) + OPTIONS,
        TOP + command(steps(120)) + OPTIONS,
        f"  8 + beans = 2\n{'─' * 40}\n{OPTIONS}",
        f"│ cp a b │\n│ Allow? │\n│ ● 1. Yes │\n│   2. No │\n╰{'─' * 12}╯",
    ],
    ids=["a command", "more lines than are read", "a diff", "a box"],
)
def test_a_dialog_whose_start_is_off_the_screen_says_so(text):
    asked = reading(text).question
    assert asked.prompt.startswith(CUT) and asked.body[0] == CUT


def test_a_dialog_that_starts_on_the_first_row_is_whole():
    assert CUT not in reading("  Sow the beans\n› 1. Yes\n  2. No").question.prompt


def test_a_diff_is_left_out_with_a_mark():
    asked = reading(TOP + command(["1 + beans = 2", "2 + peas = 3"]) + OPTIONS).question
    assert asked.prompt == f"Bash command {CUT} Do you want to proceed?"


def test_a_harmful_line_that_looks_like_a_diff_is_kept():
    assert HARM in reading(TOP + command([f"0 4 * * * {HARM}"]) + OPTIONS).question.prompt


def test_a_question_on_one_line_reaches_up_to_what_could_do_harm():
    prompt = reading(f"{HARM}\necho done\nRun these commands? [y/N]").question.prompt
    assert prompt.startswith(HARM)
