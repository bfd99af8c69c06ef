import gc
import io
import ipaddress
import json
import os
import secrets
import socket
import sqlite3
import ssl
import threading
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import cache

import google.auth
import psycopg
import pytest
from google.oauth2.credentials import Credentials
from hypothesis import HealthCheck, Phase, settings
from sqlalchemy import make_url

from tests.extension import ExtensionCheck
from tests.loopback import Loopback
from tests.tmux import Tmux
from transcript import Classifier, load_policy
from transcript.cli import main
from transcript.store import migrate
from transcript.store.database import Database
from transcript.threads import THREAD_NAME

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.register_profile("unshrunk", settings.get_profile("seeded"), phases=[Phase.generate])
settings.load_profile("seeded")

_ARGUMENTS = ("from_rules", "activity_of", "count_tokens")
_DEFINITIONS = "SELECT sql FROM sqlite_master WHERE name NOT LIKE 'sqlite_%' ORDER BY rowid"
_OUTSIDE = ("GOOGLE_", "GEMINI_", "ANTHROPIC_", "OPENAI_", "TRANSCRIPT_", "OTEL_", "TMUX")


def pytest_collection_modifyitems(items):
    """The longest test goes first, so that it does not run alone at the end."""
    items.sort(key=lambda item: item.path.name != "test_tutorial.py")


def pytest_collection_finish():
    """The SDKs' types make a large heap, which is not worth searching for garbage so often."""
    gc.freeze()
    gc.set_threshold(50_000, 20, 100)


@pytest.fixture(autouse=True, scope="session")
def shared_set_up(tmp_path_factory):
    """The migrations of an empty SQLite database run once, and the certificates load once."""
    path, upgrade = tmp_path_factory.mktemp("empty") / "panes.db", migrate._upgrade
    Database(path).close()
    with closing(sqlite3.connect(path)) as empty:
        statements = [sql for (sql,) in empty.execute(_DEFINITIONS)]
        statements += [sql for sql in empty.iterdump() if sql.startswith("INSERT")]

    def copy_or_upgrade(connection, name, revision):
        if revision or connection.dialect.name != "sqlite":
            return upgrade(connection, name, revision)
        return list(map(connection.exec_driver_sql, statements))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(migrate, "_upgrade", copy_or_upgrade)
        patch.setattr(ssl, "create_default_context", cache(ssl.create_default_context))
        yield


@pytest.fixture(autouse=True)
def sealed(monkeypatch, tmp_path):
    """No test reaches another host, looks up credentials, or meets the user's own data."""
    for name in list(os.environ):
        if name.startswith(_OUTSIDE) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    for name in ("HOME", "XDG_DATA_HOME", "TMUX_TMPDIR"):
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.setattr(google.auth, "default", lambda **_: (Credentials(token="dummy"), "project"))
    resolve = socket.getaddrinfo

    def loopback_only(host, *rest, **options):
        name = host.decode() if isinstance(host, bytes) else host
        if name != "localhost" and not ipaddress.ip_address(name).is_loopback:
            pytest.fail(f"a test tried to reach {name}")
        return resolve(host, *rest, **options)

    monkeypatch.setattr(socket, "getaddrinfo", loopback_only)


@pytest.fixture(autouse=True)
def threads_end_with_their_test(sealed):
    """A call that was given up on ends once its server has gone, and may log a warning then."""
    before = set(threading.enumerate())
    yield
    for thread in set(threading.enumerate()) - before:
        if thread.name == THREAD_NAME:
            thread.join(10)


@pytest.fixture(autouse=True)
def warm_requests_extend(monkeypatch):
    """Fails any test in which a warm request does not extend the pane's last answered one."""
    check = ExtensionCheck(monkeypatch)
    yield check
    assert check.broken == [], "a warm request did not extend the pane's last"


@pytest.fixture
def server(monkeypatch):
    """Every vendor's API, on loopback."""
    monkeypatch.setattr("transcript.engine.model._LONGEST_COUNT_S", 60)  # for a loaded machine
    with Loopback() as loopback:
        for name, value in loopback.environment().items():
            monkeypatch.setenv(name, value)
        yield loopback


@pytest.fixture
def tmux():
    """A real tmux server, on a private socket."""
    with Tmux() as server:
        yield server


@pytest.fixture
def db(tmp_path):
    return str(tmp_path / "panes.db")


@pytest.fixture
def postgres():
    """An empty database on the server that TEST_POSTGRES_URL names."""
    if not (url := os.environ.get("TEST_POSTGRES_URL")):
        pytest.skip("TEST_POSTGRES_URL is not set")
    name = f"test_{secrets.token_hex(6)}"
    with psycopg.connect(url, autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name}")
        yield make_url(url).set(database=name).render_as_string(hide_password=False)
        admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture(params=["db", "postgres"])
def any_db(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def start(db):
    """Opens classifiers that are closed with the test. Other keywords are policy keys."""
    with ExitStack() as stack:

        def opened(policy="transcript", provider=None, *, db=db, prompt=None, schema=None, **keys):
            own = {name: keys.pop(name) for name in _ARGUMENTS if name in keys}
            loaded = load_policy(policy, **{"retry_wait_s": 0} | keys)
            return stack.enter_context(
                Classifier(db, loaded, provider, prompt, schema=schema, **own)
            )

        yield opened


@dataclass
class Ran:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli(capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)

    def run(*words, stdin=""):
        capsys.readouterr()
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(stdin.encode())))
        with pytest.raises(SystemExit) as ended:
            main([str(word) for word in words])
        return Ran(ended.value.code, *capsys.readouterr())

    return run
