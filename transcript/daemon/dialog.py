"""A dialog as a user is shown it, and which of its options the user's words pick."""

import re
from collections.abc import Sequence

from transcript.daemon.fingerprint import fingerprint
from transcript.daemon.rows import DialogRow
from transcript.errors import TranscriptError
from transcript.rules.dialog import Dialog
from transcript.rules.finding import Option, Question


class ChoiceError(TranscriptError):
    """The user's words pick no option, or several."""


def dialog_row(dialog: Dialog) -> DialogRow:
    asked = dialog.question
    return {
        "fingerprint": fingerprint(dialog.words),
        "kind": asked.kind,
        "prompt": asked.prompt,
        "options": [
            {"label": option.label, "key": option.key, "number": number, "cut": option.cut}
            for option, number in zip(asked.options, numbers(asked.options), strict=True)
        ],
        "obstacle": obstacle(asked),
    }


def is_drawn(asked: Question) -> bool:
    """Whether it is a menu or a row of buttons, and not a prompt at which to type."""
    return asked.kind in ("menu", "buttons")


def obstacle(asked: Question) -> str | None:
    """Why no answer can be given, if none can."""
    if not is_drawn(asked):
        return None
    if asked.checkboxes:
        return "it takes several options at once"
    if not asked.options:
        return "its options cannot be read"
    if asked.selected is None and not all(option.key for option in asked.options):
        return "the screen shows no cursor or key to go by"
    return None


def holds(asked: Question, words: str) -> bool:
    wanted = _folded(words)
    return bool(wanted) and any(
        wanted in _folded(text) for text in (asked.prompt, " ".join(asked.body))
    )


def numbers(options: Sequence[Option]) -> list[str]:
    """What picks each option: the screen's own numbers, or else a count from 1."""
    if all(option.key and option.key.isdecimal() for option in options):
        return [option.key or "" for option in options]
    if any(option.label.isdecimal() for option in options):  # a count would be taken for one
        return [""] * len(options)
    return [str(number) for number in range(1, len(options) + 1)]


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
