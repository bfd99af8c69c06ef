import sys
import time
from collections.abc import Iterator
from contextlib import nullcontext, suppress

import click

from transcript.cli import options
from transcript.cli.log_lines import JsonLog, LogLines
from transcript.daemon import status_file, stored_panes
from transcript.store.database import Database
from transcript.store.timeline_search import Found, Search

_NEWEST = 1000
_POLL_S = 0.5


@click.command("log")
@click.argument("name", metavar="[PANE]", required=False)
@options.since
@click.option("--grep", "word", metavar="WORD", help="Only entries with this text, in any case.")
@click.option("--follow", "-f", is_flag=True, help="Go on printing new entries, until Ctrl-C.")
@options.db
@options.as_json
def command(
    name: str | None,
    since: float | None,
    word: str | None,
    follow: bool,
    db: str | None,
    as_json: bool,
) -> None:
    """Tell what each pane did, or what PANE did: its states, questions and events."""
    if word and not word.isprintable():
        raise click.BadParameter("it must be printable text on one line", param_hint="--grep")
    with Database(db, create=False) as database:
        pane = stored_panes.find(database, name) if name else None
        search, watched = Search(database, pane, word), _watched_panes()
        lines = JsonLog() if as_json else LogLines(watched, one_pane=pane is not None)
        empty = True
        with suppress(KeyboardInterrupt) if follow else nullcontext():
            for page in filter(None, _pages(search, since, watched, follow=follow)):
                sys.stdout.writelines(lines.of(page, database))
                sys.stdout.flush()
                empty = False
    if empty and not follow:
        click.echo("The log has no such entries.", err=True)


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


def _watched_panes() -> set[str]:
    status = status_file.read(None)
    return {row["id"] for row in status["panes"]} if status else set()
