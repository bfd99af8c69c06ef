"""Any OpenAI-compatible server, by base URL: llama.cpp, Ollama, vLLM."""

import os
from ipaddress import ip_address
from typing import Any
from urllib.parse import urlsplit

import openai

from transcript.errors import ConfigError
from transcript.providers import compatible_url
from transcript.providers.chat import ChatCompletions
from transcript.providers.request import Request
from transcript.providers.sdk import Settings, if_set, thinking_level
from transcript.providers.settings import ModelSettings

# Ollama reads the first. llama.cpp and vLLM hand the second to the model's chat template.
_NO_EFFORT: Settings = {"reasoning_effort": "none"}
_NO_THINKING: Settings = {"extra_body": {"chat_template_kwargs": {"enable_thinking": False}}}


class Local(ChatCompletions):
    name = "local"
    cache_lifetime_s = 86_400.0  # a KV cache is evicted by other requests, not by time
    _key = "TRANSCRIPT_API_KEY"

    def __init__(self, policy: ModelSettings) -> None:
        if not (url := compatible_url(policy)):
            raise ConfigError(
                "local is not configured: set base_url in the policy, or TRANSCRIPT_BASE_URL,"
                " to something like http://127.0.0.1:8080/v1"
            )
        self.hosted = not _is_private(urlsplit(url).hostname or "")
        level = thinking_level(policy)
        off = [_NO_EFFORT | _NO_THINKING, _NO_EFFORT, _NO_THINKING, {}]
        thinking = [{"reasoning_effort": level}] if level else off
        # OpenAI's own key must not go to another server, nor screens to a proxy.
        key = os.environ.get("TRANSCRIPT_API_KEY") or "none"
        http = openai.DefaultHttpxClient(trust_env=False)
        super().__init__(policy, thinking, base_url=url, api_key=key, http_client=http)
        served = self._served()
        # llama.cpp answers to any name with the one model that it has.
        only = next(iter(served)) if len(served) == 1 else ""
        if not (policy.model or only):
            has = f"serves {', '.join(served)}" if served else "does not say what it serves"
            raise ConfigError(f"the server at {url} {has}; start it, or name a model in the policy")
        self.model = policy.model or only
        self.context_tokens = served.get(self.model) or served.get(only)

    def count_tokens(self, text: str) -> int:
        """llama.cpp reads `content` and vLLM `prompt`, at a path beside `/v1`. Ollama has none."""
        url = str(self._client.base_url.join("../tokenize"))
        body = {"model": self.model, "content": text, "prompt": text}
        counted: Any = self._client.post(url, body=body, cast_to=object)
        return len(counted["tokens"])

    def _served(self) -> dict[str, int | None]:
        """Each model's context window, where the server tells."""
        try:
            return {model.id: _context(model.to_dict()) for model in self._client.models.list()}
        except Exception:  # it may not be up yet, or may list its models in a shape of its own
            return {}

    def _arguments(self, request: Request) -> Settings:
        return super()._arguments(request) | if_set(max_tokens=self._policy.max_output_tokens)


def _is_private(host: str) -> bool:
    try:
        return not ip_address(host).is_global
    except ValueError:
        return "." not in host or host.endswith((".local", ".localhost", ".internal"))


def _context(model: dict[str, Any]) -> int | None:
    size = model.get("max_model_len") or (model.get("meta") or {}).get("n_ctx")  # vLLM, llama.cpp
    return int(size) if size else None
