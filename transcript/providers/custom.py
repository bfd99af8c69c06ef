"""A caller's own provider, held to the rules that the package's adapters keep."""

import math
from dataclasses import astuple
from typing import Any

from transcript.errors import ConfigError
from transcript.providers.base import Adapter
from transcript.providers.failures import shown, without_quotes
from transcript.providers.request import CallError, Failure, Reply, Request, Usage

_OPTIONAL = ("price_list", "cache_lifetime_s", "context_tokens", "simulated", "caches")
# The rest are the package's own, and would make it act as if its store or budget had failed.
_NOT_A_PROVIDERS = (Failure.CANCELLED, Failure.BUDGET, Failure.SUPERSEDED, Failure.STORE)
_MOST_TOKENS = 2**31 - 1  # what the ledger's columns hold


class Custom(Adapter):
    """Any object with a name, a model and `generate` will do, even if it is no subclass."""

    def __init__(self, provider: Any) -> None:
        if problem := _unfit(provider):
            raise ConfigError(f"provider must be a name, a Provider or a genai.Client; {problem}")
        self._provider, self.name, self.model = provider, provider.name, provider.model
        for name in _OPTIONAL:
            setattr(self, name, getattr(provider, name, None) or getattr(Adapter, name))

    def generate(self, request: Request) -> Reply:
        try:
            return checked(self._provider.generate(request))
        except CallError as error:
            raise _rebuilt(error, request) from None
        except Exception as error:
            name = type(error).__name__  # the name alone: the message may quote the screen
            timed_out = isinstance(error, TimeoutError) or "Timeout" in name
            failure = Failure.TIMEOUT if timed_out else Failure.UNAVAILABLE
            said = f"the provider raised {name}"
            raise CallError(failure, said, maybe_billed=timed_out) from None

    def close(self) -> None:
        if hasattr(self._provider, "close"):
            self._provider.close()


def _unfit(provider: Any) -> str | None:
    if isinstance(provider, type):
        return f"{provider.__name__} is a class, so pass an instance of it"
    kind = type(provider).__name__
    if not callable(getattr(provider, "generate", None)):
        hint = "; for an OpenAI-compatible server, set base_url" if "OpenAI" in kind else ""
        return f"this {kind} has no `generate` method{hint}"
    for name in ("name", "model"):
        if not (isinstance(value := getattr(provider, name, None), str) and value):
            return f"this {kind} needs a string in `{name}`"
    for name in ("cache_lifetime_s", "context_tokens"):
        if (value := getattr(provider, name, None)) is not None and not _is_positive(value):
            return f"this {kind} needs a number above 0 in `{name}`"
    match getattr(provider, "price_list", None):
        case None | (str(), str()):
            return None
    return f"this {kind} needs a vendor and a model in `price_list`"


def checked(reply: object) -> Reply:
    """The reply, or a `CallError` that names the part of it that is wrong."""
    if not isinstance(reply, Reply):
        problem = f"{type(reply).__name__}, not a Reply"
    elif not isinstance(reply.text, str):
        problem = f"a Reply whose text is {type(reply.text).__name__}, not str"
    elif not (isinstance(reply.usage, Usage) and all(map(_is_count, astuple(reply.usage)))):
        problem = "a Reply whose usage is not a Usage of whole numbers, each 0 or more"
    elif not any(reply.stopped is allowed for allowed in (None, Failure.BLOCKED, Failure.CUT)):
        problem = "a Reply whose stopped is not None, Failure.BLOCKED or Failure.CUT"
    elif not (isinstance(reply.model, str | None) and _is_count(reply.long_written_tokens or 0)):
        problem = "a Reply whose model is not a str, or whose long_written_tokens is not a count"
    else:
        return reply
    raise CallError(Failure.INVALID, f"the provider returned {problem}")


def _rebuilt(error: CallError, request: Request) -> CallError:
    """The caller's error, with no quotes of the screen, and no field that cannot be used."""
    allowed = {failure.value: failure for failure in Failure if failure not in _NOT_A_PROVIDERS}
    failure = allowed.get(str(error.failure), Failure.UNAVAILABLE)
    wait_s, window = error.retry_after_s, error.context_tokens
    return CallError(
        failure,
        shown(without_quotes(str(error).removeprefix(f"{error.failure}: "), request)),
        retry_after_s=wait_s if _is_positive(wait_s) else None,
        context_tokens=window if _is_count(window) else None,
        fix=shown(without_quotes(str(error.fix), request)) if error.fix else None,
        maybe_billed=error.maybe_billed or failure is Failure.TIMEOUT,
    )


def _is_count(value: object) -> bool:
    return isinstance(value, int) and 0 <= value <= _MOST_TOKENS


def _is_positive(value: object) -> bool:
    return isinstance(value, int | float) and 0 < value < math.inf
