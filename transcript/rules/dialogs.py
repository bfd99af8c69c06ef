"""Find the question that a screen is blocked on. Only one that nothing has followed counts."""

from collections.abc import Sequence
from dataclasses import dataclass

from transcript.rules import cues

_LINES_BELOW = 5  # the footer that may stand under a live dialog
_MENU_LINES = 14  # a menu's options, with their descriptions


@dataclass(frozen=True, slots=True)
class Dialog:
    prompt: str
    options: Sequence[str] = ()


def live_dialog(lines: Sequence[str], *, entered: bool) -> Dialog | None:
    for row in range(len(lines) - 1, max(-1, len(lines) - 2 - _LINES_BELOW), -1):
        line, below = lines[row], lines[row + 1 :]
        if cues.YES_OR_NO.search(line) and not any(map(_is_output, below)):
            return Dialog(line.strip(), ("yes", "no"))
        if any(map(_is_input, below)):
            continue
        menu = _menu(lines[: row + 1])
        if cues.CHOOSING_HINT.search(line) or _buttons(line):
            options = _buttons(line) or _menu(lines[:row])
            return Dialog(_question(lines[:row]), options)
        if cues.ASKS_FOR_A_KEY.search(line) and not below:
            if entered and line.endswith(":"):
                return None  # a password was given, and not echoed
            options = _menu(lines[:row])
            return Dialog(_question(lines[:row]) if options else line.strip(), options)
        described = below[1:] if below and below[0].startswith(" ") else below
        if _is_choice(lines[: row + 1], menu) and not any(map(_is_output, described)):
            return Dialog(_question(lines[: row + 1]), menu)
    return _marked_question(lines[-_MENU_LINES:])


def _marked_question(lines: Sequence[str]) -> Dialog | None:
    """A line that is marked as a question, with nothing under it but its choices."""
    for row, line in reversed(list(enumerate(lines))):
        choices = lines[row + 1 :]
        if cues.OPEN_QUESTION.match(line) and (len(choices) > 1 or "?" in line[1:]):
            return Dialog(line[1:].strip(), [choice.strip(" >›❯→●○◯◉") for choice in choices])
        if not line.startswith((" ", *">›❯→●○◯◉└")) or cues.FOOTER.search(line):
            break
    return None


def _is_input(line: str) -> bool:
    """A fresh prompt, as opposed to a menu's cursor."""
    prompt = cues.INPUT_PROMPT.match(line)
    return bool(prompt and not _is_option(line))


def _is_option(line: str) -> bool:
    option = cues.OPTION.match(line)
    if not option:
        return False
    answer = cues.AGREES.match(option["label"]) or cues.DECLINES.match(option["label"])
    return bool(option["number"] or option["radio"] or (answer and len(line) < 60))


def _is_output(line: str) -> bool:
    prompt = cues.INPUT_PROMPT.match(line)
    furniture = cues.BORDER.match(line) or cues.FOOTER.search(line) or _is_option(line)
    hint = cues.UNDER_A_MENU.search(line) or cues.INTERRUPT_HINT.search(line)
    return not (furniture or hint or (prompt and not prompt["typed"]))


def _menu_rows(lines: Sequence[str]) -> list[str]:
    rows: list[str] = []
    gap = 0
    for line in reversed(lines[-_MENU_LINES:]):
        gap = 0 if _is_option(line) else gap + 1
        if gap > 2 or (gap and rows and line.endswith("?")):
            break
        if not gap:
            rows.insert(0, line)
            if (option := cues.OPTION.match(line)) and (option["number"] or "").strip(" .)") == "1":
                break
    return rows


def _menu(lines: Sequence[str]) -> list[str]:
    options = map(cues.OPTION.match, _menu_rows(lines))
    return [option["label"].partition("  ")[0] for option in options if option]


def _is_choice(lines: Sequence[str], menu: Sequence[str]) -> bool:
    """A list is a menu if it has a cursor and a heading, or offers both a yes and a no."""
    if len(menu) < 2 or not _is_option(lines[-1]):
        return False
    rows = _menu_rows(lines)
    cursors = sum(bool(option["cursor"]) for row in rows if (option := cues.OPTION.match(row)))
    # With a border above it and no question, it is a list being typed into an input box.
    being_typed = len(lines) > len(rows) and cues.BORDER.match(lines[-len(rows) - 1])
    return (cursors == 1 and not being_typed) or _offers_both(menu)


def _buttons(line: str) -> list[str]:
    """Choices side by side."""
    cells = [cell.strip() for cell in line.split("  ") if cell.strip()]
    buttons = [cell for cell in cells if cues.AGREES.match(cell) or cues.DECLINES.match(cell)]
    return buttons if _offers_both(buttons) and max(map(len, buttons)) < 40 else []


def _offers_both(options: Sequence[str]) -> bool:
    return any(map(cues.AGREES.match, options)) and any(map(cues.DECLINES.match, options))


def _question(above: Sequence[str]) -> str:
    """The nearest line that asks something, or else the nearest that says something."""
    rows = _menu_rows(above)
    text = [line.partition("  ")[0] for line in map(str.strip, above[-2 * _MENU_LINES :])]
    taken = {row.strip().partition("  ")[0] for row in rows}
    said = [line for line in text if line not in taken and any(map(str.isalpha, line))]
    asking = [line for line in said if line.endswith("?") or cues.ASKS_LEAVE.search(line)]
    return (asking or [line for line in said if not cues.FOOTER.search(line)] or [""])[-1]
