"""The list of panes: their order, the filter, and a line for each."""

from collections.abc import Iterable, Sequence

from rich.cells import cell_len
from rich.text import Text

from transcript.cli.output import COLOURS, plain
from transcript.cli.view import words
from transcript.watch.rows import PaneRow, Status, counts, state_word

_GAUGE = 5
_ROOMY = 110  # columns, from which there is room for titles and gauges


def matches(row: PaneRow, wanted: str) -> bool:
    """Whether each word is somewhere in what the row says."""
    names = (
        words.name(row),
        row["window"],
        row["title"] or "",
        row["command"],
        words.folder(row),
        row["agent"] or "",
    )
    said = " ".join((*names, _state(row), row["activity"], row["headline"])).casefold()
    return all(word in said for word in wanted.casefold().split())


def tally(status: Status) -> Text:
    found = counts(status).items()
    return Text(", ").join(Text(f"{n} {word}", COLOURS.get(word, "dim")) for word, n in found)


def why_empty(status: Status | None) -> str:
    if status and status["panes"]:
        return "No pane matches. Esc clears the filter."
    return "Looking..." if status is None or status["unclassified"] else "No panes to watch."


class Table:
    """Columns that fit these rows into this width."""

    def __init__(self, rows: Sequence[PaneRow], width: int, cap_tokens: int) -> None:
        def widest(heading: str, texts: Iterable[str], most: int) -> int:
            return max(len(heading), min(most, max(map(cell_len, texts), default=0)))

        self._cap_tokens, roomy = cap_tokens, width >= _ROOMY
        titles = [row["title"] for row in rows if row["title"]]
        widths = {
            "PANE": widest("PANE", map(words.name, rows), width // 5),
            "WINDOW": widest("WINDOW", (row["window"] for row in rows), width // 8),
            "FOLDER": widest("FOLDER", map(_folder_name, rows), width // 8),
            "STATE": len("finished*"),
            " FOR": 4,
            "DOING": 0,
            **({"TITLE": widest("TITLE", titles, width // 5)} if roomy and titles else {}),
            **({"CACHE": len("warm ") + _GAUGE * roomy} if any(r["cache"] for r in rows) else {}),
        }
        widths["DOING"] = max(10, width - sum(widths.values()) - len(widths) + 1)
        self._widths = widths

    def headings(self) -> Text:
        cells = (words.fitted(Text(heading), width) for heading, width in self._widths.items())
        return Text(" ", "bold").join(cells)

    def line(self, row: PaneRow, now: float) -> Text:
        filled = min(_GAUGE, -(-_GAUGE * row["transcript_tokens"] // self._cap_tokens))
        gauge = (
            "█" * filled + "░" * (_GAUGE - filled) if self._widths.get("CACHE", 0) > _GAUGE else ""
        )
        by_rules = "~ " if row["source"] == "fallback" else ""
        cells = {
            "PANE": plain(words.name(row)),
            "WINDOW": plain(row["window"]),
            "FOLDER": plain(_folder_name(row)),
            "STATE": Text(_state(row), COLOURS[state_word(row)]),
            " FOR": Text(f"{words.age(row, now):>4}"),
            "DOING": plain(by_rules + words.headline(row, now)),
            "TITLE": plain(row["title"] or "", "dim"),
            "CACHE": Text(f"{row['cache']} {gauge}", "dim"),
        }
        return Text(" ").join(words.fitted(cells[key], n) for key, n in self._widths.items())


def _folder_name(row: PaneRow) -> str:
    return words.folder(row).rpartition("/")[2] or row["folder"]


def _state(row: PaneRow) -> str:
    """A star marks what has not been seen, so that it shows without colour too."""
    return state_word(row) + "*" * row["unseen"]
