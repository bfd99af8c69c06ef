"""Reading one pane's screens in order: what each shows, corrected by what came before it."""

import re
from dataclasses import replace

from transcript.rules import activity, agents, events
from transcript.rules.motion import Motion
from transcript.rules.reading import Finding, Reading
from transcript.rules.titles import TitleHistory
from transcript.screen.change import only_ticked
from transcript.screen.frame import Screen

__all__ = ["Reader", "Reading", "read_marked"]

_HEADLINE_CHARS = 100
_ORNAMENT = re.compile(r"^[^\w(\[$/~.'\"`]+")


class Reader:
    """One for each pane. It remembers what earlier screens showed, and has no clock of its own."""

    def __init__(self) -> None:
        self._titles, self._motion = TitleHistory(), Motion()
        self._seen = Screen()
        self._last: Reading | None = None
        self._events: tuple[str, ...] = ()

    def read(self, screen: Screen, at: float) -> Reading:
        last = self._last
        if last and screen == self._seen and (last.expires_at is None or at < last.expires_at):
            return last
        before, self._seen = self._seen, screen
        if (title := self._titles.live(screen)) != screen.title:
            screen = replace(screen, title=title)
        # Most frames of a working agent differ only in the spinner, and need no new reading.
        if last and self._motion.renewed(screen, at) and _same_but_ticks(last.screen, screen):
            screen = _with_reads(screen, last.screen)
            self._last = replace(last, screen=screen, events=(), expires_at=self._motion.stops_at)
            return self._last

        screen, finding = self._find(screen, before, at)
        shown = events.on_screen(screen.lines, finding)
        fresh, self._events = events.fresh(shown, self._events), shown
        self._last = _reading(screen, finding, fresh, self._motion.stops_at)
        return self._last

    def _find(self, screen: Screen, before: Screen, at: float) -> tuple[Screen, Finding]:
        finding = activity.find(screen, before)
        if spinner := self._motion.judge(screen, before, finding, at):
            screen = replace(screen, spinner=spinner)
            finding = activity.find(screen, before)
        # These hold for most panes most of the time, so the model hears only when they decide.
        if screen.reads in ("nothing", "key"):
            plain = replace(screen, reads=None)
            if activity.find(plain, before).activity == finding.activity:
                return plain, finding
        return screen, finding


def _same_but_ticks(before: Screen, screen: Screen) -> bool:
    return only_ticked(before, _with_reads(screen, before))


def _with_reads(screen: Screen, other: Screen) -> Screen:
    return replace(screen, reads=None) if screen.reads == "nothing" and not other.reads else screen


def read_marked(screen: Screen, before: Screen | None = None) -> Reading:
    """Read a screen that a `Reader` has already marked, as the model would get it."""
    before = before or Screen()
    finding = activity.find(screen, before)
    earlier = activity.find(before, Screen()) if finding.activity == "error" else finding
    known = events.on_screen(before.lines, earlier)
    fresh = events.fresh(events.on_screen(screen.lines, finding), known)
    return _reading(screen, finding, fresh, None)


def _reading(
    screen: Screen, finding: Finding, fresh: tuple[str, ...], expires_at: float | None
) -> Reading:
    command = agents.program(screen)
    agent = None if finding.at_shell else agents.identify(screen)
    words = _ORNAMENT.sub("", finding.line).rstrip(" ─=╮").split()
    return Reading(
        activity=finding.activity,
        headline=" ".join(words)[:_HEADLINE_CHARS] or finding.activity.capitalize(),
        events=fresh,
        tool=agent or command or None,
        question=finding.question,
        sure=finding.sure,
        evidence=finding.evidence,
        screen=screen,
        expires_at=expires_at,
    )
