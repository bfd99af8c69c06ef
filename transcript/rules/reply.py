"""An agent's last reply, as it stands in the conversation above the input box.

Rows here keep their indentation and blank lines, since those tell where a reply starts and ends.
Most agents hang a reply from a bullet. With the others, it is what follows the last row that is
something else: the user's prompt, a tool's frame, or a gap.
"""

import re
import textwrap
from collections.abc import Sequence
from itertools import dropwhile, takewhile
from typing import NamedTuple

from rich.cells import cell_len, set_cell_size

from transcript.rules import box, cues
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


class Reply(NamedTuple):
    text: str
    has_start: bool = True  # or else the rows begin somewhere inside it
    is_latest: bool = True  # no prompt stands under it
    context: tuple[str, ...] = ()  # the rows above it, which tell it from one with the same text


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


def last_reply(rows: Sequence[str], agent: Agent) -> Reply:
    """Its text is empty if the agent has said nothing."""
    return _bulleted(rows, agent) or _unmarked(_without_closing_notices(rows, agent), agent)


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
    is_latest = True
    for row, line in reversed(list(enumerate(rows))):
        if _PROMPT.match(line) and _indent(line) <= 1:
            is_latest = False
            answer = next(filter(None, _after_prompt(rows[row:])), "")
            if answer and _PLAIN.match(answer.lstrip()):
                return None  # this agent's replies have no bullet
        is_said = _BULLET.match(line) and not _is_notice(line, agent)
        if is_said and (said := _speech(rows[row:], agent)):
            return _reply(said, rows[:row])._replace(is_latest=is_latest)
    return None


def _speech(rows: Sequence[str], agent: Agent) -> list[str]:
    """What hangs from the bullet on the first row, less a tool's call and its result."""
    first = _BULLET.sub(lambda bullet: " " * len(bullet[0]), rows[0], count=1)
    margin = _indent(first)
    hanging = takewhile(lambda row: _indent(row) >= margin or _PLAIN.match(row), rows[1:])
    rest = _without_closing_notices(list(hanging), agent)
    if all(_indent(row) >= margin for row in rest if row):
        rest = [row[margin:] for row in rest]
    said = [first.lstrip(), *rest]
    if _TOOL_CALL.match(first) or any(map(_TOOL_RESULT.match, said[1:2])):
        return list(dropwhile(lambda row: not row or _indent(row), dropwhile(bool, said)))
    return said


def _unmarked(rows: Sequence[str], agent: Agent) -> Reply:
    margin, fenced = _RIGHT_ALIGNED, False
    for row, line in reversed(list(enumerate(rows))):
        fenced ^= line.lstrip().startswith("```")
        if fenced:
            continue
        if _PROMPT.match(line) and _indent(line) < max(1, margin):
            # An agent may pin the prompt to the top row, above any part of a long reply.
            return _reply(_after_prompt(rows[row:]), rows[: row + 1])._replace(has_start=row > 0)
        # With a margin of one column and no marks at all, messages are two blank rows apart.
        is_gap = margin == 1 and not line and row > 0 and not rows[row - 1]
        if is_gap or _NOT_SPEECH.match(line):
            return _reply(rows[row + 1 :], rows[: row + 1])
        margin = min(margin, _indent(line)) if line else margin
    is_banner = any(
        _LOGO.search(row) or agent.marks.search(row) for row in [*filter(None, rows)][:3]
    )
    return Reply("") if is_banner else _reply(rows, [])._replace(has_start=False)


def _reply(rows: Sequence[str], above: Sequence[str]) -> Reply:
    text = textwrap.dedent("\n".join(rows)).strip("\n")
    return Reply(text, context=tuple(above))


def _after_prompt(rows: Sequence[str]) -> list[str]:
    """Less the prompt on the first row, and the rows that hang from it."""
    return list(dropwhile(_indent, rows[1:]))


def _indent(row: str) -> int:
    return len(row) - len(row.lstrip())


def _without_closing_notices(rows: Sequence[str], agent: Agent) -> list[str]:
    """Timings, tips and hints stand between a reply and the box."""
    kept = list(rows)
    while kept and (not kept[-1] or _is_notice(kept[-1], agent) or _is_by_the_box(kept[-1])):
        kept.pop()
    # A tip is glued to the last row, and may wrap.
    last_paragraph = takewhile(lambda row: kept[row], reversed(range(len(kept))))
    tip = next((row for row in last_paragraph if kept[row].lstrip().startswith("└ Tip:")), None)
    return kept[:tip]


def _is_notice(row: str, agent: Agent) -> bool:
    return bool(agent.notice.search(_as_the_rules_read(row)) or agent.reply_end.search(row))


def _is_by_the_box(row: str) -> bool:
    if row.endswith((*".!?:`┘",)):  # prose may hold a time, a path or a key's name too
        return False
    is_furniture = _indent(row) <= 1 and cues.is_furniture(_as_the_rules_read(row))
    return is_furniture or _indent(row) >= _RIGHT_ALIGNED or bool(cues.TURN_OVER.match(row))
