"""Blocking and async I/O, so that `classify` and `aclassify` are one piece of code.

That code is written as a coroutine which awaits only through an `IoMode`. The blocking one never
suspends, so its coroutine runs to the end in a single step, with no event loop.
"""

import asyncio
import time
from collections.abc import Callable, Coroutine
from concurrent import futures
from concurrent.futures import Future
from functools import partial
from typing import Any, Protocol, TypeVar

from transcript.errors import StoreError
from transcript.providers.base import Provider
from transcript.providers.failures import transport_error
from transcript.providers.request import Reply, Request
from transcript.threads import in_thread

T = TypeVar("T")

# The database's own limits are shorter. This one is for a server that has stopped answering.
_DATABASE_LIMIT_S = 15


class IoMode(Protocol):
    async def generate(self, provider: Provider, request: Request, limit_s: float) -> Reply: ...

    async def sleep(self, seconds: float) -> None: ...

    async def wait_for(self, future: Future[Any], limit_s: float | None = None) -> None:
        """Until it is done, or the time is up."""

    async def database(self, work: Callable[..., T], *arguments: Any) -> T:
        """Run `work` to its end, even if the caller is cancelled meanwhile."""


class _Blocking(IoMode):
    async def generate(self, provider: Provider, request: Request, limit_s: float) -> Reply:
        reply = in_thread(partial(provider.generate, request))
        await self.wait_for(reply, limit_s)
        if not reply.done():
            raise transport_error(TimeoutError(), timed_out=True)
        return reply.result()

    async def sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    async def wait_for(self, future: Future[Any], limit_s: float | None = None) -> None:
        futures.wait([future], limit_s)

    async def database(self, work: Callable[..., T], *arguments: Any) -> T:
        return work(*arguments)


class _Async(IoMode):
    async def generate(self, provider: Provider, request: Request, limit_s: float) -> Reply:
        try:
            async with asyncio.timeout(limit_s):
                return await provider.agenerate(request)
        except TimeoutError as error:
            raise transport_error(error, timed_out=True) from None

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    async def wait_for(self, future: Future[Any], limit_s: float | None = None) -> None:
        waiter = asyncio.wrap_future(future)
        try:
            await asyncio.wait([waiter], timeout=limit_s)
        finally:
            waiter.cancel()  # the work goes on, and must not report to a loop that has closed

    async def database(self, work: Callable[..., T], *arguments: Any) -> T:
        outcome = in_thread(partial(work, *arguments))
        try:
            await self.wait_for(outcome, _DATABASE_LIMIT_S)
        except asyncio.CancelledError:
            await self.wait_for(outcome, _DATABASE_LIMIT_S)
            raise
        if not outcome.done():
            raise StoreError(f"the database did not answer in {_DATABASE_LIMIT_S} s")
        return outcome.result()


BLOCKING, ASYNC = _Blocking(), _Async()


def blocking(work: Coroutine[Any, Any, T]) -> T:
    """Run a coroutine that waits only through `BLOCKING`."""
    try:
        work.send(None)
    except StopIteration as stop:
        value: T = stop.value
        return value
    raise AssertionError("a blocking call suspended")
