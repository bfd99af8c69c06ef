"""The daemon put together: one watcher, and the sinks that are handed what it finds."""

import asyncio
from collections.abc import Callable, Coroutine
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Protocol

from transcript import Classifier, Policy, Verdict, load_policy
from transcript.store.watched import save_watched
from transcript.tmux.poller import Exclusions
from transcript.tmux.server import TmuxServer
from transcript.watch.marks import Marks
from transcript.watch.notifier import Notifier
from transcript.watch.rows import PaneEvent, Status
from transcript.watch.watcher import Watcher

_GATHER_S = 0.05  # news that comes together is drawn once

Work = list[Coroutine[Any, Any, None]]


class Sink(Protocol):
    """Neither method may wait."""

    def event(self, row: PaneEvent) -> None: ...

    def status(self, status: Status) -> None: ...


def daemon_policy(source: str, poll_s: float | None, *, summaries: bool) -> Policy:
    overrides = ({"poll_s": poll_s} if poll_s else {}) | ({} if summaries else {"summaries": False})
    policy = load_policy(source, **overrides)
    # A daemon sees every frame, so it never calls on each.
    return policy if policy.is_paced else policy.model_copy(update={"pacing": "throttle"})


@dataclass(slots=True)
class Service:
    classifier: Classifier[Verdict]
    tmux: TmuxServer
    exclusions: Exclusions
    display: Sink
    notifier: Notifier | None = None
    marks: Marks | None = None
    watcher: Watcher = field(init=False)

    def __post_init__(self) -> None:
        save = partial(save_watched, self.classifier._database)
        self.watcher = Watcher(
            self.classifier, self.tmux, self.exclusions, self._on_event, save_panes=save
        )

    def once(self) -> Work:
        """The work of classifying each pane once. It is over when any part of it ends."""

        async def classify() -> None:
            await self.watcher.once()
            if self.notifier:
                await self.notifier.drained()

        return [classify(), *([self.notifier.run()] if self.notifier else [])]

    def forever(self, post: Callable[[Status], None]) -> Work:
        """Each slow sink has a task of its own, so that it holds up nothing else."""
        slow_sinks = (sink.run() for sink in (self.notifier, self.marks) if sink)
        return [self.watcher.run(), self._publish(post), *slow_sinks]

    async def _publish(self, post: Callable[[Status], None]) -> None:
        # Other commands read a pane with the daemon's policy, and log to its database.
        policy = self.classifier.policy.model_dump(mode="json")
        db = self.classifier._database.shareable_location
        while await self.watcher.changed.wait():
            await asyncio.sleep(_GATHER_S)
            self.watcher.changed.clear()
            status = self.watcher.status()
            post({**status, "policy": policy, "db": db})
            self.display.status(status)
            if self.marks:
                self.marks.status(status)

    def _on_event(self, row: PaneEvent) -> None:
        self.display.event(row)
        if self.notifier:
            self.notifier.on_event(row)
