"""A classifier behind JSON-RPC 2.0, for a daemon in another language.

Each pane's requests are done in order, in threads of their own, so no pane waits for another.
"""

import json
import math
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import fields
from functools import partial
from typing import Any, BinaryIO, get_type_hints

from pydantic import ConfigDict, ValidationError, create_model

from transcript.classifier import Classifier
from transcript.errors import ConfigError, TranscriptError
from transcript.log import log
from transcript.screen.frame import Frame
from transcript.threads import in_thread

MAX_LINE_BYTES = 8_000_000  # room for the largest frame, and as much prepared text
MAX_WAITING = 1000  # requests for one pane

_PARSE_ERROR, _INVALID_REQUEST, _NO_SUCH_METHOD = -32700, -32600, -32601
_INVALID_PARAMS, _INTERNAL_ERROR, _SERVER_ERROR = -32602, -32603, -32000
_NO_ID = object()  # a notification has none, and gets no response

_FRAME = {each.name: (get_type_hints(Frame)[each.name] | None, None) for each in fields(Frame)}
_SHAPES: dict[str, dict[str, Any]] = {
    "classify": {"pane": str, "force": (bool, False), **_FRAME, "text": str},
    "note": {"pane": str, "text": str},
    "reset": {"pane": str},
    "release": {"pane": str, "resumable": (bool, False)},
    "forget": {"pane": str},
    "stats": {},
}
_STRICT = ConfigDict(extra="forbid", strict=True)
_PARAMS = {name: create_model(name, __config__=_STRICT, **each) for name, each in _SHAPES.items()}


class _RefusedError(Exception):
    """Its arguments are the error's code and its message."""


class Server:
    def __init__(
        self, classifier: Classifier[Any, Any], output: BinaryIO, prepare: Callable[[Frame], Frame]
    ) -> None:
        self._classifier, self._output, self._prepare = classifier, output, prepare
        self._writing, self._waiting_changed = threading.Lock(), threading.Condition()
        self._waiting = Counter[str]()
        self._last: dict[str, Future[None]] = {}  # of each pane that has requests waiting

    def run(self, input: BinaryIO) -> None:
        """Until the input ends, and every request has had its response."""
        for line in _lines(input):
            id: object = None
            try:
                message = _message(line)
                id = message.get("id", _NO_ID)
                self._start(id, message["method"], _params(message))
            except _RefusedError as error:
                self._refuse(id, *error.args)
        self.wait()

    def wait(self, limit_s: float | None = None) -> None:
        """Until every request has had its response."""
        with self._waiting_changed:
            self._waiting_changed.wait_for(lambda: not self._last, limit_s)

    def _start(self, id: object, method: str, params: dict[str, Any]) -> None:
        classifier = self._classifier
        if method == "stats":
            return self._answer(id, classifier.stats)
        pane = params.pop("pane")
        try:
            works: dict[str, Callable[[], object]] = {
                "note": lambda: classifier.pane(pane).note(params["text"]),
                "reset": lambda: classifier.pane(pane).reset(),
                "release": lambda: classifier.release(pane, **params),
                "forget": lambda: classifier.forget(pane),
            }
            force = params.pop("force", False)
            # The frame is made now, so that its time is that of its arrival.
            work = works.get(method) or partial(self._classify, pane, Frame(**params), force)
        except ValueError as error:
            raise _RefusedError(_INVALID_PARAMS, str(error)) from None
        with self._waiting_changed:
            if self._waiting[pane] >= MAX_WAITING:
                raise _RefusedError(_SERVER_ERROR, f"{MAX_WAITING:,} requests wait for this pane")
            self._waiting[pane] += 1
            answer = partial(self._answer_in_turn, pane, id, work)
            self._last[pane] = in_thread(answer, after=self._last.get(pane))
        return None

    def _classify(self, id: str, frame: Frame, force: bool) -> object:
        pane = self._classifier.pane(id)
        try:
            frame = self._prepare(frame) if frame.prepared is None else frame
            return pane.classify(frame, force=force).as_json()
        except ConfigError as error:  # one of the caller's functions has raised it
            raise _RefusedError(_INTERNAL_ERROR, str(error)) from None

    def _answer_in_turn(self, pane: str, id: object, work: Callable[[], object]) -> None:
        try:
            self._answer(id, work)
        finally:
            with self._waiting_changed:
                self._waiting[pane] -= 1
                if not self._waiting[pane]:
                    del self._waiting[pane], self._last[pane]
                    self._waiting_changed.notify()

    def _answer(self, id: object, work: Callable[[], object]) -> None:
        try:
            self._write(id, result=work())
        except _RefusedError as error:
            self._refuse(id, *error.args)
        except ValueError as error:  # a bad id or note; a `ConfigError` is one too
            self._refuse(id, _INVALID_PARAMS, str(error))
        except TranscriptError as error:
            self._refuse(id, _SERVER_ERROR, str(error))
        except Exception as error:
            self._refuse(id, _INTERNAL_ERROR, repr(error))

    def _refuse(self, id: object, code: int, message: str) -> None:
        if id is _NO_ID:
            log.warning("a notification has failed; give it an id to be told why", code=code)
        self._write(id, error={"code": code, "message": message})

    def _write(self, id: object, **outcome: object) -> None:
        if id is not _NO_ID:
            line = json.dumps({"jsonrpc": "2.0", "id": id, **outcome}, allow_nan=False) + "\n"
            with self._writing, suppress(BrokenPipeError):  # calls in flight must still commit
                self._output.write(line.encode())
                self._output.flush()


def _lines(input: BinaryIO) -> Iterator[bytes | None]:
    """None stands for a line that is too long."""
    while line := input.readline(MAX_LINE_BYTES + 1):
        if len(line) > MAX_LINE_BYTES and not line.endswith(b"\n"):
            yield None
            while line and not line.endswith(b"\n"):
                line = input.readline(MAX_LINE_BYTES)
        elif line.strip():
            yield line


def _message(line: bytes | None) -> dict[str, Any]:
    if line is None:
        raise _RefusedError(_INVALID_REQUEST, f"a line may have at most {MAX_LINE_BYTES:,} bytes")
    try:
        message = json.loads(line)
    except (ValueError, RecursionError) as error:
        raise _RefusedError(_PARSE_ERROR, f"the line is not JSON: {error}") from None
    if not isinstance(message, dict):
        raise _RefusedError(_INVALID_REQUEST, "a line must hold one request object, and no batch")
    id = message.get("id")
    if not (type(id) in (str, int, type(None)) or (type(id) is float and math.isfinite(id))):
        raise _RefusedError(_INVALID_REQUEST, "`id` must be a string or a number")
    if message.get("jsonrpc") != "2.0" or not isinstance(message.get("method"), str):
        # Its sender may be waiting for a response, even if it forgot the id as well.
        message = {"id": id, "method": None}
    return message


def _params(message: dict[str, Any]) -> dict[str, Any]:
    method, params = message["method"], message.get("params", {})
    if method is None:
        raise _RefusedError(_INVALID_REQUEST, 'a request needs "jsonrpc": "2.0" and a `method`')
    if unknown := message.keys() - {"jsonrpc", "id", "method", "params"}:
        raise _RefusedError(_INVALID_REQUEST, f"unknown field {min(unknown)[:80]!r}")
    if method not in _PARAMS:
        raise _RefusedError(_NO_SUCH_METHOD, f"no method {method[:80]!r}; use {', '.join(_PARAMS)}")
    if not isinstance(params, dict):
        raise _RefusedError(_INVALID_PARAMS, "`params` must be an object, with each by its name")
    try:
        return dict(_PARAMS[method].model_validate(params))
    except ValidationError as error:
        problem = error.errors()[0]
        name = str(problem["loc"][0])[:80] if problem["loc"] else "params"
        unknown_field = f"unknown field; {method} takes {', '.join(_SHAPES[method]) or 'none'}"
        cause = unknown_field if problem["type"] == "extra_forbidden" else problem["msg"]
        raise _RefusedError(_INVALID_PARAMS, f"{name}: {cause}") from None
