"""What the adapters over a vendor's SDK share: one attempt, its errors, and turning thinking off.

Vendors spell "do not think" differently from one model to the next, and some models cannot stop.
So an adapter lists the spellings to try, likeliest first. One that the vendor refuses, which costs
nothing, is dropped for good, and the call goes on with the next.
"""

from abc import abstractmethod
from typing import Any

from transcript.providers.base import Adapter
from transcript.providers.failures import Fix, caused_by, fix_for, http_error, without_quotes
from transcript.providers.request import CallError, Failure, Reply, Request
from transcript.providers.settings import ModelSettings

Settings = dict[str, Any]


class SdkAdapter(Adapter):
    _key: str  # where the key comes from, to name it in a fix

    def __init__(self, policy: ModelSettings, thinking: list[Settings]) -> None:
        self._policy = policy
        self._thinking = [{}] if policy.verbatim and policy.thinking is None else thinking

    def generate(self, request: Request) -> Reply:
        while True:
            thinking, *others = self._thinking
            try:
                return self._send(request, thinking)
            except Exception as error:
                ours = self._translated(error, request)
                if caused_by(error, "LocalProtocolError"):  # no header can hold such a key
                    ours.fix = self._worded(Fix.KEY)
                if ours.fix != Fix.THINKING or not others:
                    raise ours from None
                self._thinking = others

    @abstractmethod
    def _send(self, request: Request, thinking: Settings) -> Reply: ...

    @abstractmethod
    def _translated(self, error: Exception, request: Request) -> CallError:
        """Our error for anything that the SDK raises."""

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


def thinking_level(policy: ModelSettings) -> str | None:
    """The level that was asked for, or None for the least that the model allows."""
    return None if policy.thinking in ("none", "minimal") else policy.thinking


def output_limit(policy: ModelSettings, name: str) -> Settings:
    return {} if policy.max_output_tokens is None else {name: policy.max_output_tokens}


def temperature(policy: ModelSettings) -> Settings:
    return {} if policy.temperature is None else {"temperature": policy.temperature}
