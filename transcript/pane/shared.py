"""What all the panes of a classifier have in common."""

import atexit
import math
import os
import time
from concurrent import futures
from contextlib import suppress
from dataclasses import dataclass, field
from multiprocessing import parent_process
from multiprocessing.util import Finalize
from typing import Any
from weakref import WeakSet

from transcript.engine.engine import Engine
from transcript.errors import StoreError, TranscriptError
from transcript.pane.model_record import ModelRecord
from transcript.pane.schema import ReplySchema
from transcript.pane.settings import PaneSettings
from transcript.providers.request import Failure
from transcript.store import retention
from transcript.threads import in_thread

_PRUNE_EVERY_S = 3600
_LONGEST_WAIT_S = 5


@dataclass(eq=False)
class Shared:
    engine: Engine[Any]
    settings: PaneSettings
    schema: ReplySchema
    record: ModelRecord
    last_failure: Failure | None = None  # of the last call of any pane
    _process: int = field(default_factory=os.getpid)
    _pruned_at: float = -math.inf
    _pruning: futures.Future[None] | None = None

    def __post_init__(self) -> None:
        _ALIVE.add(self)
        if parent_process():  # a worker of `multiprocessing` may end without running `atexit`
            Finalize(None, _finish_calls, exitpriority=0)

    @property
    def is_inherited(self) -> bool:
        return os.getpid() != self._process

    def refuse_if_inherited(self) -> None:
        """A forked child shares its parent's connections, so replies would reach the wrong one."""
        if self.is_inherited:
            raise TranscriptError(
                "this Classifier was made before a fork; make a new one in each process"
            )

    def prune_if_due(self, frame_at: float) -> None:
        """By the frames' clock, so that a replay of old frames does not expire as it is stored."""
        now, engine = min(frame_at, time.time()), self.engine
        if now - self._pruned_at < _PRUNE_EVERY_S:
            return
        self._pruned_at = now

        def prune() -> None:
            with suppress(StoreError):  # calls report that, and it is tried again in an hour
                retention.prune(engine.database, now, None, whole_panes=True)

        self._pruning = in_thread(prune)
        engine.in_progress.add(self._pruning)

    def wait_for_pruning(self) -> None:
        """A call must not be planned on an epoch that is just expiring."""
        if self._pruning and not self._pruning.done():
            futures.wait([self._pruning], _LONGEST_WAIT_S)


_ALIVE = WeakSet[Shared]()


@atexit.register
def _finish_calls() -> None:
    """A program that ends without `close` may have a call or a cache still to book."""
    for shared in list(_ALIVE):
        if not shared.is_inherited:
            shared.engine.finish_calls()
            shared.engine.ledger.close()
