"""The Chat Completions protocol, which OpenAI and compatible servers both speak."""

import re
from typing import Any

import openai
from openai.types.chat import ChatCompletion

from transcript.providers.failures import Refusal, retry_after, transport_error
from transcript.providers.request import CallError, Failure, JsonSchema, Reply, Request, Usage
from transcript.providers.schemas import system_asking_for_json
from transcript.providers.sdk import SdkAdapter, Settings, if_set
from transcript.providers.settings import ModelSettings

_OVERFLOW = re.compile(r"context[ _](?:length|size|window)|maximum model length")
_CONTEXT = re.compile(r"(?:'n_ctx': |context length (?:is|of) (?:only )?|model length of )(\d+)")
_STOPS = {"content_filter": Failure.BLOCKED, "length": Failure.CUT}
_THOUGHT = re.compile(r"\s*<think>.*?(?:</think>|$)", re.DOTALL)

# Servers name these counters differently, and some send 0 under one name beside the true count.
_ANTHROPIC_CACHED, _ANTHROPIC_WRITTEN = "cache_read_input_tokens", "cache_creation_input_tokens"
_CACHED = (
    "prompt_tokens_details.cached_tokens",
    "prompt_cache_hit_tokens",
    "cached_tokens",
    _ANTHROPIC_CACHED,
)
_WRITTEN = (
    "prompt_tokens_details.cache_write_tokens",
    "prompt_tokens_details.cache_creation_input_tokens",
    "prompt_tokens_details.cache_creation_tokens",
    _ANTHROPIC_WRITTEN,
)
_THOUGHTS = ("completion_tokens_details.reasoning_tokens", "reasoning_tokens")


class ChatCompletions(SdkAdapter):
    """A subclass adds its own arguments."""

    def __init__(self, policy: ModelSettings, thinking: list[Settings], **options: Any) -> None:
        super().__init__(policy, thinking)
        self._client = openai.OpenAI(timeout=policy.timeout_s, max_retries=0, **options)

    def close(self) -> None:
        self._client.close()

    def _send(self, request: Request, thinking: Settings) -> Reply:
        return _reply(self._client.chat.completions.create(**self._arguments(request), **thinking))

    def _arguments(self, request: Request) -> Settings:
        system, format = request.system, None
        if request.schema is None:
            system = system if self._policy.verbatim else system_asking_for_json(request)
            if "json" in system.lower():  # JSON mode is refused without that word
                format = Settings(type="json_object")
        else:
            strict = self._strict(request.schema)
            named = {"name": "reply", "schema": strict or request.schema, "strict": bool(strict)}
            format = {"type": "json_schema", "json_schema": named}
        messages = [
            {"role": "assistant" if is_model else "user", "content": text}
            for is_model, text in request.messages()
        ]
        return {
            "model": self.model,
            "messages": [{"role": "system", "content": system}, *messages],
            **if_set(response_format=format, temperature=self._policy.temperature),
        }

    def _strict(self, schema: JsonSchema) -> JsonSchema | None:
        """The schema for strict mode, or None to send it as it is."""
        return None

    def _read_error(self, error: Exception) -> Refusal | CallError:
        if not isinstance(error, openai.APIStatusError):
            return transport_error(error, timed_out=isinstance(error, openai.APITimeoutError))
        # The SDK's own message leaves out the error's code, and llama.cpp's context size.
        message = str(error.body or error.message)
        overflow = error.status_code != 429 and _OVERFLOW.search(message.lower())
        window = int(size[1]) if (size := _CONTEXT.search(message)) else None
        failure = Failure.OVERFLOW if overflow else None
        wait_s = retry_after(error.response.headers)
        return Refusal(error.status_code, message, wait_s, failure, window)


def _reply(completion: ChatCompletion) -> Reply:
    text, thought, stopped = "", "", None
    if completion.choices:
        choice = completion.choices[0]
        stopped = Failure.BLOCKED if choice.message.refusal else _STOPS.get(choice.finish_reason)
        content, extra = choice.message.content, choice.message.model_extra or {}
        text, apart = _text(content, "text"), extra.get("reasoning_content")
        thought = str(apart or extra.get("reasoning") or _text(content, "thinking"))
        if inline := _THOUGHT.match(text):
            thought, text = inline[0], text[inline.end() :]
    counts = completion.usage
    cached, written = _count(counts, *_CACHED), _count(counts, *_WRITTEN) or 0
    prompt, billed = _billed(counts)
    left_out = billed - (_count(counts, "completion_tokens") or 0)
    by_length = round(billed * len(thought) / max(1, len(thought + text)))
    thoughts = left_out or min(billed, _count(counts, *_THOUGHTS) or by_length)
    usage = Usage(prompt, cached or 0, written, billed - thoughts, thoughts)
    return Reply(text, usage, stopped, cache_reported=cached is not None, model=completion.model)


def _text(content: object, kind: str) -> str:
    """The words of one kind in a message's content, which is a string or a list of parts."""
    if isinstance(content, list):
        return "".join(_text(part, kind) for part in content)
    if isinstance(content, dict):
        return _text(content.get(kind), "text") if content.get("type", kind) == kind else ""
    return content if isinstance(content, str) and kind == "text" else ""


def _billed(counts: object) -> tuple[int, int]:
    """All the input tokens, and all the output tokens with the thoughts.

    Some servers count cached tokens apart from the prompt, and some count thoughts apart from the
    completion. The total tells which. Without it, a part that exceeds its whole was counted apart.
    """
    prompt, completion, total = (
        _count(counts, f"{name}_tokens") or 0 for name in ("prompt", "completion", "total")
    )
    cache = (_count(counts, _ANTHROPIC_CACHED) or 0) + (_count(counts, _ANTHROPIC_WRITTEN) or 0)
    thoughts, left_out = _count(counts, *_THOUGHTS) or 0, total - prompt - completion
    if cache > prompt or left_out in (cache, cache + thoughts):
        prompt += cache
        left_out -= cache if left_out >= cache else 0
    if not prompt or left_out < 0:
        left_out = thoughts if thoughts > completion else 0
    return prompt, completion + left_out


def _count(counts: object, *paths: str) -> int | None:
    """The greatest of these counters, or None if the server sent none of them."""
    found = []
    for path in paths:
        value = counts
        for name in path.split("."):
            value = getattr(value, name, None)
        if isinstance(value, int | float) and value >= 0:
            found.append(int(value))
    return max(found, default=None)
