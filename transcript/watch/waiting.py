"""Waiting until watched panes are in a state, by the status that their daemon posts."""

import asyncio
import time
from collections.abc import Collection, Sequence

from transcript.errors import TranscriptError
from transcript.tmux import naming
from transcript.tmux.server import TmuxServer
from transcript.tmux.sockets import socket_path
from transcript.watch import status_file
from transcript.watch.rows import ACTIVITY_ORDER, PaneRow, Status

STATES = (*ACTIVITY_ORDER, "finished")

_LOOK_EVERY_S = 0.1


class NoDaemonError(TranscriptError):
    """No daemon is watching the server."""


class PaneFailedError(TranscriptError):
    """A pane has stopped with an error, where it was to stop without one."""


class WaitTimeoutError(TranscriptError):
    """The time has run out."""


def wait(
    names: Sequence[str],
    until: Collection[str],
    socket: str | None,
    timeout_s: float,
    *,
    any_one: bool,
) -> dict[str, tuple[str, PaneRow]]:
    """By its name, the state and the row of each pane that is in one of `until`.

    A timeout of 0 is none.
    """
    began, clock = time.time(), time.monotonic()
    socket = _status(socket)["socket"]
    listed = asyncio.run(TmuxServer(socket).panes())
    # A name can pass to another pane, and a key cannot.
    panes = {naming.open_pane(name, listed): name for name in names}
    met: dict[str, tuple[str, PaneRow]] = {}
    while not timeout_s or time.monotonic() - clock < timeout_s:
        # Only a poll from after now counts: the keys just sent to the pane must have been seen.
        if (status := _status(socket))["polled_at"] > began:
            rows = {row["id"]: row for row in status["panes"]}
            met = {
                name: (state, rows[key])
                for key, name in panes.items()
                if (state := _state(rows.get(key), until, began))
            }
            if len(met) == len(panes) or (met and any_one):
                return met
            for key, name in panes.items():
                _raise_if_hopeless(name, rows.get(key), status, until)
        time.sleep(_LOOK_EVERY_S)
    unmet = [name for name in panes.values() if name not in met]
    which = f": {', '.join(unmet)}" if len(names) > 1 else ""
    raise WaitTimeoutError(f"still not {' or '.join(sorted(until))} after {timeout_s:g} s{which}")


def _state(row: PaneRow | None, until: Collection[str], began: float) -> str | None:
    if row is None or row["pending"]:
        return None
    # New words since an earlier finish may be the next prompt, whose work has yet to start.
    is_latest = row["since"] > began or row["changed_at"] <= row["since"]
    if "finished" in until and row["activity"] == "idle" and row["finished"] and is_latest:
        return "finished"
    return row["activity"] if row["activity"] in until else None


def _status(socket: str | None) -> Status:
    if (status := status_file.first_posted(socket_path(socket))) is None:
        raise NoDaemonError(
            f"`transcript watch` is not running for {socket_path(socket)}; start it first"
        )
    return status


def _raise_if_hopeless(
    name: str, row: PaneRow | None, status: Status, until: Collection[str]
) -> None:
    wants_success = "error" not in until and ("idle" in until or "finished" in until)
    if row is None:
        if not status["unclassified"]:
            raise naming.NoSuchPaneError(f"no pane {name} is being watched; it may have closed")
    elif row["activity"] == "error" and not row["pending"] and wants_success:
        raise PaneFailedError(f"{name} stopped with an error: {row['headline']}")
