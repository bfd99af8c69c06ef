"""A dialog as a user is shown it."""

from collections.abc import Sequence

from transcript.rules.dialog import Dialog
from transcript.rules.finding import Option, Question
from transcript.watch.fingerprint import fingerprint
from transcript.watch.rows import DialogRow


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


def numbers(options: Sequence[Option]) -> list[str]:
    """What picks each option: the screen's own numbers, or else a count from 1."""
    if all(option.key and option.key.isdecimal() for option in options):
        return [option.key or "" for option in options]
    if any(option.label.isdecimal() for option in options):  # a count would be taken for one
        return [""] * len(options)
    return [str(number) for number in range(1, len(options) + 1)]
