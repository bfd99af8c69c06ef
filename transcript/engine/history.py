"""A pane's stored past: its open epoch, and the checkpoint from which the next call starts."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pydantic import BaseModel

from transcript.providers.request import Turn
from transcript.screen import tokens
from transcript.screen.frame import Screen


def digest(*parts: object) -> str:
    """The hash behind prefixes and the chain. Stored databases depend on it: never change it."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=repr).encode()).hexdigest()


class Prefix(NamedTuple):
    """All that precedes the turns, and so must stay the same throughout an epoch."""

    provider: str = ""
    model: str = ""
    prompt_hash: str = ""
    schema_hash: str = ""
    settings_hash: str = ""


class FrameSize(NamedTuple):
    """In estimated tokens."""

    screen: int
    scrollback: int

    @classmethod
    def of(cls, screen: Screen) -> "FrameSize":
        return cls(*(tokens.estimate("\n".join(s)) for s in (screen.lines, screen.scrollback)))


class Checkpoint(BaseModel, frozen=True):
    """Stored as JSON, so a new field needs a default."""

    # The last answered call.
    at: float = 0.0
    idle_s: float = 300.0  # how long it kept the pane warm, for readers who have no policy
    screen: Screen = Screen()
    input_tokens: int = 0
    explicit_name: str | None = None
    frames: tuple[FrameSize, ...] = ()
    # The open epoch.
    prefix_tokens: int = 0
    rebought_tokens: int = 0  # its history, summed over every call that sent it again
    notes: tuple[str, ...] = ()
    repeats: int = 0
    # What the next keyframe carries over.
    gist: str = ""
    events: tuple[str, ...] = ()
    # The calls since, of the kinds that a new epoch might cure.
    failures: int = 0  # rejected, or answered unusably
    bad_replies: int = 0
    writers: tuple[str, ...] = ()  # the last few different set-ups that answered this warm pane
    pane: dict[str, Any] = {}  # the stored part of the pane's state


@dataclass(frozen=True, slots=True)
class Transcript:
    pane: str
    epoch: int = 0
    closed: bool = False  # by hand: the next call must open a new epoch
    prefix: Prefix = field(default_factory=Prefix)
    turns: Sequence[Turn] = ()
    head: str = ""  # the last turn's hash
    notes: tuple[str, ...] = ()
    # These show a `reset` or a `forget` that comes during a call.
    times_reset: int = 0
    times_forgotten: int = 0
    checkpoint: Checkpoint = field(default_factory=Checkpoint)

    @property
    def answered_at(self) -> float | None:
        return self.checkpoint.at if self.turns else None


@dataclass(frozen=True, slots=True)
class NewTurn:
    """An answered turn that is to be stored. With a `reset_reason` it opens an epoch."""

    at: float
    content: str
    reply: str
    prefix: Prefix
    reset_reason: str | None
