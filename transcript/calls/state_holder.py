"""The one place where a pane's state is held: it is loaded, stepped and written from here."""

import threading
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress

from transcript.calls.io_mode import IoMode
from transcript.calls.pane_store import PaneStore
from transcript.change import Change
from transcript.errors import StoreError
from transcript.pane.state import PaneState
from transcript.pane.step import Answered, Forgotten, Input, step
from transcript.providers.request import Failure

_CHANGES_KEPT = 200  # while the log cannot be written


class StateHolder:
    def __init__(self, pane: str, store: PaneStore) -> None:
        self.pane, self.state = pane, PaneState()
        self.lock = threading.RLock()  # held for a step, and never while waiting for anything
        self._store, self._is_loaded = store, False
        self._writing = threading.Lock()  # so that changes are logged once, and in order
        self._untaken = deque[Change](maxlen=_CHANGES_KEPT)
        self._unlogged = deque[Change](maxlen=_CHANGES_KEPT)
        self._lines_checked: tuple[str, ...] = ()

    async def load(self, io: IoMode) -> None:
        if self._is_loaded:
            return
        stored = PaneState()
        with suppress(StoreError):  # the first call reads the store again, and reports the error
            stored = await io.database(self._store.load, self.pane)
        with self.lock:
            if not self._is_loaded:
                self.state, self._is_loaded = stored, True

    def step(self, input: Input) -> PaneState:
        with self.lock:
            self.state, changes = step(self.state, input, self._store.policy)
            if isinstance(input, Forgotten):
                self._drop_changes()
            else:
                self._unlogged += changes
            self._untaken += changes
            return self.state

    def step_if_stored(
        self, answered: Answered, store: Callable[[PaneState, Sequence[Change]], bool]
    ) -> PaneState | None:
        """Take the answer, provided that `store` keeps the state and the changes that it makes.

        Returns the state that the call was about, with the answer. None if it was not stored.
        """
        policy = self._store.policy
        with self._writing:
            with self.lock:
                before, unlogged = self.state, tuple(self._unlogged)
            after, changes = step(before, answered, policy)
            if not store(after, (*unlogged, *changes)):
                return None
            with self.lock:  # frames go on being read while the database is waited for
                moved = self.state is not before
                self.state, changes = (
                    step(self.state, answered, policy) if moved else (after, changes)
                )
                self._untaken += changes
                self._mark_logged(unlogged)
        return after if before is answered.about else step(answered.about, answered, policy)[0]

    def take_changes(self) -> tuple[Change, ...]:
        """Each change is taken once."""
        with self.lock:
            changes = tuple(self._untaken)
            self._untaken.clear()
        return changes

    async def write(self, io: IoMode) -> None:
        """Log the changes, and store the lines that a restart could not find in the pane."""
        state = self.state
        checked, self._lines_checked = self._lines_checked, state.unsent.lines
        has_lost_lines = checked is not state.unsent.lines and bool(state.vanished_lines)
        store_is_down = state.outage and state.outage.failure is Failure.STORE
        if (has_lost_lines or self._unlogged) and not store_is_down:
            with suppress(StoreError):  # the changes wait in memory
                await io.database(self._write, has_lost_lines)

    def drop_if_forgotten(self, times: int) -> bool:
        """Another process may have forgotten this pane. If so, drop what is in memory too."""
        with self.lock:
            if forgotten := self._is_loaded and times > self.state.times_forgotten:
                self.step(Forgotten(times))
        return forgotten

    def unload(self) -> None:
        """Store what no call has carried yet, and free the memory."""
        unsent = self.state.unsent
        if unsent.lines or unsent.difference or self.state.outage:
            with suppress(StoreError):
                self._store.write(self.pane, self.state, (), with_state=True)
        with self.lock:
            self.state, self._is_loaded = PaneState(), False
            self._drop_changes()

    def _write(self, with_state: bool) -> None:
        with self._writing:
            with self.lock:
                state, changes = self.state, tuple(self._unlogged)
            times_forgotten = self._store.write(self.pane, state, changes, with_state=with_state)
            with self.lock:
                self._mark_logged(changes)
        self.drop_if_forgotten(times_forgotten)

    def _mark_logged(self, changes: Sequence[Change]) -> None:
        while self._unlogged and self._unlogged[0] in changes:
            self._unlogged.popleft()

    def _drop_changes(self) -> None:
        self._untaken.clear()
        self._unlogged.clear()
