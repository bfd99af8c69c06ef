"""Printing. Whatever came from a screen, a model or a file is shown as text and nothing more."""

import json
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import click
from rich.console import Console, RenderableType
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn
from rich.table import Column, Table
from rich.text import Text

from transcript.errors import TranscriptError
from transcript.screen.escapes import printable

COLOURS = {"waiting": "bold yellow", "error": "bold red", "running": "green", "idle": "dim"}
COLOURS["finished"] = "bold cyan"
SIMULATED = "Simulated: rules gave the verdicts, and no provider was called or paid."


def console() -> Console:
    """A pipe has no width, so nothing is wrapped or squeezed for one."""
    width = None if sys.stdout.isatty() else 10_000
    return Console(markup=False, emoji=False, highlight=False, width=width)


def say(*parts: RenderableType) -> None:
    terminal = console()
    with terminal.capture() as captured:
        terminal.print(*parts)
    for line in captured.get().splitlines():
        click.echo(line.rstrip(), color=True)


def say_json(value: object) -> None:
    """ASCII only, so that no control character can reach a terminal."""
    click.echo(json.dumps(value))


def plain(value: object, style: str = "") -> Text:
    return Text(printable(str(value).replace("\n", " ")), style)


def table(headers: Iterable[str], rows: Iterable[Iterable[object]], left: int = 1) -> Table:
    """The first `left` columns are words, and the rest are numbers."""
    columns = [
        Column(plain(header), justify="left" if n < left else "right", overflow="fold")
        for n, header in enumerate(headers)
    ]
    titled = any(str(column.header) for column in columns)
    made = Table(*columns, box=None, pad_edge=False, show_header=titled)
    for row in rows:
        made.add_row(*(cell if isinstance(cell, Text) else plain(cell) for cell in row))
    return made


def usd(amount: float | None) -> str:
    if amount is None:
        return "unpriced"
    sign = "-" if round(amount, 4) < 0 else ""
    return f"{sign}${abs(amount):,.{2 if abs(amount) >= 10 else 4}f}"


def percent(share: float | None, digits: int = 0) -> str:
    return "-" if share is None else f"{share:.{digits}%}"


def clock(at: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(at))


def latency(stats: dict[str, Any]) -> str:
    if stats["latency_p50_ms"] is None:
        return "-"
    return f"median {stats['latency_p50_ms']:g} ms, p95 {stats['latency_p95_ms']:g} ms"


def counts(found: dict[str, int]) -> str:
    ranked = sorted(found.items(), key=lambda pair: -pair[1])
    return ", ".join(f"{name} {count:,}" for name, count in ranked) or "none"


@contextmanager
def progress(what: str, total: int) -> Iterator[Callable[[], None]]:
    """Yields the function that counts one step. A log gets a line at each quarter."""
    stderr = Console(stderr=True)
    columns = ("{task.description}", BarColumn(), MofNCompleteColumn(), TimeRemainingColumn())
    shown = stderr.is_terminal
    with Progress(*columns, console=stderr, transient=True, disable=not shown) as bar:
        task, done = bar.add_task(what, total=total), 0

        def advance() -> None:
            nonlocal done
            done += 1
            bar.advance(task)
            if not shown and 4 * done // total > 4 * (done - 1) // total:
                click.echo(f"{what}: {done:,} of {total:,}", err=True)

        yield advance


def ask_to_spend(statement: str, *, yes: bool) -> None:
    click.echo(printable(statement), err=True)
    try:
        agreed = yes or click.confirm("Go ahead?", err=True)
    except click.Abort:
        agreed = False
        click.echo(err=True)
    if not agreed:
        raise TranscriptError("nothing was spent; pass --yes to go ahead without the question")
