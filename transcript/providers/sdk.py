"""What the adapters over a vendor's SDK share: one attempt, its errors, and turning thinking off.

Vendors spell "do not think" differently from one model to the next, and some models cannot stop.
So an adapter lists the spellings to try, likeliest first. One that the vendor refuses, which costs
nothing, is dropped for good, and the call goes on with the next.
"""

import asyncio
import threading
from abc import abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Generic, TypeVar

from transcript.policy import Policy
from transcript.providers.base import Adapter
from transcript.providers.failures import Fix, caused_by, fix_for, http_error, without_quotes
from transcript.providers.request import CallError, Failure, Reply, Request

Client = TypeVar("Client")
Settings = dict[str, Any]


class SdkAdapter(Adapter):
    _key: str  # where the key comes from, to name it in a fix

    def __init__(self, policy: Policy, thinking: list[Settings]) -> None:
        self._policy = policy
        self._thinking = [{}] if policy.verbatim and policy.thinking is None else thinking

    def generate(self, request: Request) -> Reply:
        while True:
            with self._attempt(request) as thinking:
                return self._send(request, thinking)

    async def agenerate(self, request: Request) -> Reply:
        while True:
            with self._attempt(request) as thinking:
                return await self._asend(request, thinking)

    @abstractmethod
    def _send(self, request: Request, thinking: Settings) -> Reply: ...

    @abstractmethod
    async def _asend(self, request: Request, thinking: Settings) -> Reply: ...

    @abstractmethod
    def _translated(self, error: Exception, request: Request) -> CallError:
        """Our error for anything that the SDK raises."""

    @contextmanager
    def _attempt(self, request: Request) -> Iterator[Settings]:
        """Swallows a refusal of the thinking setting while there is another to try."""
        thinking, *others = self._thinking
        try:
            yield thinking
        except Exception as error:
            ours = self._translated(error, request)
            if caused_by(error, "LocalProtocolError"):  # no header can hold it, as with a newline
                ours.fix = self._worded(Fix.KEY)
            if ours.fix != Fix.THINKING or not others:
                raise ours from None
            self._thinking = others

    def _refusal(
        self,
        status: int,
        message: str,
        request: Request,
        *,
        wait_s: float | None,
        failure: Failure | None,
    ) -> CallError:
        """`failure` is given for an overflow or a lost cache, which the package cures itself."""
        message = without_quotes(message, request)
        error = http_error(status, message, wait_s, failure)
        if failure is None and (fix := fix_for(status, message)):
            error.fix = self._worded(fix)
        return error

    def _worded(self, fix: Fix) -> str:
        return fix.format(model=self.model, key=self._key)


def thinking_level(policy: Policy) -> str | None:
    """The level that was asked for, or None for the least that the model allows."""
    return None if policy.thinking in ("none", "minimal") else policy.thinking


def output_limit(policy: Policy, name: str) -> Settings:
    return {} if policy.max_output_tokens is None else {name: policy.max_output_tokens}


def temperature(policy: Policy) -> Settings:
    return {} if policy.temperature is None else {"temperature": policy.temperature}


class PerLoop(Generic[Client]):
    """An async client for each event loop, since its connections die with the loop."""

    def __init__(self, make: Callable[[], Client]) -> None:
        self._make = make
        self._clients: dict[asyncio.AbstractEventLoop, Client] = {}
        self._lock = threading.Lock()

    def get(self) -> Client:
        loop = asyncio.get_running_loop()
        with self._lock:
            if loop not in self._clients:
                self._clients = {old: c for old, c in self._clients.items() if not old.is_closed()}
                self._clients[loop] = self._make()
            return self._clients[loop]

    def pop(self) -> Client | None:
        with self._lock:
            return self._clients.pop(asyncio.get_running_loop(), None)
