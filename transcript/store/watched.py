"""Storing all that is known of tmux's panes but their verdicts: names, marks, actions, endings."""

from collections.abc import Mapping, Sequence

from sqlalchemy import select, update

from transcript.change import Change
from transcript.store import names, timeline
from transcript.store.database import Database
from transcript.store.schema import panes


def save_watched(
    database: Database, named: Mapping[str, tuple[str, str]], changes: Sequence[tuple[str, Change]]
) -> None:
    """Both are by the pane's id. The names go first, since a name gives a new pane its row."""
    if named:
        names.save(database, named)
    if changes:
        with database.writing() as connection:
            for pane, change in changes:
                timeline.add(connection, pane, [change])


def save_unseen(database: Database, pane: str, worked_s: float | None) -> None:
    """How long the work took that the user has yet to see, or None if there is none."""
    with database.writing() as connection:
        connection.execute(update(panes).filter_by(id=pane).values(unseen_work_s=worked_s))


def load_unseen(database: Database, pane: str) -> float | None:
    with database.reading() as connection:
        found: float | None = connection.scalar(select(panes.c.unseen_work_s).filter_by(id=pane))
    return found
