"""The daemon's loop: poll tmux, read the panes that have changed, and make the calls that are due.

Reading and calling are separate tasks, so a question is reported however slow the provider is.
No function that is given events or statuses may wait, so a slow sink has a task of its own.
"""

import asyncio
import time
from collections.abc import Callable, Coroutine, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from transcript import Change, Classifier, Frame, Result, StoreError, Verdict
from transcript.store.database import Database
from transcript.store.watched import load_unseen
from transcript.threads import in_thread, off_loop
from transcript.tmux.poller import Capture, Poller, is_excluded
from transcript.tmux.server import NoServerError, StalledServerError, TmuxServer
from transcript.watch.fences import Fences
from transcript.watch.last_errors import LastErrors
from transcript.watch.pane_writer import PaneWriter
from transcript.watch.rows import EventKind, PaneEvent, PaneRow, Status
from transcript.watch.watched import WatchedPane, redacted

_GATHER_S = 0.05  # news that comes together is drawn once
_LAST_WRITE_S = 2  # a locked database must not hold up the exit

_Job = Callable[[], Coroutine[Any, Any, None]]


class Watcher:
    def __init__(
        self,
        classifier: Classifier[Verdict],
        database: Database,
        tmux: TmuxServer,
        listeners: Sequence[Callable[[PaneEvent], None]],
        clock: Callable[[], float] = time.time,
    ) -> None:
        self._classifier, self._policy, self._tmux = classifier, classifier.policy, tmux
        self._poller = Poller(tmux, self._policy)
        self._fences = Fences(classifier, database, tmux)
        self._errors = LastErrors(tmux.socket)
        self._listeners, self._clock = listeners, clock
        self._database, self._writer = database, PaneWriter(database, self._policy, tmux.socket)
        self._policy_json = self._policy.model_dump(mode="json")
        self._watched: dict[str, WatchedPane] = {}
        self._calls = asyncio.Semaphore(self._policy.concurrency)
        self._summaries = asyncio.Semaphore(1)  # their own, so that they never hold up a verdict
        self._tasks: dict[tuple[str, str], asyncio.Task[None]] = {}
        self._polled_at = 0.0
        self._problem: str | None = None
        self._changed = asyncio.Event()  # set whenever `status` may have something new

    async def publish(self, sinks: Sequence[Callable[[Status], None]]) -> None:
        """Give each sink the status whenever it may have changed, until cancelled."""
        while await self._changed.wait():
            await asyncio.sleep(_GATHER_S)
            self._changed.clear()
            status = self.status()
            for sink in sinks:
                sink(status)

    async def once(self) -> None:
        """Classify each pane once. Raises `NoServerError`."""
        self._update(await self._poller.poll(self._clock()))
        classified = map(self._classify, self._watched.values())
        await asyncio.gather(self._fences.write(), self._writer.write(), *classified)

    async def run(self, last_polled_at: float = 0.0) -> None:
        """Until cancelled. It outlives the server, and takes up the next one on its socket.

        `last_polled_at` is of the daemon before this one.
        """
        await off_loop(self._writer.end_last_run, last_polled_at)
        try:
            async with asyncio.TaskGroup() as group:
                while True:
                    started = time.monotonic()
                    await self.poll(group)
                    await asyncio.sleep(self._policy.poll_s - (time.monotonic() - started))
                    # Asking tmux is most of a quiet daemon's cost, so it skips every other poll.
                    if self._poller.is_silent(self._polled_at):
                        await asyncio.sleep(self._policy.poll_s)
        finally:
            self._writer.stop(self._clock())
            with suppress(TimeoutError):
                writes = asyncio.gather(self._fences.write(), self._writer.write())
                await asyncio.wait_for(writes, _LAST_WRITE_S)

    async def poll(self, group: asyncio.TaskGroup) -> None:
        """Capture the panes, and start the work that is due in `group`."""
        started = self._clock()
        self._classifier.prune_if_due(started)  # a quiet daemon reads no frames
        left = self._errors.left()
        try:
            captures = await self._poller.poll(started)
            self._polled_at, self._problem = started, None
        except NoServerError as error:
            captures, self._polled_at, self._problem = {}, started, str(error)
        except StalledServerError as error:  # its panes are still there
            self._problem = str(error)
            self._changed.set()
            return
        self._update(self._errors.added_to(captures, left, self._poller.excluded))
        self._start(group, ("", "forget"), partial(self._drop_forgotten, group))
        if self._fences.has_unsaved:
            self._start(group, ("", "fence"), self._fences.write)
        self._write(group)
        now = self._clock()
        for key, watched in self._watched.items():
            if watched.needs_reading(now):
                self._start(group, (key, "read"), partial(self._read, watched, group))
            if watched.needs_a_summary(now):
                self._start(group, (key, "summary"), partial(self._summarize, watched))
        self._changed.set()

    def status(self) -> Status:
        now, classifier, policy = self._clock(), self._classifier, self._policy
        rows: list[PaneRow] = [
            {**row, "pending": watched.is_pending(now)}
            for watched in self._watched.values()
            if (row := watched.row(now))
        ]
        return {
            "polled_at": self._polled_at,
            "poll_s": self._policy.poll_s,
            "problem": self._problem,
            "model": f"{classifier.provider} {classifier.model}" if policy.has_model else None,
            "cap_tokens": classifier.cap_tokens,
            "stats": classifier.stats(),
            # The status is written to a file, and a verbatim policy redacts nothing itself.
            "panes": list(map(redacted, rows)) if policy.verbatim else rows,
            "unclassified": len(self._watched) - len(rows),
            "socket": self._tmux.socket,
            "policy": self._policy_json,
            "db": self._database.shareable_location,
        }

    def _update(self, captures: dict[str, Capture]) -> None:
        panes = (capture.pane for capture in captures.values())
        self._writer.update(panes, self._poller.excluded, self._clock())
        self._fences.update({*self._poller.listed, *captures}, set(self._poller.excluded))
        for key in self._watched.keys() - captures.keys():
            for job in ("read", "call", "summary"):
                if task := self._tasks.pop((key, job), None):
                    task.cancel()
            self._emit("closed", self._watched.pop(key))
            if key not in self._poller.excluded:  # excluding it frees its memory too
                in_thread(partial(self._classifier.release, key, resumable=True))
        for key, capture in captures.items():
            if key not in self._watched:
                pane, on_mark = self._classifier.pane(key), partial(self._writer.mark, key)
                self._watched[key] = WatchedPane(pane, capture, self._policy, on_mark)
            self._watched[key].update(capture)

    def _write(self, group: asyncio.TaskGroup) -> None:
        if self._writer.has_unsaved:
            self._start(group, ("", "write"), self._writer.write)

    def _start(self, group: asyncio.TaskGroup, name: tuple[str, str], work: _Job) -> None:
        """Unless a task of that name is still running."""
        if name not in self._tasks or self._tasks[name].done():
            self._tasks[name] = group.create_task(work())

    async def _read(self, watched: WatchedPane, group: asyncio.TaskGroup) -> None:
        if not await self._is_ready(watched):
            return
        capture = watched.capture
        result = await watched.pane.aread(capture.frame(self._clock()))
        watched.unread = watched.capture.frame(0) != capture.frame(0)
        self._take(watched, result, called=False)
        if any(change.kind == "finished" for change in result.changes):
            self._write(group)  # its mark, in case the daemon is killed before the next poll
        if watched.needs_a_call:
            self._start(group, (watched.pane.id, "call"), partial(self._call, watched))

    async def _call(self, watched: WatchedPane) -> None:
        while watched.needs_a_call:
            async with self._calls:
                if not (result := await watched.pane.acall()):
                    return
            self._take(watched, result, called=True)

    async def _classify(self, watched: WatchedPane) -> None:
        if not await self._is_ready(watched):
            return
        async with self._calls:
            result = await watched.pane.aclassify(watched.capture.frame(self._clock()))
        self._take(watched, result, called=True)

    def _take(self, watched: WatchedPane, result: Result[Verdict], *, called: bool) -> None:
        watched.take(result)
        forgotten = any(change.kind == "forgotten" for change in result.changes)
        if forgotten or result.reset_reason == "first_call":
            self._writer.name_again(watched.pane.id)
        if called or result.changes:
            self._emit("verdict", watched, result.changes)
        self._changed.set()

    async def _is_ready(self, watched: WatchedPane) -> bool:
        """Before its first frame, a pane needs its fence, its last summary and its mark."""
        if watched.result is None:
            if not await self._fences.let_in(watched.capture.pane):
                return False
            with suppress(StoreError):
                watched.summary = await off_loop(lambda: watched.pane.summary)
                watched.mark(await off_loop(load_unseen, self._database, watched.pane.id))
        return True

    async def _drop_forgotten(self, group: asyncio.TaskGroup) -> None:
        before = {key: watched.times_forgotten for key, watched in self._watched.items()}
        with suppress(StoreError):
            for key in await off_loop(self._classifier.drop_forgotten):
                # A result may have brought the same news meanwhile, and a newer frame with it.
                watched = self._watched.get(key)
                if watched and watched.times_forgotten == before.get(key):
                    watched.forget()
                    self._start(group, (key, "read"), partial(self._read, watched, group))
                    self._changed.set()

    async def _summarize(self, watched: WatchedPane) -> None:
        async with self._summaries:
            now, pane = self._clock(), watched.capture.pane
            watched.summarized_at = now
            excluded = partial(is_excluded, policy=self._policy)
            texts = await self._tmux.capture([pane], self._policy.summary_lines, excluded)
            if pane.key not in texts:
                return
            summary = await watched.pane.asummarize(
                Frame(texts[pane.key], pane.command, pane.rows, now)
            )
        if summary:
            watched.summary = summary
            self._emit("summary", watched)

    def _emit(self, event: EventKind, watched: WatchedPane, changes: Sequence[Change] = ()) -> None:
        if row := watched.row(self._clock()):
            for listener in self._listeners:
                listener({"event": event, **row, "changes": changes})
        self._changed.set()
