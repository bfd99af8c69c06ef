"""Know what each tmux pane is doing, without buying the same tokens twice."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from transcript.change import Change as Change
    from transcript.classifier import Classifier as Classifier
    from transcript.config import load_policy as load_policy
    from transcript.engine.machine import ResetReason as ResetReason
    from transcript.engine.machine import State as State
    from transcript.errors import ConfigError as ConfigError
    from transcript.errors import StoreError as StoreError
    from transcript.errors import TranscriptError as TranscriptError
    from transcript.pane.pane import Pane as Pane
    from transcript.pane.result import Result as Result
    from transcript.policy import Policy as Policy
    from transcript.providers.base import Provider as Provider
    from transcript.providers.request import CallError as CallError
    from transcript.providers.request import Failure as Failure
    from transcript.providers.request import Reply as Reply
    from transcript.providers.request import Request as Request
    from transcript.providers.request import Usage as Usage
    from transcript.screen.frame import Frame as Frame
    from transcript.verdict import Question as Question
    from transcript.verdict import Verdict as Verdict

# Names load on first use: `transcript status` runs in a status bar, and must start at once.
_NAMES = {
    "change": ["Change"],
    "classifier": ["Classifier"],
    "config": ["load_policy"],
    "engine.machine": ["ResetReason", "State"],
    "errors": ["ConfigError", "StoreError", "TranscriptError"],
    "pane.pane": ["Pane"],
    "pane.result": ["Result"],
    "policy": ["Policy"],
    "providers.base": ["Provider"],
    "providers.request": ["CallError", "Failure", "Reply", "Request", "Usage"],
    "screen.frame": ["Frame"],
    "verdict": ["Question", "Verdict"],
}
__all__ = sorted(name for names in _NAMES.values() for name in names)


def __getattr__(name: str) -> object:
    for module, names in _NAMES.items():
        if name in names:
            return getattr(import_module(f"transcript.{module}"), name)
    raise AttributeError(f"module 'transcript' has no attribute {name!r}")
