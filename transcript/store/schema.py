"""The tables as the newest migration leaves them. Users may query them. Times are epoch seconds."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    ForeignKeyConstraint,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
)

DAY_S = 86_400
REVISION = "0004"
VERSION_TABLE = "transcript_version"  # not Alembic's usual name, which any program may have

metadata = MetaData()

panes = Table(
    "panes",
    metadata,
    Column("id", Text, primary_key=True),
    Column("state", Text, nullable=False),  # `warm` from an answer until it is released
    Column("epoch", Integer, nullable=False),  # the open one
    Column("first_epoch", Integer, nullable=False),  # the oldest that is kept
    Column("closed_epoch", Integer, nullable=False),  # the last that `reset()` closed
    Column("head", Text, nullable=False),  # the hash of the last turn
    Column("at", Double, nullable=False),  # of its last new verdict or note
    Column("notes", Text, nullable=False),  # a JSON list
    Column("summary", Text),
    # These three are JSON, which any release may change.
    Column("memory", Text, nullable=False),  # the engine's checkpoint
    Column("unsent", Text, nullable=False),  # the lines that wait for a call
    Column("pacing", Text, nullable=False),  # the pane's state
    Column("resets", Integer, nullable=False),  # lets a call notice a `reset()` that came meanwhile
    Column("place", Text),  # such as api:1.0; only the daemon's panes have this and the next
    Column("window_name", Text),
    Column("unseen_work_s", Double),  # how long it worked, from its finish until the user's visit
    # These are set by each write, and are null until a pane of an earlier format has had one.
    Column("host", Text),  # another host's pane with the same id is stored as ID@HOST
    Column("keep_days", Double),  # the `retention_days` of its last writer, or infinity
    Column("summary_expires_at", Double),
)

# Short hashes of the lines that were forgotten or excluded, which are never sent.
fences = Table(
    "fences",
    metadata,
    Column("pane", Text, primary_key=True),
    Column("hashes", Text, nullable=False),
    # A hash of the settings by which those lines were redacted. Under any other settings, or
    # while this is null, all the lines of the pane's next frame are added.
    Column("redaction", Text),
)

# How often each id was forgotten, released or excluded. A process that sees the count change drops
# all that it holds of that pane.
forgotten = Table(
    "forgotten",
    metadata,
    Column("pane", Text, primary_key=True),
    Column("times", Integer, nullable=False),
)

# All requests of an epoch have its provider, model, prompt, schema and settings.
epochs = Table(
    "epochs",
    metadata,
    Column("pane", Text, ForeignKey("panes.id", ondelete="CASCADE"), primary_key=True),
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("at", Double, nullable=False),
    Column("reason", Text, nullable=False),
    Column("provider", Text, nullable=False),
    Column("model", Text, nullable=False),
    Column("prompt_hash", Text, nullable=False),
    Column("schema_hash", Text, nullable=False),
    Column("settings_hash", Text, nullable=False),
    Column("parent", Text, nullable=False),  # the last hash of the epoch before
    Column("hash", Text, nullable=False),
)

# Triggers refuse to update a turn or an epoch, to insert one anywhere but at the end, and to delete
# one except by retention or with its pane. The hashes do not cover the timeline or the ledger.
turns = Table(
    "turns",
    metadata,
    Column("pane", Text, primary_key=True),
    Column("epoch", Integer, primary_key=True, autoincrement=False),
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("at", Double, nullable=False),
    Column("content", Text, nullable=False),  # the message as it was sent
    Column("reply", Text, nullable=False),  # the JSON as the model wrote it
    Column("hash", Text, nullable=False),  # SHA-256 of the hash before it and this row
    Column("expires_at", Double),  # if null, as in an earlier format, the pane's `keep_days` decide
    ForeignKeyConstraint(["pane", "epoch"], ["epochs.pane", "epochs.number"], ondelete="CASCADE"),
)

# Each row is a `Change`. `options` and `events` have one item on each line.
timeline = Table(
    "timeline",
    metadata,
    Column("id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    Column("pane", Text, ForeignKey("panes.id", ondelete="CASCADE"), nullable=False),
    Column("at", Double, nullable=False),
    Column("kind", Text, nullable=False),
    Column("source", Text),
    Column("activity", Text),
    *(
        Column(name, Text, nullable=False)
        for name in ("headline", "question", "options", "dialog", "events")
    ),
    Column("expires_at", Double),  # as a turn's
    Index("timeline_by_time", "at"),
    Index("timeline_by_expiry", "expires_at"),
    Index("timeline_by_pane", "pane", "id"),
)

# Its rows are `LedgerRow`. The only text of a pane's in it is the pane's id.
ledger = Table(
    "ledger",
    metadata,
    Column("id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    Column("at", Double, nullable=False),
    *(Column(name, Text, nullable=False) for name in ("kind", "pane", "host", "provider", "model")),
    Column("simulated", Boolean, nullable=False),
    *(Column(name, Text) for name in ("experiment", "state", "reset_reason")),
    Column("outcome", Text, nullable=False),
    Column("latency_ms", Double, nullable=False),
    Column("skipped", Integer, nullable=False),
    *(
        Column(f"{name}_tokens", Integer, nullable=False)
        for name in ("input", "cached", "explicit", "written", "output", "thought", "reusable")
    ),
    Column("token_hours", Double, nullable=False),
    Column("cost_usd", Double),
    *(
        Column(f"{name}_usd", Double, nullable=False)
        for name in ("stateless", "explicit_saving", "implicit_saving", "rebilled")
    ),
    Column("miss", Text),
    Column("held", Integer, nullable=False),
    Column("pacing_saving_usd", Double, nullable=False),
    Column("estimated", Boolean, nullable=False),
    *(Column(name, Text) for name in ("cause", "rules_activity", "model_activity")),
    Index("ledger_by_time", "at"),
    Index("ledger_by_model", "provider", "model", "id"),
)

# Sums that reports keep for themselves. It may be emptied at any time.
ledger_days = Table(
    "ledger_days",
    metadata,
    Column("report", Text, primary_key=True),
    Column("since", Double, primary_key=True),
    Column("until", Double, primary_key=True),
    Column("rows", Integer, primary_key=True, autoincrement=False),
    Column("sums", JSON, nullable=False),
)
