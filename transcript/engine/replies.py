"""From the model's text to a validated object."""

import json
from typing import Any

from transcript.pane.schema import ReplySchema
from transcript.providers.request import CallError, Failure, Reply

MAX_REPLY_CHARS = 100_000


def parse_reply(reply: Reply, schema: ReplySchema) -> tuple[str, Any]:
    """The reply's first JSON object, as written and as parsed, whatever surrounds it."""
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
    return text[start:end], schema.parse(text[start:end])


def _why_cut(thought_tokens: int) -> str:
    if not thought_tokens:
        return "the reply ran past max_output_tokens"
    return f"thinking took {thought_tokens} of max_output_tokens; raise that, or lower `thinking`"
