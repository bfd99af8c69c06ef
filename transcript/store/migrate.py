"""Recognise a database before changing anything in it, then apply the migrations that it lacks."""

import os
import threading
from pathlib import Path

from sqlalchemy import Connection, Engine, inspect
from sqlalchemy.exc import OperationalError
from tenacity import retry, retry_if_exception, stop_after_delay, wait_random

from transcript.errors import StoreError
from transcript.paths import shipped
from transcript.store.schema import REVISION, VERSION_TABLE

_ALEMBIC = threading.Lock()  # it keeps its context in module globals
os.register_at_fork(
    before=_ALEMBIC.acquire, after_in_parent=_ALEMBIC.release, after_in_child=_ALEMBIC.release
)
_POSTGRES_LOCK = 0x70616E65  # any number that every release agrees on


def bring_up_to_date(engine: Engine, name: str, path: Path | None) -> None:
    with engine.connect() as connection:
        is_sqlite = connection.dialect.name == "sqlite"
        revision = _revision(connection, name)
        if revision == REVISION:
            return
        if path and revision is None:
            path.chmod(0o600)
            _use_wal(connection)
        connection.rollback()
        # One transaction under a lock: a killed process leaves nothing, and a second one waits.
        connection.exec_driver_sql(
            "BEGIN IMMEDIATE" if is_sqlite else f"SELECT pg_advisory_xact_lock({_POSTGRES_LOCK})"
        )
        _upgrade(connection, name, _revision(connection, name))
        connection.commit()


def _revision(connection: Connection, name: str) -> str | None:
    tables = inspect(connection).get_table_names()
    if not tables:
        return None
    if VERSION_TABLE not in tables:
        raise StoreError(f"{name}: this database belongs to another program; name a new one")
    return str(connection.exec_driver_sql(f"SELECT version_num FROM {VERSION_TABLE}").scalar())


@retry(
    retry=retry_if_exception(lambda e: isinstance(e, OperationalError) and "locked" in str(e)),
    stop=stop_after_delay(10),
    wait=wait_random(0.01, 0.1),
    reraise=True,
)
def _use_wal(connection: Connection) -> None:
    """SQLite does not wait for this lock itself."""
    connection.exec_driver_sql("PRAGMA journal_mode=WAL")


def _upgrade(connection: Connection, name: str, revision: str | None) -> None:
    # Imported here, since it is slow to load and an up-to-date database does not need it.
    from alembic import command
    from alembic.config import Config
    from alembic.script import ScriptDirectory

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(shipped("migrations")).replace("%", "%%"))
    with _ALEMBIC:
        known = {script.revision for script in ScriptDirectory.from_config(config).walk_revisions()}
        if revision is not None and revision not in known:
            raise StoreError(
                f"{name}: its format, {revision!r}, is newer than this release's, {REVISION!r};"
                " upgrade pane-transcript"
            )
        command.upgrade(config, "head")
