"""One pane's screen and keyboard, for a command that acts on it.

Nothing is typed on a hope. Under the pane's lock: look, check, send, and look for the effect.
`answering.py` and `sending.py` do that with a `PaneControl`.
"""

import asyncio
import fcntl
import hashlib
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Self

from transcript import Frame, Policy
from transcript.change import Action, Change
from transcript.errors import StoreError, TranscriptError
from transcript.log import log
from transcript.paths import data_dir
from transcript.rules.motion import STILL_S
from transcript.rules.reader import NOTHING_READ, read
from transcript.screen.clean import Cleaner, one_line
from transcript.threads import off_loop
from transcript.tmux import input_queue
from transcript.tmux.input_queue import InputQueue
from transcript.tmux.pane_info import PaneInfo
from transcript.tmux.poller import Capture, is_excluded
from transcript.tmux.server import Key, NoServerError, StalledServerError, TmuxServer
from transcript.verdict import Question
from transcript.watch import policy as policies
from transcript.watch import status_file

LOOK_EVERY_S = 0.04
REACTION_S = 3.0  # for a program to show the effect of a key
ENTER_AFTER_S = 0.3  # Codex takes an Enter within 120 ms of other text for a new line

_STEADY_LOOKS = 3  # one look may catch a screen that is half drawn
_REDRAW_S = 1.0
_MOTION_POLL_S, _MOTION_S = 0.15, STILL_S + 2
_LOGGED_CHARS = 400
_CLOSED = Frame("", exit_status=0)


class RefusedError(TranscriptError):
    """The pane has taken nothing. The message says why."""


class BusyError(RefusedError):
    """The pane is at work, or another command is typing at it. Either may pass."""


class UnconfirmedError(TranscriptError):
    """Keys were sent, and may have been taken, but their effect was not seen."""


class PaneControl:
    """One pane's screen and keyboard. `pane`, `reading` and `queue` are as of the last look."""

    def __init__(self, tmux: TmuxServer, pane: PaneInfo, policy: Policy, db: str | None) -> None:
        self.tmux, self.pane, self._policy, self._db = tmux, pane, policy, db
        self.cleaning = replace(policy.cleaning, keep=frozenset())
        self.reading, self.queue = NOTHING_READ, InputQueue()
        self._cleaner, self._before = Cleaner(self.cleaning), NOTHING_READ
        self._has_sent = False
        self._was_excluded = False  # at any look, since an answer may end the excluded command

    @classmethod
    async def open(
        cls, tmux: TmuxServer, key: str, policy: str | None = None, db: str | None = None
    ) -> Self:
        """With the running daemon's policy and database, unless others are named."""
        daemons, status = policies.daemons(tmux.socket), status_file.read(tmux.socket)
        chosen = policies.chosen(daemons, policy)
        daemons_db = status["db"] if status else None
        control = cls(tmux, await tmux.pane(key), chosen, db or daemons_db)
        await control.look()
        return control

    # Looking

    async def look(self) -> None:
        text = await self.capture(self._policy.scrollback_lines)
        now = time.time()
        frame = _CLOSED if text is None else Capture(self.pane, text, now).frame(now)
        screen = self._cleaner.screen(frame)
        self.reading = read(screen, now, self._before, self._policy.known_agents)
        # A dialog that is gone for an instant, while it is redrawn, is still the same dialog.
        if self.reading.dialog or not self._before.dialog or now - self._before.at > _REDRAW_S:
            self._before = self.reading
        alive = frame.exit_status is None  # or else its terminal may be another pane's by now
        self.queue = input_queue.state(self.pane.tty) if alive else InputQueue()

    async def capture(self, scrollback: int) -> str | None:
        """None if the pane has closed, or its server with it."""
        with suppress(NoServerError):
            if listed := [pane for pane in await self.tmux.panes() if pane.key == self.pane.key]:
                self.pane = listed[0]
                self._was_excluded |= any(is_excluded(pane, self._policy) for pane in listed)
                return (await self.tmux.capture([self.pane], scrollback)).get(self.pane.key)
        return None

    async def sees(self, condition: Callable[[], object], within_s: float | None = None) -> bool:
        """Whether the condition comes to hold, for several looks in a row."""
        deadline, held = time.monotonic() + (REACTION_S if within_s is None else within_s), 0
        while held < _STEADY_LOOKS:
            await asyncio.sleep(LOOK_EVERY_S)
            await self.look()
            held = held + 1 if condition() else 0
            if not held and time.monotonic() > deadline:
                return False
        return True

    async def look_for_motion(self) -> None:
        """One look cannot tell a status that ticks from one that a reply only quotes."""
        deadline = time.monotonic() + _MOTION_S
        while self.reading.look_again_s and time.monotonic() < deadline:
            await asyncio.sleep(min(self.reading.look_again_s, _MOTION_POLL_S))
            await self.look()

    # Typing

    @contextmanager
    def locked(self, since: float) -> Iterator[None]:
        """Refuses while another command has the lock, or if one has sent keys after `since`."""
        self._lock_file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with self._lock_file.open("a") as lock:
            busy = BusyError(f"another command got to {self.pane.place} first; nothing was sent")
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise busy from None
            if since < self.keys_sent_at <= time.time():
                raise busy
            try:
                yield
            except StalledServerError as error:
                if self._has_sent:
                    raise UnconfirmedError(f"keys were sent, but {error}") from None
                raise
            finally:
                if self._has_sent:
                    self._lock_file.write_text(str(time.time()))

    @property
    def keys_sent_at(self) -> float:
        """When the last command that sent keys to this pane was done."""
        with suppress(OSError, ValueError):
            return float(self._lock_file.read_text())
        return 0.0

    @property
    def _lock_file(self) -> Path:
        name = hashlib.sha256(os.fsencode(f"{self.tmux.socket}:{self.pane.id}")).hexdigest()[:16]
        return data_dir() / "locks" / name

    async def press(self, key: Key) -> None:
        await self.tmux.press(self._ready(), key)

    async def type(self, text: str, *, as_paste: bool = False) -> None:
        await self.tmux.type(self._ready(), text, as_paste=as_paste)

    def _ready(self) -> PaneInfo:
        if self.pane.key_obstacle:
            raise RefusedError(
                f"no keys can be sent to {self.pane.place}: {self.pane.key_obstacle}"
            )
        self._has_sent = True
        return self.pane

    async def is_read(self, within_s: float) -> bool:
        """Whether the program reads all that was typed. If it does not, that is taken back."""
        drained = False
        try:
            drained = await self.sees(lambda: not self.queue.unread, within_s)
        finally:  # after Ctrl-C too
            taken_back = False
            while not drained and input_queue.take_back(self.pane.tty):
                taken_back = True
                await asyncio.sleep(LOOK_EVERY_S)  # tmux may hold the rest of a long paste
        return not taken_back

    async def add_to_log(self, kind: Action, at: float, question: str, text: str) -> None:
        """The keys have been sent, so a failure here is only a warning."""
        if self._policy.verbatim:  # it stores no screen text
            question = text = ""
        said, prompt = (
            one_line(self.cleaning.without_own_secrets(each), _LOGGED_CHARS)
            for each in (text, question)
        )
        asked = Question(prompt=prompt)
        if not self._was_excluded:
            try:
                await off_loop(self._store, Change(kind=kind, at=at, headline=said, question=asked))
            except (StoreError, OSError) as error:
                log.warning("this is not in the pane's log", reason=str(error))

    def _store(self, change: Change) -> None:
        # SQLAlchemy is slow to load, and the keys should not wait for it.
        from transcript.store.database import Database
        from transcript.watch.pane_writer import save

        pane = self.pane
        with Database(self._db) as database:
            names = {pane.key: (pane.place, pane.window_name)}
            save(database, self._policy, names, [(pane.key, change)])
