"""How long a pane has worked, whether that work has finished, and whether the user has seen so."""

_STOPPED = ("idle", "error")
_SHORTEST_S = 2  # anything quicker is a redraw, or a command that nobody leaves to run


class Work:
    """One stretch of work lasts from a stop to the next. Time at a question is left out."""

    def __init__(self) -> None:
        self._activity, self._since = "idle", 0.0
        self._worked_s = 0.0  # before the present activity
        self._unseen = False

    def activity_changed(self, activity: str, at: float, *, seen: bool) -> None:
        # Work that nobody has seen is added to, so a flicker of activity cannot erase it.
        begins = self._activity in _STOPPED and activity not in _STOPPED and not self._unseen
        ends = self._activity not in _STOPPED and activity in _STOPPED
        self._worked_s = 0.0 if begins else self.worked_s(at)
        self._activity, self._since = activity, at
        self._unseen |= ends and not seen and self._worked_s >= _SHORTEST_S

    def seen(self) -> None:
        self._unseen = False

    def worked_s(self, now: float) -> float:
        running = self._activity == "running"
        return self._worked_s + (max(0.0, now - self._since) if running else 0.0)

    @property
    def finished(self) -> bool:
        return self._activity in _STOPPED and self._worked_s >= _SHORTEST_S

    @property
    def unseen(self) -> bool:
        return self._unseen and self.finished
