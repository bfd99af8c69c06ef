"""Reading google-genai's errors, for calls and for caches alike."""

import re

import httpx2
from google.auth.exceptions import DefaultCredentialsError, RefreshError
from google.genai.errors import APIError

from transcript.log import log
from transcript.providers.failures import Fix, Refusal, retry_after, shown, transport_error
from transcript.providers.request import CallError, Failure

_GONE = re.compile(
    r"cached? ?content.*(not found|expired)|(not found|invalid resource).*cached? ?c"
)
_OVERFLOW = re.compile(r"token count.*exceeds the maximum")
_RETRY_DELAY = re.compile(r"'retryDelay': '(\d+(?:\.\d+)?)s'")
_QUOTA = re.compile(r"'quotaId': '([\w-]+)'")
_FREE_TIER = re.compile(r"FreeTier|free_tier")


class GeminiErrors:
    def __init__(self) -> None:
        self._told_of_free_tier = False

    def read(self, error: Exception) -> Refusal | CallError:
        if isinstance(error, DefaultCredentialsError | RefreshError):
            fix = None if error.retryable else str(Fix.CREDENTIALS)
            return CallError(Failure.REJECTED, f"Google credentials: {shown(str(error))}", fix=fix)
        if not isinstance(error, APIError):
            timed_out = isinstance(error, httpx2.TimeoutException | TimeoutError)
            return transport_error(error, timed_out=timed_out)
        details = str(error.details)
        # Nothing tells which tier a key is on, except the name of a quota that it runs into.
        if not self._told_of_free_tier and error.code == 429 and _FREE_TIER.search(details):
            self._told_of_free_tier = True
            log.warning(
                "this Gemini key is on the free tier, where people at Google may review the screens"
                " that are sent; turn on billing for its project, or use another provider"
            )
        # Only a quota's name tells a day's from a minute's: both come with a delay of seconds.
        message = " ".join([str(error.message or error.status or ""), *_QUOTA.findall(details)])
        delay = _RETRY_DELAY.search(details)
        wait_s = float(delay[1]) if delay else retry_after(getattr(error.response, "headers", {}))
        is_daily = "PerDay" in message
        return Refusal(error.code, message, None if is_daily else wait_s, _failure(error))


def _failure(error: APIError) -> Failure | None:
    said = str(error.message).lower()
    if error.code in (400, 403, 404) and _GONE.search(said):
        return Failure.CACHE_GONE
    return Failure.OVERFLOW if error.code == 400 and _OVERFLOW.search(said) else None
