from contextlib import ExitStack, closing

import pytest

from transcript import load_policy
from transcript.connect import connect


@pytest.fixture(params=["gemini", "vertex", "anthropic", "openai", "local"])
def provider(request, server, monkeypatch):
    if request.param != "vertex":
        return request.param
    monkeypatch.setenv("GOOGLE_GENAI_USE_VERTEXAI", "true")
    monkeypatch.setenv("GOOGLE_CLOUD_PROJECT", "project")
    monkeypatch.delenv("GEMINI_API_KEY")
    return "gemini"


@pytest.fixture
def adapter(server):
    """Opens adapters, with no classifier over them. Keywords are policy keys."""
    with ExitStack() as stack:
        yield lambda name, **keys: stack.enter_context(
            closing(connect(name, load_policy("transcript", **keys)))
        )
