"""What is kept of an answer for the keyframe of a later epoch. Each is one line."""

import json
from itertools import accumulate
from typing import Any

from pydantic_core import to_jsonable_python

from transcript.screen.clean import one_line

# These keep a keyframe bounded.
_WORDS_CHARS = 160
_JSON_CHARS = 400
_REPLY_CHARS = 4000


def field(answer: object, name: str) -> Any:
    """None if the answer, which is a dict or an object, has no such field."""
    return answer.get(name) if isinstance(answer, dict) else getattr(answer, name, None)


def listed(answer: object, name: str) -> list[Any]:
    found = field(answer, name)
    return list(found) if isinstance(found, list | tuple) else []


def events(answer: object, name: str) -> dict[str, Any]:
    """Each event in the field `name`, by the line that stands for it. Repeats count once."""
    return {_line(event, _JSON_CHARS): event for event in listed(answer, name)}


def gist(answer: object, events_field: str, *, whole: bool) -> str:
    """Its activity and headline. With `whole`, or lacking those, its JSON less its events."""
    activity, headline = (_jsonable(field(answer, name)) for name in ("activity", "headline"))
    if not whole and isinstance(activity, str) and isinstance(headline, str):
        return _line(f"{activity}: {headline}", _WORDS_CHARS)
    fields = {name: value for name, value in _jsonable(answer).items() if name != events_field}
    return _line(fields, _REPLY_CHARS if whole else _JSON_CHARS)


def _line(value: object, room: int) -> str:
    data = _jsonable(value)
    if isinstance(data, str):
        return one_line(data, _WORDS_CHARS)
    return one_line(_compact(_fitted(data, room)), room)


def _fitted(data: Any, room: int) -> Any:
    """Still JSON, in about that many characters. The largest parts lose their ends first."""
    if isinstance(data, dict):
        present = {name: value for name, value in data.items() if value not in (None, [], {})}
        kept: dict[str, Any] = {}
        for name in sorted(present, key=lambda name: len(_compact(present[name]))):
            share = (room - len(_compact(kept))) // (len(present) - len(kept))
            value = _fitted(present[name], share - len(_compact(name)) - 2)
            kept |= {name: value} if len(_compact(kept | {name: value})) <= room else {}
        return {name: kept[name] for name in present if name in kept}
    if len(_compact(data)) <= room:
        return data
    if isinstance(data, list):
        sizes = accumulate(len(_compact(item)) + 1 for item in data)
        return data[: sum(size < room for size in sizes)]
    return one_line(data, room // 2) if isinstance(data, str) else data  # escapes can double it


def _jsonable(value: object) -> Any:
    return to_jsonable_python(value, by_alias=True, serialize_unknown=True)


def _compact(data: object) -> str:
    return json.dumps(data, ensure_ascii=False, separators=(",", ":"))
