"""Choosing a provider. No SDK is loaded until its adapter is chosen."""

import os
import sys
from importlib.util import find_spec
from pkgutil import resolve_name
from typing import TYPE_CHECKING, TypeAlias

from transcript.errors import ConfigError, missing_extra
from transcript.log import log
from transcript.policy import Policy
from transcript.providers import compatible_url, has_gemini_key, uses_vertex
from transcript.providers.base import Adapter, Provider
from transcript.providers.custom import Custom

if TYPE_CHECKING:
    from google import genai

ProviderChoice: TypeAlias = "str | Provider | genai.Client | None"

# Each adapter, and the extra that brings its SDK.
_ADAPTERS = {
    "gemini": ("providers.gemini:Gemini", None),
    "anthropic": ("providers.anthropic:Anthropic", "anthropic"),
    "openai": ("providers.openai:OpenAI", "openai"),
    "local": ("providers.local:Local", "openai"),
    "offline": ("offline:Offline", None),
    "rules": ("providers.base:NoModel", None),
}


def connect(choice: ProviderChoice, policy: Policy, *, own_task: bool = False) -> Adapter:
    """The provider that was given or named, else the policy's, else the one that is configured.

    `own_task`: the caller brings a prompt or a schema, which only a real model can follow.
    """
    if choice is None or isinstance(choice, str):
        return _named((choice or policy.provider or _configured(policy, own_task)).lower(), policy)
    # Whoever made a client has loaded its SDK, and nobody else should wait for that.
    if (sdk := sys.modules.get("google.genai")) and isinstance(choice, sdk.Client):
        return _named("gemini", policy, client=choice)
    return choice if isinstance(choice, Adapter) else Custom(choice)


def _named(name: str, policy: Policy, **arguments: object) -> Adapter:
    if name not in _ADAPTERS:
        raise ConfigError(f"no provider named {name!r}; use {', '.join(_ADAPTERS)}")
    if name == "openai" and not os.environ.get("OPENAI_API_KEY") and compatible_url(policy):
        name = "local"
    path, extra = _ADAPTERS[name]
    if extra and not find_spec(extra):
        raise missing_extra(extra)
    adapter: Adapter = resolve_name(f"transcript.{path}")(policy, **arguments)
    return adapter


def _configured(policy: Policy, own_task: bool) -> str:
    # Other vendors' keys are not taken as consent: they are usually there for the agents.
    if policy.base_url:
        return "local"
    if has_gemini_key() or uses_vertex():
        return "gemini"
    if policy.model or own_task:
        named = f"the model {policy.model}" if policy.model else "a prompt or schema of your own"
        raise ConfigError(
            f"{named} needs a provider, and none is configured: set GEMINI_API_KEY, name another"
            " provider, or name `offline` to simulate one"
        )
    log.warning("no GEMINI_API_KEY, so running offline: verdicts by rules, costs simulated")
    return "offline"
