"""Where the daemon's news goes: a terminal, plain lines or JSON lines."""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

import click
from rich.live import Live

from transcript.cli import view
from transcript.cli.output import console, plain, say, say_json
from transcript.daemon.rows import PaneEvent, Status

_NOTICES = 3


class Display:
    """`miss_usd` is the loss from which a miss gets a notice, or None for no notices."""

    def __init__(self, miss_usd: float | None = None) -> None:
        self._miss_usd = miss_usd
        self._problem: str | None = None

    def event(self, row: PaneEvent) -> None:
        costly = self._miss_usd is not None and row["rebilled_usd"] >= self._miss_usd
        if row["event"] == "verdict" and row["miss"] and costly:
            self._notice(view.miss_notice(row))

    def status(self, status: Status) -> None:
        if status["problem"] != self._problem:
            self._problem = status["problem"]
            news = f"{self._problem}; waiting for it" if self._problem else "tmux is running"
            click.echo(f"transcript: {plain(news)}", err=True)

    def finish(self, status: Status) -> None:
        for line in view.totals(status):
            say(line)

    def _notice(self, text: str) -> None:
        say(plain(text))


class JsonLines(Display):
    def event(self, row: PaneEvent) -> None:
        say_json(row)

    def finish(self, status: Status) -> None:
        """Every line is a pane's."""


class Lines(Display):
    def __init__(self, miss_usd: float | None) -> None:
        super().__init__(miss_usd)
        self._said: dict[str, object] = {}

    def event(self, row: PaneEvent) -> None:
        news = row["activity"], row["headline"], row["question"], row["summary"]
        if row["event"] == "closed" or self._said.get(row["id"]) != news:
            say(view.event_line(row))
        self._said[row["id"]] = news
        if row["event"] == "closed":
            del self._said[row["id"]]
        super().event(row)


class Snapshot(Display):
    """The view, printed once."""

    def finish(self, status: Status) -> None:
        say(view.screen(status, console().width, height=10_000))


class LiveView(Display):
    def __init__(self, live: Live, miss_usd: float | None) -> None:
        super().__init__(miss_usd)
        self._live, self._notices = live, deque[str](maxlen=_NOTICES)

    @classmethod
    @contextmanager
    def opened(cls, miss_usd: float | None = None) -> Iterator["LiveView"]:
        with Live(console=console(), screen=True, auto_refresh=False) as live:
            yield cls(live, miss_usd)

    def status(self, status: Status) -> None:
        self._live.update(
            view.screen(status, *self._live.console.size, self._notices), refresh=True
        )

    def _notice(self, text: str) -> None:
        self._notices.append(text)
