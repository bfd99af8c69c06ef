"""The daemon's loop: poll, classify what is due, and keep house."""

import asyncio
import time
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any

from transcript import Classifier, Frame, StoreError, Verdict
from transcript.daemon.poller import Capture, Exclusions, Poller
from transcript.daemon.tmux import NoServerError, Server
from transcript.daemon.watched import Watched

Row = dict[str, Any]

_HOUSEKEEPING_S = 3600


class Watcher:
    """`on_event` gets a pane's row with an `event` of `verdict`, `summary` or `closed`."""

    def __init__(
        self,
        classifier: Classifier[Verdict],
        server: Server,
        exclusions: Exclusions,
        on_event: Callable[[Row], None],
    ) -> None:
        self._classifier, self._policy, self._server = classifier, classifier.policy, server
        self._poller = Poller(server, exclusions, self._policy.scrollback_lines)
        self._on_event = on_event
        self._watched: dict[str, Watched] = {}
        self._calls = asyncio.Semaphore(self._policy.concurrency)
        self._summaries = asyncio.Semaphore(1)  # their own, so that they never hold up a verdict
        self._tasks: dict[tuple[str, str], asyncio.Task[None]] = {}
        self._polled_at = 0.0
        self._problem: str | None = None
        self.changed = asyncio.Event()  # set whenever `board` may have something new

    async def once(self) -> None:
        """Classify each pane once. Raises `NoServerError`."""
        self._sync(await self._poller.poll())
        await asyncio.gather(*map(self._classify, self._watched.values()))

    async def run(self) -> None:
        """Until cancelled. It outlives the server, and takes up the next one on its socket."""
        async with asyncio.TaskGroup() as self._group:
            self._group.create_task(self._keep_house())
            while True:
                started = time.monotonic()
                await self._poll()
                await asyncio.sleep(self._policy.poll_s - (time.monotonic() - started))

    def board(self) -> dict[str, Any]:
        now, classifier = time.time(), self._classifier
        rows = [each.row(now, classifier.idle_s) for each in self._watched.values()]
        return {
            "polled_at": self._polled_at,
            "poll_s": self._policy.poll_s,
            "problem": self._problem,
            "model": f"{classifier.provider} {classifier.model}",
            "cap_tokens": classifier.cap_tokens,
            "stats": classifier.stats(),
            "panes": [row for row in rows if row],
            "unclassified": rows.count(None),
        }

    async def _poll(self) -> None:
        started = time.time()
        try:
            captures, self._problem = await self._poller.poll(), None
        except NoServerError as error:
            captures, self._problem = {}, str(error)
        self._sync(captures)
        self._polled_at, now = started, time.time()
        for key, watched in self._watched.items():
            if (key, "verdict") not in self._tasks and watched.needs_a_look(now):
                self._start((key, "verdict"), self._attend(watched))
            if (key, "summary") not in self._tasks and watched.needs_a_summary(now):
                self._start((key, "summary"), self._summarize(watched))
        self.changed.set()

    def _sync(self, captures: dict[str, Capture]) -> None:
        for key in self._watched.keys() - captures.keys():
            for job in ("verdict", "summary"):
                if task := self._tasks.get((key, job)):
                    task.cancel()
            self._emit("closed", self._watched.pop(key))
            self._classifier.release(key)
        for key, capture in captures.items():
            if key not in self._watched:
                self._watched[key] = Watched(self._classifier.pane(key), capture, self._policy)
                with suppress(StoreError):
                    self._watched[key].summary = self._classifier.pane(key).summary
            self._watched[key].update(capture)

    def _start(self, name: tuple[str, str], work: Coroutine[Any, Any, None]) -> None:
        self._tasks[name] = self._group.create_task(work)
        self._tasks[name].add_done_callback(lambda _: self._tasks.pop(name))

    async def _attend(self, watched: Watched) -> None:
        """Frames that arrive during a call replace each other, and the last is taken after it."""
        while watched.take(time.time()):
            await self._classify(watched)
            if not watched.unread:
                break
        self.changed.set()

    async def _classify(self, watched: Watched) -> None:
        first, watched.calling = watched.result is None, True
        async with self._calls:
            frame, watched.unread = watched.frame(time.time()), False
            result = await watched.pane.aclassify(frame)
        watched.calling = False
        watched.classified(result, frame.at)
        if first or result.source != "unchanged":
            self._emit("verdict", watched)

    async def _summarize(self, watched: Watched) -> None:
        async with self._summaries:
            watched.summarizing(time.time())
            pane = watched.capture.pane
            texts = await self._server.capture([pane], self._policy.summary_lines)
            if pane.key not in texts:
                return
            summary = await watched.pane.asummarize(Frame(texts[pane.key], pane.command, pane.rows))
        if summary:
            watched.summary = summary
            self._emit("summary", watched)

    async def _keep_house(self) -> None:
        while (days := self._policy.retention_days) is not None:
            with suppress(StoreError):  # every verdict will be saying so already
                await asyncio.to_thread(self._classifier.prune)
                await self._forget_closed_panes(time.time() - days * 86_400)
            await asyncio.sleep(_HOUSEKEEPING_S)

    async def _forget_closed_panes(self, before: float) -> None:
        """A closed pane's last epoch is never followed by another, so pruning would keep it."""
        with suppress(NoServerError):
            live = await self._server.panes()
            families, keys = tuple({pane.family for pane in live}), {pane.key for pane in live}
            for key, at in self._classifier.panes().items():
                if at < before and key.startswith(families) and key not in keys:
                    await asyncio.to_thread(self._classifier.forget, key)

    def _emit(self, event: str, watched: Watched) -> None:
        if row := watched.row(time.time(), self._classifier.idle_s):
            del row["pending"]
            self._on_event({"event": event, **row})
        self.changed.set()
