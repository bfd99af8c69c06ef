"""What the rules make of one screen, before earlier screens are taken into account."""

from dataclasses import dataclass, field
from enum import IntEnum
from typing import Literal, NamedTuple

from transcript.screen.frame import Screen

# How a question is answered: by moving a cursor up and down, or left and right, by a letter
# as in `[y/N]`, by a line of text, by a line that is not echoed, or by any key.
QuestionKind = Literal["menu", "buttons", "letter", "line", "password", "key"]


@dataclass(frozen=True, slots=True)
class Option:
    label: str
    key: str | None = None  # the number or letter that the screen shows for it
    cut: bool = False  # the screen shows only a part of its label


@dataclass(frozen=True, slots=True)
class Question:
    """Two are equal if they are the same dialog, wherever its cursor is."""

    prompt: str
    options: tuple[Option, ...] = ()
    selected: int | None = field(default=None, compare=False)  # the cursor's index, or the default
    kind: QuestionKind = "line"
    body: tuple[str, ...] = ()  # all its text, such as a diff, of which `prompt` is the gist
    scrolls: bool = False  # it has more options than the screen shows
    checkboxes: bool = False  # Enter sends the options that are ticked, and not the cursor's
    reported: str = ""  # a report's words, where the screen asks in others: they may be out of date

    @property
    def own_words(self) -> str:
        """The prompt without those."""
        return self.prompt.removeprefix(f"{self.reported} · ")


class Extent(NamedTuple):
    """Where a dialog stands among the live lines."""

    top: int
    options: int  # the row of the first
    end: int  # the row after the last
    fenced: bool = False  # a border marks its top, so nothing higher can be a part of it


ONLY_ITS_PROMPT = Extent(0, 0, 0, fenced=True)  # for a question that has no rows of its own


class Grade(IntEnum):
    """How hard the evidence is. Anything above a guess is sure."""

    GUESSED = 0  # words alone, an unknown program, or the absence of a sign
    RECOGNISED = 1  # a shape that was positively matched
    TOLD = 2  # by an exit status, the terminal or the program itself


def recognised_if(matched: object) -> Grade:
    return Grade.RECOGNISED if matched else Grade.GUESSED


@dataclass(frozen=True, slots=True)
class Finding:
    """What one screen shows, before earlier screens are taken into account."""

    activity: str
    line: str  # the headline is made from it
    evidence: tuple[str, ...]
    grade: Grade = Grade.GUESSED
    question: Question | None = None
    extent: Extent | None = None  # of the question, unless it is asked on one line
    part: Screen | None = None  # what was read, if that is only the split with the cursor
    draft: str | None = None  # what is typed in an agent's input box
    closing_question: str = ""
    at_shell: bool = False  # so any agent on the screen has exited
    at_rest: bool = False  # a prompt or a box surely takes input, whether or not the work failed
    at_work: bool = False  # a spinner or a title surely shows work
    midway: bool = False  # its command is blocked in an editor, so it has not finished
    interrupted: bool = False  # by Ctrl-C
    plain_output: bool = False  # it is surely running while more of that arrives
    animated: tuple[int, ...] = ()  # rows, counted from the end, that change while work is live
    above_box: tuple[str, ...] = ()  # with no sign of work, the rows in which motion would be one
