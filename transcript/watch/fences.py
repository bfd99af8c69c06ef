"""Keeping what a tmux pane printed while it was excluded, or before `forget`, from being sent."""

from collections.abc import Set
from contextlib import suppress

from transcript import Classifier, Policy, StoreError, TranscriptError, Verdict
from transcript.store import fences
from transcript.store.database import Database
from transcript.threads import off_loop
from transcript.tmux.naming import at_socket
from transcript.tmux.pane_info import PaneInfo
from transcript.tmux.server import TmuxServer
from transcript.watch import status_file


class Fences:
    """The daemon's. What cannot be written is kept for the next time."""

    def __init__(
        self, classifier: Classifier[Verdict], database: Database, tmux: TmuxServer
    ) -> None:
        self._classifier, self._database, self._tmux = classifier, database, tmux
        self._listed: Set[str] = set()
        self._excluded: Set[str] = set()
        self._to_exclude, self._to_remove = set[str](), set[str]()
        self._held = set[str]()  # they have been excluded, and not read since
        self._from_before = set[str]()  # their panes may have closed while no daemon ran
        with suppress(StoreError):
            self._from_before = fences.fenced_panes(database)

    @property
    def has_unsaved(self) -> bool:
        return bool(self._to_exclude or self._to_remove)

    def update(self, listed: Set[str], excluded: Set[str]) -> None:
        """As a server last listed them. One that has only lost its socket still has its panes."""
        if listed:
            self._to_remove |= at_socket(self._from_before, self._tmux.socket, listed)
            self._from_before.clear()
        self._to_exclude |= excluded - self._excluded
        self._to_remove = (self._to_remove | self._listed) - listed
        self._held = (self._held | excluded) & listed
        self._listed, self._excluded = listed, excluded

    async def write(self) -> None:
        with suppress(StoreError):  # the results already report it
            for key in list(self._to_exclude):
                await off_loop(self._classifier.pane(key).exclude)
                self._to_exclude.remove(key)
            for key in list(self._to_remove):
                await off_loop(self._remove, key)
                self._to_remove.discard(key)

    async def let_in(self, pane: PaneInfo) -> bool:
        """Whether a pane that is new, or is no longer excluded, may be read now."""
        if pane.key in self._to_exclude:
            return False
        with suppress(TranscriptError):  # with the store down, the rules still read other panes
            if pane.key in self._held or await off_loop(self._is_due_for_a_fence, pane.key):
                self._held.add(pane.key)
                text = await all_text(self._tmux, pane, self._classifier.policy)
                await off_loop(self._classifier.pane(pane.key).exclude, text)
                self._held.discard(pane.key)
        return pane.key not in self._held

    def _is_due_for_a_fence(self, key: str) -> bool:
        """Since before a restart, or because this host has been renamed, and its ids with it."""
        if key in (fenced := fences.fenced_panes(self._database)):
            return fences.load(self._database, key, self._classifier.policy.cleaning.redaction)[1]
        return _without_host(key) in map(_without_host, fenced)

    def _remove(self, key: str) -> None:
        self._classifier.release(key, resumable=True)
        if _without_host(key) not in map(_without_host, self._listed):
            fences.remove(self._database, key)


def _without_host(key: str) -> str:
    return key.partition(":")[2]


def take_over_fences(socket: str, database: Database) -> None:
    """Withhold what a running daemon does, even if it has another database."""
    status = status_file.read(socket)
    if status and status["db"] and status["db"] != database.shareable_location:
        with Database(status["db"], create=False) as daemons:
            fences.copy(daemons, database)


async def all_text(tmux: TmuxServer, pane: PaneInfo, policy: Policy) -> str:
    """All that the pane holds now and that a later frame or summary could show."""
    # A pane that is made wider has fewer rows, so a later capture reaches further back.
    return await tmux.all_text(pane, 2 * max(policy.scrollback_lines, policy.summary_lines))
