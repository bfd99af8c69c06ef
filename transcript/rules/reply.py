"""An agent's last reply, as it stands in the conversation above the input box.

Rows here keep their indentation and blank lines, since those tell where a reply starts: at the last
mark that stands to the left of its text, such as its own bullet or the user's prompt.
"""

import re
import textwrap
from collections.abc import Sequence
from itertools import dropwhile
from typing import NamedTuple

from rich.cells import cell_len, set_cell_size

from transcript.rules import box, cues
from transcript.rules.agents import Agent
from transcript.screen.line_cleaning import LineCleaning

_CONTEXT_ROWS = 40
_RIGHT_ALIGNED = 32  # columns, from which a last line is a hint beside the box
_AS_THE_RULES_READ = LineCleaning(redact=False).line
_SPEECH = re.compile(r" ?[⏺●•✦◆] +(?=\S)")
_USER = re.compile(r" {0,2}[>›❯] +\S")
_FRAME = re.compile(r" {0,2}(?:[┃╰▀]|─{20}|[^\w\s#*`|│├└┌+\-(\[\"'<$] )")  # or another bullet
_TOOL = re.compile(r" *(?:\w+\(.*\)$|[⎿└] )")
_STEP = re.compile(r" {3,}[→←✱⚙▣] +[A-Z]")  # set in line with the text
_LOGO = re.compile(r"[▀-▟]{2}")


class Reply(NamedTuple):
    text: str
    has_start: bool = True  # or else the rows begin somewhere inside it
    context: tuple[str, ...] = ()  # the rows above it, which tell it from one with the same text


def conversation(rows: Sequence[str]) -> list[str]:
    """The rows above the input box, less any sidebar."""
    filled = [row for row, line in enumerate(rows) if _AS_THE_RULES_READ(line)][-100:]
    found = box.find([_AS_THE_RULES_READ(rows[row]) for row in filled])
    if found is None:
        return list(rows)
    top, bottom = filled[found.top], rows[filled[found.end - 1]]
    if not bottom.lstrip().startswith("╹"):
        return list(rows[:top])
    # This box has a side and no top, and is as wide as the conversation.
    above = [
        set_cell_size(line, cell_len(bottom.partition("▀ ")[0]) + 1).rstrip() for line in rows[:top]
    ]
    while above and above[-1].lstrip().startswith("┃"):
        above.pop()
    return above


def last_reply(rows: Sequence[str], agent: Agent) -> Reply:
    """Its text is empty if the conversation ends with something else, such as the user's prompt."""
    rows = _without_closing_notices(rows, agent)
    margin, fenced = _RIGHT_ALIGNED, False
    for row in reversed(range(len(rows))):
        line, below, above = rows[row], rows[row + 1 :], rows[max(0, row - _CONTEXT_ROWS) : row]
        indent = len(line) - len(line.lstrip())
        fenced ^= line.lstrip().startswith("```")
        if not line:
            # An agent that marks nothing leaves two blank rows between messages.
            if margin <= 1 and not fenced and above[-1:] == [""]:
                return _reply(below, above)
        elif indent < margin and (bullet := _SPEECH.match(line)):
            said = [" " * bullet.end() + line[bullet.end() :], *below]
            is_tool = _TOOL.match(said[0]) or any(
                map(_TOOL.match, [each for each in below[:1] if each.lstrip()[:1] in "⎿└"])
            )
            return _reply(_after_a_blank(said) if is_tool else said, above)
        elif (indent < margin or indent == 0) and not fenced and _USER.match(line):
            # An agent may pin the prompt to the top row, above any part of a long reply.
            return _reply(_after_a_blank(below), [*above, line])._replace(has_start=row > 0)
        elif (indent < margin and _FRAME.match(line)) or _STEP.match(line):
            return _reply(below, [*above, line])
        else:
            margin = min(margin, indent)
    is_banner = any(_LOGO.search(line) or agent.notice.search(line.lstrip()) for line in rows[:5])
    return Reply("") if is_banner else _reply(rows, [])._replace(has_start=False)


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


def _reply(rows: Sequence[str], above: Sequence[str]) -> Reply:
    return Reply(textwrap.dedent("\n".join(rows)).strip("\n"), context=tuple(above))


def _after_a_blank(rows: Sequence[str]) -> list[str]:
    return list(dropwhile(bool, rows))


def _without_closing_notices(rows: Sequence[str], agent: Agent) -> list[str]:
    """Timings, tips and hints stand between a reply and the box."""
    kept = list(rows)
    while kept and (not kept[-1] or _is_notice(kept[-1], agent)):
        kept.pop()
    return kept


def _is_notice(row: str, agent: Agent) -> bool:
    line, indent = _AS_THE_RULES_READ(row), len(row) - len(row.lstrip())
    if not line or row.lstrip().startswith("└─"):  # the bottom of a table
        return False
    if _SPEECH.match(row):
        return bool(agent.notice.search(line))
    is_tip = cues.TIP.match(line) and not line.lstrip()[0].isalpha()
    signs_off = cues.TURN_OVER.match(line) and not line.endswith((".", "!"))
    by_the_box = indent <= 1 and cues.is_furniture(line) and not line.endswith((*".!?:`",))
    return bool(
        is_tip
        or signs_off
        or by_the_box
        or indent >= _RIGHT_ALIGNED
        or agent.reply_end.search(line)
    )
