"""A model of a provider's caches, for the offline provider. Nothing here is a measurement."""

import random
from collections import OrderedDict
from dataclasses import dataclass, replace
from itertools import count

from transcript.providers.base import CacheRefusedError, ExplicitCaches
from transcript.providers.request import CallError, ExplicitCache, Failure, Request, Usage
from transcript.screen.tokens import estimate

LIFETIME_S = 300.0
_REQUESTS_KEPT = 10_000


@dataclass(frozen=True, slots=True)
class Behaviour:
    """One account of a provider's caches. Only a request that extends an earlier one can hit."""

    chance: float
    share: float = 1.0
    stacks: bool = True  # it also applies on top of an explicit cache
    smallest: int = 1024
    block: int = 1
    dead: tuple[range, ...] = ()  # prompt sizes that never hit
    smallest_explicit: int = 1024  # a shorter prompt is refused an explicit cache


# The public accounts of Gemini's cache, which docs/measurements.md describes, the two extremes,
# and `probed` under Vertex's minimum for an explicit cache.
BEHAVIOURS = {
    "probed": Behaviour(chance=0.8, share=0.9),
    "dead-zone": Behaviour(chance=0.8, share=0.9, dead=(range(9000, 17000),)),
    "blocks": Behaviour(chance=0.9, stacks=False, smallest=6100, block=4096),
    "never": Behaviour(chance=0.0),
    "exact": Behaviour(chance=1.0),
    "vertex": Behaviour(chance=0.8, share=0.9, smallest_explicit=4096),
}


class SimulatedCaches(ExplicitCaches):
    def __init__(self, behaviour: Behaviour, seed: int = 0) -> None:
        self._behaviour = behaviour
        self._luck = random.Random(seed)
        self._requests: OrderedDict[int, tuple[int, float]] = OrderedDict()  # tokens, and when
        self._named: dict[str, tuple[str, ExplicitCache]] = {}
        self._numbers = count(1)

    def usage(self, request: Request, reply: str) -> Usage:
        texts = request.texts
        size = sum(map(estimate, texts))
        explicit = self._live(request.explicit, request.at).tokens if request.explicit else 0
        earlier, at = self._requests.pop(hash(texts[:-2]), (0, 0.0))
        self._requests[hash(texts)] = size, request.at
        if len(self._requests) > _REQUESTS_KEPT:
            self._requests.popitem(last=False)

        rules = self._behaviour
        hit = (
            self._luck.random() < rules.chance
            and request.at - at <= LIFETIME_S
            and (rules.stacks or not explicit)
            and size >= rules.smallest
            and not any(size in sizes for sizes in rules.dead)
        )
        implicit = round(earlier * rules.share) // rules.block * rules.block if hit else 0
        return Usage(size, max(explicit, implicit), output_tokens=estimate(reply))

    def find(self, label: str, at: float) -> list[ExplicitCache]:
        self._named = {n: pair for n, pair in self._named.items() if pair[1].expires_at > at}
        return [cache for its_label, cache in self._named.values() if its_label == label]

    def create(self, label: str, system: str, ttl_s: float, at: float) -> ExplicitCache:
        if (size := estimate(system)) < (smallest := self._behaviour.smallest_explicit):
            raise CacheRefusedError(f"the simulated minimum is {smallest} tokens")
        cache = ExplicitCache(f"simulated/{next(self._numbers)}", size, at + ttl_s, at)
        self._named[cache.name] = label, cache
        return cache

    def extend(self, cache: ExplicitCache, ttl_s: float, at: float) -> ExplicitCache:
        longer = replace(self._live(cache, at), expires_at=at + ttl_s)
        self._named[cache.name] = self._named[cache.name][0], longer
        return longer

    def delete(self, cache: ExplicitCache, at: float) -> None:
        self._named.pop(cache.name, None)

    def _live(self, cache: ExplicitCache, at: float) -> ExplicitCache:
        _, held = self._named.get(cache.name, ("", None))
        if held is None or held.expires_at <= at:
            raise CallError(Failure.CACHE_GONE, "the simulated cache has expired")
        return held
