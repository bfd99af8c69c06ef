"""From the model's text to a validated object."""

import json
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from transcript.core.request import CallError, Failure, Reply

MAX_REPLY_CHARS = 100_000

Model = TypeVar("Model", bound=BaseModel)


def parse_reply(reply: Reply, schema: type[Model]) -> tuple[str, Model]:
    """The reply's first JSON object, as written and as parsed, whatever surrounds it.

    Errors never quote the reply, since they are logged and it may quote the screen.
    """
    if reply.stopped is Failure.BLOCKED:
        raise CallError(Failure.BLOCKED, "the provider refused to answer")
    text = reply.text[:MAX_REPLY_CHARS]
    try:
        start = text.index("{")
        _, end = json.JSONDecoder().raw_decode(text, start)
    except (ValueError, RecursionError):
        if reply.stopped is Failure.CUT:
            raise CallError(Failure.CUT, _why_cut(reply.usage.thought_tokens)) from None
        if not text.strip():
            raise CallError(Failure.BLANK, "the reply was empty") from None
        raise CallError(Failure.INVALID, "the reply holds no whole JSON object") from None
    try:
        return text[start:end], schema.model_validate_json(text[start:end])
    except ValidationError as error:
        first = error.errors()[0]
        field = next((name for name in first["loc"][:1] if name in schema.model_fields), "reply")
        problem = f"the reply is no {schema.__name__} ({field}: {first['type']})"
        raise CallError(Failure.INVALID, problem) from None
    except Exception as error:  # a caller's validator may raise anything
        problem = f"validating the reply as {schema.__name__} raised {type(error).__name__}"
        raise CallError(Failure.INVALID, problem) from None


def _why_cut(thought_tokens: int) -> str:
    if not thought_tokens:
        return "the reply ran past max_output_tokens"
    return f"thinking took {thought_tokens} of max_output_tokens; raise that, or lower `thinking`"
