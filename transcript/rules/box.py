"""Find an agent's input box: the conversation is above it, and the footer below."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import takewhile

from transcript.rules import cues, layout
from transcript.rules.agents import Agent
from transcript.screen.frame import Screen

_FOOTER_LINES = 40
_PLAIN_FOOTER_LINES = 8  # under a box that has no prompt to prove it
_MESSAGE_LINES = 8  # of a draft that is not indented
# Between two borders, these also start the line on which the user types.
_MODE_PROMPT = cues.pattern(r"[ ]*[!*#$](?:[ ]+(?P<typed>.*))?$")


@dataclass(frozen=True, slots=True)
class Box:
    top: int  # its first row
    end: int  # the row after its last
    shape: str  # in plain words
    typed: str = ""
    firm: bool = True  # its shape could be little else
    draft: str = ""

    def surround(self, lines: Sequence[str]) -> list[str]:
        """Where a status may stand: in the borders, beside the prompt's text, and in the footer."""
        borders = [line for line in lines[self.top : self.end] if cues.BORDER.match(line)]
        return [*borders, *self.typed.split("  ")[1:], *lines[self.end :]]


def with_draft(found: Box, lines: Sequence[str], screen: Screen, agent: Agent) -> Box:
    """The box with all that is typed in it, a line for each row. A placeholder is nothing."""
    top, end, drawn = found.top, found.end, cues.live_as_drawn(screen)
    if end == top + 1:  # no border closes it
        more = takewhile(lambda line: not cues.is_furniture(line), lines[end:])
        typed = [found.typed, *more] if found.typed or found.firm else []
    elif cues.BORDER.match(lines[top]):
        typed = list(lines[top + 1 : end - 1])
        # A `!` is kept, since it makes the rest a shell's command.
        if typed and (cues.INPUT_PROMPT.match(typed[0]) or typed[0].lstrip().startswith("* ")):
            typed[0] = found.typed
        elif lines[end - 1].startswith("╰─ "):  # the last row is written in the border
            typed.append(found.typed)
    else:  # only a side marks its rows, which it may share with a sidebar
        width, column = len(layout.text(drawn[end - 1])), layout.margin(drawn[top]).column
        hidden = len(screen.lines) - len(lines)
        while top and top + hidden not in screen.apart and layout.margin(drawn[top - 1]).boxed:
            top -= 1
        rows = ((lines[row], layout.text(drawn[row])) for row in range(top, found.top))
        typed = [
            line.partition("  ")[0] if len(shown) > width else line
            for line, shown in rows
            if shown[column:width].strip()
        ]
    text = "\n".join(map(str.strip, typed)).strip()
    hint = text.startswith("[placeholder") or agent.placeholder.search(text)
    return replace(found, top=top if text else found.top, draft="" if hint else text)


def find(lines: Sequence[str]) -> Box | None:
    """The lowest box, since any above it is history."""
    return _lowest(tuple(lines))


@lru_cache(1)  # several rules ask about the same screen
def _lowest(lines: Sequence[str]) -> Box | None:
    lowest = range(len(lines) - 1, max(-1, len(lines) - 1 - _FOOTER_LINES), -1)
    # An agent that exits leaves its box behind, and the shell goes on under it.
    rows = list(takewhile(lambda row: not cues.ENTERED_COMMAND.match(lines[row]), lowest))
    if labelled := next(filter(None, (_under_its_status(lines, row) for row in rows)), None):
        return labelled
    prompted = next(filter(None, (_at_prompt(lines, row) for row in rows)), None)
    border = next((row for row in rows if cues.BORDER.match(lines[row])), None)
    if border is None or (prompted and border <= prompted.end):
        return prompted
    plain = _closed_by(lines, border)
    return plain if plain and (plain.firm or not prompted) else prompted


def _under_its_status(lines: Sequence[str], top: int) -> Box | None:
    """A box with a status in its top border, and nothing under it but completions."""
    if not (lines[top].startswith("╭") and any(map(str.isalpha, lines[top]))):
        return None
    below = range(top + 1, len(lines))
    bottom = next((row for row in below if cues.BORDER.match(lines[row])), None)
    if bottom is None or not (bottom == top + 1 or cues.USAGE.search(lines[top])):
        return None
    typed = lines[bottom].strip("╰─╯ ")
    if bottom < len(lines) - 1 and not typed.startswith(("/", "@")):
        return None
    return Box(top, bottom + 1, "a box with a status in its border", typed)


def _at_prompt(lines: Sequence[str], row: int) -> Box | None:
    prompt = cues.INPUT_PROMPT.match(lines[row])
    if not (found := prompt or _MODE_PROMPT.match(lines[row])):
        return None
    typed, below = found["typed"] or "", lines[row + 1 :]
    if row and _is_frame(lines[row - 1]) and (length := _message_length(below)) is not None:
        footer = below[length + 1 :]
        if prompt or any(cues.is_footer(line) or cues.is_indented(line) for line in footer[:1]):
            # Some agents frame each sent message too, and their answer follows it.
            answered = typed and footer and cues.BULLET.match(footer[0])
            buried = sum(map(_is_output, footer)) > _PLAIN_FOOTER_LINES // 2
            firm = not (answered or buried) or cues.is_footer(footer[-1])
            return Box(row - 1, row + length + 2, "a prompt between two borders", typed, firm)
    if not prompt:
        return None
    if not below:
        empty = not typed or typed.startswith("[placeholder")
        return Box(row, row + 1, "a prompt on the last line", typed, firm=empty)
    if any(map(cues.is_footer, below)) and not any(map(_is_output, below)):
        return Box(row, row + 1, "a prompt above a footer", typed)
    # The other sigils also start a shell's command, or a quotation.
    unmistakable = not typed or lines[row].startswith("›")
    if unmistakable and len(below) <= _PLAIN_FOOTER_LINES and not any(map(_is_output, below)):
        return Box(row, row + 1, "a prompt near the bottom", typed, firm=False)
    return None


def _is_frame(line: str) -> bool:
    return bool(cues.BORDER.match(line)) and line != "---"


def _is_a_mode(line: str) -> bool:
    """Such as `Build · a model`, on the last row of a box that has only a side."""
    other = cues.is_indented(line) or cues.NAMES_A_KEY.search(line) or cues.TURN_OVER.match(line)
    return " · " in line and not other


def _is_output(line: str) -> bool:
    if cues.DETAIL.match(line) or cues.BULLET.match(line):
        return True
    return not ("  " in line or cues.is_furniture(line))


def _message_length(below: Sequence[str]) -> int | None:
    """How many more lines the draft has, if a border closes it."""
    for length, line in enumerate(below):
        if _is_frame(line):  # under a mode, it closes another box, which has no prompt
            return None if length and _is_a_mode(below[length - 1]) else length
        too_long = length >= _MESSAGE_LINES and not cues.is_indented(line)
        if too_long or cues.BULLET.match(line) or cues.DETAIL.match(line):
            break
    return None


def _closed_by(lines: Sequence[str], border: int) -> Box | None:
    """A box with no prompt in it, known by its bottom border and the footer under that."""
    above, footer = lines[:border], lines[border + 1 :]
    if not above or len(footer) > _PLAIN_FOOTER_LINES:
        return None
    if not any(map(cues.is_footer, footer)) or cues.BULLET.match(footer[0]):
        return None
    of_an_agent = any(cues.KEY_HINT.search(line) or cues.USAGE.search(line) for line in footer)
    if not of_an_agent and any(map(_is_output, footer)):
        return None
    if cues.BORDER.match(above[-1]):
        return Box(border - 1, border + 1, "an empty box above a footer", firm=of_an_agent)
    if _is_a_mode(above[-1]):
        return Box(border - 1, border + 1, "a box that ends with its mode")
    nearby = range(border - 1, max(-1, border - 2 - _MESSAGE_LINES), -1)
    top = next((row for row in nearby if _is_frame(lines[row])), border)
    return Box(top, border + 1, "a border above a footer", firm=False)
