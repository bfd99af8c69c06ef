"""Requests to hand straight to an adapter."""

import pytest

from tests.screens import NOW
from transcript import CallError, Request, Verdict
from transcript.verdict import wire_schema

VERDICT = wire_schema(Verdict)


def asking(schema=VERDICT, content="$ make", system="Say what the pane is doing."):
    return Request(system, (), content, schema, NOW)


def failure_of(adapter, request=None):
    with pytest.raises(CallError) as raised:
        adapter.generate(request or asking())
    return raised.value
