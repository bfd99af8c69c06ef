"""Gemini's explicit caches, which it calls cached contents."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from google import genai
from google.genai import types

from transcript.providers.base import CacheRefusedError, ExplicitCaches
from transcript.providers.failures import Fix, Refusal, fix_for
from transcript.providers.gemini_errors import GeminiErrors
from transcript.providers.request import ExplicitCache


class GeminiCaches(ExplicitCaches):
    """Its errors carry no fix, since calls can go on without a cache."""

    def __init__(
        self, client: genai.Client, model: str, options: types.HttpOptions, errors: GeminiErrors
    ) -> None:
        self._caches, self._model = client.caches, model
        self._options, self._errors = options, errors

    def find(self, label: str, at: float) -> list[ExplicitCache]:
        config = types.ListCachedContentsConfig(page_size=1000, http_options=self._options)
        with self._translated():
            listed = self._caches.list(config=config)
            return [_cache(found, at) for found in listed if found.display_name == label]

    def create(self, label: str, system: str, ttl_s: float, at: float) -> ExplicitCache:
        config = types.CreateCachedContentConfig(
            display_name=label,
            system_instruction=system,
            ttl=f"{ttl_s:.0f}s",
            http_options=self._options,
        )
        with self._translated(creating=True):
            return _cache(self._caches.create(model=self._model, config=config), at, ttl_s)

    def extend(self, cache: ExplicitCache, ttl_s: float, at: float) -> ExplicitCache:
        config = types.UpdateCachedContentConfig(ttl=f"{ttl_s:.0f}s", http_options=self._options)
        with self._translated():
            updated = self._caches.update(name=cache.name, config=config)
        return replace(cache, expires_at=_cache(updated, at, ttl_s).expires_at)

    def delete(self, cache: ExplicitCache, at: float) -> None:
        config = types.DeleteCachedContentConfig(http_options=self._options)
        with self._translated():
            self._caches.delete(name=cache.name, config=config)

    @contextmanager
    def _translated(self, *, creating: bool = False) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if not isinstance(found := self._errors.read(error), Refusal):
                raise found from None
            if creating and _is_for_good(found.status, found.message):
                raise CacheRefusedError(str(found.error())) from None
            raise found.error() from None


def _cache(found: types.CachedContent, at: float, ttl_s: float = 0.0) -> ExplicitCache:
    return ExplicitCache(
        name=found.name or "",
        tokens=(found.usage_metadata and found.usage_metadata.total_token_count) or 0,
        expires_at=found.expire_time.timestamp() if found.expire_time else at + ttl_s,
        created_at=found.create_time.timestamp() if found.create_time else at,
    )


def _is_for_good(status: int, message: str) -> bool:
    if status == 429:
        return "FreeTier" in message or "limit=0" in message
    # Vertex sometimes miscounts a prompt as one token, and the account is not the cache's fault.
    passing = "of 1 tokens" in message or fix_for(status, message) in (Fix.KEY, Fix.CREDIT)
    return status in (400, 403, 404, 405, 501) and not passing
