import asyncio
import os
import sys
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import TYPE_CHECKING

import click

from transcript import Classifier, Verdict, load_policy
from transcript.cli import options
from transcript.cli.displays import Display, JsonLines, PlainLines, Snapshot
from transcript.cli.signals import until_signal
from transcript.daemon import status_file
from transcript.daemon.marks import Marks
from transcript.daemon.notifier import Notifier
from transcript.daemon.poller import Exclusions
from transcript.daemon.rows import PaneEvent, Status
from transcript.daemon.tmux import TmuxServer, own_pane_ignored
from transcript.daemon.watcher import Watcher
from transcript.store.watched import save_watched

if TYPE_CHECKING:
    from transcript.cli.view.display import Interactive

_GATHER_S = 0.05  # news that comes together is drawn once


@click.command("watch")
@options.socket
@options.interval
@options.exclude_session
@options.exclude_command
@click.option("--on-change", metavar="COMMAND", help="Run this when a pane's activity changes.")
@click.option("--skip-current", is_flag=True, help="But not for the pane that you are in.")
@click.option("--mark-panes", is_flag=True, help="Set @transcript-activity on panes and windows.")
@click.option("--misses", is_flag=True, help="Show a notice for each significant cache miss.")
@click.option("--no-summaries", is_flag=True, help="Make no summary calls.")
@click.option("--once", is_flag=True, help="Classify each pane once, and exit.")
@options.db
@options.paced_policy
@options.provider
@options.prompt
@options.as_json
def command(
    socket: str | None,
    interval: float | None,
    exclude_session: tuple[str, ...],
    exclude_command: tuple[str, ...],
    on_change: str | None,
    skip_current: bool,
    mark_panes: bool,
    misses: bool,
    no_summaries: bool,
    once: bool,
    db: str | None,
    policy: str,
    provider: str | None,
    prompt: str | None,
    as_json: bool,
) -> None:
    """Show what every tmux pane is doing, those that need you first. Press ? for the keys."""
    if skip_current and not on_change:
        raise click.UsageError("--skip-current needs --on-change")
    if mark_panes and once:
        raise click.UsageError("--mark-panes clears its marks on exit, so it cannot go with --once")
    server = TmuxServer(status_file.socket_path(socket))
    overrides = ({"poll_s": interval} if interval else {}) | (
        {"summaries": False} if no_summaries else {}
    )
    loaded = load_policy(policy, **overrides)
    if loaded.pacing == "none":  # a daemon sees every frame, so it never calls on each
        loaded = loaded.model_copy(update={"pacing": "throttle"})
    miss_usd = loaded.notice_miss_usd if misses else None
    in_terminal = sys.stdout.isatty() and not as_json
    interactive = in_terminal and os.isatty(0)
    with ExitStack() as stack:
        try:
            post = None if once else stack.enter_context(status_file.posting(server.socket))
        except status_file.AlreadyWatchedError:
            if not interactive or on_change or mark_panes:
                raise
            view = _view(server)
            with own_pane_ignored():
                return asyncio.run(until_signal(view.run(), view.follow(server.socket)))
        classifier = stack.enter_context(Classifier(db, loaded, provider, prompt))
        display: Display = JsonLines() if as_json else PlainLines(miss_usd)
        if once and in_terminal:
            display = Snapshot()
        elif interactive:
            display = _view(server, miss_usd)
        exclusions = Exclusions(exclude_session, exclude_command)
        notifier = Notifier(on_change, skip_current=skip_current) if on_change else None
        marks = Marks(server) if mark_panes else None
        watching = _watch(classifier, server, exclusions, display, notifier, marks, post)
        return display.finish(asyncio.run(watching))


def _view(server: TmuxServer, miss_usd: float | None = None) -> "Interactive":
    from transcript.cli.view.display import Interactive  # a service need not load Textual

    return Interactive(server, miss_usd)


async def _watch(
    classifier: Classifier[Verdict],
    server: TmuxServer,
    exclusions: Exclusions,
    display: Display,
    notifier: Notifier | None,
    marks: Marks | None,
    post: Callable[[Status], None] | None,
) -> Status:
    """With no status to `post`, each pane is classified once."""

    def on_event(row: PaneEvent) -> None:
        display.event(row)
        if notifier:
            notifier.on_event(row)

    async def publish(post: Callable[[Status], None]) -> None:
        while await watcher.changed.wait():
            await asyncio.sleep(_GATHER_S)
            watcher.changed.clear()
            status = watcher.status()
            post(status)
            display.status(status)
            if marks:
                await marks.update(status["panes"])

    async def once() -> None:
        await watcher.once()
        if notifier:
            await notifier.drained()

    save_panes = partial(save_watched, classifier._database)
    watcher = Watcher(classifier, server, exclusions, on_event, save_panes=save_panes)
    async with classifier:
        work = [watcher.run(), publish(post), display.run()] if post else [once()]
        try:
            await until_signal(*work, *([notifier.run()] if notifier else []))
        finally:
            if marks:
                await marks.update([])
    return watcher.status()
