"""Why each call was made, and whether the model agreed with sure rules."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    for name in ("cause", "rules_activity", "model_activity"):
        op.add_column("ledger", sa.Column(name, sa.Text))
