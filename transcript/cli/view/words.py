"""Short phrases and fitted text, for the view and for the lines that stand in for it in a pipe."""

from collections.abc import Iterable
from pathlib import Path

from rich.console import Console
from rich.text import Text

from transcript.cli.output import plain
from transcript.watch.rows import PaneRow, QuestionRow, span

_WRAPPER = Console()  # wrapping needs one, and prints nothing


def name(row: PaneRow) -> str:
    return f"{row['pane']} {row['place']}"


def folder(row: PaneRow) -> str:
    path = Path(row["folder"])
    at_home = path.is_relative_to(Path.home())
    return str("~" / path.relative_to(Path.home())) if at_home else row["folder"]


def headline(row: PaneRow, now: float) -> str:
    still = f"[no change for {span(now - row['changed_at'])}] " if row["stalled"] else ""
    return f"{still}{row['headline']}"


def age(row: PaneRow, now: float) -> str:
    """In tens of seconds after the first ten, so that a quiet view is seldom painted."""
    seconds = now - row["since"]
    return span(seconds if seconds < 10 else seconds // 10 * 10)


def question(asked: QuestionRow) -> str:
    prompt, options = asked["prompt"], asked["options"]
    obvious = [option.lower() for option in options] in ([], ["yes", "no"])
    return prompt if obvious else f"{prompt} [{' / '.join(options)}]".strip()


def fitted(text: Text, width: int) -> Text:
    """Exactly `width` cells."""
    text = text.copy()
    text.truncate(max(1, width), overflow="ellipsis", pad=True)
    return text


def wrapped(text: str, width: int, style: str = "") -> list[Text]:
    return list(plain(text, style).wrap(_WRAPPER, max(1, width)))


def hanging(label: Text, lines: Iterable[Text]) -> list[Text]:
    """`label` before the first line, and as much space before the others."""
    indent = " " * label.cell_len
    return [Text.assemble(indent if n else label, line) for n, line in enumerate(lines)]
