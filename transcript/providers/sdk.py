"""What the adapters over a vendor's SDK share: one attempt, its errors, and turning thinking off.

Vendors spell "do not think" differently from one model to the next, and some models cannot stop.
So an adapter lists the spellings to try, likeliest first. One that the vendor refuses, which costs
nothing, gives way to the next, and later calls start from the one that was accepted.

A refusal may give no reason, and then one pane's text could be its cause. So a spelling that has
worked is doubted only at the second such refusal in a row, and is never named in a fix for one.
"""

from abc import abstractmethod
from typing import Any

from transcript.providers.base import Adapter
from transcript.providers.failures import Fix, Refusal, caused_by, fix_for, without_quotes
from transcript.providers.request import CallError, Reply, Request
from transcript.providers.settings import ModelSettings

Settings = dict[str, Any]


class SdkAdapter(Adapter):
    _key: str  # where the key comes from, to name it in a fix

    def __init__(self, policy: ModelSettings, thinking: list[Settings]) -> None:
        self._policy = policy
        self._thinking = [{}] if policy.verbatim and policy.thinking is None else thinking
        self._has_worked = self._trusted = False

    def generate(self, request: Request) -> Reply:
        untried, trusted = self._thinking, self._trusted
        while True:
            thinking, *others = untried
            try:
                reply = self._send(request, thinking)
            except Exception as error:
                ours = self._translated(error, request)
                refused = ours.fix == Fix.THINKING
                if ours.fix == Fix.UNEXPLAINED:
                    refused, self._trusted = not trusted, False
                    ours.fix = ours.fix if thinking and not self._has_worked else None
                if not (refused and others):
                    raise ours from None
                untried = others
            else:
                self._thinking, self._has_worked, self._trusted = untried, True, True
                return reply

    @abstractmethod
    def _send(self, request: Request, thinking: Settings) -> Reply: ...

    @abstractmethod
    def _read_error(self, error: Exception) -> Refusal | CallError:
        """For anything that the SDK raises: the vendor's refusal, or our error if none came."""

    def _translated(self, error: Exception, request: Request) -> CallError:
        found = self._read_error(error)
        if isinstance(found, Refusal):
            found = found._replace(message=without_quotes(found.message, request))
            ours, fix = found.error(), not found.failure and fix_for(found.status, found.message)
        else:  # this error means that no header can hold the key
            ours, fix = found, caused_by(error, "LocalProtocolError") and Fix.KEY
        if fix:
            ours.fix = self._worded(fix)
        return ours

    def _worded(self, fix: Fix) -> str:
        return fix.format(model=self.model, key=self._key)


def thinking_level(policy: ModelSettings) -> str | None:
    """The level that was asked for, or None for the least that the model allows."""
    return None if policy.thinking in ("none", "minimal") else policy.thinking


def if_set(**settings: object) -> Settings:
    return {name: value for name, value in settings.items() if value is not None}
