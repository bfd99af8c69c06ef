"""The open step of a form that is drawn beside a rail, as clack draws it.

◇  A step that has been answered
│  its answer
◆  The open step, with ▲ for its mark if the last answer was refused
│  ● Yes / ○ No
└
"""

from collections.abc import Sequence
from dataclasses import replace

from transcript.rules import cues, layout, menus, questions, wording
from transcript.rules.finding import Extent, Finding, Option, Question, recognised_if
from transcript.rules.rows import Row
from transcript.screen.line_cleaning import RULE


def find(rows: Sequence[Row]) -> Finding | None:
    if not rows or not _edge(rows[-1]).startswith("└"):
        return None
    end = len(rows) - 1
    top = next((row for row in reversed(range(end)) if not _edge(rows[row]).startswith("│")), 0)
    # Words after the corner are a complaint, or else the form's last words.
    is_open = _edge(rows[-1]) == "└"
    if not rows[top].line.lstrip().startswith("◆ " if is_open else "▲ "):
        return None
    inside = [row for row in rows[top + 1 : end] if row.line != RULE]
    if not (is_open or inside):
        return None
    prompt = wording.of_line([row.line for row in rows[:top]], rows[top].line.lstrip(" ◆▲"))
    asked = _question(prompt, inside)
    sure = is_open and inside and (asked.options or asked.kind != "menu")
    extent = Extent(top, top + 1, top + 1)
    return Finding(
        "waiting", prompt, ("an open step of a form",), recognised_if(sure), asked, extent
    )


def _edge(row: Row) -> str:
    return layout.text(row.drawn or row.line).strip()


def _question(prompt: str, inside: Sequence[Row]) -> Question:
    choices = [row for row in inside if row["radio"] or row["cursor"] == "● "]
    if not choices:
        masked = any(set(row.line) - set("_█") in ({"▪"}, {"•"}, {"*"}) for row in inside)
        secret = masked or questions.names_a_secret(prompt)
        return Question(prompt, kind="password" if secret else "line")
    if len(choices) == 1 and " / " in choices[0].line:
        choices = [Row(cell) for cell in choices[0].line.split(" / ")]
        return replace(_menu(prompt, choices), kind="buttons")
    # With ticks, only a colour shows the cursor.
    ticks = any(row["radio"].startswith(("◻", "◼")) for row in choices)
    scrolls = any(row.line == "..." or menus.tells_of_more(row.line) for row in inside)
    said = inside[: inside.index(choices[0])]  # the rest of a long question, or a search
    more = [row.line for row in said if not (cues.DIFF.match(row.line) or row.line.endswith("_"))]
    prompt, _ = wording.of_menu([prompt, *more])
    return replace(_menu(prompt, choices), scrolls=scrolls, checkboxes=ticks)


def _menu(prompt: str, choices: Sequence[Row]) -> Question:
    """A hint in brackets is shown only beside the option at the cursor, so it is left out."""
    labels = [row.text.rpartition(" (")[0] if row.text[-1] == ")" else "" for row in choices]
    labels = [short or row.text for short, row in zip(labels, choices, strict=True)]
    if len(set(labels)) < len(labels):
        labels = [row.text for row in choices]
    return Question(prompt, tuple(map(Option, labels)), menus.selected(choices), "menu")
