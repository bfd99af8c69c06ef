"""Which of a dialog's options the user's words pick."""

import re
from collections.abc import Sequence

from transcript.errors import TranscriptError
from transcript.rules.finding import Option, Question
from transcript.watch.dialog import numbers


class ChoiceError(TranscriptError):
    """The user's words pick no option, or several."""


def holds(asked: Question, words: str) -> bool:
    """A report's words alone are not enough, if the screen asks in other words."""
    wanted = _folded(words)
    texts = [asked.own_words, " ".join(asked.body)]
    texts += [] if wanted in _folded(asked.reported) else [asked.prompt]
    return bool(wanted) and any(wanted in _folded(text) for text in texts)


def is_named(option: Option, choice: str) -> bool:
    """By its key or its whole label, in any case."""
    return bool(choice.strip()) and _folded(choice) in map(
        _folded, (option.label, option.key or "")
    )


def is_among(options: Sequence[Option], choice: str) -> bool:
    return bool(_picked(options, choice, numbers(options)))


def index_of(options: Sequence[Option], choice: str, *, counted: bool = True) -> int:
    """Options that the user has not seen together are not `counted` from 1."""
    shown = numbers(options) if counted else [""] * len(options)
    found = _picked(options, choice, shown)
    if len(found) == 1:
        return found[0]
    listed = (f"{shown[n]} {options[n].label}".strip() for n in found or range(len(options)))
    problem = "fits more than one option" if found else "is none of the options"
    raise ChoiceError(f"that {problem}: {'; '.join(listed)}")


def _picked(options: Sequence[Option], choice: str, shown: Sequence[str]) -> list[int]:
    """By key, number, label or a label's first words, in that order."""
    wanted = _folded(choice)
    first_words = re.compile(rf"{re.escape(wanted)}(?!\w)")
    for matches in (
        [option.key == choice for option in options],
        [number == wanted for number in shown],
        [option.label == choice for option in options],
        [is_named(option, choice) for option in options],
        [bool(first_words.match(_folded(option.label))) for option in options],
    ):
        if wanted and any(matches):
            return [index for index, match in enumerate(matches) if match]
    return []


def _folded(text: str) -> str:
    return " ".join(text.casefold().replace("’", "'").split())
