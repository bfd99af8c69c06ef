"""What every request of an engine starts with, and how its replies are read."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

from transcript.providers.request import CallError, Failure, JsonSchema, Reply

T = TypeVar("T")

MAX_REPLY_CHARS = 100_000


@dataclass(frozen=True, slots=True)
class Prompt(Generic[T]):
    system: str
    parse: Callable[[str], T]  # from a JSON object's text; it raises `CallError` for a wrong one
    schema: JsonSchema | None = None  # as it is sent
    declared: JsonSchema | None = None  # as its owner wrote it; an epoch is tied to this form
    carries_reply: bool = False  # a new epoch gets the last reply, and not only its headline

    @property
    def text(self) -> str:
        """All of it that counts toward the cap."""
        return self.system + json.dumps(self.schema)


def json_object_in(reply: Reply) -> str:
    """The reply's first JSON object, as written, whatever surrounds it."""
    if reply.stopped is Failure.BLOCKED:
        raise CallError(Failure.BLOCKED, "the provider refused to answer")
    text = reply.text[:MAX_REPLY_CHARS]
    try:
        start = text.index("{")
        _, end = json.JSONDecoder().raw_decode(text, start)
    except (ValueError, RecursionError):
        if reply.stopped is Failure.CUT:
            raise _cut(reply.usage.thought_tokens) from None
        if not text.strip():
            raise CallError(Failure.BLANK, "the reply was empty") from None
        raise CallError(Failure.INVALID, "the reply holds no whole JSON object") from None
    return text[start:end]


def _cut(thought_tokens: int) -> CallError:
    if not thought_tokens:
        fix = "Raise `max_output_tokens`, or ask for a shorter reply."
        return CallError(Failure.CUT, "the reply ran past max_output_tokens", fix=fix)
    fix = "Raise `max_output_tokens`, or lower `thinking`."
    return CallError(Failure.CUT, f"thinking took {thought_tokens} of max_output_tokens", fix=fix)
