"""Panes' timelines, which `transcript log` shows: one row for each `Change`.

A row does not keep `previous`, `since` or `worked_s`, and `finished` is read back as `activity`.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import Connection, bindparam, insert, select

from transcript.change import ACTIONS, ENDINGS, Change
from transcript.store.database import Database
from transcript.store.schema import DAY_S, panes, timeline
from transcript.verdict import Question

_RECALLED = 40  # changes, for the events in them

# The `kind` column has other names for these. All but `words` begin a state.
_ROW_KINDS = {"activity": "state", "question": "state", "finished": "state", "words": "update"}

_NEWEST = (
    select(timeline).where(timeline.c.pane == bindparam("pane")).order_by(timeline.c.id.desc())
)
_LAST = _NEWEST.where(*(timeline.c.kind != kind for kind in ACTIONS)).limit(1)
_LAST_VERDICTS = _NEWEST.where(timeline.c.source.is_not(None)).limit(_RECALLED)
_NEW = insert(timeline)


def add(connection: Connection, pane: str, changes: Sequence[Change], keep_days: float) -> None:
    """Log those that the timeline needs. A verdict or an action needs the pane's row to exist."""
    last = connection.execute(_LAST, {"pane": pane}).first() if changes else None
    ended_at: float | None = last.at if last and last.kind in ENDINGS else None

    def is_needed(change: Change) -> bool:
        if change.kind in ACTIONS:
            return True
        if change.kind in ENDINGS:
            closed_meanwhile = change.kind == "closed" and last and last.kind == "stopped"
            return bool(closed_meanwhile or (last and ended_at is None))
        if ended_at is None:
            return change.kind != "resumed"
        return change.at >= ended_at  # a call may still have been under way when the pane closed

    rows = [as_row(pane, each) for each in changes if each.kind != "forgotten" and is_needed(each)]
    if rows:
        connection.execute(
            _NEW, [row | {"expires_at": row["at"] + keep_days * DAY_S} for row in rows]
        )


def last_verdicts(database: Database, pane: str) -> list[Change]:
    """The pane's last few states and new words, oldest first."""
    with database.reading() as connection:
        rows = connection.execute(_LAST_VERDICTS, {"pane": pane}).mappings().all()
    return [as_change(row) for row in reversed(rows)]


def last_known_at(database: Database, pane: str) -> float:
    """The time of the pane's last change, which is when its watching ended if that was logged."""
    with database.reading() as connection:
        last = connection.execute(_LAST, {"pane": pane}).first()
    return last.at if last else 0.0


def left_open(database: Database) -> dict[str, float]:
    """The panes that are not known to be closed or excluded, and the time of each's last change."""
    own = timeline.alias("own")
    changes = select(own.c.id).where(own.c.pane == panes.c.id, own.c.kind.not_in(ACTIONS))
    last_ids = select(changes.order_by(own.c.id.desc()).limit(1).scalar_subquery())
    last_ids = last_ids.select_from(panes)
    with database.reading() as connection:
        rows = connection.execute(select(timeline).where(timeline.c.id.in_(last_ids)))
        return {row.pane: row.at for row in rows if row.kind not in ("closed", "excluded")}


def start_of_state(changes: Sequence[Change]) -> float | None:
    """When the last state among them began. A restart begins none."""
    return next((change.at for change in reversed(changes) if begins_a_state(change)), None)


def begins_a_state(change: Change) -> bool:
    return _ROW_KINDS.get(change.kind) == "state"


def as_row(pane: str, change: Change) -> dict[str, Any]:
    if change.kind == "resumed":  # the rows before it have its words
        change = Change(kind="resumed", at=change.at, activity=change.activity)
    asked = change.question
    return {
        "pane": pane,
        "at": change.at,
        "kind": _ROW_KINDS.get(change.kind, change.kind),
        "source": change.source if change.kind in _ROW_KINDS else None,
        "activity": change.activity,
        "headline": change.headline,
        "question": asked.prompt if asked else "",
        # A list has one item on each line, so that SQL can search it.
        "options": "\n".join(asked.options) if asked else "",
        "dialog": change.question_id,
        "events": "\n".join(change.events),
    }


def as_change(row: Mapping[Any, Any]) -> Change:
    state = "question" if row["activity"] == "waiting" else "activity"
    kinds: dict[str, Any] = {"state": state, "update": "words"}
    prompt, options = row["question"], row["options"].splitlines()
    return Change(
        kind=kinds.get(row["kind"], row["kind"]),
        at=row["at"],
        activity=row["activity"],
        source=row["source"] or "rules",
        headline=row["headline"],
        question=Question(prompt=prompt, options=options) if prompt or options else None,
        question_id=row["dialog"],
        events=tuple(row["events"].splitlines()),
    )
