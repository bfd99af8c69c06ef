import sys
import time
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from itertools import chain

import click

from transcript.cli import log_digest, options
from transcript.cli.log_lines import JsonLog, LogLines
from transcript.store.timeline_digest import digests
from transcript.store.timeline_search import Found, Search
from transcript.watch import status_file, stored_panes

_NEWEST = 1000
_POLL_S = 0.5


@click.command("log")
@click.argument("name", metavar="[PANE]", required=False)
@options.since
@click.option("--digest", is_flag=True, help="A paragraph for each pane, the most urgent first.")
@click.option("--grep", "word", metavar="WORD", help="Only entries with this text, in any case.")
@click.option("--follow", "-f", is_flag=True, help="Go on printing new entries, until Ctrl-C.")
@click.option("--socket", metavar="PATH", help="Only the panes of the tmux server at this socket.")
@options.db
@options.as_json
def command(
    name: str | None,
    since: float | None,
    digest: bool,
    word: str | None,
    follow: bool,
    socket: str | None,
    db: str | None,
    as_json: bool,
) -> None:
    """Tell what each pane did, or what PANE did: its states, questions and events."""
    if word and not word.isprintable():
        raise click.BadParameter("it must be printable text on one line", param_hint="--grep")
    if digest and (word or follow):
        raise click.UsageError("--digest does not go with --grep or --follow")
    watched = status_file.watched_ids(socket)
    with stored_panes.opened(db, socket) as database:
        prefixes = stored_panes.id_prefixes(database, socket, watched) if socket else ()
        pane = stored_panes.find(database, name, socket) if name else None
        search = Search(database, pane, word, prefixes)
        if digest:
            printed = _print_digest(search, since, watched, as_json=as_json)
        else:
            lines = JsonLog() if as_json else LogLines(watched, one_pane=pane is not None)
            printed = _print_entries(search, since, watched, lines, follow=follow)
    if not printed and not follow:
        click.echo("The log has no such entries.", err=True)


def _print_entries(
    search: Search,
    since: float | None,
    watched: set[str],
    lines: JsonLog | LogLines,
    *,
    follow: bool,
) -> bool:
    printed = False
    with suppress(KeyboardInterrupt) if follow else nullcontext():
        for page in filter(None, _pages(search, since, watched, follow=follow)):
            sys.stdout.writelines(lines.of(page, search.database))
            sys.stdout.flush()
            printed = True
    return printed


def _print_digest(search: Search, since: float | None, watched: set[str], *, as_json: bool) -> bool:
    if since is None:
        # By time and not by count, so that a pane that has waited since before is still told of.
        since = min((found.change.at for found in _newest(search)), default=0)
    found = digests(search.database, chain.from_iterable(_since(search, since, watched)))
    if as_json:
        log_digest.print_json(found, search.database)
    else:
        log_digest.print_paragraphs(found, search.database, watched, whole=search.pane is not None)
    return bool(found)


def _pages(
    search: Search, since: float | None, watched: set[str], *, follow: bool
) -> Iterator[list[Found]]:
    last_id = search.last_id()  # what comes later is for `--follow`
    for page in [_newest(search)] if since is None else _since(search, since, watched):
        yield [found for found in page if found.id <= last_id]
    if follow:
        watched.clear()  # a state that has only just begun has no length to show
        for page in search.polls(last_id):
            yield page
            time.sleep(_POLL_S)


def _newest(search: Search) -> list[Found]:
    found = search.newest(_NEWEST + 1)
    if len(found) > _NEWEST:
        click.echo(f"These are the last {_NEWEST:,} entries; --since goes further back.", err=True)
    return found[-_NEWEST:]


def _since(search: Search, start: float, watched: set[str]) -> Iterator[list[Found]]:
    """First come the states that began earlier, and are known to have lasted into that time."""
    pages = search.since(start)
    first = next(pages, [])
    heard_from = watched | {search.pane, *(found.pane for found in first)}
    states = search.states_at(start)
    yield [found for found in states if found.until or found.pane in heard_from] + first
    yield from pages
