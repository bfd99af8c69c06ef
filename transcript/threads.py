"""Work in a thread that can be given up on."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextvars import copy_context
from typing import Any, TypeVar

T = TypeVar("T")

THREAD_NAME = "transcript"


def in_thread(work: Callable[[], T]) -> Future[T]:
    """Unlike an executor's, a thread that hangs here holds up neither other work nor the exit."""
    future = Future[T]()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=copy_context().run, args=[run], name=THREAD_NAME, daemon=True).start()
    return future


async def off_loop(work: Callable[..., T], *arguments: Any) -> T:
    """As `asyncio.to_thread`, in a thread of that kind."""
    return await asyncio.wrap_future(in_thread(lambda: work(*arguments)))
