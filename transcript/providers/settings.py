"""The policy's keys that say which model is called, how, and at what price."""

from typing import Annotated, Literal

from pydantic import Field

from transcript.keys import Amount, AnyCase, Count, CountOrZero, Keys, Number, Seconds, Tokens

ProviderName = Literal["gemini", "anthropic", "openai", "local", "offline", "rules"]

VERDICT_TOKENS = 512  # ours takes about 60, so this limit only stops a model that loops
_LONG_REPLY_TOKENS = 2048


class PriceOverride(Keys):
    """USD per million tokens; `storage` is per million tokens an hour."""

    input: Amount | None = None
    cached: Amount | None = None
    written: Amount | None = None
    output: Amount | None = None
    storage: Amount | None = None


class ModelSettings(Keys):
    provider: Annotated[ProviderName | None, AnyCase]
    model: Annotated[str, Field(min_length=1)] | None
    base_url: Annotated[str, Field(pattern=r"^https?://\S+$")] | None
    context_tokens: Tokens | None
    thinking: Annotated[Literal["none", "minimal", "low", "medium", "high"] | None, AnyCase]
    temperature: Annotated[float, Field(ge=0, le=2), Number] | None
    max_output_tokens: Count | None
    timeout_s: Seconds
    cache_retention: Annotated[Literal["short", "long"], AnyCase]
    verbatim: bool

    daily_budget_usd: Amount | None
    daily_unpriced_calls: CountOrZero
    prices: dict[str, PriceOverride]
    # The shape of a Google Cloud label's value, which is where it ends up.
    experiment: Annotated[str, Field(pattern=r"^[a-z0-9_-]{1,63}$")] | None

    @property
    def reply_tokens(self) -> int:
        """The room to leave for a reply, even if no limit is sent."""
        return self.max_output_tokens or _LONG_REPLY_TOKENS
