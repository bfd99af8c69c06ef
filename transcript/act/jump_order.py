"""Where `jump` goes when no pane is named: once to each pane that needs the user, then round again.

A visit takes a finished pane out of the queue, so the pane that the user is in cannot tell how far
the round has come. The visits are kept in a file.
"""

from collections.abc import Sequence
from contextlib import suppress

from transcript.errors import TranscriptError
from transcript.tmux.pane_info import PaneInfo
from transcript.watch import status_file
from transcript.watch.rows import PaneRow, rank


def next_in_need(socket: str, panes: Sequence[PaneInfo]) -> str:
    """The key of the pane to go to. It counts as visited from now on."""
    if (status := status_file.read(socket)) is None:
        raise TranscriptError("`transcript watch` is not running; start it, or name a pane")
    looked_at = {pane.key: pane.looked_at for pane in panes}
    if not (queue := [_need(row) for row in in_need(status["panes"]) if row["id"] in looked_at]):
        raise TranscriptError("no pane needs you")
    path, visited = status_file.path_for(socket, ".visited"), []
    with suppress(OSError, ValueError):
        visited = path.read_text(encoding="utf-8").splitlines()
    if not (visited and looked_at.get(_key(visited[-1]))):
        # The user has moved since the last jump, so a round begins where they are.
        here = max((n for n, need in enumerate(queue) if looked_at[_key(need)]), default=-1)
        visited = queue[: here + 1]
    elsewhere = [need for need in queue if not looked_at[_key(need)]] or queue
    ahead = [need for need in elsewhere if need not in visited]
    visited = [*visited, ahead[0]] if ahead else elsewhere[:1]
    with suppress(OSError):  # a full disk must not stop the jump
        path.write_text("\n".join(visited), encoding="utf-8")
    return _key(visited[-1])


def in_need(rows: Sequence[PaneRow]) -> list[PaneRow]:
    needy = [row for row in rows if row["activity"] in ("waiting", "error") or row["unseen"]]
    return sorted(needy, key=rank)


def _need(row: PaneRow) -> str:
    """With the time in it, a pane that needs the user anew is visited anew."""
    return f"{row['since']} {row['id']}"


def _key(need: str) -> str:
    return need.partition(" ")[2]
