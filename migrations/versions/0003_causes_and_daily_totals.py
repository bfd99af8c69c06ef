"""Why each call was made, whether the model agreed with sure rules, and sums for each day."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    for name in ("cause", "rules_activity", "model_activity"):
        op.add_column("ledger", sa.Column(name, sa.Text))
    add_daily_sums()


def add_daily_sums() -> None:
    op.create_table(
        "ledger_days",
        sa.Column("report", sa.Text, primary_key=True),
        sa.Column("since", sa.Double, primary_key=True),
        sa.Column("until", sa.Double, primary_key=True),
        sa.Column("rows", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("sums", sa.JSON, nullable=False),
    )
    if op.get_bind().dialect.name == "sqlite":
        op.drop_index("ledger_for_sums", if_exists=True)
        for edit in ("update", "delete"):
            op.execute(
                f"CREATE TRIGGER ledger_{edit} AFTER {edit} ON ledger"
                " BEGIN DELETE FROM ledger_days; END"
            )
    else:
        op.execute(
            "CREATE FUNCTION ledger_edit() RETURNS trigger LANGUAGE plpgsql"
            " AS $$ BEGIN DELETE FROM ledger_days; RETURN NULL; END $$"
        )
        op.execute(
            "CREATE TRIGGER ledger_edit AFTER UPDATE OR DELETE OR TRUNCATE ON ledger"
            " EXECUTE FUNCTION ledger_edit()"
        )
