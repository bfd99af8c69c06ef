"""Word a dialog's question so that it says what is being approved."""

from collections.abc import Sequence
from itertools import dropwhile, pairwise

from transcript.rules import cues, work
from transcript.rules.prompts import SHELL_PROMPT
from transcript.screen.line_cleaning import shorten

_PROMPT_CHARS = 400
_UNBOUNDED_LINES = 6  # to take when nothing marks where the dialog starts
_WRAPPED_CHARS = 30
_MOST_SECTIONS = 3
_FIRST_LINES, _LAST_LINES = 5, 2  # of a long dialog: what it is about, and what it asks

_TITLE = cues.pattern(r"""
    \W*(?:\w+[ ])?(?:permission|approval|action|confirmation)[ ](?:required|needed) | \?[ ]+\w""")
_REFERS_BACK = cues.pattern(
    r"\b(?:proceed|continue|sure|this|these|command|file|value|answer)\b|^\W*$"
)
_SPECIFIC = cues.pattern(r"""\d|\w\.\w|/\w+/|["`]|[ ]'""")


def is_asking(line: str) -> bool:
    return line.partition("  (")[0].endswith(("?", "？")) or bool(_TITLE.match(line))


def of_menu(above: Sequence[str]) -> tuple[str, tuple[str, ...]]:
    """The prompt, and all the dialog's text. Work that goes on above the dialog is in neither."""
    body = _body(above)
    said = list(dict.fromkeys(_text(line) for line in body if not cues.DIFF.match(line)))
    said = [line for line in said if any(map(str.isalnum, line))]
    if len(said) > _FIRST_LINES + _LAST_LINES:
        asking = [line for line in said[_FIRST_LINES:-_LAST_LINES] if is_asking(line)]
        said = [*said[:_FIRST_LINES], *asking[-1:], *said[-_LAST_LINES:]]
    return _join(said), tuple(map(_text, body))


def of_line(above: Sequence[str], question: str) -> str:
    """A question such as "Proceed?" is about the line before it, unless that ran the command."""
    before = "".join(above[-1:])
    vague = _REFERS_BACK.search(question) and not _SPECIFIC.search(question)
    if not (vague and before) or _is_history(before) or cues.BORDER.match(before):
        return question.strip()
    return (
        question.strip()
        if SHELL_PROMPT.match(before)
        else _join([before.strip(), question.strip()])
    )


def _body(above: Sequence[str]) -> list[str]:
    """Upwards to the dialog's top border or title, or else to the conversation."""
    body: list[str] = []
    section: list[str] = []
    sections = 0
    for line in reversed(above):
        if _TITLE.match(line):
            return [line, *section, *body]
        if cues.BORDER.match(line) and line.strip() != "---":  # that is part of a command
            body, sections, section = section + body, sections + bool(section), []
            # A question that stands alone is about what is fenced off above it.
            if sum(map(_starts_a_sentence, body)) > 1 or sections == _MOST_SECTIONS:
                return body
        elif _is_history(line):
            return body or _under(line, section)
        else:
            section.insert(0, line)
    return body or section[-_UNBOUNDED_LINES:]


def _starts_a_sentence(line: str) -> bool:
    return not (cues.DIFF.match(line) or line[0].islower())


def _under(history: str, section: list[str]) -> list[str]:
    """The dialog's part of the lines under the conversation's last mark, with no border between."""
    if cues.DETAIL.match(history):  # the indented lines are more of that tool's result
        section = list(dropwhile(cues.is_indented, section)) or section
    asking = next((row for row, line in enumerate(section) if is_asking(line)), len(section))
    if asking < len(section) - 1:  # the question comes first, and its subject follows
        return section[asking:]
    # A diff's heading names its file.
    return [history, *section] if section and cues.DIFF.match(section[0]) else section


def _is_history(line: str) -> bool:
    if is_asking(line):
        return False
    marked = cues.BULLET.match(line.lstrip()) or cues.DETAIL.match(line) or work.is_spinner(line)
    return bool(marked or cues.TURN_OVER.match(line) or line.startswith(("❯ ", "› ", "> ")))


def _text(line: str) -> str:
    cells = line.strip().lstrip("?⏺●•◆△╭─ ").rstrip("─╮ ").split("  ")
    return " ".join(
        [cells[0], *(cell for cell in cells[1:] if not cues.is_footer(cell) or "/" in cell)]
    )


def _join(lines: Sequence[str]) -> str:
    text = "".join(lines[:1])
    for previous, line in pairwise(lines):
        runs_on = previous.endswith((*".:?,",)) or (
            line[0].islower() and (len(previous) > _WRAPPED_CHARS or line.endswith("?"))
        )
        text += f" {line}" if runs_on else f" · {line}"
    return shorten(text, _PROMPT_CHARS)
