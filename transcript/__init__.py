"""Know what each tmux pane is doing, without buying the same tokens twice."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from transcript.change import Change
    from transcript.classifier import Classifier
    from transcript.config import load_policy
    from transcript.engine.machine import ResetReason, State
    from transcript.errors import ConfigError, StoreError, TranscriptError
    from transcript.pane.pane import Pane
    from transcript.pane.result import Result
    from transcript.policy import Policy
    from transcript.providers.base import Provider
    from transcript.providers.request import CallError, Failure, Reply, Request, Usage
    from transcript.screen.frame import Frame
    from transcript.verdict import Question, Verdict

__all__ = [
    "CallError",
    "Change",
    "Classifier",
    "ConfigError",
    "Failure",
    "Frame",
    "Pane",
    "Policy",
    "Provider",
    "Question",
    "Reply",
    "Request",
    "ResetReason",
    "Result",
    "State",
    "StoreError",
    "TranscriptError",
    "Usage",
    "Verdict",
    "load_policy",
]

# Names load on first use: `transcript status` runs in a status bar, and must start at once.
_HOMES = {
    "CallError": "providers.request",
    "Change": "change",
    "Classifier": "classifier",
    "ConfigError": "errors",
    "Failure": "providers.request",
    "Frame": "screen.frame",
    "Pane": "pane.pane",
    "Policy": "policy",
    "Provider": "providers.base",
    "Question": "verdict",
    "Reply": "providers.request",
    "Request": "providers.request",
    "ResetReason": "engine.machine",
    "Result": "pane.result",
    "State": "engine.machine",
    "StoreError": "errors",
    "TranscriptError": "errors",
    "Usage": "providers.request",
    "Verdict": "verdict",
    "load_policy": "config",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'transcript' has no attribute {name!r}")
    return getattr(import_module(f"transcript.{_HOMES[name]}"), name)
