"""Reading google-genai's errors, for calls and for caches alike."""

import re

import httpx2
from google.auth.exceptions import DefaultCredentialsError, RefreshError
from google.genai.errors import APIError

from transcript.log import log
from transcript.providers.failures import Fix, retry_after, shown, transport_error
from transcript.providers.request import CallError, Failure

_GONE = re.compile(
    r"cached? ?content.*(not found|expired)|(not found|invalid resource).*cached? ?c"
)
_OVERFLOW = re.compile(r"token count.*exceeds the maximum")
_RETRY_DELAY = re.compile(r"'retryDelay': '(\d+(?:\.\d+)?)s'")
_QUOTA = re.compile(r"'quotaId': '([\w-]+)'")
_FREE_TIER = re.compile(r"FreeTier|free_tier")


class FreeTierNotice:
    """Nothing tells which tier a key is on, except the name of a quota that it runs into."""

    def __init__(self) -> None:
        self._given = False

    def give_if_revealed(self, error: APIError) -> None:
        if not self._given and error.code == 429 and _FREE_TIER.search(str(error.details)):
            self._given = True
            log.warning(
                "this Gemini key is on the free tier, where people at Google may review the screens"
                " that are sent; turn on billing for its project, or use another provider"
            )


def message(error: APIError) -> str:
    """With the names of the quotas, since only those tell a day's from a minute's."""
    return " ".join([str(error.message or error.status or ""), *_QUOTA.findall(str(error.details))])


def failure(error: APIError) -> Failure | None:
    said = str(error.message).lower()
    if error.code in (400, 403, 404) and _GONE.search(said):
        return Failure.CACHE_GONE
    return Failure.OVERFLOW if error.code == 400 and _OVERFLOW.search(said) else None


def wait_s(error: APIError) -> float | None:
    if "PerDay" in message(error):  # it names a delay of seconds all the same
        return None
    delay = _RETRY_DELAY.search(str(error.details))
    return float(delay[1]) if delay else retry_after(getattr(error.response, "headers", {}))


def unanswered(error: Exception) -> CallError:
    """For anything but an `APIError`."""
    if isinstance(error, DefaultCredentialsError | RefreshError):
        fix = None if error.retryable else str(Fix.CREDENTIALS)
        return CallError(Failure.REJECTED, f"Google credentials: {shown(str(error))}", fix=fix)
    timed_out = isinstance(error, httpx2.TimeoutException | TimeoutError)
    return transport_error(error, timed_out=timed_out)
