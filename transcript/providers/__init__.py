"""One adapter a vendor, behind one protocol, and what the environment says of each."""

import os

from transcript.providers.settings import ModelSettings


def compatible_url(policy: ModelSettings) -> str | None:
    return policy.base_url or os.environ.get("OPENAI_BASE_URL")


def uses_vertex() -> bool:
    """As the SDK reads it, where the newer variable wins."""
    older = os.environ.get("GOOGLE_GENAI_USE_VERTEXAI", "")
    return os.environ.get("GOOGLE_GENAI_USE_ENTERPRISE", older).lower() in ("1", "true")


def has_gemini_key() -> bool:
    return bool(os.environ.get("GEMINI_API_KEY") or os.environ.get("GOOGLE_API_KEY"))
