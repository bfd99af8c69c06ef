"""What goes to a provider and what comes back, in no vendor's terms."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field
from enum import StrEnum
from itertools import chain
from typing import Any, NamedTuple

JsonSchema = dict[str, Any]


class Turn(NamedTuple):
    content: str
    reply: str


@dataclass(frozen=True, slots=True)
class ExplicitCache:
    """A system prompt that the provider holds under a name."""

    name: str
    tokens: int
    expires_at: float
    created_at: float = 0.0


@dataclass(frozen=True, slots=True)
class Request:
    """One call: the system prompt, the earlier turns, and the new message in `content`."""

    system: str
    history: Sequence[Turn]
    content: str
    schema: JsonSchema | None  # None asks for any JSON object
    at: float
    pane: str = ""
    cache_prompt: bool = False  # other requests will open with this system prompt
    cache_turns: bool = False  # the next request will extend this one
    explicit: ExplicitCache | None = None

    def messages(self) -> list[tuple[bool, str]]:
        """Each message after the system prompt, and whether it is the model's."""
        earlier = [m for turn in self.history for m in ((False, turn.content), (True, turn.reply))]
        return [*earlier, (False, self.content)]

    @property
    def texts(self) -> tuple[str, ...]:
        """All that is billed as input, but for the schema."""
        return self.system, *chain.from_iterable(self.history), self.content


@dataclass(frozen=True, slots=True)
class Usage:
    """`input_tokens` includes those read from and written to a cache. Thoughts are not output."""

    input_tokens: int = 0
    cached_tokens: int = 0
    written_tokens: int = 0
    output_tokens: int = 0
    thought_tokens: int = 0

    def __post_init__(self) -> None:
        # Gemini can report slightly more cached tokens than the prompt has.
        object.__setattr__(self, "cached_tokens", min(self.cached_tokens, self.input_tokens))


class Failure(StrEnum):
    """Why a call gave no verdict. These are the ledger's outcomes, beside `ok`."""

    TIMEOUT = "timeout"
    UNAVAILABLE = "unavailable"
    RATE_LIMITED = "rate_limited"
    REJECTED = "rejected"
    CACHE_GONE = "cache_gone"
    OVERFLOW = "overflow"
    BLOCKED = "blocked"
    BLANK = "blank"
    CUT = "cut"
    INVALID = "invalid"
    CANCELLED = "cancelled"
    BUDGET = "budget"
    SUPERSEDED = "superseded"
    STORE = "store"

    @property
    def is_bad_reply(self) -> bool:
        """The model read the request, so the request itself may be what it chokes on."""
        return self in (Failure.BLOCKED, Failure.BLANK, Failure.CUT, Failure.INVALID)


@dataclass(frozen=True, slots=True)
class Reply:
    """The model's text, unparsed, and the tokens that it was billed for."""

    text: str
    usage: Usage = field(default_factory=Usage)
    stopped: Failure | None = None  # BLOCKED or CUT, where the provider said so
    cache_reported: bool = True  # if not, `usage.cached_tokens` is unknown, and no sign of a miss
    model: str | None = None  # the one that served, which sets the price
    long_written_tokens: int | None = None  # those cached for an hour, if the provider tells


@dataclass(eq=False, repr=False)
class CallError(Exception):
    """A call that failed. It never reaches a caller of `classify`, who gets a fallback.

    `fix` is one sentence that says what to change. Unless it is for a bad reply, it means that no
    pane's call can succeed until that is done.
    """

    failure: Failure
    message: str
    _: KW_ONLY
    retry_after_s: float | None = None
    context_tokens: int | None = None
    fix: str | None = None
    maybe_billed: bool = False  # the provider may have done the work, and said nothing
    sent: bool = field(default=False, init=False)  # or it was refused here, before any request

    def __post_init__(self) -> None:
        super().__init__(f"{self.failure}: {self.message}")
