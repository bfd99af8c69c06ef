"""What the rules make of a screen."""

from dataclasses import dataclass
from typing import Any, Literal

from transcript.screen.frame import Screen

# How a question is answered: by moving a cursor up and down, or left and right, by a letter
# as in `[y/N]`, by a line of text, by a line that is not echoed, or by any key.
QuestionKind = Literal["menu", "buttons", "letter", "line", "password", "key"]


@dataclass(frozen=True, slots=True)
class Option:
    label: str
    key: str | None = None  # the number or letter that the screen shows for it


@dataclass(frozen=True, slots=True)
class Question:
    prompt: str
    options: tuple[Option, ...] = ()
    selected: int | None = None  # an index into `options`: the cursor's, or the default
    kind: QuestionKind = "line"


@dataclass(frozen=True, slots=True)
class Reading:
    activity: str
    headline: str
    events: tuple[str, ...]
    tool: str | None
    question: Question | None
    sure: bool
    evidence: tuple[str, ...]  # in plain words, strongest first
    screen: Screen  # as the model should get it: with no stale title, and marked if it is still
    expires_at: float | None  # when this same frame would be read otherwise

    def fields(self) -> dict[str, Any]:
        """The fields of a `Verdict`."""
        fields: dict[str, Any] = {
            "activity": self.activity,
            "headline": self.headline,
            "events": list(self.events),
        }
        if self.tool:
            fields["tool"] = self.tool
        if self.question:
            labels = [option.label for option in self.question.options]
            fields["question"] = {"prompt": self.question.prompt, "options": labels}
        return fields
