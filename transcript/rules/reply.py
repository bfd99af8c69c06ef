"""An agent's last reply, as it stands in the conversation above the input box.

Rows here keep their indentation and blank lines, since those tell where a reply starts and ends.
Most agents hang a reply from a bullet. With the others, it is what follows the last row that is
something else: the user's prompt, a tool's frame, or a gap. What stands under the reply tells how
the turn ended.
"""

import re
import textwrap
from collections.abc import Collection, Sequence
from itertools import dropwhile, pairwise, takewhile
from typing import NamedTuple

from rich.cells import cell_len, set_cell_size

from transcript.rules import box, cues, failures, work
from transcript.rules.agents import Agent
from transcript.screen.line_cleaning import LineCleaning

_BOX_ROWS = 500  # from the bottom, of which most may be blank
_RIGHT_ALIGNED = 32  # columns, from which a last row is a hint beside the box
_as_the_rules_read = LineCleaning(redact=False).line

_BULLET = re.compile(r"(?:•| ?[⏺●✦◆]) +(?=\S)")
_PROMPT = re.compile(r" {0,2}[>›❯] +\S")
_TOOL_CALL = re.compile(r" *\w+\(.*\)$")
_TOOL_RESULT = re.compile(r" *[⎿└] (?! *Tip:)")
_NOT_SPEECH = re.compile(r" {0,2}(?:[┃╰]|▀{20})| {3,}(?:[→←✱⚙▣] +[A-Z]|\+ Thought:)")
_PLAIN = re.compile(r"$| ?[^\Wℹ]|[-*#`|]")  # it starts with no mark of the agent's
_LOGO = re.compile(r"[▀-▟]{2}")
_SCROLLBAR = ("│", "┃", "█")
_ALERTS = ("ⓘ ", "ℹ ", "⚠ ", "✘ ", "✕ ", "■ ", "⎿ ")
_SURVEY_CHOICES = 3
# Agents wrap short of the pane's edge, and some at a width of their own.
_MARGINS, _NARROWEST_WRAP = 12, 60


class Reply(NamedTuple):
    text: str
    has_start: bool = True  # or else the rows begin somewhere inside it
    is_latest: bool = True  # no prompt stands under it
    context: tuple[str, ...] = ()  # the rows above it, which tell it from one with the same text
    under: tuple[str, ...] = ()  # the rows from it, or from a later prompt, to the box


def conversation(rows: Sequence[str]) -> list[str]:
    """The rows above the input box, less any sidebar or scrollbar."""
    bottom_rows = range(max(0, len(rows) - _BOX_ROWS), len(rows))
    lines = {row: line for row in bottom_rows if (line := _as_the_rules_read(rows[row]))}
    filled, found = list(lines), box.find(list(lines.values()))
    if found is None:
        return list(rows)
    above, bottom = list(rows[: filled[found.top]]), rows[filled[found.end - 1]]
    if bottom.lstrip().startswith("╹"):  # a box with a side and no top, as wide as the conversation
        width = cell_len(bottom.partition("▀ ")[0]) + 1
        above = [set_cell_size(row, width).rstrip() for row in above]
        while above and above[-1].lstrip().startswith("┃"):
            above.pop()
    elif all(row.endswith(_SCROLLBAR) for row in above if row) and any(
        row.lstrip() in _SCROLLBAR for row in above
    ):
        above = [row[:-1].rstrip() for row in above]
    return above


def last_reply(rows: Sequence[str], agent: Agent, red: Collection[str] = ()) -> Reply:
    """Its text is empty if the agent has said nothing. `red` has the rows that are drawn in red."""
    rows = _without_survey(rows)
    said = _bulleted(rows, agent)
    if not said:
        said = _unmarked(_without_closing_notices(rows, agent), agent)
        said = said if agent.reply_end else said._replace(text=_without_alerts(said.text, red))
    last, under = said.text.rpartition("\n")[2].strip(), list[str]()
    for row in rows[len(said.context) :]:
        if last and last in (row.strip(), _BULLET.sub("", row, count=1).strip()):
            under = []
        else:
            under.append(row)
    prompts = [row for row, line in enumerate(under) if _is_prompt(line)]
    return said._replace(under=tuple(_after_prompt(under[prompts[-1] :]) if prompts else under))


def interruption(said: Reply) -> str | None:
    """The row that says that the turn was cut short."""
    stops = (row for row in said.under if any(map(cues.INTERRUPTED.match, row.split(" · "))))
    return next(stops, None)


def unknown_row(said: Reply, agent: Agent) -> str | None:
    """The first row under the reply that is no tool's, no sign-off and no part of the box."""
    may_hang = False
    for row in filter(None, said.under):
        words = row.lstrip("│ ")
        if not words or (may_hang and len(row) - len(words) >= 2):
            continue
        if work.is_spinner(row):
            return row
        is_tool = _BULLET.match(row) or _NOT_SPEECH.match(row) or words.startswith("✓")
        is_by_the_box = _is_by_the_box(row) and not failures.hints_at_one(row[:_RIGHT_ALIGNED])
        if not (is_tool or is_by_the_box or _is_notice(row, agent) or "Tip:" in words[:8]):
            return row
        may_hang = not cues.BORDER.match(row)
    return None


def last_tool_result(said: Reply) -> str | None:
    """One that no words and no sign-off follow, as when a tool was stopped or refused."""
    after = takewhile(lambda row: not cues.TURN_OVER.match(row), reversed(said.under))
    return next(filter(_TOOL_RESULT.match, after), None)


def is_answered(said: Reply, agent: Agent) -> bool:
    """Whether words, a tool's call or a sign-off follow the last prompt."""
    signs = (_BULLET.match, cues.TURN_OVER.match, agent.reply_end.search)
    return bool(said.text and said.is_latest) or any(
        sign(row) for row in said.under for sign in signs
    )


def is_exact(said: Reply, columns: int) -> bool:
    """False if a line may have been broken for lack of room, numbered or indented."""
    lines, room = said.text.split("\n"), min(columns - _MARGINS, _NARROWEST_WRAP)
    is_wrapped = any(
        line and below and cell_len(f"{line} {below.split()[0]}") > room
        for line, below in pairwise(lines)
    )
    has_gutter = any(line.split()[0].isdecimal() for line in lines if line)
    blocks = said.text.split("```")[1::2]
    is_indented = any(block.partition("\n")[2].startswith(" ") for block in blocks)
    return said.has_start and not (is_wrapped or has_gutter or is_indented)


def joined(upper: Sequence[str], lower: Sequence[str]) -> list[str] | None:
    """Two overlapping pages of a conversation as one. None if they do not overlap.

    The top row and the last line of a page may be covered, so they are not compared.
    """
    end = max((row for row, line in enumerate(upper) if line), default=0)
    for shift in range(1, end):
        pairs = list(zip(upper[shift + 1 : end], lower[1:], strict=False))
        if all(ours == theirs for ours, theirs in pairs) and any(ours for ours, _ in pairs):
            return [*upper[: shift + 1], *lower[1:]]
    return None


def _bulleted(rows: Sequence[str], agent: Agent) -> Reply | None:
    """The last bullet that is speech, with the rows that hang from it."""
    is_latest, silence = True, None
    for row, line in reversed(list(enumerate(rows))):
        if _is_prompt(line):
            is_latest = False
            answers = _without_closing_notices(_after_prompt(rows[row:]), agent)
            answer = next((each for each in answers if each and not each.startswith("▀")), "")
            if answer and _PLAIN.match(answer.lstrip()):
                return silence  # this reply has no bullet
            if _BULLET.match(answer):  # only tools were called
                silence = silence or _reply([], rows[:row])
        is_said = _BULLET.match(line) and not (_is_notice(line, agent) or work.is_spinner(line))
        if is_said and (said := _speech(rows[row:], agent)):
            return _reply(said, rows[:row])._replace(is_latest=is_latest)
    return silence


def _speech(rows: Sequence[str], agent: Agent) -> list[str]:
    """What hangs from the bullet on the first row, less a tool's call and its result."""
    first = _BULLET.sub(lambda bullet: " " * len(bullet[0]), rows[0], count=1)
    margin = _indent(first)
    hanging = takewhile(lambda row: _indent(row) >= margin or _PLAIN.match(row), rows[1:])
    rest = _without_closing_notices(list(hanging), agent)
    if all(_indent(row) >= margin for row in rest if row):
        rest = [row[margin:] for row in rest]
    said = [first.lstrip(), *rest]
    has_result = any(map(_TOOL_RESULT.match, said[1:2])) and not first.endswith((*".!?",))
    if _TOOL_CALL.match(first) or has_result:
        return list(dropwhile(lambda row: not row or _indent(row), dropwhile(bool, said)))
    return list(takewhile(lambda row: not row.lstrip().startswith("⎿"), said))


def _unmarked(rows: Sequence[str], agent: Agent) -> Reply:
    margin, fenced = _RIGHT_ALIGNED, False
    for row, line in reversed(list(enumerate(rows))):
        fenced ^= line.lstrip().startswith("```")
        if fenced:
            continue
        if _PROMPT.match(line) and _indent(line) < max(1, margin):
            # An agent may pin the prompt to the top row, above any part of a long reply.
            said = _after_prompt(rows[row:])
            return _reply(said, rows[: len(rows) - len(said)])._replace(has_start=row > 0)
        # With a margin of one column and no marks at all, messages are two blank rows apart.
        is_gap = margin == 1 and not line and row > 0 and not rows[row - 1]
        if is_gap or _NOT_SPEECH.match(line):
            return _reply(rows[row + 1 :], rows[: row + 1])
        margin = min(margin, _indent(line)) if line else margin
    is_banner = any(
        _LOGO.search(row) or agent.marks.search(row) for row in [*filter(None, rows)][:3]
    )
    return _reply([], rows) if is_banner else _reply(rows, [])._replace(has_start=False)


def _without_alerts(text: str, red: Collection[str]) -> str:
    """Where a reply has no bullet, a colour, a mark or a rule sets the agent's notices apart."""
    paragraphs = text.split("\n\n")
    while paragraphs:
        first, *rest = map(str.strip, paragraphs[-1].strip().split("\n"))
        is_banner = rest and first.startswith("──")
        is_marked = first.startswith(_ALERTS) or cues.INTERRUPTED.fullmatch(first)
        is_status = len(paragraphs) == 1 and not rest and work.is_spinner(first)
        if not (first in red or is_banner or is_marked or is_status):
            break
        paragraphs.pop()
    return textwrap.dedent("\n\n".join(paragraphs)).rstrip()


def _without_survey(rows: Sequence[str]) -> Sequence[str]:
    """A survey ends with a question, and one row of choices such as `1: Bad`."""
    for row in reversed(range(1, len(rows))):
        keys = [cell.strip().rpartition(": ")[0] for cell in rows[row].split("  ") if cell]
        if len(keys) >= _SURVEY_CHOICES and all(map(str.isdecimal, keys)) and "?" in rows[row - 1]:
            turn = takewhile(lambda above: not _is_prompt(rows[above]), reversed(range(row)))
            bullets = [above for above in turn if _BULLET.match(rows[above])]
            # It hangs from a bullet of its own, unless that is the only one and so the reply's.
            return [*rows[: bullets[0] if bullets[1:] else row - 1], *rows[row + 1 :]]
        if _BULLET.match(rows[row]) or _is_prompt(rows[row]):
            break
    return rows


def _is_prompt(row: str) -> bool:
    return bool(_PROMPT.match(row)) and _indent(row) <= 1


def _reply(rows: Sequence[str], above: Sequence[str]) -> Reply:
    text = textwrap.dedent("\n".join(rows)).strip("\n")
    return Reply(text, context=tuple(above))


def _after_prompt(rows: Sequence[str]) -> list[str]:
    """Less the prompt on the first row, and the rows that hang from it."""
    return list(dropwhile(lambda row: _indent(row) and "⎿" not in row, rows[1:]))


def _indent(row: str) -> int:
    return len(row) - len(row.lstrip())


def _without_closing_notices(rows: Sequence[str], agent: Agent) -> list[str]:
    """Timings, tips and hints stand between a reply and the box."""
    kept = list(rows)
    while kept and (not kept[-1] or _is_notice(kept[-1], agent) or _is_by_the_box(kept[-1])):
        if _is_aligned_code(kept):
            break
        kept.pop()
    # A tip is glued to the last row, and may wrap.
    last_paragraph = takewhile(lambda row: kept[row], reversed(range(len(kept))))
    tip = next((row for row in last_paragraph if kept[row].lstrip().startswith("└ Tip:")), None)
    return kept[:tip]


def _is_aligned_code(rows: Sequence[str]) -> bool:
    """Whether the last row, though far to the right, lines up with a word of the one above."""
    *_, above, last = "", *rows
    column = _indent(last)
    is_under_a_word = column >= _RIGHT_ALIGNED and above[column : column + 1].strip()
    return bool(is_under_a_word) and not any(cues.is_furniture(row) for row in (above, last))


def _is_notice(row: str, agent: Agent) -> bool:
    return bool(agent.notice.search(_as_the_rules_read(row)) or agent.reply_end.search(row))


def _is_by_the_box(row: str) -> bool:
    if row.endswith((*".!?:`┘",)):  # prose may hold a time, a path or a key's name too
        return False
    is_furniture = _indent(row) <= 1 and cues.is_furniture(_as_the_rules_read(row))
    return is_furniture or _indent(row) >= _RIGHT_ALIGNED or bool(cues.TURN_OVER.match(row))
