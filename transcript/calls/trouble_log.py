"""Saying once that verdicts have begun to fall back."""

from transcript.core.request import CallError, Failure
from transcript.log import log


class TroubleLog:
    def __init__(self) -> None:
        self._failure: Failure | None = None

    def failed(self, error: CallError) -> None:
        if error.failure is not self._failure:
            self._failure = error.failure
            # A provider's message may quote the screen, so only our own words are logged.
            ours = error.failure in (Failure.STORE, Failure.BUDGET)
            why = str(error) if ours else ": ".join(filter(None, [error.failure, error.fix]))
            log.warning("verdicts fall back to the rules", why=why)

    def answered(self) -> None:
        self._failure = None
