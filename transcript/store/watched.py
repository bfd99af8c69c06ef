"""Storing what the daemon reports of its panes, apart from their verdicts."""

from collections.abc import Mapping, Sequence

from transcript.store import names, timeline
from transcript.store.database import Database


def save_watched(
    database: Database,
    named: Mapping[str, tuple[str, str]],
    endings: Sequence[tuple[str, str, float]],
) -> None:
    if named:
        names.save(database, named)
    if endings:
        timeline.add_endings(database, endings)
