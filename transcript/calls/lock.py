"""A lock that threads and tasks can share."""

import asyncio
import threading
from collections.abc import AsyncIterator
from concurrent.futures import Future
from contextlib import asynccontextmanager

from transcript.calls.io_mode import BLOCKING, IoMode


class FifoLock:
    """Lets its users in one at a time, in the order in which they came.

    The exception is a blocking user on an event loop's thread. It could be waiting for a task of
    that very loop, so it goes in at once, and overtakes those who came before it.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._queue: list[Future[None]] = []

    @asynccontextmanager
    async def held(self, io: IoMode) -> AsyncIterator[None]:
        admitted = Future[None]()
        admitted.set_running_or_notify_cancel()  # so that a cancelled waiter cannot cancel it
        with self._lock:
            self._queue.append(admitted)
            first = len(self._queue) == 1
        try:
            if not first and not (io is BLOCKING and _on_a_loop()):
                await io.wait_for(admitted)
            yield
        finally:
            with self._lock:
                was_first = self._queue[0] is admitted
                self._queue.remove(admitted)
                if was_first and self._queue:
                    self._queue[0].set_result(None)


def _on_a_loop() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True
