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

_MORE = "..."  # in place of the options that do not fit


def find(rows: Sequence[Row]) -> Finding | None:
    if not rows or not _edge(rows[-1]).startswith("└"):
        return None
    end = len(rows) - 1
    top = next((row for row in reversed(range(end)) if not _edge(rows[row]).startswith("│")), 0)
    # Words after the corner are a complaint, or else the form's last words.
    is_open = _edge(rows[-1]) == "└"
    if not rows[top].line.lstrip().startswith("◆ " if is_open else "▲ "):
        return None
    inside = rows[top + 1 : end]
    if not (is_open or inside):
        return None
    choices = [row for row in inside if row["radio"] or row["cursor"] == "● "]
    # A long question goes on beside the rail, down to its options or to what is typed.
    more = inside[: inside.index(choices[0])] if choices else inside[:-1]
    said = [row.line for row in more if row.line != _MORE]
    first = wording.of_line([row.line for row in rows[:top]], rows[top].line.lstrip(" ◆▲"))
    prompt, body = wording.of_menu([first, *said])
    asked = _menu(prompt, choices, inside) if choices else _field(prompt, inside)
    under = top + 1 + len(said)
    grade, extent = recognised_if(is_open and inside), Extent(top, under, under)
    evidence = ("an open step of a form",)
    return Finding("waiting", prompt, evidence, grade, replace(asked, body=body), extent)


def _edge(row: Row) -> str:
    """Cleaning drops the rail, and makes a rule of its corner."""
    if row.drawn:
        return layout.text(row.drawn).strip()
    is_a_step = row.line[1:3] == "  " or cues.BORDER.match(row.line)
    return "└" if row.line == RULE else row.line if is_a_step else "│"


def _field(prompt: str, inside: Sequence[Row]) -> Question:
    masked = any(set(row.line) - set("_█") in ({"▪"}, {"•"}, {"*"}) for row in inside)
    return Question(
        prompt, kind="password" if masked or questions.names_a_secret(prompt) else "line"
    )


def _menu(prompt: str, choices: Sequence[Row], inside: Sequence[Row]) -> Question:
    in_a_row = len(choices) == 1 and " / ○ " in choices[0].line.replace("●", "○")
    if in_a_row:
        choices = [Row(cell) for cell in choices[0].line.split(" / ")]
    # A hint in brackets is shown only beside the option at the cursor, so it is left out.
    labels = [row.text.partition(" (")[0] for row in choices]
    if len(set(labels)) < len(labels):
        labels = [row.text for row in choices]
    return Question(
        prompt,
        tuple(map(Option, labels)),
        menus.selected(choices),
        "buttons" if in_a_row else "menu",
        scrolls=any(row.line == _MORE for row in inside),
        checkboxes=any(row["radio"].startswith(("◻", "◼")) for row in choices),
    )
