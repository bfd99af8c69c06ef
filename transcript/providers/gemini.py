"""Gemini through google-genai, on the Developer API or Vertex."""

import json
import math
import os
import re
from typing import Any

from google import genai
from google.auth.exceptions import GoogleAuthError
from google.genai import types

from transcript.errors import ConfigError
from transcript.providers import has_gemini_key, uses_vertex
from transcript.providers.failures import Fix, Refusal
from transcript.providers.gemini_caches import GeminiCaches
from transcript.providers.gemini_errors import GeminiErrors
from transcript.providers.request import CallError, Failure, Reply, Request, Usage
from transcript.providers.sdk import SdkAdapter, Settings, if_set, thinking_level
from transcript.providers.settings import ModelSettings

DEFAULT_MODEL = "gemini-3.1-flash-lite"

_CUT = ("MAX_TOKENS", "CONTINUATION")
_NOT_BLOCKED = (None, "STOP", "FINISH_REASON_UNSPECIFIED", *_CUT)
_BUDGETS = {"low": 1024, "medium": 8192, "high": 24_576}
_LEAST_PRO_BUDGET = 128
_LEAST_DEADLINE_S = 10
_REPLACED_BY_EXTRA_BODY = types.Content()


class _Config(types.GenerateContentConfig):
    def __contains__(self, key: object) -> bool:
        # The SDK asks this of each field before it reads the attribute. A pydantic model also
        # answers no, but only after it has walked all its fields.
        return False


class Gemini(SdkAdapter):
    cache_lifetime_s = 300.0  # none is promised, and this is the one most often reported

    def __init__(self, policy: ModelSettings, client: genai.Client | None = None) -> None:
        """A `client` that is given stays the caller's, and is never closed."""
        self.model = policy.model or DEFAULT_MODEL
        super().__init__(policy, _thinking(self.model, thinking_level(policy)))
        self._client, self._borrowed = client or _connect(policy), client is not None
        self._key = "the genai.Client" if client else "GEMINI_API_KEY"
        vertex = self._client.vertexai
        self.name = "vertex" if vertex else "gemini"
        self.price_list = "google", self.model
        self._location = self._client._api_client.location or "global"
        self.regional = vertex and self._location != "global"
        # These go with each request, so that they hold for a caller's client too.
        self._options = types.HttpOptions(
            timeout=max(1, round(policy.timeout_s * 1000)),
            # The SDK would send the timeout to the server too, which refuses a short one.
            headers={"X-Server-Timeout": str(max(_LEAST_DEADLINE_S, math.ceil(policy.timeout_s)))},
            retry_options=types.HttpRetryOptions(attempts=1) if client else None,
            # The Developer API's default is v1, but its caches are known to work on v1beta.
            api_version="v1beta" if not vertex and self._client.is_default_api_version else None,
        )
        self._errors = GeminiErrors()
        self.caches = GeminiCaches(self._client, self.model, self._options, self._errors)

    def count_tokens(self, text: str) -> int | None:
        config = types.CountTokensConfig(http_options=self._options)
        counted = self._client.models.count_tokens(model=self.model, contents=text, config=config)
        return counted.total_tokens

    def close(self) -> None:
        if not self._borrowed:
            self._client.close()

    def _send(self, request: Request, thinking: Settings) -> Reply:
        policy = self._policy
        generation = if_set(temperature=policy.temperature, responseJsonSchema=request.schema)
        if thinking:
            generation["thinkingConfig"] = thinking
        contents = [
            {"role": "model" if is_model else "user", "parts": [{"text": text}]}
            for is_model, text in request.messages()
        ]
        # These are in wire form already. Having the SDK convert them is most of a call's time.
        body: Settings = {"contents": contents, "generationConfig": generation}
        if not request.explicit:
            body["systemInstruction"] = {"parts": [{"text": request.system}], "role": "user"}
        labelled = self._client.vertexai and policy.experiment
        config = _Config(
            cached_content=request.explicit.name if request.explicit else None,
            response_mime_type="application/json",
            max_output_tokens=policy.max_output_tokens,
            labels={"experiment": policy.experiment or ""} if labelled else None,
            automatic_function_calling=types.AutomaticFunctionCallingConfig(disable=True),
            automatic_continuation=False,  # or one attempt could be many requests
            should_return_http_response=True,  # converting the response is slow too
            http_options=self._options.model_copy(update={"extra_body": body}),
        )
        raw = self._client.models.generate_content(
            model=self.model, contents=_REPLACED_BY_EXTRA_BODY, config=config
        ).sdk_http_response
        return _reply(json.loads((raw and raw.body) or "{}"))

    def _read_error(self, error: Exception) -> Refusal | CallError:
        return self._errors.read(error)

    def _worded(self, fix: Fix) -> str:
        if self._client.vertexai and fix is Fix.MODEL:
            return Fix.LOCATION.format(model=self.model, location=self._location)
        on_vertex = fix is Fix.KEY and self._client.vertexai
        return super()._worded(Fix.CREDENTIALS if on_vertex else fix)


def _connect(policy: ModelSettings) -> genai.Client:
    vertex = uses_vertex()
    if not vertex and not has_gemini_key():
        raise ConfigError(
            "gemini is not configured: set GEMINI_API_KEY, or GOOGLE_GENAI_USE_VERTEXAI=1"
            " with GOOGLE_CLOUD_PROJECT and GOOGLE_CLOUD_LOCATION"
        )
    # Under a custom base URL the SDK drops these two unless they are passed.
    project = os.environ.get("GOOGLE_CLOUD_PROJECT") if vertex else None
    location = os.environ.get("GOOGLE_CLOUD_LOCATION", "global") if project else None
    options = types.HttpOptions(base_url=policy.base_url, api_version=None if vertex else "v1beta")
    try:
        return genai.Client(
            vertexai=vertex, project=project, location=location, http_options=options
        )
    except (ValueError, GoogleAuthError) as error:
        raise ConfigError(f"gemini is not configured: {error}") from None


def _thinking(model: str, level: str | None) -> list[Settings]:
    found = re.search(r"gemini-(\d+)(?:\.(\d+))?", model)
    version = (int(found[1]), int(found[2] or 0)) if found else (3, 0)  # an alias, like -latest
    if version < (2, 5) and not level:
        return [{}]
    if version < (3, 0):  # these take a budget, and later models a level
        if level:
            return [{"thinkingBudget": _BUDGETS[level]}]
        least = _LEAST_PRO_BUDGET if "-pro" in model else 0
        return [{"thinkingBudget": least}, {"thinkingLevel": "LOW"}, {}]
    if level:
        return [{"thinkingLevel": level.upper()}]
    has_minimal = "-lite" in model or ("-pro" not in model and version < (3, 7))
    levels = ["MINIMAL", "LOW"] if has_minimal else ["LOW"]
    return [*({"thinkingLevel": least} for least in levels), {}]


def _reply(response: dict[str, Any]) -> Reply:
    counts, model = response.get("usageMetadata") or {}, response.get("modelVersion")
    prompt, cached, output, thoughts = (
        int(counts.get(f"{name}TokenCount") or 0)  # Gemini leaves out a zero
        for name in ("prompt", "cachedContent", "candidates", "thoughts")
    )
    usage, candidates = Usage(prompt, cached, 0, output, thoughts), response.get("candidates")
    if not candidates or (reason := candidates[0].get("finishReason")) not in _NOT_BLOCKED:
        return Reply("", usage, Failure.BLOCKED, model=model)
    parts = (candidates[0].get("content") or {}).get("parts") or []
    text = "".join(part.get("text") or "" for part in parts if not part.get("thought"))
    return Reply(text, usage, Failure.CUT if reason in _CUT else None, model=model)
