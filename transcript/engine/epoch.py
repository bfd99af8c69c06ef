"""A pane's open epoch as it is stored, with the checkpoint from which the next call starts."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from pydantic import BaseModel

from transcript.providers.request import Turn
from transcript.screen import tokens
from transcript.screen.frame import Screen
from transcript.store.chain import Prefix
from transcript.store.transcripts import StoredPane, damaged


class FrameSize(NamedTuple):
    """In estimated tokens."""

    screen: int
    scrollback: int

    @classmethod
    def of(cls, screen: Screen) -> "FrameSize":
        return cls(*(tokens.estimate("\n".join(s)) for s in (screen.lines, screen.scrollback)))


class Checkpoint(BaseModel, frozen=True):
    """What the engine knows besides the turns. It is JSON, so a new field needs a default."""

    # The last answered call.
    at: float = 0.0
    idle_s: float = 300.0  # how long it kept the pane warm, for readers who have no policy
    screen: Screen = Screen()  # as the model knows it
    redaction: str | None = None  # a hash of the settings by which that was redacted
    input_tokens: int = 0
    explicit_name: str | None = None
    frames: tuple[FrameSize, ...] = ()  # those that a call with no history would have sent
    # The open epoch.
    prefix_tokens: int = 0  # the system prompt and the schema
    rebought_tokens: int = 0  # its history, summed over every call that sent it again
    notes: tuple[str, ...] = ()  # those that the model has been told
    repeats: int = 0  # replies in a row that mostly repeated earlier events
    # What the next keyframe carries over.
    gist: str = ""
    events: tuple[str, ...] = ()
    # The failed calls since the last answer, of the kinds that a new epoch might cure.
    failures: int = 0  # rejected, or answered unusably
    bad_replies: int = 0
    writers: tuple[str, ...] = ()  # the last few different set-ups that answered this warm pane


@dataclass(frozen=True, slots=True)
class Epoch:
    turns: Sequence[Turn] = ()
    prefix: Prefix = Prefix()  # the provider, model, prompt, schema and settings that opened it
    notes: tuple[str, ...] = ()  # the caller's lasting instructions
    closed: bool = False  # by `reset`, so the next call must open another
    checkpoint: Checkpoint = field(default_factory=Checkpoint)

    @classmethod
    def of(cls, stored: StoredPane) -> "Epoch":
        try:
            checkpoint = Checkpoint.model_validate_json(stored.checkpoint)
        except ValueError:
            raise damaged(stored.pane) from None
        return cls(stored.turns, stored.prefix, stored.notes, stored.closed, checkpoint)

    @property
    def answered_at(self) -> float | None:
        return self.checkpoint.at if self.turns else None

    @property
    def new_notes(self) -> list[str]:
        return [note for note in self.notes if note not in self.checkpoint.notes]
