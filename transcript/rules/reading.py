"""What the rules make of a screen."""

from dataclasses import dataclass, field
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
    """Two are equal if they are the same dialog, wherever its cursor is."""

    prompt: str
    options: tuple[Option, ...] = ()
    selected: int | None = field(default=None, compare=False)  # the cursor's index, or the default
    kind: QuestionKind = "line"
    body: tuple[str, ...] = ()  # all its text, such as a diff, of which `prompt` is the gist


@dataclass(frozen=True, slots=True)
class Finding:
    """What one screen shows, before earlier screens are taken into account."""

    activity: str
    line: str  # the headline is made from it
    evidence: tuple[str, ...]
    sure: bool = True
    question: Question | None = None
    at_shell: bool = False  # so any agent on the screen has exited
    animated: tuple[int, ...] = ()  # rows, counted from the end, that change while work is live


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
        if asked := self.question:
            labels = [option.label for option in asked.options]
            fields["question"] = {"prompt": asked.prompt, "options": labels}
            if asked.selected is not None:
                fields["question"]["selected"] = asked.selected
        return fields
