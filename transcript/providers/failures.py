"""From what a vendor says went wrong to a `CallError`, with what to fix where that is known."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from enum import StrEnum
from itertools import groupby
from typing import NamedTuple

from transcript.providers.request import CallError, Failure, Request
from transcript.screen.clean import one_line

_SHOWN_CHARS = 300
_READ_CHARS = 4000
_QUOTE_WORDS = 3  # a message and a screen often share two words in a row by chance


class Fix(StrEnum):
    KEY = "The provider refused the key: set a valid one in {key}."
    CREDENTIALS = (
        "Google refused the credentials: run `gcloud auth application-default login`,"
        " or set GOOGLE_APPLICATION_CREDENTIALS."
    )
    CREDIT = "The account is out of credit or at its spending limit: see the provider's billing."
    DAILY_QUOTA = "The daily quota for {model} is spent: wait for it to reset, or raise it."
    PERMISSION = "This account may not use {model}: check its permissions, billing and region."
    MODEL = "The provider does not serve {model}: check `model` and `base_url` in the policy."
    LOCATION = (
        "Vertex does not serve {model} in the location {location}: check `model` and"
        " GOOGLE_CLOUD_LOCATION. New models are in few locations, such as global."
    )
    TEMPERATURE = "The model refuses this temperature: change `temperature`, or set it to null."
    THINKING = "The model refuses this level of thinking: change `thinking`, or set it to null."
    UNEXPLAINED = "The model refuses a setting, and does not say which: try another `thinking`."
    SCHEMA = "The provider refuses the reply's schema: simplify it, or use another model."
    OUTPUT_LIMIT = "The model refuses this limit on its reply: change `max_output_tokens`."
    SETTING = "The server refuses one of the request's settings: check `provider` and `model`."


_INVALID = (400, 422)
# The first row whose status and words both match gives the fix.
_FIXES = (
    ((401,), "", Fix.KEY),
    ((400, 403), r"api.key.{0,20}(not valid|invalid|expired|leaked)|incorrect api key", Fix.KEY),
    ((402,), "", Fix.CREDIT),
    (
        (400, 403, 429),
        r"insufficient.quota|credit balance|credits are depleted|spend(ing)?.(cap|limit)"
        r"|api usage limits|billing.(hard.limit|not.active)",
        Fix.CREDIT,
    ),
    ((429,), r"per.?day", Fix.DAILY_QUOTA),
    ((403,), "", Fix.PERMISSION),
    ((400,), r"location is not supported|enable billing|has been disabled", Fix.PERMISSION),
    ((404,), "", Fix.MODEL),
    (_INVALID, r"temperature", Fix.TEMPERATURE),
    (_INVALID, r"thinking|reasoning|effort|chat_template_kwargs", Fix.THINKING),
    (_INVALID, r"schema|response.?format|output.(config.)?format|grammar|json mode", Fix.SCHEMA),
    ((500,), r"schema conversion failed", Fix.SCHEMA),  # llama.cpp
    (_INVALID, r"max.?(output|completion)?.?tokens", Fix.OUTPUT_LIMIT),
    (
        _INVALID,
        r"(invalid|unknown|unexpected|not a valid) model|model.{0,80}not.(found|exist)",
        Fix.MODEL,
    ),
    (_INVALID, r"(unsupported|unknown|unrecognized) (parameter|request arg)", Fix.SETTING),
    (_INVALID, r"invalid.argument|bad request|^\W*$", Fix.UNEXPLAINED),
)
# These come of what one request holds, or of what the model wrote, whatever else they mention.
# A web page is a firewall's, which may have taken a shell command for an attack.
_OF_THE_TEXT = re.compile(
    r"flagged|moderation|content.(filter|policy)|invalid.prompt|generated json|failed.generation"
    r"|limit was reached|context limit|input.? (length|tokens)|<html"
)


class Refusal(NamedTuple):
    """An HTTP error, as an adapter has read it."""

    status: int
    message: str
    wait_s: float | None
    failure: Failure | None  # an overflow or a lost cache, which the package cures itself
    context_tokens: int | None = None

    def error(self) -> CallError:
        passing = self.status >= 500 or self.status in (408, 409)
        other = Failure.UNAVAILABLE if passing else Failure.REJECTED
        failure = self.failure or (Failure.RATE_LIMITED if self.status == 429 else other)
        said = f"HTTP {self.status}: {shown(self.message)}"
        return CallError(
            failure, said, retry_after_s=self.wait_s, context_tokens=self.context_tokens
        )


def fix_for(status: int, message: str) -> Fix | None:
    """What must change before any call can succeed. The message must not quote a screen."""
    said = message.lower().partition("'input':")[0]  # pydantic's errors echo the request there
    if _OF_THE_TEXT.search(said):
        return None
    rows = (fix for statuses, words, fix in _FIXES if status in statuses and re.search(words, said))
    return next(rows, None)


def transport_error(error: Exception, *, timed_out: bool) -> CallError:
    """For all else that an SDK can raise: a lost connection, a cut body, a body of wrong shape."""
    # The name alone: the message of a parsing error quotes the body.
    cause = type(error.__cause__ or error).__name__
    ours = CallError(Failure.UNAVAILABLE, f"no whole answer came from the provider ({cause})")
    if timed_out:
        ours = CallError(Failure.TIMEOUT, "the provider did not answer within timeout_s")
    ours.maybe_billed = not caused_by(error, "ConnectError", "ConnectTimeout", "LocalProtocolError")
    return ours


def caused_by(error: BaseException | None, *names: str) -> bool:
    """By name, since each SDK wraps its own HTTP library's errors."""
    if error is None:
        return False
    return type(error).__name__ in names or caused_by(error.__cause__, *names)


def retry_after(headers: Mapping[str, str]) -> float | None:
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        with suppress(KeyError, ValueError):
            return float(headers[name]) / per_second
    return None


def shown(message: str) -> str:
    return one_line(message, _SHOWN_CHARS)


def without_quotes(message: str, request: Request) -> str:
    """The message, with `[...]` for each run of words that it shares with the request's turns."""
    sent = {run for text in request.texts[1:] for run in _runs(_words(text)[1::2])}
    pieces = _words(message[:_READ_CHARS])
    quoted = set[int]()
    for place, run in enumerate(_runs(pieces[1::2])):
        if run in sent:
            quoted.update(range(2 * place + 1, 2 * (place + _QUOTE_WORDS)))
    groups = groupby(enumerate(pieces), key=lambda pair: pair[0] in quoted)
    return "".join(
        "[...]" if is_quote else "".join(piece for _, piece in group) for is_quote, group in groups
    )


def _words(text: str) -> list[str]:
    """The words at odd places, and what lies between them at even ones. Escapes are no words."""
    return re.split(r"(\w+)", re.sub(r"\\+(?:[nrt]|u[0-9a-f]{4})", " ", text))


def _runs(words: list[str]) -> Iterator[tuple[str, ...]]:
    return zip(*(words[skipped:] for skipped in range(_QUOTE_WORDS)), strict=False)
