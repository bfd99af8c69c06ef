"""Word a dialog's question so that it says what is being approved."""

from collections.abc import Sequence
from itertools import dropwhile, groupby, takewhile

from transcript.rules import cues, gist, layout, work
from transcript.rules.prompts import SHELL_PROMPT
from transcript.screen.frame import Screen
from transcript.screen.line_cleaning import CUT, RULE

_MOST_SECTIONS = 3
_COMMAND_LINES = 20  # above a question that is asked on one line

_TITLE = cues.pattern(r"""
    \W*(?:\w+[ ])?(?:permission|approval|action|confirmation)[ ](?:required|needed) | \?[ ]+\w""")
_REFERS_BACK = cues.pattern(
    r"\b(?:proceed|continue|sure|this|these|commands?|file|value|answer)\b|^\W*$"
)
_SPECIFIC = cues.pattern(r"""\d|\w\.\w|/\w+/|["`]|[ ]'""")


def is_asking(line: str) -> bool:
    return line.partition("  (")[0].endswith(("?", "？")) or bool(_TITLE.match(line))


def of_menu(lines: Sequence[str], *, cut: bool = False) -> tuple[str, tuple[str, ...]]:
    """The prompt, and all the text, of a dialog that has these lines above its options."""
    body = [CUT] * cut + [line for line in lines if _TITLE.match(line) or not _is_border(line)]
    # A diff is too long for a prompt, but a line of a command may look like one.
    said = (
        CUT if cues.DIFF.match(line) and gist.harm(line) < gist.DESTROYS else _text(line)
        for line in body
    )
    worded = groupby(line for line in said if any(map(str.isalnum, line)))
    return gist.of([line for line, _ in worded]), tuple(map(_text, body))


def of_line(above: Sequence[str], question: str) -> str:
    """A question such as "Proceed?" is about the line before it, unless that ran the command."""
    vague = _REFERS_BACK.search(question) and not _SPECIFIC.search(question)
    about = list(takewhile(_is_output, reversed(above[-_COMMAND_LINES:])))[::-1] if vague else []
    # It may be about more lines than one, so start from the first that could do harm.
    start = next((n for n, line in enumerate(about) if gist.harm(line) == gist.DESTROYS), -1)
    return gist.of([line.strip() for line in (*about[start:], question) if line.strip()])


def _is_output(line: str) -> bool:
    entered = SHELL_PROMPT.match(line) or line.startswith(("┌ ", "◇ "))
    return not (entered or _is_history(line) or cues.BORDER.match(line))


def starts_off_screen(screen: Screen, rows: int) -> bool:
    """Whether a dialog whose text is the first `rows` live lines began above them."""
    lines, drawn = cues.live(screen.lines), cues.live_as_drawn(screen)
    if _starts_midway(lines[:rows], drawn):
        return True
    if _is_border(lines[0]) or is_asking(lines[0]) or _is_history(lines[0]):
        return False
    open_box = layout.margin(drawn[0]).boxed and any(map(_is_border, lines[rows:]))
    return open_box or bool(screen.scrollback) or len(screen.lines) > len(lines)


def _starts_midway(above: Sequence[str], drawn: Sequence[str]) -> bool:
    """In a diff or a command, which is drawn further in than what is asked about it."""
    if not above or _is_border(above[0]):
        return False
    deeper = layout.margin(drawn[0]).column > layout.margin(drawn[len(above) - 1]).column
    return (deeper and any(map(str.isalnum, above[0]))) or bool(cues.DIFF.match(above[0]))


def top_of(above: Sequence[str], drawn: Sequence[str], edge: layout.Margin) -> tuple[int, bool]:
    """The row at which a dialog starts, and whether a border marks it.

    `edge` is the margin of its options. A command may hold lines that look like a border, a title
    or the conversation, but those are drawn further in, or inside the dialog's box.
    """
    top, sections = len(above), 0  # of the text that borders have fenced off so far
    for row in reversed(range(len(above))):
        line, margin = above[row], layout.margin(drawn[row])
        if margin.column > edge.column + 1 and margin.boxed == edge.boxed:
            continue
        if _TITLE.match(line):
            return row, False
        if _is_border(line):
            fenced = not all(map(_is_border, above[row:top]))
            top, sections = row, sections + fenced
            # A question that stands alone is about what is fenced off above it.
            if sum(map(_starts_a_sentence, above[top:])) > 1 or sections == _MOST_SECTIONS:
                return top, not margin.boxed and margin.column <= edge.column
        elif not (edge.boxed and margin.boxed) and _ends_the_conversation(above, row):
            return (top if sections else _under(above, row)), False
    if _starts_midway(above, drawn):
        return 0, False
    return (top if sections else _under(above, -1)), False


def _is_border(line: str) -> bool:
    return bool(cues.BORDER.match(line)) and line.strip() != "---"  # that is part of a command


def _starts_a_sentence(line: str) -> bool:
    return not (cues.DIFF.match(line) or line[0].islower() or line == RULE)


def _ends_the_conversation(above: Sequence[str], row: int) -> bool:
    if cues.BULLET.match(above[row]):
        # An agent indents what it says. So bullets under a plain line are a list in a command.
        before = next(dropwhile(cues.BULLET.match, reversed(above[:row])), " ")
        if not (cues.is_indented(before) or _is_history(before) or cues.is_furniture(before)):
            return False
    return _is_history(above[row]) or bool(cues.ENTERED_COMMAND.match(above[row]))


def _under(above: Sequence[str], mark: int) -> int:
    """Where a dialog starts, with no border between it and the conversation's last mark."""
    rows = range(mark + 1, len(above))
    if any(map(cues.DETAIL.match, above[max(0, mark) : mark + 2])):  # a tool's result hangs there
        rows = range(next((n for n in rows if not cues.is_indented(above[n])), mark + 1), rows.stop)
    asking = next((row for row in rows[:-1] if is_asking(above[row])), None)
    if asking is not None:  # the question comes first, and its subject follows
        return asking
    # A diff's heading names its file.
    return max(0, mark) if rows and cues.DIFF.match(above[rows.start]) else rows.start


def _is_history(line: str) -> bool:
    if is_asking(line):
        return False
    marked = cues.BULLET.match(line.lstrip()) or cues.DETAIL.match(line) or work.is_spinner(line)
    return bool(marked or cues.TURN_OVER.match(line) or line.startswith(("❯ ", "› ", "> ")))


def _text(line: str) -> str:
    cells = cues.FIRST_KEY_HINT.sub("", line).strip().lstrip("?⏺●•◆△╭─ ").rstrip("─╮ ").split("  ")
    return " ".join(
        [cells[0], *(cell for cell in cells[1:] if not cues.is_footer(cell) or "/" in cell)]
    )
