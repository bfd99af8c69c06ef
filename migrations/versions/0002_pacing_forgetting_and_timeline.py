"""What pacing saved, which costs are estimates, and the counts that order `forget` and `reset`."""

import time

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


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
