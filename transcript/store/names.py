"""What tmux calls the daemon's panes. It is stored so that a pane keeps its name once closed."""

from collections.abc import Mapping
from typing import NamedTuple

from sqlalchemy import select, update

from transcript.screen.clean import one_line
from transcript.store.database import Database
from transcript.store.schema import panes
from transcript.store.transcripts import ensure_pane

_CHARS = 200
_NAMED = select(panes.c.id, panes.c.place, panes.c.window_name).where(panes.c.place.is_not(None))


class PaneName(NamedTuple):
    place: str  # session, window and pane, as in `api:1.0`
    window: str


def load(database: Database) -> dict[str, PaneName]:
    """By the pane's id. Only the daemon's panes have a name."""
    with database.reading() as connection:
        return {pane: PaneName(*name) for pane, *name in connection.execute(_NAMED)}


def save(database: Database, names: Mapping[str, tuple[str, str]]) -> None:
    """Store each pane's place and window name, redacted, unless they are stored already."""
    stored = load(database)
    for pane, parts in names.items():
        name = PaneName(*(one_line(part, _CHARS) for part in parts))
        if name != stored.get(pane):
            with database.writing() as connection:
                ensure_pane(connection, pane)
                named = update(panes).values(place=name.place, window_name=name.window)
                connection.execute(named.where(panes.c.id == pane))
