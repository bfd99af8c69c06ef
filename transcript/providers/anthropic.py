"""Claude through the anthropic SDK. It caches only up to the breakpoints that a request marks."""

import os
import re
from typing import Any

import anthropic
from anthropic.types import Message, MessageParam

from transcript.errors import ConfigError
from transcript.providers import schemas
from transcript.providers.failures import Refusal, retry_after, transport_error
from transcript.providers.request import CallError, Failure, JsonSchema, Reply, Request, Usage
from transcript.providers.sdk import SdkAdapter, Settings, if_set, thinking_level
from transcript.providers.settings import ModelSettings

DEFAULT_MODEL = "claude-haiku-5-5"

_RETENTION = {"short": ("5m", 300.0), "long": ("1h", 3600.0)}
_TOO_LONG = re.compile(r"prompt is too long(?:.*> (\d+) maximum)?")
_STOPS = {
    "refusal": Failure.BLOCKED,
    "schema_enforcement_failed": Failure.BLOCKED,  # to be discarded, even if it parses
    "max_tokens": Failure.CUT,
    "model_context_window_exceeded": Failure.CUT,
}
_BUDGETS = {"low": 1024, "medium": 4096, "high": 16_384}  # 1,024 is the least that is accepted
# What Anthropic will compile into a grammar.
_MOST_OPTIONAL_FIELDS, _MOST_UNIONS = 24, 16
# Anthropic calls its count an estimate, and adds instructions of its own beside a schema.
_COUNT_MARGIN = 300


class Anthropic(SdkAdapter):
    name = "anthropic"
    _key = "ANTHROPIC_API_KEY"

    def __init__(self, policy: ModelSettings) -> None:
        if not (os.environ.get("ANTHROPIC_API_KEY") or os.environ.get("ANTHROPIC_AUTH_TOKEN")):
            raise ConfigError("anthropic is not configured: set ANTHROPIC_API_KEY")
        self.model = policy.model or DEFAULT_MODEL
        super().__init__(policy, _thinking(self.model, policy))
        self.price_list = "anthropic", self.model
        self._ttl, self.cache_lifetime_s = _RETENTION[policy.cache_retention]
        self._client = anthropic.Anthropic(
            base_url=policy.base_url,
            timeout=policy.timeout_s,
            max_retries=0,
            open_telemetry=False,  # its spans would count each call twice
        )

    def count_tokens(self, text: str) -> int:
        message: MessageParam = {"role": "user", "content": text}
        counted = self._client.messages.count_tokens(model=self.model, messages=[message])
        return counted.input_tokens + _COUNT_MARGIN

    def close(self) -> None:
        self._client.close()

    def _send(self, request: Request, thinking: Settings) -> Reply:
        schema = None if request.schema is None else _enforceable(request.schema)
        as_given = schema or self._policy.verbatim
        prompt = request.system if as_given else schemas.system_asking_for_json(request)
        system: dict[str, Any] = {"type": "text", "text": prompt}
        messages: list[dict[str, Any]] = [
            {
                "role": "assistant" if is_model else "user",
                "content": [{"type": "text", "text": text}],
            }
            for is_model, text in request.messages()
        ]
        breakpoint = {"cache_control": {"type": "ephemeral", "ttl": self._ttl}}
        if request.cache_prompt:
            system |= breakpoint
        if request.cache_turns:
            # The last request's breakpoint is two blocks back, well inside the look-back of 20.
            messages[-1]["content"][0] |= breakpoint
        arguments: Settings = {
            "model": self.model,
            "max_tokens": self._policy.reply_tokens,  # Anthropic requires one
            "system": [system],
            "messages": messages,
            # Only older models take a temperature, and the SDK has no argument for it.
            "extra_body": if_set(temperature=self._policy.temperature),
            **thinking,
        }
        if schema:
            format = {"type": "json_schema", "schema": schema}
            arguments["output_config"] = thinking.get("output_config", {}) | {"format": format}
        return _reply(self._client.messages.create(**arguments))

    def _read_error(self, error: Exception) -> Refusal | CallError:
        if not isinstance(error, anthropic.APIStatusError):
            return transport_error(error, timed_out=isinstance(error, anthropic.APITimeoutError))
        too_long = _TOO_LONG.search(error.message)
        failure = Failure.OVERFLOW if too_long or error.status_code == 413 else None
        window = int(too_long[1]) if too_long and too_long[1] else None
        wait_s = retry_after(error.response.headers)
        return Refusal(error.status_code, error.message, wait_s, failure, window)


def _thinking(model: str, policy: ModelSettings) -> list[Settings]:
    found = re.search(r"(\d)(?:[-.](\d)\b)?", model)
    version = (int(found[1]), int(found[2] or 0)) if found else (5, 0)
    level = thinking_level(policy)
    if version < (4, 6):  # these think only when given a budget, which comes out of max_tokens
        if level is None:
            return [{}]
        enabled = {"type": "enabled", "budget_tokens": _BUDGETS[level]}
        return [{"thinking": enabled, "max_tokens": policy.reply_tokens + _BUDGETS[level]}]
    adaptive = {"thinking": {"type": "adaptive"}, "output_config": {"effort": level or "low"}}
    if level:
        return [adaptive]
    if re.search("fable|mythos", model) or ("opus" in model and version >= (5, 5)):
        return [adaptive, {}]
    off = ["disabled", "between_tools"]
    if "sonnet" in model and version >= (5, 5):
        off.reverse()
    return [*({"thinking": {"type": kind}} for kind in off), adaptive, {}]


@schemas.once_per_schema
def _enforceable(schema: JsonSchema) -> JsonSchema | None:
    """The schema as Anthropic takes it, or None if enforcing it would fail or lose fields."""
    nodes = list(schemas.nodes(schema))
    unions = [n for n in nodes if n.keys() & {"anyOf", "oneOf"} or len(schemas.types(n)) > 1]
    if (
        any(map(schemas.is_open, nodes))
        or any(len(node.get("allOf", ())) > 1 for node in nodes)  # closed objects cannot be merged
        or len(unions) > _MOST_UNIONS
        or sum(len(schemas.optional_fields(node)) for node in nodes) > _MOST_OPTIONAL_FIELDS
        or not _expands(schema, schema.get("$defs", {}))
    ):
        return None
    return anthropic.transform_schema(schema)


def _expands(schema: JsonSchema, definitions: dict[str, JsonSchema]) -> bool:
    """Whether every reference leads into `$defs`, and none back to itself."""
    for node in schemas.nodes({**schema, "$defs": {}}):
        if "$ref" in node:
            name = node["$ref"].removeprefix("#/$defs/")
            others = {other: body for other, body in definitions.items() if other != name}
            if name not in definitions or not _expands(definitions[name], others):
                return False
    return True


def _reply(message: Message) -> Reply:
    text = "".join(block.text for block in message.content if block.type == "text")
    stopped = _STOPS.get(message.stop_reason or "")
    if not (counts := message.usage):
        return Reply(text, stopped=stopped, cache_reported=False, model=message.model)
    cached, split = counts.cache_read_input_tokens, counts.cache_creation
    short = (split and split.ephemeral_5m_input_tokens) or 0
    long = (split and split.ephemeral_1h_input_tokens) or 0
    written = counts.cache_creation_input_tokens or short + long
    only_thought = not text and any("thinking" in block.type for block in message.content)
    details = counts.output_tokens_details
    thoughts = details.thinking_tokens if details else counts.output_tokens if only_thought else 0
    usage = Usage(
        input_tokens=counts.input_tokens + (cached or 0) + written,
        cached_tokens=cached or 0,
        written_tokens=written,
        output_tokens=counts.output_tokens - thoughts,
        thought_tokens=thoughts,
    )
    long_written = long if short or long else None
    return Reply(text, usage, stopped, cached is not None, message.model, long_written)
