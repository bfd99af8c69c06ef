import asyncio
import os
import sys
from collections.abc import Coroutine
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

import click

from transcript import Classifier, ConfigError, Policy, Verdict
from transcript.cli import options
from transcript.cli.displays import Display, JsonLines, PlainLines, Snapshot
from transcript.cli.queued_output import queued_output
from transcript.cli.signals import until_signal
from transcript.store.database import Database
from transcript.tmux.server import TmuxServer, own_pane_ignored
from transcript.tmux.sockets import socket_path
from transcript.watch import policy as policies
from transcript.watch import status_file
from transcript.watch.fences import take_over_fences
from transcript.watch.marks import Marks
from transcript.watch.notifier import Notifier
from transcript.watch.watcher import Watcher

if TYPE_CHECKING:
    from transcript.cli.view.display import Interactive


@click.command("watch")
@click.option(
    "--socket", "sockets", multiple=True, metavar="PATH", help="The tmux server's socket."
)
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
    sockets: tuple[str, ...],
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
    server = TmuxServer(sockets[-1] if sockets else None)
    if any(socket_path(other) != server.socket for other in sockets):
        only = f"only {server.socket} is watched; run a `transcript watch` for each socket"
        click.echo(f"transcript: {only}", err=True)
    flags: dict[str, Any] = {
        "exclude_sessions": exclude_session,
        "exclude_commands": exclude_command,
    }
    flags |= {"poll_s": interval} if interval else {}
    flags |= {"summaries": False} if no_summaries else {}
    daemons = policies.daemons(server.socket)
    loaded = policies.beside(daemons, policy, **flags)
    miss_usd = loaded.notice_miss_usd if misses else None
    in_terminal = sys.stdout.isatty() and not as_json
    interactive = in_terminal and os.isatty(0)
    last_polled_at = status_file.last_polled_at(server.socket)
    with ExitStack() as stack:
        if interactive and not once:  # the view quotes other panes
            stack.enter_context(own_pane_ignored())
        try:
            post = None if once else stack.enter_context(status_file.posting(server.socket))
        except status_file.AlreadyWatchedError:
            if not interactive or on_change or mark_panes:
                raise
            if daemons and _exclusions(loaded) != _exclusions(daemons):
                raise ConfigError(
                    "the running `transcript watch` does not exclude these panes; stop it first"
                ) from None
            view = _view(server)
            return asyncio.run(until_signal(view.run(), view.follow(server.socket)))
        provider = provider or _unless_named(loaded, prompt)
        database = stack.enter_context(Database(db))
        if once:
            take_over_fences(server.socket, database)
        classifier = stack.enter_context(Classifier(database, loaded, provider, prompt))
        display: Display = JsonLines() if as_json else PlainLines(miss_usd)
        if once and in_terminal:
            display = Snapshot()
        elif interactive:
            display = _view(server, miss_usd)
        elif not once:
            stack.enter_context(queued_output())
        notifier = Notifier(on_change, skip_current=skip_current) if on_change else None
        listeners = [display.event, *([notifier.on_event] if notifier else [])]
        watcher = Watcher(classifier, database, server, listeners)
        display.start(watcher.status())
        work = [notifier.run()] if notifier else []
        if post:
            sinks = [post, display.status]
            if mark_panes:
                marks = Marks(server)
                sinks.append(marks.status)
                work.append(marks.run())
            work += [watcher.run(last_polled_at), watcher.publish(sinks), display.run()]
        else:
            work.append(_once(watcher, notifier))
        asyncio.run(_run(classifier, work))
        return display.finish(watcher.status())


def _unless_named(policy: Policy, prompt: str | None) -> str | None:
    """`rules`, if the policy names no provider. A key is no consent: it may be an agent's."""
    if policy.provider or policy.base_url:
        return None
    if policy.model or prompt is not None:
        named = f"the model {policy.model}" if policy.model else "--prompt"
        raise ConfigError(f"{named} needs a provider; name one, as with --provider gemini")
    return "rules"


def _exclusions(policy: Policy) -> tuple[set[str], set[str]]:
    return set(policy.exclude_sessions), set(policy.exclude_commands)


async def _once(watcher: Watcher, notifier: Notifier | None) -> None:
    await watcher.once()
    if notifier:
        await notifier.drained()


async def _run(classifier: Classifier[Verdict], work: list[Coroutine[Any, Any, None]]) -> None:
    async with classifier:
        await until_signal(*work)


def _view(server: TmuxServer, miss_usd: float | None = None) -> "Interactive":
    from transcript.cli.view.display import Interactive  # a service need not load Textual

    return Interactive(server, miss_usd)
