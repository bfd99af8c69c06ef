"""Finding a stored pane by what a user would type, and saying which pane an id is."""

import asyncio
import os
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from socket import gethostname

from transcript.errors import TranscriptError
from transcript.store.database import Database
from transcript.store.transcripts import Transcripts
from transcript.store.watched import PaneName, load_names
from transcript.tmux import naming
from transcript.tmux.naming import NamedPane, NoSuchPaneError
from transcript.tmux.server import TmuxServer
from transcript.tmux.sockets import socket_path
from transcript.watch import status_file


def opened(db: str | None, socket: str | None) -> Database:
    """The named database, or else that of the named server's daemon, or else the default one."""
    status = status_file.read(socket) if socket else None
    return Database(db or (status["db"] if status else None), create=False)


def find(
    database: Database, name: str, socket: str | None = None, *, prefer_open: bool = True
) -> str:
    """The id of the one stored pane that has this name. Raises `NoSuchPaneError` if none has.

    tmux's names mean the panes of the named server, or of the one that tmux itself would use.
    Only where there is no such server do they mean those of any.

    tmux gives a closed pane's names out again. With `prefer_open`, they mean the pane that has
    them now.
    """
    stored, path = _stored(database), socket_path(socket)
    if socket or os.environ.get("TMUX") or Path(path).exists():
        live, where = _open([path]), f"{database.name} for the tmux server at {path}"
        prefixes = id_prefixes(database, path, live)
        stored = [
            pane
            for pane in stored
            if pane.id.startswith(prefixes)
            or not (socket or (pane.server and name.lstrip("=") not in (pane.id, pane.short_id)))
        ]
    else:
        servers = filter(None, (pane.server for pane in stored))
        live, where = _open({at for host, at in servers if host == gethostname()}), database.name
    panes = [live.get(pane.id, pane) for pane in stored]
    found = [pane for pane in panes if pane.is_called(name)]
    if any(pane.id == name for pane in found):  # `build` is not short for `ci:build` as well
        found = [pane for pane in found if pane.id == name or pane.server]
    if prefer_open and any(pane.id in live for pane in found):
        found = [pane for pane in found if pane.id in live or not pane.server]
    if found:
        return naming.only(name, found, panes)
    known = f"the newest are {naming.choices(panes, panes)}" if panes else "it has none"
    raise NoSuchPaneError(f"no pane {name!r} in {where}; {known}")


def id_prefixes(database: Database, path: str, watched: Iterable[str]) -> tuple[str, ...]:
    """How the ids start of the panes at this socket. `watched` are ids that are known to be such.

    An id has the socket as it was spelled when its server started, maybe through a link.
    """
    here, real = gethostname(), os.path.realpath(path)
    servers = {(here, real), *filter(None, (NamedPane(each).server for each in watched))}
    for host, spelled in set(filter(None, (pane.server for pane in _stored(database)))):
        # A laptop's name can change, and only PostgreSQL is shared between hosts.
        if (host == here or database.is_sqlite) and os.path.realpath(spelled) == real:
            servers.add((host, spelled))
    return tuple(f"{host}:{spelled}:" for host, spelled in servers)


def labels(database: Database, ids: Iterable[str]) -> dict[str, str]:
    """What to call each of these in a report. Two that would look alike get their ids too."""
    known = load_names(database)
    panes = [_named(each, known.get(each)) for each in set(ids)]
    uses = Counter(pane.label for pane in panes)
    return {
        pane.id: f"{pane.label} {pane.short_id}"
        if pane.places and uses[pane.label] > 1
        else pane.label
        for pane in panes
    }


def _stored(database: Database) -> list[NamedPane]:
    """The newest first."""
    known = load_names(database)
    return [_named(each, known.get(each)) for each in reversed(Transcripts(database).last_calls())]


def _named(pane: str, name: PaneName | None) -> NamedPane:
    return NamedPane(pane, (name.place,), name.window) if name else NamedPane(pane)


def _open(sockets: Iterable[str]) -> dict[str, NamedPane]:
    """The panes that these servers have now, under the names that they have now."""
    found: dict[str, NamedPane] = {}
    for path in sockets:
        with suppress(TranscriptError, OSError):  # then its stored names will do
            if Path(path).is_socket():
                listed = asyncio.run(TmuxServer(path).panes())
                found |= {pane.id: pane for pane in naming.named(listed)}
    return found
