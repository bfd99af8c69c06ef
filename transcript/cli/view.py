"""Drawing a status: the live view, and the lines that stand in for it in a pipe."""

import time
from collections.abc import Sequence

from rich.text import Text

from transcript.cli.output import COLOURS, percent, plain, usd
from transcript.daemon.rows import ACTIVITY_ORDER, PaneEvent, PaneRow, QuestionRow, Status

_GAUGE = 5
_PLACE_MOST = 22
_CACHE_WIDTH = len("compacting ") + _GAUGE


def screen(status: Status, width: int, height: int, notices: Sequence[str] = ()) -> Text:
    """What does not fit goes: summaries first, then the panes that need their owner least."""
    rows = sorted(
        status["panes"], key=lambda row: (ACTIVITY_ORDER.index(row["activity"]), _age(row))
    )
    place = min(_PLACE_MOST, max([4, *(plain(_name(row)).cell_len for row in rows)]))
    doing = max(10, width - place - _CACHE_WIDTH - 15)
    header = _cells(["PANE", "STATE", " FOR", "DOING", "CACHE"], [place, 7, 4, doing, _CACHE_WIDTH])
    header.stylize("bold")
    footer = [Text(), *(plain(notice, "magenta") for notice in notices), *_footer(status)]
    room = height - 1 - len(footer)

    blocks = [_block(row, place, doing, status["cap_tokens"]) for row in rows]
    spare = room - sum(map(len, blocks))
    for row, block in zip(rows, blocks, strict=True):
        if row["summary"] and row["activity"] != "waiting" and spare > 0:
            block.append(plain(" " * (place + 1) + row["summary"], "dim italic"))
            spare -= 1
    if spare < 0:
        while blocks and sum(map(len, blocks)) >= room:
            blocks.pop()
        blocks.append([Text(f"and {len(rows) - len(blocks)} more", "dim")])
    body = [line for block in blocks for line in block]
    empty = status["problem"] or ("Looking..." if status["unclassified"] else "No panes to watch.")
    lines = [header, *(body or [plain(empty)]), *footer]
    for line in lines:
        line.truncate(width, overflow="ellipsis")
    return Text("\n", no_wrap=True).join(lines)


def event_line(row: PaneEvent) -> Text:
    said = {"closed": "", "summary": row["summary"] or ""}.get(row["event"], _headline(row))
    if (
        row["event"] == "verdict"
        and row["question"]
        and (asked := _question(row["question"])) != said
    ):
        said = f"{said} | {asked}" if not asked.startswith(said) else asked
    kind = row["activity"] if row["event"] == "verdict" else row["event"]
    why = f" (by rules; {row['error']})" if row["error"] and row["event"] == "verdict" else ""
    return plain(f"{time.strftime('%H:%M:%S')} {_name(row)} {kind:7} {said}{why}")


def miss_notice(row: PaneRow) -> str:
    lost = f"{usd(row['rebilled_usd'])} re-billed"
    return f"{time.strftime('%H:%M:%S')} {_name(row)} missed the cache ({row['miss']}): {lost}"


def totals(status: Status) -> list[Text]:
    stats = status["stats"]
    kinds = {"read": "cached_tokens", "written": "written_tokens", "fresh": "fresh_tokens"}
    cache = ", ".join(f"{_short(stats[key])} {word}" for word, key in kinds.items())
    share = stats["share_of_stateless"]
    saving = f", {percent(1 - share)} less than stateless" if share and share < 1 else ""
    if share and share >= 1:
        saving = f", {percent(share - 1)} more than stateless"
    source = "offline rules, simulated costs" if stats["simulated"] else status["model"]
    return [
        plain(f"Cache: {cache}; {percent(stats['hit_rate'])} hits; {stats['calls']:,} calls"),
        plain(f"Cost: {usd(stats['cost_usd'])}{saving} ({source})"),
    ]


def _footer(status: Status) -> list[Text]:
    errors = [row["error"] for row in status["panes"] if row["error"]]
    trouble = [plain(f"Verdicts marked ~ are by rules. {errors[0]}", "yellow")] if errors else []
    if status["problem"] and status["panes"]:
        trouble.append(plain(status["problem"], "bold red"))
    return [*trouble, *totals(status)]


def _block(row: PaneRow, place: int, doing: int, cap_tokens: int) -> list[Text]:
    filled = min(_GAUGE, -(-_GAUGE * row["transcript_tokens"] // cap_tokens))
    cache = f"{row['cache']:10} {'█' * filled}{'░' * (_GAUGE - filled)}"
    headline = plain(("~ " if row["source"] == "fallback" else "") + _headline(row))
    asked = _question(row["question"]) if row["question"] else ""
    if headline.cell_len <= doing:  # it is there in full, and need not be said twice
        asked = asked.removeprefix(row["headline"]).strip()
    cells: list[str | Text] = [
        _name(row),
        plain(row["activity"], COLOURS[row["activity"]]),
        f"{_span(time.time() - row['since']):>4}",
        headline,
        plain(cache, "dim"),
    ]
    lines = [_cells(cells, [place, 7, 4, doing, _CACHE_WIDTH])]
    if asked:
        lines.append(plain(" " * (place + 1) + asked, "yellow"))
    return lines


def _cells(cells: Sequence[str | Text], widths: Sequence[int]) -> Text:
    texts = [cell if isinstance(cell, Text) else plain(cell) for cell in cells]
    for text, width in zip(texts, widths, strict=True):
        text.truncate(width, overflow="ellipsis", pad=True)
    return Text(" ").join(texts)


def _age(row: PaneRow) -> float:
    """The question that has waited longest comes first, and otherwise the latest news."""
    return row["since"] if row["activity"] == "waiting" else -row["since"]


def _name(row: PaneRow) -> str:
    return f"{row['pane']} {row['place']}"


def _headline(row: PaneRow) -> str:
    still = f"[no change for {_span(time.time() - row['changed_at'])}] " if row["stalled"] else ""
    return f"{still}{row['headline']}"


def _question(question: QuestionRow) -> str:
    prompt, options = question["prompt"], question["options"]
    obvious = [option.lower() for option in options] in ([], ["yes", "no"])
    return prompt if obvious else f"{prompt} [{' / '.join(options)}]".strip()


def _span(seconds: float) -> str:
    for unit, size in (("d", 86_400), ("h", 3600), ("m", 60)):
        if seconds >= size:
            return f"{seconds // size:.0f}{unit}"
    return f"{max(0, int(seconds))}s"


def _short(count: int) -> str:
    for unit, size in (("M", 1e6), ("k", 1e3)):
        if count >= size:
            return f"{count / size:.1f}{unit}"
    return str(count)
