"""Reading one pane's screens in order: what each shows, corrected by what came before it."""

import math
import re
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from transcript.rules import activity, agents, cues, events, keyboard, prompts, reports
from transcript.rules.agents import Agent, Agents
from transcript.rules.dialog import Dialog, dialog_on, short_hash
from transcript.rules.finding import Finding, Grade, Question
from transcript.rules.motion import Motion
from transcript.rules.titles import TitleHistory
from transcript.screen.difference import Difference, difference
from transcript.screen.frame import Screen
from transcript.verdict import Verdict

FLOW_S = 10.0  # output that has paused for longer may have ended with a question
_HEADLINE_CHARS = 100
_QUESTION_CHARS = 300  # a closing question is of no use without its end
_ORNAMENT = re.compile(r"^(?:(?!\^[A-Z])[^\w(\[$/~.'\"`])+")
_DRAWING_S = 1.0  # for the screen to catch up with a report
_DRAWN_S = 5.0  # a still pane gets no frames, so a change this much later is not that drawing


class _Output(NamedTuple):
    """New lines from a program that shows no other sign of work."""

    arrived_at: float = -math.inf
    flows_until: float | None = None  # set once they keep arriving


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
    at_rest: bool = False  # it has surely stopped, even if whether it failed is a guess
    midway: bool = False  # its command is blocked in an editor, so it has not finished
    evidence: tuple[str, ...] = ()  # in plain words, strongest first
    agent: str | None = None  # the coding agent that has the pane, if one is known to
    agent_patterns: Agent = field(default=agents.UNKNOWN, repr=False)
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
    _output: _Output = field(default=_Output(), repr=False)
    _ended_report: str = field(default="", repr=False)
    _reported_at: float = field(default=-math.inf, repr=False)  # when the report was seen to change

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
        """When this same frame would be read otherwise, because it has been still for too long."""
        return self._motion.stops_at or self._output.flows_until

    @property
    def look_again_s(self) -> float:
        """How much longer to watch before acting on this. It is 0 once motion is known."""
        return max(0.0, self._motion.known_at - self.at)

    def grounds(self) -> dict[str, Any]:
        """How far it can be trusted, and why, as JSON."""
        grade, evidence = self.grade.name.lower(), list(self.evidence)
        return {"sure": self.sure, "grade": grade, "evidence": evidence}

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


def read(
    screen: Screen, at: float, before: Reading = NOTHING_READ, known: Agents = agents.SHIPPED
) -> Reading:
    """`before` is the reading of the pane's previous frame."""
    # A dialog's cursor may be only a colour.
    same = screen == before._cleaned and screen.cursor == before._cleaned.cursor
    same = same and (not before.dialog or screen.drawn == before._cleaned.drawn)
    if same and before.activity and (before.expires_at is None or at < before.expires_at):
        return replace(before, at=at, difference=Difference.NONE)
    cleaned, titles = screen, before._titles.after(screen, known)
    screen = keyboard.as_typed(screen, with_suggestion=True)
    ended_report = screen.report if screen.report == before._ended_report else ""
    # A program may report before it draws, so a new report is weighed again at the next frame.
    is_drawn = before.at - before._reported_at >= _DRAWING_S or at - before._reported_at >= _DRAWN_S
    is_asked = is_drawn and screen.report == before.screen.report and _asks_plainly(before)
    has_ended = (ended_report and is_drawn) or (
        is_asked and reports.has_moved_on(cleaned, before._cleaned)
    )
    if (title := titles.live(screen)) != screen.title or has_ended:
        screen = replace(screen, title=title, report="" if has_ended else screen.report)
    if before.activity and cleaned.report != before._cleaned.report:
        before = replace(before, _reported_at=at)
    own = _own(screen)
    # Most frames of a working agent differ only in the spinner, and need no new reading.
    if (before.sure or not before.look_again_s) and (motion := before._motion.renewed(own, at)):
        ticked = _with_reads(screen, before.screen)
        if (differs := difference(before.screen, ticked)) <= Difference.NUMBERS:
            return replace(
                before,
                at=at,
                events=(),
                screen=ticked,
                difference=differs,
                _cleaned=cleaned,
                _titles=titles,
                _motion=motion,
                _ended_report=ended_report,
            )

    name, previous = agents.identify(own, known), _own(before._cleaned)
    own, finding, motion = _find(own, previous, known[name] if name else agents.UNKNOWN, before, at)
    finding, output = _with_output(finding, own, previous, before._output, at)
    if not (told := reports.weigh(own.report, finding)) and own.report:
        own = replace(own, report="")
    screen = replace(own, lines=screen.lines, drawn=screen.drawn)
    return replace(
        _reading(own, told or finding, name, known, before, at),
        screen=screen,
        difference=difference(before.screen, screen),
        _cleaned=cleaned,
        _titles=titles,
        _motion=motion,
        _output=output,
        _ended_report="" if told else cleaned.report,
        _reported_at=before._reported_at,
    )


def read_marked(
    screen: Screen, before: Screen | None = None, known: Agents = agents.SHIPPED
) -> Reading:
    """Read a screen that `read` has already marked, as the model would get it."""
    screen, before = _own(screen), _own(before or Screen())
    name = agents.identify(screen, known)
    agent = known[name] if name else agents.UNKNOWN
    finding = activity.find(screen, before, agent)
    finding = reports.weigh(screen.report, finding) or finding
    earlier = activity.find(before, Screen(), agent) if finding.activity == "error" else finding
    shown = events.on_screen(before.lines, earlier)
    return _reading(screen, finding, name, known, Reading(_events_shown=shown), 0.0)


def _asks_plainly(reading: Reading) -> bool:
    """A program's report of a wait, with no agent around it that goes on drawing."""
    return reading.activity == "waiting" and not reading.agent and reading.draft is None


def _own(screen: Screen) -> Screen:
    """The part of the screen that its program has drawn."""
    return prompts.without_status_bar(screen, agents.program(screen))


def _find(
    screen: Screen, before: Screen, agent: Agent, last: Reading, at: float
) -> tuple[Screen, Finding, Motion]:
    finding = activity.find(screen, before, agent)
    motion, spinner = last._motion.judge(screen, finding, at)
    if spinner:
        screen = replace(screen, spinner=spinner)
        finding = activity.find(screen, before, agent)
    # These hold for most panes most of the time, so the model hears only when they decide.
    if screen.reads in ("nothing", "key"):
        plain = replace(screen, reads=None)
        if activity.find(plain, before, agent).activity == finding.activity:
            return plain, finding, motion
    return screen, finding, motion


def _with_output(
    finding: Finding, screen: Screen, before: Screen, output: _Output, at: float
) -> tuple[Finding, _Output]:
    if not finding.plain_output:
        return finding, _Output()
    arrives = _has_new_lines(screen, before)
    if arrives:
        output = _Output(at, at + FLOW_S if at < output.arrived_at + FLOW_S else None)
    if output.flows_until is None or at >= output.flows_until:
        return finding, _Output(output.arrived_at)
    # The last lines may come together with a report that the work is over.
    at_work = arrives and screen.report == before.report
    evidence = ("new output that keeps arriving",)
    return replace(finding, evidence=evidence, grade=Grade.RECOGNISED, at_work=at_work), output


def _has_new_lines(screen: Screen, before: Screen) -> bool:
    """Lines under those that were last. Typing, a clock and a redrawn table add none."""
    if len(before.lines) < 2 or screen.lines[-3:-1] == before.lines[-3:-1]:
        return False
    return screen.command == before.command and before.lines[-2] in screen.everything[:-2]


def _with_reads(screen: Screen, other: Screen) -> Screen:
    return replace(screen, reads=None) if screen.reads == "nothing" and not other.reads else screen


def _reading(
    screen: Screen, finding: Finding, name: str | None, known: Agents, before: Reading, at: float
) -> Reading:
    agent = None if finding.at_shell else name
    headline = _ORNAMENT.sub("", finding.line).rstrip(" ─=╮")
    room = _QUESTION_CHARS if finding.closing_question else _HEADLINE_CHARS
    shown, asked = events.on_screen(screen.lines, finding), finding.question
    elapsed_s, part = at - before.at, finding.part or screen
    dialog = dialog_on(part, asked, finding.extent, before.dialog, elapsed_s) if asked else None
    return Reading(
        at=at,
        activity=finding.activity,
        headline=cues.brief(headline, room) or finding.activity.capitalize(),
        events=events.fresh(shown, before._events_shown),
        tool=agent or agents.program(screen) or None,
        dialog=dialog,
        grade=finding.grade,
        at_rest=finding.at_rest,
        midway=finding.midway,
        evidence=finding.evidence,
        agent=agent,
        agent_patterns=known[agent] if agent else agents.UNKNOWN,
        draft=finding.draft,
        closing_question=cues.brief(finding.closing_question, _QUESTION_CHARS),
        screen=screen,
        _events_shown=shown,
    )
