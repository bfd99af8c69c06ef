"""Why each call was made, whether the model agreed with sure rules, and sums for each day."""

import json
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    for name in ("cause", "rules_activity", "model_activity"):
        op.add_column("ledger", sa.Column(name, sa.Text))
    add_daily_sums()
    move_pace_into_state()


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


def move_pace_into_state() -> None:
    connection, store = op.get_bind(), sa.text("UPDATE panes SET memory = :memory WHERE id = :id")
    for pane, text in connection.execute(sa.text("SELECT id, memory FROM panes")).all():
        try:
            memory = json.loads(text)
            memory["pane"] = pane_state(memory)
        except (ValueError, TypeError, AttributeError):
            continue  # a damaged row must not keep the database shut
        connection.execute(store, {"id": pane, "memory": json.dumps(memory)})


def pane_state(memory: dict[str, Any]) -> dict[str, Any]:
    """Takes the old fields out of `memory`. Format 0001 had no pace."""
    at, lines, words = memory.get("at", 0.0), memory.pop("backlog", []), 3
    unpaced = {"at": at, "calls": [at] if at else [], "failures": memory.get("failures", 0)}
    pace = memory.pop("pace", None) or unpaced | {
        "unseen": words if lines else 0,
        "unseen_since": at,
    }

    def taken(*names: str, **renamed: str) -> dict[str, Any]:
        pairs = [*((name, name) for name in names), *renamed.items()]
        return {new: pace[old] for new, old in pairs if old in pace}

    return {
        "at": pace["at"],
        "changed_at": memory.pop("changed_at", 0.0),
        "stretch": taken("activity", "since", "replacements")
        | {"subject": pace.get("subject", [""])[0]},
        "unsent": {"lines": lines}
        | taken(difference="unseen", first_words_at="unseen_since", last_words_at="printed_at")
        | taken(new_stretch="is_news", finished_work="worked", nearly_full="flooded"),
        "calls": taken("asked_in", "false_stops", "empty_pauses", times="calls"),
        "answer": taken(activity="answer", disagrees="overruled")
        | {"wins": not pace.get("disputed")},
        "outage": {"calls": pace["failures"]} if pace["failures"] else None,
    }
