"""Reading one pane's screens, in order."""

from transcript.rules.activity import classify
from transcript.rules.reading import Option, Question, Reading
from transcript.screen.frame import Screen

__all__ = ["Reader", "Reading"]


class Reader:
    """One for each pane. It remembers what earlier screens showed, and has no clock of its own."""

    def __init__(self) -> None:
        self._last: Reading | None = None

    def read(self, screen: Screen, at: float) -> Reading:
        last = self._last
        if last and last.screen == screen:
            return last
        found = classify(screen, last.screen if last else None)
        asked = found.get("question")
        question = asked and Question(asked["prompt"], tuple(map(Option, asked["options"])))
        self._last = Reading(
            activity=found["activity"],
            headline=found["headline"],
            events=(),
            tool=found.get("tool"),
            question=question,
            sure=True,
            evidence=(),
            screen=screen,
            expires_at=None,
        )
        return self._last
