"""The `Pane` that a caller holds. It keeps frames in order, and calls one at a time.

There is one path, and it blocks (open_pane.py). An async method puts its frame in line, and then
waits for that path in a thread. Reading never waits for a call: a frame that comes during one is
reported at once, and its lines go with the next call.
"""

import asyncio
import threading
from collections import deque
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Generic

from transcript.change import Change
from transcript.engine.machine import State, state_at
from transcript.engine.transcript import Answer, Transcript
from transcript.errors import StoreError
from transcript.pane import fence, summaries
from transcript.pane.open_pane import CHANGES_KEPT, OpenPane
from transcript.pane.result import Model_co, Result, Rules_co
from transcript.pane.shared import Shared
from transcript.pane.step import Requested
from transcript.screen.clean import one_line
from transcript.screen.frame import Frame
from transcript.store import fences
from transcript.threads import in_thread, off_loop

_NOTE_CHARS = 1000


@dataclass(slots=True)
class _Queued:
    frame: Frame
    awaits_call: bool = False  # its caller is waiting for any call that it makes due
    force: bool = False
    read_by: OpenPane | None = None


class Pane(Generic[Model_co, Rules_co]):
    """Get one from `Classifier.pane`. Threads and tasks may share it."""

    def __init__(self, id: str, shared: Shared) -> None:
        self.id = id
        self._shared, self._engine, self._settings = shared, shared.engine, shared.settings
        self._open: OpenPane | None = None
        self._queue, self._changes = deque[_Queued](), deque[Change](maxlen=CHANGES_KEPT)
        self._reading = threading.RLock()  # held to open or close the pane, and to read the queue
        self._calling = threading.Lock()  # held throughout a call
        self._last_aclassify: Future[Any] | None = None

    def classify(self, frame: Frame | str, *, force: bool = False) -> Result[Model_co, Rules_co]:
        """Say what the pane is doing. `force` makes a call even if none is due."""
        self._shared.refuse_if_inherited()
        with self._calling:
            result = self._classify(self._enqueue(frame, awaits_call=True, force=force))
        return self._with_changes(result)

    def read(self, frame: Frame | str) -> Result[Model_co, Rules_co]:
        """The first half of `classify`. It makes no call, and waits for none."""
        return self._with_changes(self._read(self._enqueue(frame)))

    def call(self) -> Result[Model_co, Rules_co] | None:
        """The second half: the call that is due for the latest frame. None if none is."""
        result = self._call()
        return result and self._with_changes(result)

    async def aclassify(
        self, frame: Frame | str, *, force: bool = False
    ) -> Result[Model_co, Rules_co]:
        """If it is cancelled, a call that has begun still commits, and no other begins."""
        queued = self._enqueue(frame, awaits_call=True, force=force)

        def classify() -> Result[Any, Any]:
            with self._calling:
                return self._classify(queued)

        self._last_aclassify = work = in_thread(classify, after=self._last_aclassify)
        try:
            return self._with_changes(await asyncio.wrap_future(work))
        finally:
            queued.awaits_call = False

    async def aread(self, frame: Frame | str) -> Result[Model_co, Rules_co]:
        return self._with_changes(await off_loop(self._read, self._enqueue(frame)))

    async def acall(self) -> Result[Model_co, Rules_co] | None:
        given_up = threading.Event()
        try:
            result = await off_loop(self._call, given_up.is_set)
        finally:
            given_up.set()
        return result and self._with_changes(result)

    def state_at(self, at: float) -> State:
        """Warm or cold, at a time in epoch seconds."""
        answer = self._last_answer()
        return state_at(at, answer.at if answer else None, self._engine.idle_s)

    def note(self, instruction: str) -> None:
        """Instruct the model from the next turn on, leaving every cached prefix as it is."""
        if self._settings.verbatim:
            raise ValueError("a verbatim call cannot carry a note; put it in the frame's context")
        text = one_line(self._settings.cleaning.without_own_secrets(instruction), _NOTE_CHARS)
        if not text or len(instruction) > _NOTE_CHARS:
            raise ValueError(f"a note must have between 1 and {_NOTE_CHARS} characters")
        self._request(lambda transcript: transcript.note(text))

    def reset(self) -> None:
        """Have the next frame open a new epoch."""
        self._request(Transcript.reset)

    def exclude(self, hidden: str = "") -> None:
        """Never send what the pane prints from now until its next frame, that frame included.

        Nor `hidden`: text that the pane holds and that frame will lack, such as deep scrollback.
        """
        lines = fence.lines_in(hidden, self._settings.cleaning)
        with self._reading:
            key = self._opened().transcript.pane
            self._close()
            fence.exclude(self._engine.database, key, lines)

    @property
    def summary(self) -> str | None:
        return self._engine.store.summary(self._opened().transcript.pane)

    def summarize(self, frame: Frame | str) -> str | None:
        """Refresh `summary` from deep scrollback, in a separate call. None if that failed."""
        return summaries.summarize(self._engine, self._settings, self._opened(), _frame(frame))

    async def asummarize(self, frame: Frame | str) -> str | None:
        return await off_loop(self.summarize, _frame(frame))

    def _enqueue(self, frame: Frame | str, **wishes: Any) -> _Queued:
        self._shared.refuse_if_inherited()
        self._queue.append(queued := _Queued(_frame(frame), **wishes))
        return queued

    def _classify(self, queued: _Queued) -> Result[Any, Any]:
        pane = self._read_up_to(queued)
        called = pane.call() if queued.awaits_call else None
        was_sent = bool(called and called.call.attempts.rows)
        if self._drop_if_forgotten(pane, keeps_last_frame=not was_sent) and not was_sent:
            # The pane was forgotten before this frame came, so the frame starts it again.
            pane = self._read_now(queued)
            called = pane.call() if queued.awaits_call else None
        return pane.result(called, as_of_call=True)

    def _read(self, queued: _Queued) -> Result[Any, Any]:
        return self._read_up_to(queued).result()

    def _call(self, is_cancelled: Callable[[], bool] = lambda: False) -> Result[Any, Any] | None:
        self._shared.refuse_if_inherited()
        with self._calling:
            if is_cancelled() or not ((pane := self._open) and (called := pane.call())):
                return None
        self._drop_if_forgotten(pane)
        return pane.result(called)

    def _read_up_to(self, mine: _Queued) -> OpenPane:
        """Whoever gets here first reads the frames ahead of its own, so they stay in order."""
        with self._reading:
            while mine.read_by is None:
                queued = self._queue.popleft()
                pane = self._read_now(queued)
                if self._drop_if_forgotten(pane, keeps_last_frame=True):
                    pane = self._read_now(queued)
                queued.read_by = pane
        return mine.read_by

    def _read_now(self, queued: _Queued) -> OpenPane:
        pane = self._opened()
        if queued.force:
            pane.step(Requested())
        pane.read(queued.frame, awaits_call=queued.awaits_call)
        return pane

    def _request(self, write: Callable[[Transcript[Any]], bool]) -> None:
        """`write` says whether it has changed anything, which the model must then be told."""
        with self._reading:
            is_new = write((pane := self._opened()).transcript)
            if self._drop_if_forgotten(pane):
                is_new = write(self._opened().transcript)
            if is_new:
                self._opened().step(Requested())

    def _last_answer(self) -> Answer[Any] | None:
        return (self._open or self._opened()).state.answer  # an open pane is read with no lock

    def _opened(self) -> OpenPane:
        self._shared.refuse_if_inherited()
        with self._reading:
            self._open = self._open or OpenPane(self.id, self._shared, self._changes)
            return self._open

    def _with_changes(self, result: Result[Any, Any]) -> Result[Any, Any]:
        """Each change is taken once. It takes no lock, since the event loop calls it."""
        changes = []
        with suppress(IndexError):
            while self._changes:
                changes.append(self._changes.popleft())
        return replace(result, changes=tuple(changes)) if changes else result

    def _drop_if_forgotten(self, pane: OpenPane, *, keeps_last_frame: bool = False) -> bool:
        """Another process may have forgotten this pane. If so, fence and drop what is in memory.

        `keeps_last_frame`: that frame has only just come, so its new lines are not fenced.
        """
        transcript, database = pane.transcript, self._engine.database
        if not transcript.is_forgotten:
            return False
        with self._reading:
            if self._open is not pane:
                return False
            try:
                if transcript.pane in fences.fenced_panes(database):  # a released one has none
                    lines = pane.lines(with_last_frame=not keeps_last_frame)
                    fence.add(database, transcript.pane, lines, self._settings.cleaning)
            except StoreError:
                return False  # it sends nothing meanwhile, and the next frame tries again
            self._open = OpenPane(self.id, self._shared, self._changes)
            self._changes.clear()
            self._changes.append(Change(kind="forgotten", at=pane.state.at))
        return True

    def _was_forgotten(self, counts: Mapping[str, int]) -> bool:
        """`counts` says how often each stored pane has been."""
        if not (pane := self._open):
            return False
        transcript = pane.transcript
        transcript.is_forgotten |= counts.get(transcript.pane, 0) > transcript.times_forgotten
        return self._drop_if_forgotten(pane)

    def _close(self) -> list[str]:
        """Store what no call has carried yet, and free the memory. Returns the lines it held."""
        with self._reading:
            if self._queue:
                self._read_up_to(self._queue[-1])
            pane, self._open = self._open, None
            if pane:
                pane.close()
                self._engine.ledger.record_uncalled(pane.transcript.pane)
            self._changes.clear()
        return pane.lines() if pane else []


def _frame(frame: Frame | str) -> Frame:
    return frame if isinstance(frame, Frame) else Frame(frame)
