"""How one file writes its numbers, or its dates. What has two readings is never guessed."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from transcript.invoice.row import bad_value

T = TypeVar("T")

_LONGEST = 60  # characters: no number or date has more, and parsing stays quick


@dataclass(slots=True)
class Notation(Generic[T]):
    """The style that an option names or, without the option, that the file's clear values show."""

    kind: str
    option: str
    readings: Callable[[str], dict[str, T]]  # a text's value in each style that it fits
    chosen: str | None
    _examples: dict[str, tuple[int, str]] = field(default_factory=dict)

    def observe(self, text: str, line: int) -> None:
        if len(text) <= _LONGEST and len(found := self.readings(text)) == 1:
            self._examples.setdefault(next(iter(found)), (line, text))

    def read(self, text: str, line: int, style: str | None = None) -> T:
        found = self.readings(text) if len(text) <= _LONGEST else {}
        if not found:
            raise bad_value(line, text, f"is not {self.kind}")
        if style := style or self.chosen or self._observed_style():
            if style not in found:
                problem = f"does not fit {self.option} {style}; correct one of them"
                raise bad_value(line, text, problem)
            return found[style]
        if len(set(found.values())) > 1:
            choices = " or ".join(f"{self.option} {each}" for each in found)
            raise bad_value(line, text, f"can be read in two ways; pass {choices}")
        return next(iter(found.values()))

    def _observed_style(self) -> str | None:
        # A spreadsheet in another locale converts some cells and not others, and so corrupts them.
        if len(self._examples) > 1:
            (first_line, first), (line, text) = self._examples.values()
            problem = f"is not written like {first!r} on line {first_line}; export the file again"
            raise bad_value(line, text, problem)
        return next(iter(self._examples), None)
