"""What the transcripts of all panes share."""

import time
from collections.abc import Callable
from typing import Generic, TypeVar

from transcript.cost.ledger import LedgerWriter
from transcript.cost.prices import UNPRICED
from transcript.engine.cap import TokenCap
from transcript.engine.hit_rates import HitRates
from transcript.engine.limits import Limits
from transcript.engine.model import Model
from transcript.engine.plan import Planner
from transcript.engine.prompt import Prompt
from transcript.engine.prompt_cache import PromptCache
from transcript.log import log
from transcript.providers.base import Adapter
from transcript.providers.settings import VERDICT_TOKENS
from transcript.store.chain import Prefix, digest
from transcript.store.database import Database
from transcript.store.ledger import recent_verdicts
from transcript.store.ledger_row import LedgerRow
from transcript.store.transcripts import Transcripts
from transcript.threads import InProgress

T = TypeVar("T")

_CALLS_RECALLED = 1000
_CLOSING_WAIT_S = 2.0  # most answers come within this, and an exit should not wait longer
_BOOKING_WAIT_S = 6.0  # as long as a locked database is waited for


class Engine(Generic[T]):
    def __init__(
        self,
        database: Database,
        provider: Adapter,
        limits: Limits,
        prompt: Prompt[T],
        *,
        count_tokens: Callable[[str], int] | None = None,
        calls_are_rare: bool = False,
    ) -> None:
        """`count_tokens` is the model's own tokenizer. With `calls_are_rare`, an explicit cache
        is made only once calls have come often enough to pay for it.
        """
        self.provider, self.limits, self.prompt = provider, limits, prompt
        self.database, self.store = database, Transcripts(database, limits.keep_days)
        self.ledger = LedgerWriter(database, provider, limits)
        self.in_progress = InProgress()  # calls, and whatever their answers change
        self._warnings = set[str]()
        self.idle_s = limits.idle_s or provider.cache_lifetime_s
        self.prefix = _prefix(provider, prompt, limits)
        # It tells apart two set-ups that take turns on one pane.
        self.writer = digest(self.prefix, limits.model_dump(exclude={"provider"}))[:12]
        window = limits.context_tokens or provider.context_tokens
        self.cap = TokenCap(limits, window, prompt.text, count_tokens)

        recent = self.recent_calls()
        self.hit_rates = HitRates(limits, recent)
        call_times = [row.at for row in recent] if calls_are_rare else None
        self.cache = PromptCache(
            provider, prompt.system, limits, self.ledger, self.in_progress, call_times
        )
        self.model = Model(provider, limits, self.ledger, self.cache)
        rates = self.ledger.rates_at(time.time())  # planning needs only their ratios
        rates = rates if rates and rates.input else UNPRICED
        self.planner = Planner(
            limits, prompt, self.prefix, self.cap, self.hit_rates, rates, self.idle_s
        )

    def recent_calls(self) -> list[LedgerRow]:
        """This model's last answered calls, by any process, oldest first."""
        return recent_verdicts(self.database, *self.prefix[:2], _CALLS_RECALLED)

    def warn_once(self, message: str, **details: str) -> None:
        if message not in self._warnings:
            self._warnings.add(message)
            log.warning(message, **details)

    def finish_calls(self) -> None:
        """Let the calls in flight commit, or book them as cancelled if they take too long."""
        self.in_progress.wait(_CLOSING_WAIT_S)
        self.model.stop()
        self.cache.stop()
        self.in_progress.wait(_BOOKING_WAIT_S)


def _prefix(provider: Adapter, prompt: Prompt[T], limits: Limits) -> Prefix:
    """Stored epochs are compared with this, so a setting at its default must not change it."""
    output_limit = limits.max_output_tokens or (None if limits.verbatim else VERDICT_TOKENS)
    settings: list[object] = [limits.history, output_limit, limits.thinking]
    if limits.temperature is not None:
        settings.append(limits.temperature)
    if limits.redact_patterns or not limits.redact:  # the history may hold what is now redacted
        settings.append([limits.redact, limits.redact_patterns])
    hashes = map(digest, (prompt.system, prompt.declared, settings))
    return Prefix(provider.name, provider.model, *hashes)
