"""The contract that a provider must keep, as a check to call from any test runner."""

import copy
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from time import time

from pydantic import BaseModel

from transcript.engine.prompt import json_object_in
from transcript.pane.schema import ReplySchema
from transcript.providers.base import Provider
from transcript.providers.custom import Custom, checked
from transcript.providers.request import CallError, Reply, Request, Turn
from transcript.verdict import Verdict, wire_schema

__all__ = ["check_provider"]

_SYSTEM = (
    "You are shown a terminal. Reply with one JSON object: `activity` (running, waiting, idle or"
    " error), a short `headline`, and `events`, a list of what has happened."
)
_SCREEN = "$ make\ncc -c arena.c\ncc -c parser.c"


class _AnyObject(BaseModel):
    pass


def check_provider(provider: Provider) -> None:
    """Make six small calls, and close the provider. Raises `AssertionError` if it is at fault.

    What the provider itself raises comes through unchanged, with its traceback.
    """
    adapter = Custom(provider)
    try:
        faults = [*_blocking_faults(provider), *_concurrent_faults(adapter)]
    finally:
        adapter.close()
    if faults:
        raise AssertionError("\n- ".join([f"{provider.name} breaks the contract:", *faults]))


def _request() -> Request:
    return Request(_SYSTEM, (), _SCREEN, wire_schema(Verdict), time(), "contract", True, True)


def _blocking_faults(provider: Provider) -> Iterator[str]:
    request = _request()
    before = copy.deepcopy(request)
    reply = provider.generate(request)
    if faults := list(_reply_faults("a first call", lambda: reply)):
        yield from faults
        return
    if request != before:
        yield "it changed the request, which later calls share"

    # Both requests are the first one and more, so a count that does not grow shows what was lost.
    longer = {
        "`history`": replace(before, history=[Turn(_SCREEN, reply.text)]),
        "`system`": replace(before, system=f"{_SYSTEM} {'Be brief, and do not guess. ' * 5}"),
    }
    for part, request in longer.items():
        later = provider.generate(request)
        if faults := list(_reply_faults(f"a longer {part}", lambda: later)):  # noqa: B023
            yield from faults
        elif 0 < reply.usage.input_tokens >= later.usage.input_tokens:
            yield f"input_tokens did not grow with {part}: send all of it, and count cached tokens"

    free = provider.generate(replace(before, schema=None))
    yield from _reply_faults("a call with no schema", lambda: free, _AnyObject)


def _concurrent_faults(adapter: Custom) -> Iterator[str]:
    with ThreadPoolExecutor() as threads:
        for call in [threads.submit(adapter.generate, _request()) for _ in range(2)]:
            yield from _reply_faults("one of two calls at once", call.result)


def _reply_faults(
    which: str, call: Callable[[], Reply], schema: type[BaseModel] = Verdict
) -> Iterator[str]:
    try:
        ReplySchema(schema).parse(json_object_in(checked(call())))
    except CallError as error:
        yield f"{which} gave {error}"
