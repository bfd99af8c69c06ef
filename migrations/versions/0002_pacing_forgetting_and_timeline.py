"""What pacing saved, the counts that order `forget` and `reset`, and panes' names and timelines."""

import json
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import sqlalchemy as sa
from alembic import op

from transcript.screen.clean import one_line

revision = "0002"
down_revision = "0001"

SUMMED = [
    *("pane", "simulated", "host", "model", "experiment"),
    *("kind", "outcome", "state", "reset_reason", "miss"),
    *("at", "estimated", "latency_ms", "explicit_tokens", "reusable_tokens"),
    *("skipped", "held", "input_tokens", "cached_tokens", "written_tokens", "output_tokens"),
    *("thought_tokens", "cost_usd", "stateless_usd", "explicit_saving_usd", "implicit_saving_usd"),
    *("pacing_saving_usd", "rebilled_usd"),
]
ACTIVITIES = ("running", "waiting", "idle", "error")
TURNS = sa.text("SELECT at, reply FROM turns WHERE pane = :pane ORDER BY epoch, number")
MOST_OPTIONS, SHORT_CHARS, LONG_CHARS = 20, 160, 400


def upgrade() -> None:
    zero = sa.text("0")
    op.add_column("ledger", sa.Column("held", sa.Integer, nullable=False, server_default=zero))
    op.add_column(
        "ledger", sa.Column("pacing_saving_usd", sa.Double, nullable=False, server_default=zero)
    )
    op.add_column(
        "ledger", sa.Column("estimated", sa.Boolean, nullable=False, server_default=sa.false())
    )
    op.add_column("panes", sa.Column("resets", sa.Integer, nullable=False, server_default=zero))
    op.add_column("panes", sa.Column("place", sa.Text))
    op.add_column("panes", sa.Column("window_name", sa.Text))
    op.create_table(
        "forgotten",
        sa.Column("pane", sa.Text, primary_key=True),
        sa.Column("times", sa.Integer, nullable=False),
    )
    # A pane with no answer had the time 0, which put it past every retention at once.
    op.execute(sa.text("UPDATE panes SET at = :now WHERE epoch = 0").bindparams(now=time.time()))
    add_timeline()
    if op.get_bind().dialect.name == "sqlite":
        op.create_index("ledger_for_sums", "ledger", SUMMED)


def add_timeline() -> None:
    texts = ("headline", "question", "options", "dialog", "events")
    timeline = op.create_table(
        "timeline",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        sa.Column("pane", sa.Text, sa.ForeignKey("panes.id", ondelete="CASCADE"), nullable=False),
        sa.Column("at", sa.Double, nullable=False),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("source", sa.Text),
        sa.Column("activity", sa.Text),
        *(sa.Column(name, sa.Text, nullable=False) for name in texts),
        sqlite_autoincrement=True,  # `log --follow` relies on an id never being given out again
    )
    for pane in op.get_bind().scalars(sa.text("SELECT id FROM panes")).all():
        op.bulk_insert(timeline, list(timeline_from_turns(op.get_bind(), pane)))
    op.create_index("timeline_by_time", "timeline", ["at"])
    op.create_index("timeline_by_pane", "timeline", ["pane", "id"])


def timeline_from_turns(connection: sa.Connection, pane: str) -> Iterator[dict[str, Any]]:
    """Format 0001 kept only the model's replies, so the timeline is made from those."""
    last = None
    for at, reply in connection.execute(TURNS, {"pane": pane}):
        if not (said := read_reply(reply)):
            continue
        before, last, kind, events = last, said, "state", said["events"]
        if (
            before
            and said["activity"] == before["activity"]
            and said["question"] in ("", before["question"])
        ):
            kind, events = "update", [event for event in events if event not in before["events"]]
            if not events and said["headline"] in ("", before["headline"]):
                continue
        row = {"pane": pane, "at": at, "kind": kind, "source": "model", "dialog": ""}
        yield said | row | {"events": "\n".join(events)}


def read_reply(reply: str) -> dict[str, Any] | None:
    """None for a damaged reply: `verify` names that, and it must not keep the database shut."""
    with suppress(ValueError):
        if isinstance(verdict := json.loads(reply), dict):
            activity, headline = verdict.get("activity"), verdict.get("headline")
            if not isinstance(headline, str):  # a caller's own schema is given as its JSON
                headline = as_line({name: v for name, v in verdict.items() if name != "events"})
            prompt, options = read_question(
                verdict.get("question") if activity == "waiting" else None
            )
            events = dict.fromkeys(map(as_line, as_list(verdict.get("events"))))
            return {
                "activity": activity if activity in ACTIVITIES else None,
                "headline": one_line(headline, LONG_CHARS),
                "question": prompt,
                "options": "\n".join(options),
                "events": list(filter(None, events)),
            }
    return None


def read_question(asked: object) -> tuple[str, list[str]]:
    fields = asked if isinstance(asked, dict) else {"prompt": asked}
    if not isinstance(prompt := fields.get("prompt"), str):
        return "", []
    texts = [each for each in as_list(fields.get("options")) if isinstance(each, str)]
    labels = (one_line(text, LONG_CHARS) for text in texts[:MOST_OPTIONS])
    return one_line(prompt, LONG_CHARS), list(filter(None, labels))


def as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def as_line(value: object) -> str:
    if isinstance(value, str):
        return one_line(value, SHORT_CHARS)
    if isinstance(value, dict):  # whole fields are left out, so that what remains is still JSON
        kept: dict[str, Any] = {}
        for name, each in value.items():
            short = one_line(each, SHORT_CHARS) if isinstance(each, str) else each
            if each not in (None, [], {}) and len(compact(kept | {name: short})) <= LONG_CHARS:
                kept[name] = short
        value = kept
    return one_line(compact(value), LONG_CHARS)


def compact(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
