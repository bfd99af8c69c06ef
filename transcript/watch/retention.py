"""Applying the policy's retention while the daemon runs."""

import asyncio
import socket
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from transcript import Classifier, StoreError, Verdict
from transcript.store.database import Database
from transcript.threads import off_loop
from transcript.tmux.naming import NamedPane
from transcript.tmux.server import NoServerError, StalledServerError, TmuxServer

_EVERY_S = 3600


async def enforce_retention(
    classifier: Classifier[Verdict], database: Database, tmux: TmuxServer
) -> None:
    while True:
        with suppress(StoreError, StalledServerError):  # verdicts or polls already report these
            await apply_retention(classifier, database, tmux)
        await asyncio.sleep(_EVERY_S)


async def apply_retention(
    classifier: Classifier[Verdict], database: Database, tmux: TmuxServer
) -> None:
    """Prune, and forget old panes that have closed, since pruning keeps each pane's last epoch."""
    if (days := classifier.policy.retention_days) is None:
        return
    await off_loop(classifier.prune)
    before, watched = time.time() - days * 86_400, await _open_panes(tmux)
    old = defaultdict[str, set[str]](set)  # by the socket of their server
    for key, at in (await off_loop(classifier.panes)).items():
        if at < before and key not in watched and (server := NamedPane(key).server):
            host, path = server
            # A file holds one machine's panes, whatever it was called then. On a database server,
            # another host's panes are left to that host's daemon.
            if host == socket.gethostname() or database.is_sqlite:
                old[path].add(key)
    for path, keys in old.items():
        with suppress(StalledServerError, PermissionError):  # its panes may still be open
            still_open = await _open_panes(TmuxServer(path)) if Path(path).is_socket() else set()
            for key in keys - still_open:
                await off_loop(classifier.forget, key)


async def _open_panes(tmux: TmuxServer) -> set[str]:
    try:
        return {pane.key for pane in await tmux.panes()}
    except NoServerError:
        return set()
