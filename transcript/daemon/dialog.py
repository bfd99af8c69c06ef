"""The question on a frame as the rules read it, and which option a user's words pick. No I/O."""

import hashlib
import re
from dataclasses import dataclass
from typing import Self

from transcript.daemon.rows import DialogRow
from transcript.errors import TranscriptError
from transcript.rules.finding import Question
from transcript.rules.reader import read
from transcript.screen.clean import Cleaner
from transcript.screen.frame import Frame, Screen
from transcript.screen.line_cleaning import LineCleaning

_CONTEXT_LINES = 10  # that tell one "Overwrite? [y/N]" from the next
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

    @classmethod
    def on(cls, frame: Frame, style: LineCleaning = _PLAIN) -> Self | None:
        """From this frame alone, so that every process reads it in the same way."""
        screen = Cleaner(style).screen(frame)
        question = read(screen, frame.at).question
        return cls(question, screen) if question else None

    @property
    def is_drawn(self) -> bool:
        """Whether it is a menu or a row of buttons, and not a prompt at which to type."""
        return self.question.kind in ("menu", "buttons")

    @property
    def text(self) -> tuple[str, ...]:
        """What is being asked. A question on one line is about the output above it."""
        about = self.question.body if self.is_drawn else self.screen.lines[-_CONTEXT_LINES:]
        return (self.question.prompt, *about)

    @property
    def fingerprint(self) -> str:
        """The same while the dialog is, wherever its cursor is and whatever goes on beside it."""
        options = [(option.key, option.label) for option in self.question.options]
        return hashlib.sha256(ascii((self.text, options)).encode()).hexdigest()[:12]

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

    def row(self) -> DialogRow:
        asked = self.question
        return {
            "fingerprint": self.fingerprint,
            "kind": asked.kind,
            "prompt": asked.prompt,
            "options": [
                {"label": option.label, "key": option.key, "number": number, "cut": option.cut}
                for option, number in zip(asked.options, self.numbers(), strict=True)
            ],
            "obstacle": None,
        }

    def numbers(self) -> list[str]:
        """What picks each option: the screen's own numbers, or else a count from 1."""
        options = self.question.options
        if all(option.key and option.key.isdecimal() for option in options):
            return [option.key or "" for option in options]
        if any(option.label.isdecimal() for option in options):  # a count would be taken for one
            return [""] * len(options)
        return [str(number) for number in range(1, len(options) + 1)]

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


def dialog_row(frame: Frame, secrets: LineCleaning) -> DialogRow | None:
    """The words hide a policy's own secrets. The fingerprint is as `answer`, with none, has it."""
    plain = Dialog.on(frame)
    hidden = Dialog.on(frame, secrets) if plain and secrets.redact_patterns else plain
    if not (plain and hidden) or plain.numbers() != hidden.numbers():
        return None
    return {**hidden.row(), "fingerprint": plain.fingerprint}


def _folded(text: str) -> str:
    return " ".join(text.casefold().replace("’", "'").split())
