"""Work in a thread that can be given up on."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextvars import copy_context
from typing import Any, TypeVar

T = TypeVar("T")

THREAD_NAME = "transcript"


def in_thread(work: Callable[[], T], after: Future[Any] | None = None) -> Future[T]:
    """Unlike an executor's, a thread that hangs here holds up neither other work nor the exit.

    It starts once `after` is done, and cannot be cancelled.
    """
    future, context = Future[T](), copy_context()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    thread = threading.Thread(target=context.run, args=[run], name=THREAD_NAME, daemon=True)
    if after:
        after.add_done_callback(lambda _: thread.start())
    else:
        thread.start()
    return future


async def off_loop(work: Callable[..., T], *arguments: Any) -> T:
    """As `asyncio.to_thread`, in a thread of that kind."""
    return await asyncio.wrap_future(in_thread(lambda: work(*arguments)))


class InProgress:
    """Counts the threads that are inside a `with` on it, so that another can wait for them."""

    def __init__(self) -> None:
        self._changed, self._count = threading.Condition(), 0

    def __enter__(self) -> None:
        with self._changed:
            self._count += 1

    def __exit__(self, *_: object) -> None:
        with self._changed:
            self._count -= 1
            self._changed.notify_all()

    def add(self, work: Future[Any]) -> None:
        """Count this too, until it is done."""
        self.__enter__()
        work.add_done_callback(self.__exit__)

    def wait(self, limit_s: float) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._count, limit_s)
