"""OpenAI through its SDK."""

import os
import re
from hashlib import sha256

from transcript.errors import ConfigError
from transcript.providers import schemas
from transcript.providers.chat import ChatCompletions
from transcript.providers.request import JsonSchema, Request
from transcript.providers.sdk import Settings, if_set, thinking_level
from transcript.providers.settings import ModelSettings

DEFAULT_MODEL = "gpt-6-luna"

_STRICT_KEYWORD = re.compile(
    r"type|title|description|default|enum|const|anyOf|\$ref|\$defs|definitions"
    r"|properties|required|additionalProperties|items|(min|max)(Items|Length|imum)"
    r"|exclusiveM(in|ax)imum|multipleOf|pattern|format"
)
_STRICT_FORMAT = re.compile(r"date-time|time|date|duration|email|hostname|ipv[46]|uuid|")


class OpenAI(ChatCompletions):
    name = "openai"
    _key = "OPENAI_API_KEY"

    def __init__(self, policy: ModelSettings) -> None:
        if not os.environ.get("OPENAI_API_KEY"):
            raise ConfigError("openai is not configured: set OPENAI_API_KEY")
        self.model = policy.model or DEFAULT_MODEL
        self.price_list = "openai", self.model
        version = re.search(r"gpt-(\d+)(?:\.(\d+))?", self.model)
        self._version = (int(version[1]), int(version[2] or 0)) if version else (0, 0)
        thinking = _thinking(self.model, self._version, thinking_level(policy))
        super().__init__(policy, thinking, base_url=policy.base_url)
        # From 5.6 there is one lifetime; 5.5 has only the long one. Up to a day is offered
        # there, but an hour is as much as can be counted on.
        self._long = policy.cache_retention == "long" or self._version == (5, 5)
        older_lifetime_s = 3600.0 if self._long else 300.0
        self.cache_lifetime_s = 1800.0 if self._version >= (5, 6) else older_lifetime_s

    def count_tokens(self, text: str) -> int:
        return self._client.responses.input_tokens.count(model=self.model, input=text).input_tokens

    def _arguments(self, request: Request) -> Settings:
        policy = self._policy
        arguments = super()._arguments(request)
        arguments |= if_set(max_completion_tokens=policy.max_output_tokens)
        if not policy.verbatim:
            # A key sends a pane's requests to the machine that holds its transcript. From 5.6 it
            # also keeps caches apart, so panes must share one to share the system prompt.
            owner = request.pane if self._version < (5, 6) else request.system
            arguments["prompt_cache_key"] = sha256(owner.encode()).hexdigest()[:32]
        if self._version < (5, 6):
            if policy.verbatim and policy.cache_retention == "short":
                return arguments
            return arguments | {"prompt_cache_retention": "24h" if self._long else "in_memory"}
        if request.cache_prompt:
            system = arguments["messages"][0]
            marked = {"text": system["content"], "prompt_cache_breakpoint": {"mode": "explicit"}}
            system["content"] = [{"type": "text", **marked}]
        # The implicit breakpoint is at the end. It has a premium, wasted unless a request follows.
        mode = "implicit" if request.cache_turns else "explicit"
        return arguments | {"prompt_cache_options": {"mode": mode, "ttl": "30m"}}

    def _strict(self, schema: JsonSchema) -> JsonSchema | None:
        return _for_strict_mode(schema)


def _thinking(model: str, version: tuple[int, int], level: str | None) -> list[Settings]:
    if level:
        return [{"reasoning_effort": level}]
    if re.search(r"gpt-[34]|-chat", model):  # these do not think
        return [{}]
    efforts = ["minimal", "low"] if version == (5, 0) else ["none", "low"]
    if re.search(r"^o\d|-astra|-codex", model):  # these cannot stop
        efforts = ["low"]
    return [*({"reasoning_effort": effort} for effort in efforts), {}]


@schemas.once_per_schema
def _for_strict_mode(schema: JsonSchema) -> JsonSchema | None:
    """Strict mode requires every field and closes every object. None if that changes the sense."""
    schema.pop("$schema", None)
    nodes = list(schemas.nodes(schema))
    for node in nodes:
        if node.pop("discriminator", None) and "oneOf" in node:  # the tags keep the choices apart
            node["anyOf"] = node.pop("oneOf")
    if schema.get("type") != "object" or "anyOf" in schema or not all(map(_fits, nodes)):
        return None
    for node in nodes:
        if "object" in schemas.types(node):
            fields = node.setdefault("properties", {})
            node |= {"required": list(fields), "additionalProperties": False}
        if node.get("default") is None:
            node.pop("default", None)
        if "$ref" in node and len(node) > 1:  # nothing may stand beside a reference
            node["anyOf"] = [{"$ref": node.pop("$ref")}]
    return schema


def _fits(node: JsonSchema) -> bool:
    return (
        not schemas.is_open(node)
        and all(map(_STRICT_KEYWORD.fullmatch, node))
        and bool(_STRICT_FORMAT.fullmatch(node.get("format", "")))
        and all(map(_can_say_nothing, schemas.optional_fields(node)))
    )


def _can_say_nothing(field: JsonSchema) -> bool:
    """Whether a model that must write this field can do so without inventing a value."""
    kinds = {kind for choice in (field, *field.get("anyOf", ())) for kind in schemas.types(choice)}
    return "default" in field or "null" in kinds or ("array" in kinds and not field.get("minItems"))
