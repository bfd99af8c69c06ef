import asyncio
import signal
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial

import click

from transcript import Classifier, TranscriptError, Verdict, load_policy
from transcript.cli import options
from transcript.cli.displays import Display, JsonLines, Lines, LiveView, Snapshot
from transcript.cli.signals import until_signal
from transcript.daemon import status_file
from transcript.daemon.notifier import Notifier
from transcript.daemon.poller import Exclusions
from transcript.daemon.rows import PaneEvent, Status
from transcript.daemon.tmux import TmuxServer, own_pane_ignored
from transcript.daemon.watcher import Watcher
from transcript.store import names

_GATHER_S = 0.05  # news that comes together is drawn once


@click.command("watch")
@options.socket
@options.interval
@options.exclude_session
@options.exclude_command
@click.option("--on-change", metavar="COMMAND", help="Run this when a pane's activity changes.")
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
    misses: bool,
    no_summaries: bool,
    once: bool,
    db: str | None,
    policy: str,
    provider: str | None,
    prompt: str | None,
    as_json: bool,
) -> None:
    """Show what every tmux pane is doing, those that need you first. Ctrl-C stops it."""
    server = TmuxServer(status_file.socket_path(socket))
    overrides = ({"poll_s": interval} if interval else {}) | (
        {"summaries": False} if no_summaries else {}
    )
    loaded = load_policy(policy, **overrides)
    if loaded.pacing == "none":  # a daemon sees every frame, so it never calls on each
        loaded = loaded.model_copy(update={"pacing": "throttle"})
    miss_usd = loaded.notice_miss_usd if misses else None
    in_terminal = sys.stdout.isatty() and not as_json
    with ExitStack() as stack:
        try:
            post = None if once else stack.enter_context(status_file.posting(server.socket))
        except status_file.AlreadyWatchedError:
            if not in_terminal or on_change:
                raise
            return _show_running_daemon(server.socket)
        classifier = stack.enter_context(Classifier(db, loaded, provider, prompt))
        with ExitStack() as showing:
            display: Display = JsonLines() if as_json else Lines(miss_usd)
            if in_terminal:
                display = Snapshot() if once else showing.enter_context(LiveView.opened(miss_usd))
            exclusions = Exclusions(exclude_session, exclude_command)
            status = asyncio.run(_watch(classifier, server, exclusions, display, on_change, post))
        return display.finish(status)


async def _watch(
    classifier: Classifier[Verdict],
    server: TmuxServer,
    exclusions: Exclusions,
    display: Display,
    on_change: str | None,
    post: Callable[[Status], None] | None,
) -> Status:
    """With no status to `post`, each pane is classified once."""
    notifier = Notifier(on_change or "")

    def on_event(row: PaneEvent) -> None:
        display.event(row)
        if on_change:
            notifier.on_event(row)

    async def publish(post: Callable[[Status], None]) -> None:
        while await watcher.changed.wait():
            await asyncio.sleep(_GATHER_S)
            watcher.changed.clear()
            status = watcher.status()
            post(status)
            display.status(status)

    async def once() -> None:
        await watcher.once()
        await notifier.drained()

    save_names = partial(names.save, classifier._database)
    watcher = Watcher(classifier, server, exclusions, on_event, save_names=save_names)
    async with classifier:
        await until_signal(notifier.run(), *([watcher.run(), publish(post)] if post else [once()]))
    return watcher.status()


def _show_running_daemon(socket: str) -> None:
    """Show the running daemon's view, and buy nothing twice."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), own_pane_ignored(), LiveView.opened() as live:
        while status := status_file.read(socket):
            live.status(status)
            time.sleep(0.5)
        raise TranscriptError("the `transcript watch` whose view this was has stopped")
