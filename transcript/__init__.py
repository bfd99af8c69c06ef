"""Know what each tmux pane is doing, without buying the same tokens twice."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from transcript.classifier import Classifier
    from transcript.config import load_policy
    from transcript.core.pane.news import Change
    from transcript.core.policy import Policy
    from transcript.core.request import CallError, Failure, Reply, Request, Usage
    from transcript.core.result import Result
    from transcript.core.transcript.machine import ResetReason, State
    from transcript.errors import ConfigError, StoreError, TranscriptError
    from transcript.pane import Pane
    from transcript.providers.base import Provider
    from transcript.rules.verdict import Question, Verdict
    from transcript.screen.frame import Frame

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
    "CallError": "core.request",
    "Change": "core.pane.news",
    "Classifier": "classifier",
    "ConfigError": "errors",
    "Failure": "core.request",
    "Frame": "screen.frame",
    "Pane": "pane",
    "Policy": "core.policy",
    "Provider": "providers.base",
    "Question": "rules.verdict",
    "Reply": "core.request",
    "Request": "core.request",
    "ResetReason": "core.transcript.machine",
    "Result": "core.result",
    "State": "core.transcript.machine",
    "StoreError": "errors",
    "TranscriptError": "errors",
    "Usage": "core.request",
    "Verdict": "rules.verdict",
    "load_policy": "config",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'transcript' has no attribute {name!r}")
    return getattr(import_module(f"transcript.{_HOMES[name]}"), name)
