"""What the adapters need to fit a JSON Schema to their vendor. None of it changes the original."""

import json
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import TypeVar

from transcript.providers.request import JsonSchema, Request

T = TypeVar("T")

_BY_NAME = ("properties", "$defs", "definitions")
_IN_PLACE = ("items", "prefixItems", "additionalProperties", "anyOf", "oneOf", "allOf")


def once_per_schema(adapt: Callable[[JsonSchema], T]) -> Callable[[JsonSchema], T]:
    """Remembers the results of `adapt`, and gives it a copy that it may change."""
    remembered = lru_cache(maxsize=32)(lambda text: adapt(json.loads(text)))
    return lambda schema: remembered(json.dumps(schema))


def nodes(schema: JsonSchema) -> Iterator[JsonSchema]:
    """The schema, and every schema inside it."""
    yield schema
    inside = [child for key in _BY_NAME for child in schema.get(key, {}).values()]
    for key in _IN_PLACE:
        inside += found if isinstance(found := schema.get(key), list) else [found]
    for child in inside:
        if isinstance(child, dict):
            yield from nodes(child)


def types(node: JsonSchema) -> list[str]:
    named = node.get("type", [])
    return [named] if isinstance(named, str) else list(named)


def optional_fields(node: JsonSchema) -> list[JsonSchema]:
    required = node.get("required", ())
    return [field for name, field in node.get("properties", {}).items() if name not in required]


def is_open(node: JsonSchema) -> bool:
    """Whether it allows any value, or keys of the model's choosing. No strict mode can say that."""
    fields = node.get("properties", {})
    if "object" in types(node) or fields:
        unnamed = node.get("additionalProperties", not fields) is not False
        untyped = "type" not in node or not all(isinstance(f, dict) for f in fields.values())
        return unnamed or untyped or "patternProperties" in node
    if "array" in types(node):
        return not isinstance(node.get("items"), dict)
    return not node.keys() & {"type", "$ref", "anyOf", "oneOf", "allOf", "enum", "const"}


def system_asking_for_json(request: Request) -> str:
    """The system prompt, for a request whose reply the vendor will not hold to a schema."""
    if request.schema is not None:
        schema = json.dumps(request.schema, ensure_ascii=False, separators=(",", ":"))
        return f"{request.system}\n\nReply with one JSON object that fits this schema: {schema}"
    if "json" in request.system.lower():
        return request.system
    return f"{request.system}\n\nReply with one JSON object."
