"""The question on a frame as the rules read it, and which option a user's words pick. No I/O."""

import re
from dataclasses import dataclass
from typing import Self

from transcript.daemon.fingerprint import fingerprint
from transcript.daemon.rows import DialogRow
from transcript.errors import TranscriptError
from transcript.rules import dialog as rules
from transcript.rules.finding import Question
from transcript.rules.reader import read
from transcript.screen.clean import Cleaner
from transcript.screen.frame import Frame, Screen
from transcript.screen.line_cleaning import LineCleaning

_HINT_LINES = 3
_PLAIN = LineCleaning()
_CHECKBOX = r"(?:\[[ x✓✔]\]|[>›»❯] *[○◯◉●])"  # a dot with no cursor before it is the cursor
_SPACE_TICKS = re.compile(r"\bspace\W*(?:to )?(?:select|toggle)", re.IGNORECASE)


class NotAnsweredError(TranscriptError):
    """The question is still unanswered. The message says why."""


class UnconfirmedError(NotAnsweredError):
    """The answer was sent, and may have been taken, but the question is still on the screen."""


@dataclass(frozen=True, slots=True)
class Dialog:
    question: Question
    screen: Screen
    fingerprint: str

    @classmethod
    def on(cls, frame: Frame, style: LineCleaning = _PLAIN) -> Self | None:
        """From this frame alone, so that every process reads it in the same way."""
        screen = Cleaner(style).screen(frame)
        found = read(screen, frame.at).dialog
        return cls(found.question, screen, fingerprint(found.words)) if found else None

    @property
    def is_drawn(self) -> bool:
        """Whether it is a menu or a row of buttons, and not a prompt at which to type."""
        return self.question.kind in ("menu", "buttons")

    @property
    def has_checkboxes(self) -> bool:
        """Whether Enter would send the options that are ticked, and not the one at the cursor."""
        lines, labels = self.screen.lines, [option.label[:10] for option in self.question.options]
        boxes = (rf"{_CHECKBOX} +{re.escape(label)}" for label in labels)
        hinted = any(map(_SPACE_TICKS.search, (self.question.prompt, *lines[-_HINT_LINES:])))
        return hinted or any(re.search(box, "\n".join(lines)) for box in boxes)

    def fits(self, expected: str) -> bool:
        """Whether this is its fingerprint, or words that it holds."""
        asked, words = self.question, _folded(expected)
        holds = any(words in _folded(text) for text in (asked.prompt, " ".join(asked.body)))
        return expected == self.fingerprint or (bool(words) and holds)

    def numbers(self) -> list[str]:
        return numbers(self.question)

    def index_of(self, choice: str) -> int:
        """By its key, its number, its label or its label's first words, in that order."""
        options, wanted = self.question.options, _folded(choice)
        first_words = re.compile(rf"{re.escape(wanted)}(?!\w)")
        for matches in (
            [option.key == choice for option in options],
            [number == wanted for number in self.numbers()],
            [option.label == choice for option in options],
            [wanted in (_folded(option.label), _folded(option.key or "")) for option in options],
            [bool(first_words.match(_folded(option.label))) for option in options],
        ):
            found = [index for index, match in enumerate(matches) if match and wanted]
            if len(found) == 1:
                return found[0]
            if found:
                raise NotAnsweredError(f"that fits more than one option: {self._listed(found)}")
        everything = self._listed(list(range(len(options))))
        raise NotAnsweredError(f"that is none of the options: {everything}")

    def _listed(self, indexes: list[int]) -> str:
        numbers, options = self.numbers(), self.question.options
        return "; ".join(f"{numbers[index]} {options[index].label}".strip() for index in indexes)


def dialog_row(dialog: rules.Dialog) -> DialogRow:
    asked = dialog.question
    return {
        "fingerprint": fingerprint(dialog.words),
        "kind": asked.kind,
        "prompt": asked.prompt,
        "options": [
            {"label": option.label, "key": option.key, "number": number, "cut": option.cut}
            for option, number in zip(asked.options, numbers(asked), strict=True)
        ],
        "obstacle": obstacle(asked),
    }


def obstacle(asked: Question) -> str | None:
    """Why no answer can be given, if none can."""
    if asked.kind not in ("menu", "buttons"):
        return None
    if not asked.options:
        return "its options cannot be read"
    if asked.selected is None and not all(option.key for option in asked.options):
        return "the screen shows no cursor or key to go by"
    return None


def numbers(asked: Question) -> list[str]:
    """What picks each option: the screen's own numbers, or else a count from 1."""
    options = asked.options
    if all(option.key and option.key.isdecimal() for option in options):
        return [option.key or "" for option in options]
    if any(option.label.isdecimal() for option in options):  # a count would be taken for one
        return [""] * len(options)
    return [str(number) for number in range(1, len(options) + 1)]


def _folded(text: str) -> str:
    return " ".join(text.casefold().replace("’", "'").split())
