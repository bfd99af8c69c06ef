"""Blocking and async I/O, so that `classify` and `aclassify` are one piece of code.

That code is written as a coroutine which awaits only through an `IoMode`. The blocking one never
suspends, so its coroutine runs to the end in a single step, with no event loop.
"""

import asyncio
import time
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from typing import Any, Protocol, TypeVar

from transcript.core.request import Reply, Request
from transcript.providers.base import Provider
from transcript.providers.failures import transport_error

T = TypeVar("T")


class IoMode(Protocol):
    async def generate(self, provider: Provider, request: Request, limit_s: float) -> Reply: ...
    async def sleep(self, seconds: float) -> None: ...
    async def run(self, slow: Callable[[], T]) -> T: ...
    async def wait_for(self, future: Future[None]) -> None: ...


class _Blocking(IoMode):
    async def generate(self, provider: Provider, request: Request, limit_s: float) -> Reply:
        return provider.generate(request)  # nothing can interrupt a thread

    async def sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    async def run(self, slow: Callable[[], T]) -> T:
        return slow()

    async def wait_for(self, future: Future[None]) -> None:
        try:
            # Blocking a loop's thread on one of its own tasks would never end. Going ahead is
            # safe: of two calls on one transcript, the store commits only the first.
            asyncio.get_running_loop()
        except RuntimeError:
            future.result()


class _Async(IoMode):
    async def generate(self, provider: Provider, request: Request, limit_s: float) -> Reply:
        try:
            async with asyncio.timeout(limit_s):
                return await provider.agenerate(request)
        except TimeoutError as error:
            raise transport_error(error, timed_out=True) from None

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    async def run(self, slow: Callable[[], T]) -> T:
        return await asyncio.to_thread(slow)

    async def wait_for(self, future: Future[None]) -> None:
        await asyncio.wrap_future(future)


BLOCKING, ASYNC = _Blocking(), _Async()


def blocking(work: Coroutine[Any, Any, T]) -> T:
    """Run a coroutine that waits only through `BLOCKING`."""
    try:
        work.send(None)
    except StopIteration as stop:
        value: T = stop.value
        return value
    raise AssertionError("a blocking call suspended")
