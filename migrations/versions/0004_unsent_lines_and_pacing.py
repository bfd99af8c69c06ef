"""Columns for a pane's unsent lines, pacing, host and mark, and for expiry; a table of fences."""

import json

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("panes", sa.Column("unsent", sa.Text, nullable=False, server_default="[]"))
    op.add_column("panes", sa.Column("pacing", sa.Text, nullable=False, server_default="{}"))
    op.add_column("panes", sa.Column("host", sa.Text))
    op.add_column("panes", sa.Column("keep_days", sa.Double))
    op.add_column("panes", sa.Column("unseen_work_s", sa.Double))
    op.add_column("panes", sa.Column("summary_expires_at", sa.Double))
    op.add_column("turns", sa.Column("expires_at", sa.Double))
    op.add_column("timeline", sa.Column("expires_at", sa.Double))
    op.create_index("timeline_by_expiry", "timeline", ["expires_at"])
    op.create_table(
        "fences",
        sa.Column("pane", sa.Text, primary_key=True),
        sa.Column("hashes", sa.Text, nullable=False),
        sa.Column("redaction", sa.Text),
    )
    connection = op.get_bind()
    store = "UPDATE panes SET memory = :memory, unsent = :unsent, pacing = :pacing WHERE id = :id"
    for pane, memory in connection.execute(sa.text("SELECT id, memory FROM panes")).all():
        try:
            columns = split(memory)
        except (ValueError, TypeError, AttributeError):
            continue  # a damaged row must not keep the database shut
        connection.execute(sa.text(store), {"id": pane, **columns})


def split(text: str) -> dict[str, str]:
    memory = json.loads(text)
    pacing = memory.pop("pane", {})
    pacing["since_call"] = pacing.pop("unsent", {})
    pacing["comparison"] = (pacing.pop("answer", None) or {}) | {"at": memory.get("at", 0.0)}
    parts = {"memory": memory, "unsent": pacing["since_call"].pop("lines", []), "pacing": pacing}
    return {name: json.dumps(part) for name, part in parts.items()}
