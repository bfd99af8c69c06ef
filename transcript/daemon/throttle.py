"""Whether a changed frame is worth a call now, or can wait to share one with later frames."""

import re

from transcript import Frame, Result, Verdict

_PAUSES = 4  # after this many in one stretch of running, a pause is no longer a sign of anything
_BOTTOM_LINES = 12
_MAY_ASK = re.compile(r"\?(?![\w=])|[❯›]")


class Throttle:
    """A pane that keeps printing waits, unless the rules see a dialog or a new state in it.

    Once it holds still for a poll it is classified whatever they see, in case they miss a dialog.
    Only a slow log, which pauses again and again, loses that privilege.
    """

    def __init__(self) -> None:
        self.holding = False
        self._ruled: str | None = None  # what the rules made of the last frame let through
        self._pauses = 0

    def lets_through(self, frame: Frame, glance: Result[Verdict], *, called_lately: bool) -> bool:
        """`glance` is the rules' result for the frame."""
        activity, moving = glance.verdict.activity, glance.changed_at == frame.at
        news = activity == "waiting" or activity != self._ruled
        if moving:
            can_wait = not news or _is_doubtful(glance.verdict)
        else:
            can_wait = not news and self._pauses >= _PAUSES and not _may_ask(frame.text)
        paused = self.holding and not moving
        self.holding = called_lately and can_wait
        if not self.holding:
            self._pauses = self._pauses + paused if activity == "running" and not news else 0
            self._ruled = activity
        return not self.holding


def _is_doubtful(verdict: Verdict) -> bool:
    """A colon ends a prompt, but also many a line that is about to be followed by more."""
    asked = verdict.question
    return asked is not None and not asked.options and asked.prompt.endswith(":")


def _may_ask(text: str) -> bool:
    bottom = text.rstrip().rsplit("\n", _BOTTOM_LINES)[-_BOTTOM_LINES:]
    return any(map(_MAY_ASK.search, bottom))
