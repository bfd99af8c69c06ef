"""The selected pane: its question, its recent events and the bottom of its screen."""

import time
from itertools import zip_longest

from rich.text import Text

from transcript.cli.output import plain
from transcript.cli.view import words
from transcript.watch.rows import DialogRow, PaneRow, span

_SCREEN_WIDTH = 123  # a pane of 120 columns, and its margin
_SIDE_BY_SIDE = _SCREEN_WIDTH + 40
_HEADLINE_LINES = 2


def lines(row: PaneRow, position: str, screen: str, width: int, height: int) -> list[Text]:
    """The question gets the room that it needs, and the screen most of the rest."""
    heading, height = _heading(row, position, width), height - 1
    if width >= _SIDE_BY_SIDE:
        left = min(width - _SCREEN_WIDTH, width // 3)
        asked = _question(row, left, height)
        said = [*asked, Text(), *_history(row, left, height - len(asked) - 1)]
        pairs = zip_longest(said, _bottom(screen, height), fillvalue=Text())
        return [heading, *(Text.assemble(words.fitted(a, left), " ", b) for a, b in pairs)]
    asked = _question(row, width, height)
    said = [*asked, *_history(row, width, (height - len(asked)) // 3)]
    return [heading, *said, *_bottom(screen, height - len(said))]


def _heading(row: PaneRow, position: str, width: int) -> Text:
    worked = f"worked {span(row['worked_s'])}" if row["finished"] else None
    names = row["window"], row["agent"] or row["command"], words.folder(row), worked, row["title"]
    about = dict.fromkeys(filter(None, names))
    heading = Text.assemble(("── ", "dim"), plain(words.name(row), "bold"), " ")
    heading += plain(f"{' · '.join(about)} ")
    end = Text(f" {position} ──", "dim")
    room = width - end.cell_len
    return words.fitted(heading + Text("─" * (room - heading.cell_len), "dim"), room) + end


def _question(row: PaneRow, width: int, height: int) -> list[Text]:
    """Or the headline, which the list may have cut, if nothing is asked."""
    if dialog := row["dialog"]:
        options = _options(dialog, width)
        prompt = words.wrapped(dialog["prompt"], width, "bold yellow")
        if len(prompt) + len(options) > height:
            cut = Text("Space shows the rest of the question", "reverse")
            return [*[*prompt, *options][: height - 1], cut]
        return [*prompt, *options]
    if row["question"]:  # only the model sees it, so its options are not offered
        prompt = words.wrapped(row["question"]["prompt"], width, "yellow")
        return [*prompt, Text("Enter jumps to the pane, to answer there", "dim")]
    return words.wrapped(row["headline"], width, "bold")[:_HEADLINE_LINES]


def _options(dialog: DialogRow, width: int) -> list[Text]:
    """On one line if they fit."""
    if why := dialog["obstacle"]:
        return words.wrapped(f"Enter jumps to the pane, since {why}", width, "dim")
    if not dialog["options"]:
        return [Text("a types an answer", "dim")]
    options = [
        words.hanging(
            plain(f"[{option['number']}] " if option["number"] else "- ", "bold"),
            words.wrapped(option["label"] + " [cut]" * option["cut"], width - 5, "yellow"),
        )
        for option in dialog["options"]
    ]
    each = [line for option in options for line in option]
    together = Text("   ").join(each)
    return [together] if together.cell_len <= width else each


def _history(row: PaneRow, width: int, height: int) -> list[Text]:
    """The latest events, and above them as much of the summary as fits."""
    if height <= 0:
        return []
    events = [
        Text.assemble((_clock(event["at"]), "dim"), " ", plain(event["text"]))
        for event in row["recent_events"][-height:]
    ]
    labelled = f"Last summary: {row['summary']}"
    summary = words.wrapped(labelled, width, "italic") if row["summary"] else []
    return [*summary[: height - len(events)], *(words.fitted(line, width) for line in events)]


def _clock(at: float) -> str:
    return time.strftime("%H:%M", time.localtime(at))


def _bottom(screen: str, height: int) -> list[Text]:
    """Where the screen does not fit, its blank lines go first."""
    rows = screen.rstrip().split("\n")
    if len(rows) > height:
        rows = [row for row in rows if row.strip()][-height:] if height > 0 else []
    return [Text.assemble(("│ ", "dim"), plain(row)) for row in rows + [""] * (height - len(rows))]
