"""What is stored of tmux's panes besides their verdicts: names, marks, actions and endings."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from sqlalchemy import select, update

from transcript.change import Change
from transcript.store import timeline
from transcript.store.database import Database
from transcript.store.schema import panes
from transcript.store.transcripts import ensure_pane


class PaneName(NamedTuple):
    """It is stored so that a pane keeps its name once it has closed."""

    place: str  # session, window and pane, as in `api:1.0`
    window: str


def save(
    database: Database,
    names: Mapping[str, PaneName],
    changes: Sequence[tuple[str, Change]],
    keep_days: float,
) -> None:
    """Both are by the pane's id. The names go first, since a name gives a new pane its row."""
    stored = load_names(database) if names else {}
    with database.writing() as connection:
        for pane, (place, window) in names.items() - stored.items():
            ensure_pane(connection, pane, keep_days)
            named = update(panes).filter_by(id=pane).values(place=place, window_name=window)
            connection.execute(named)
        for pane, change in changes:
            timeline.add(connection, pane, [change], keep_days)


def load_names(database: Database) -> dict[str, PaneName]:
    """By the pane's id. Only tmux's panes have a name."""
    named = select(*panes.c["id", "place", "window_name"]).where(panes.c.place.is_not(None))
    with database.reading() as connection:
        return {pane: PaneName(*name) for pane, *name in connection.execute(named)}


def save_unseen(database: Database, pane: str, worked_s: float | None) -> None:
    """How long the work took that the user has yet to see, or None if there is none."""
    with database.writing() as connection:
        connection.execute(update(panes).filter_by(id=pane).values(unseen_work_s=worked_s))


def load_unseen(database: Database, pane: str) -> float | None:
    with database.reading() as connection:
        found: float | None = connection.scalar(select(panes.c.unseen_work_s).filter_by(id=pane))
    return found
