"""What pacing saved, the counts that order `forget` and `reset`, and panes' names and timelines."""

import time

import sqlalchemy as sa
from alembic import op

from transcript.store.timeline_from_turns import timeline_from_turns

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
