"""Storing what is known of tmux's panes apart from their verdicts: names, actions and endings."""

from collections.abc import Mapping, Sequence

from transcript.change import Change
from transcript.store import names, timeline
from transcript.store.database import Database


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
