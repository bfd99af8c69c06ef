"""What is kept of an answer for the keyframe of a later epoch: plain words, or whole JSON."""

import json
from typing import Any

from pydantic_core import to_jsonable_python

from transcript.screen.clean import one_line

# These keep a keyframe bounded.
_WORDS_CHARS = 160
_JSON_CHARS = 400


def field(answer: object, name: str) -> Any:
    """None if the answer, which is a dict or an object, has no such field."""
    return answer.get(name) if isinstance(answer, dict) else getattr(answer, name, None)


def events(answer: object, name: str = "events") -> dict[str, Any]:
    """Each event in the field `name`, by the line that stands for it. Repeats count once."""
    return {_line(event): event for event in listed(answer, name)}


def listed(answer: object, name: str) -> list[Any]:
    found = field(answer, name)
    return list(found) if isinstance(found, list | tuple) else []


def gist(answer: object, events_field: str = "events") -> str:
    activity, headline = (_jsonable(field(answer, name)) for name in ("activity", "headline"))
    if isinstance(activity, str) and isinstance(headline, str):
        return _line(f"{activity}: {headline}")
    return _line({name: v for name, v in _jsonable(answer).items() if name != events_field})


def _line(value: object) -> str:
    data = _jsonable(value)
    if isinstance(data, str):
        return one_line(data, _WORDS_CHARS)
    if isinstance(data, dict):
        data = _fields_that_fit(data)
    return one_line(_compact(data), _JSON_CHARS)


def _fields_that_fit(data: dict[str, Any]) -> dict[str, Any]:
    """Whole fields are left out, so that what remains is still JSON."""
    kept: dict[str, Any] = {}
    for name, value in data.items():
        short = one_line(value, _WORDS_CHARS) if isinstance(value, str) else value
        if value not in (None, [], {}) and len(_compact(kept | {name: short})) <= _JSON_CHARS:
            kept[name] = short
    return kept


def _jsonable(value: object) -> Any:
    return to_jsonable_python(value, by_alias=True, serialize_unknown=True)


def _compact(data: object) -> str:
    return json.dumps(data, ensure_ascii=False, separators=(",", ":"))
