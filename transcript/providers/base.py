"""What a provider must do, and what the package's own adapters offer besides."""

from collections.abc import Collection
from typing import Protocol

from transcript.providers.request import CallError, ExplicitCache, Failure, Reply, Request
from transcript.providers.settings import ModelSettings


class Provider(Protocol):
    """A way to reach a model. A subclass needs only `name`, `model` and `generate`.

    It chooses its own model settings: the policy's `thinking` and the like are not passed to it.
    """

    name: str
    model: str
    price_list: tuple[str, str] | None = None  # the vendor and model to look up in genai-prices
    cache_lifetime_s: float = 300.0  # how long the vendor keeps a prefix
    context_tokens: int | None = None  # the model's context window, which lowers the cap

    def generate(self, request: Request) -> Reply:
        """Make one attempt, and raise `CallError` if it fails. Threads may call this at once."""
        ...

    def close(self) -> None:
        """Called when the classifier closes."""
        return


class CacheRefusedError(Exception):
    """This prompt cannot be cached explicitly, and asking again will not change that."""


class ExplicitCaches(Protocol):
    """Named caches. Each method raises `CallError` or `CacheRefusedError`."""

    def find(self, label: str, at: float) -> Collection[ExplicitCache]: ...
    def create(self, label: str, system: str, ttl_s: float, at: float) -> ExplicitCache: ...
    def extend(self, cache: ExplicitCache, ttl_s: float, at: float) -> ExplicitCache: ...
    def delete(self, cache: ExplicitCache, at: float) -> None: ...


class Adapter(Provider):
    """A provider as the rest of the package sees it. A call raises only `CallError`."""

    simulated: bool = False
    hosted: bool = True  # by someone who bills for it, even if its price is not known
    regional: bool = False  # it calls a Vertex endpoint other than the global one
    caches: ExplicitCaches | None = None

    def count_tokens(self, text: str) -> int | None:
        """The model's own count for one message. None, or any exception, means that it has none."""
        return None


class NoModel(Adapter):
    """The provider named `rules`: no call is ever due, so nothing is sent."""

    name = model = "rules"

    def __init__(self, settings: ModelSettings) -> None:
        pass

    def generate(self, request: Request) -> Reply:
        raise CallError(Failure.REJECTED, "there is no model", fix="Name another provider.")
