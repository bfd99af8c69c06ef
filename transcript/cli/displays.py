"""Where the daemon's news goes when there is no view: plain lines, JSON lines or one table."""

import asyncio
import time

import click
from rich.padding import Padding

from transcript.cli.output import console, plain, say, say_json, usd
from transcript.cli.view import footer, pane_list, words
from transcript.watch.rows import PaneEvent, Status, event_json, rank


class Display:
    """`miss_usd` is the loss from which a miss gets a notice, or None for no notices."""

    def __init__(self, miss_usd: float | None = None) -> None:
        self._miss_usd = miss_usd
        self._problem: str | None = None

    def start(self, status: Status) -> None:
        click.echo(f"transcript: {plain(footer.destination(status))}", err=True)

    async def run(self) -> None:
        """Until the user closes it."""
        await asyncio.Event().wait()

    def event(self, row: PaneEvent) -> None:
        costly = self._miss_usd is not None and row["rebilled_usd"] >= self._miss_usd
        if row["event"] == "verdict" and row["miss"] and costly:
            lost = f"{usd(row['rebilled_usd'])} re-billed"
            self._notice(f"{_stamp(row)} missed the cache ({row['miss']}): {lost}")

    def status(self, status: Status) -> None:
        if status["problem"] != self._problem:
            self._problem = status["problem"]
            news = f"{self._problem}; waiting for it" if self._problem else "tmux is running"
            click.echo(f"transcript: {plain(news)}", err=True)

    def finish(self, status: Status) -> None:
        for line in footer.totals(status):
            say(line)

    def _notice(self, text: str) -> None:
        say(plain(text))


class JsonLines(Display):
    def event(self, row: PaneEvent) -> None:
        say_json(event_json(row))

    def finish(self, status: Status) -> None:
        """Every line is a pane's."""


class PlainLines(Display):
    def event(self, row: PaneEvent) -> None:
        if row["event"] != "verdict" or row["changes"]:
            say(plain(_event_line(row)))
        super().event(row)


class Snapshot(Display):
    """The view's list, printed once, with each question under its pane."""

    def finish(self, status: Status) -> None:
        width, now = console().width, time.time()
        table = pane_list.Table(status["panes"], width, status["cap_tokens"])
        say(table.headings() if status["panes"] else pane_list.why_empty(status))
        for row in sorted(status["panes"], key=rank):
            say(line := table.line(row, now))
            if row["question"] and (asked := words.question(row["question"])) not in line.plain:
                say(Padding.indent(plain(asked, "yellow"), 4))
        for line in footer.trouble(status, width):
            say(line)
        super().finish(status)


def _event_line(row: PaneEvent) -> str:
    if row["event"] != "verdict":
        summary = row["summary"] if row["event"] == "summary" else None
        return f"{_stamp(row)} {row['event']:7} {summary or ''}"
    said = words.headline(row, time.time())
    if row["question"]:
        asked = words.question(row["question"])
        said = asked if asked.startswith(said) else f"{said} | {asked}"
    why = f" (by rules; {row['error']})" if row["error"] else ""
    return f"{_stamp(row)} {row['activity']:7} {said}{why}"


def _stamp(row: PaneEvent) -> str:
    return f"{time.strftime('%H:%M:%S')} {words.name(row)}"
