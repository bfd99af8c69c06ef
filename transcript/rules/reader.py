"""Reading one pane's screens in order: what each shows, corrected by what came before it."""

import re
from dataclasses import dataclass, field, replace
from typing import Any

from transcript.rules import activity, agents, cues, events
from transcript.rules.dialog import Dialog, dialog_on, short_hash
from transcript.rules.finding import Finding, Grade, Question
from transcript.rules.motion import Motion
from transcript.rules.titles import TitleHistory
from transcript.rules.verdict import Verdict
from transcript.screen.difference import Difference, difference
from transcript.screen.frame import Screen

_HEADLINE_CHARS = 100
_QUESTION_CHARS = 300  # a closing question is of no use without its end
_ORNAMENT = re.compile(r"^[^\w(\[$/~.'\"`]+")


@dataclass(frozen=True, slots=True, kw_only=True)
class Reading:
    """What the rules make of a frame. `verdict`, `sure` and `evidence` are public."""

    at: float = 0.0
    activity: str = ""
    headline: str = ""
    events: tuple[str, ...] = ()  # those that the screen before did not have
    tool: str | None = None
    dialog: Dialog | None = None
    grade: Grade = Grade.GUESSED
    evidence: tuple[str, ...] = ()  # in plain words, strongest first
    agent: str | None = None  # the coding agent that has the pane, if one is known to
    draft: str | None = None  # what is typed in its input box; None if no box is shown
    closing_question: str = ""  # the question with which an idle agent's reply ends
    # The screen as the model should get it: with no stale title, and marked if it is still.
    screen: Screen = field(default=Screen(), repr=False)
    difference: Difference = Difference.NONE  # from the screen before
    # What the next reading needs of this one.
    _cleaned: Screen = field(default=Screen(), repr=False)
    _events_shown: tuple[str, ...] = field(default=(), repr=False)
    _titles: TitleHistory = field(default=TitleHistory(), repr=False)
    _motion: Motion = field(default=Motion(), repr=False)

    @property
    def verdict(self) -> Verdict:
        return Verdict.model_validate(self.fields())

    @property
    def sure(self) -> bool:
        return self.grade > Grade.GUESSED

    @property
    def question(self) -> Question | None:
        return self.dialog.question if self.dialog else None

    @property
    def subject(self) -> str:
        """What a stop is about: the id of its dialog, or a hash of its failure."""
        if self.dialog:
            return self.dialog.id
        return short_hash(self.headline) if self.activity == "error" else ""

    @property
    def expires_at(self) -> float | None:
        """When this same frame would be read otherwise, because its spinner has not moved."""
        return self._motion.stops_at

    def fields(self) -> dict[str, Any]:
        """The fields of `verdict` that are known."""
        fields: dict[str, Any] = {
            "activity": self.activity,
            "headline": self.headline,
            "events": list(self.events),
        }
        if self.tool:
            fields["tool"] = self.tool
        if asked := self.question:
            labels = [option.label for option in asked.options]
            fields["question"] = {"prompt": asked.prompt, "options": labels}
            if asked.selected is not None:
                fields["question"]["selected"] = asked.selected
        return fields


NOTHING_READ = Reading()


def read(screen: Screen, at: float, before: Reading = NOTHING_READ) -> Reading:
    """`before` is the reading of the pane's previous frame."""
    same = screen == before._cleaned and (
        not before.dialog or screen.drawn == before._cleaned.drawn
    )
    if same and before.activity and (before.expires_at is None or at < before.expires_at):
        return replace(before, at=at, difference=Difference.NONE)
    cleaned, titles = screen, before._titles.after(screen)
    if (title := titles.live(screen)) != screen.title:
        screen = replace(screen, title=title)
    # Most frames of a working agent differ only in the spinner, and need no new reading.
    if motion := before._motion.renewed(screen, at):
        ticked = _with_reads(screen, before.screen)
        if (differs := difference(before.screen, ticked)) <= Difference.NUMBERS:
            kept = replace(before, at=at, events=(), screen=ticked, difference=differs)
            return replace(kept, _cleaned=cleaned, _titles=titles, _motion=motion)

    screen, finding, motion = _find(screen, before, at)
    return replace(
        _reading(screen, finding, before, at),
        difference=difference(before.screen, screen),
        _cleaned=cleaned,
        _titles=titles,
        _motion=motion,
    )


def read_marked(screen: Screen, before: Screen | None = None) -> Reading:
    """Read a screen that `read` has already marked, as the model would get it."""
    before = before or Screen()
    finding = activity.find(screen, before)
    earlier = activity.find(before, Screen()) if finding.activity == "error" else finding
    shown = events.on_screen(before.lines, earlier)
    return _reading(screen, finding, Reading(_events_shown=shown), 0.0)


def _find(screen: Screen, last: Reading, at: float) -> tuple[Screen, Finding, Motion]:
    before = last._cleaned
    finding = activity.find(screen, before)
    motion, spinner = last._motion.judge(screen, before, finding, at)
    if spinner:
        screen = replace(screen, spinner=spinner)
        finding = activity.find(screen, before)
    # These hold for most panes most of the time, so the model hears only when they decide.
    if screen.reads in ("nothing", "key"):
        plain = replace(screen, reads=None)
        if activity.find(plain, before).activity == finding.activity:
            return plain, finding, motion
    return screen, finding, motion


def _with_reads(screen: Screen, other: Screen) -> Screen:
    return replace(screen, reads=None) if screen.reads == "nothing" and not other.reads else screen


def _reading(screen: Screen, finding: Finding, before: Reading, at: float) -> Reading:
    agent = None if finding.at_shell else agents.identify(screen)
    headline = _ORNAMENT.sub("", finding.line).rstrip(" ─=╮")
    room = _QUESTION_CHARS if finding.closing_question else _HEADLINE_CHARS
    shown, asked = events.on_screen(screen.lines, finding), finding.question
    elapsed_s = at - before.at
    dialog = dialog_on(screen, asked, finding.extent, before.dialog, elapsed_s) if asked else None
    return Reading(
        at=at,
        activity=finding.activity,
        headline=cues.brief(headline, room) or finding.activity.capitalize(),
        events=events.fresh(shown, before._events_shown),
        tool=agent or agents.program(screen) or None,
        dialog=dialog,
        grade=finding.grade,
        evidence=finding.evidence,
        agent=agent,
        draft=finding.draft,
        closing_question=cues.brief(finding.closing_question, _QUESTION_CHARS),
        screen=screen,
        _events_shown=shown,
    )
