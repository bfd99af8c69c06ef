"""What a stop is about, as hashes: two dialogs or failures are the same if these are."""

import hashlib
import re
from typing import NamedTuple

from transcript.rules.reader import Reading

_CONTEXT_LINES = 6  # a question of one line, such as `Enter a value:`, is about those above it
_TIMER = re.compile(r"\d[\d.]*+(?::\d\d|%| ?(?:ms|[dhms]|sec|second|min|minute)s?\b)(?::\d\d)?")


class Subject(NamedTuple):
    exact: str = ""
    without_timers: str = ""


def subject_of(reading: Reading) -> Subject:
    if question := reading.question:
        is_menu = question.kind in ("menu", "buttons")
        about = question.body if is_menu else reading.screen.lines[-_CONTEXT_LINES - 1 : -1]
        text = "\n".join([*about, question.prompt, *(option.label for option in question.options)])
    elif reading.activity == "error":
        text = reading.headline
    else:
        return Subject()
    return Subject(_hash(text), _hash(_TIMER.sub("", text)))


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
