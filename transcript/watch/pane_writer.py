"""Storing what only the daemon knows of a pane: its name, its mark, and how its watching ended."""

from collections.abc import Collection, Iterable
from contextlib import suppress

from transcript import Change, Policy, StoreError
from transcript.screen.clean import one_line
from transcript.store import timeline, watched
from transcript.store.database import Database
from transcript.store.watched import save_unseen
from transcript.threads import off_loop
from transcript.tmux.naming import at_socket
from transcript.tmux.pane_info import PaneInfo

Name = tuple[str, str]  # a place, and a window's name
_NAME_CHARS = 200


class PaneWriter:
    def __init__(self, database: Database, policy: Policy, socket: str) -> None:
        self._database, self._policy, self._socket = database, policy, socket
        self._watched: dict[str, Name] = {}
        self._names: dict[str, Name] = {}  # these three are yet to be written
        self._endings: list[tuple[str, Change]] = []
        self._marks: dict[str, float | None] = {}
        self._from_before: dict[str, float] = {}  # they may have closed while no daemon ran
        with suppress(StoreError):
            self._from_before = timeline.left_open(database)

    @property
    def has_unsaved(self) -> bool:
        return bool(self._names or self._endings or self._marks)

    def end_last_run(self, polled_at: float) -> None:
        """A killed daemon could not log that it stopped. It watched until its last poll."""
        stops = [
            (key, Change(kind="stopped", at=max(polled_at, self._from_before[key])))
            for key in at_socket(self._from_before, self._socket)
        ]
        with suppress(StoreError):
            save(self._database, self._policy, {}, stops)

    def update(self, panes: Iterable[PaneInfo], excluded: Collection[str], now: float) -> None:
        before, self._watched = self._watched, {p.key: (p.place, p.window_name) for p in panes}
        self._names.update(self._watched.items() - before.items())
        listed = {*self._watched, *excluded}
        closed_meanwhile = at_socket(self._from_before, self._socket, listed) - listed
        self._from_before = {}
        for key in (before.keys() - self._watched.keys()) | closed_meanwhile:
            ending = Change(kind="excluded" if key in excluded else "closed", at=now)
            self._endings.append((key, ending))
            self.mark(key, None)

    def mark(self, key: str, unseen_work_s: float | None) -> None:
        self._marks[key] = unseen_work_s

    def name_again(self, key: str) -> None:
        """For a pane whose transcript has begun anew, since `forget` takes the name too."""
        if key in self._watched:
            self._names[key] = self._watched[key]

    async def write(self) -> None:
        """What cannot be written is kept for the next time."""
        names, endings = dict(self._names), list(self._endings)
        with suppress(StoreError):  # the results already report it
            await off_loop(save, self._database, self._policy, names, endings)
            self._names = dict(self._names.items() - names.items())
            del self._endings[: len(endings)]
            while self._marks:  # one may change while it is written
                key, worked_s = next(iter(self._marks.items()))
                await off_loop(save_unseen, self._database, key, worked_s)
                self._marks = dict(self._marks.items() - {(key, worked_s)})

    def stop(self, now: float) -> None:
        self._endings += [(key, Change(kind="stopped", at=now)) for key in self._watched]


def save(
    database: Database, policy: Policy, names: dict[str, Name], changes: list[tuple[str, Change]]
) -> None:
    """With the policy's retention, and without what its own patterns match."""
    hidden = policy.cleaning.without_own_secrets
    safe = {
        key: watched.PaneName(*(one_line(hidden(part), _NAME_CHARS) for part in name))
        for key, name in names.items()
    }
    watched.save(database, safe, changes, policy.keep_days)
