"""Whether an agent with no dialog open is at work, by its input box and the signs around it."""

from collections.abc import Sequence
from dataclasses import replace

from transcript.rules import box, conversation, cues, dialogs, layout, questions, titles, work
from transcript.rules.agents import Agent
from transcript.rules.finding import ONLY_ITS_PROMPT, Finding, Grade, Question, recognised_if
from transcript.screen.frame import Screen

_STREAMING_LINES = 3  # new text here shows work, even if a spinner is caught twice on one glyph
_STATUS_LINES = 8  # above the box, among which motion is looked for
_ALERT_LINES = 4  # the last ones, among which a failure would be red
_OWN_LINES = 12  # above the box, among which an agent's own patterns are looked for


def find(screen: Screen, lines: Sequence[str], agent: Agent) -> Finding | None:
    """None if there is neither a box nor a sign of work."""
    input_box = _live_box(screen, agent.without_notices(lines), agent)
    found = _around(input_box, screen, lines, agent)
    return replace(found, draft=input_box.draft) if found and input_box else found


def _live_box(screen: Screen, lines: Sequence[str], agent: Agent) -> box.Box | None:
    """Under a job that is not reading, a doubtful box or a bare prompt is only output."""
    found = box.find(lines)
    doubtful = found and (not found.firm or (found.end == len(lines) and not agent))
    if not found or (doubtful and screen.reads == "nothing"):
        return None
    return box.with_draft(found, lines, screen, agent)


def _around(
    input_box: box.Box | None, screen: Screen, lines: Sequence[str], agent: Agent
) -> Finding | None:
    history = lines[: input_box.top] if input_box else lines
    footer = input_box.surround(lines) if input_box else []
    own = _by_its_own_lines(screen, lines, len(history), footer, agent)
    if isinstance(own, Finding):
        return own
    sign = own or work.ending(agent.without_notices(history))
    if sign and not own and any(map(agent.reply_end.search, history[-1:])):
        sign = None  # those are only words in a turn that is over
    sign = sign or work.in_footer(footer, known=bool(agent))
    if input_box and not agent.placeholder:  # otherwise it is known what the agent puts in its box
        sign = sign or work.in_box(input_box.typed)
    if screen.spinner == "stopped":
        # One that is set apart just above the box may have hung. Any other is only quoted.
        alone = (
            screen.apart & {len(screen.lines) - len(lines) + len(history) - 1} or len(history) < 2
        )
        hung = not sign or sign.line not in history or (alone and sign.line == history[-1])
        doubt = ("a spinner that has stopped moving",) if hung else ()
        return _resting(input_box, screen, lines, agent, doubt) if input_box else None
    if sign and sign.needs_the_user and not own:
        above = [line for line in history if line != sign.line]
        return dialogs.unread(above, "a status that asks for approval")
    # A spinner may be left turning above a field. An agent's usual box is no such field.
    left_above = sign and not sign.recognised and sign.line in history[:-1]
    field = left_above and not (input_box and input_box.firm)
    if field and (asked := questions.guessed(history, "")):
        return asked
    if sign or screen.spinner == "moving" or _title_says_running(screen, agent):
        return _working(screen, lines, input_box, sign, agent, may_ask=bool(field))
    return _resting(input_box, screen, lines, agent) if input_box else None


def _by_its_own_lines(
    screen: Screen, lines: Sequence[str], top: int, footer: Sequence[str], agent: Agent
) -> Finding | work.Sign | None:
    """The lowest line that one of the agent's patterns matches, unless output has followed it."""
    for line in [*reversed(footer), *reversed(lines[max(0, top - _OWN_LINES) : top])]:
        if prompt := agent.question_in(line):
            # The pattern gives the words. How it is answered is found as for any other question.
            worded = questions.explicit([line], entered=False) or questions.guessed([line], "")
            plain = Question(prompt, kind="line" if screen.reads == "line" else "menu")
            question = replace((worded and worded.question) or plain, prompt=prompt)
            evidence = ("this agent's mark of a question",)
            return Finding("waiting", prompt, evidence, Grade.RECOGNISED, question, ONLY_ITS_PROMPT)
        if (moves := bool(agent.spinner.search(line))) or agent.running.search(line):
            return work.Sign(line, "this agent's mark of work", moves, recognised=True)
        if not (line in footer or dialogs.may_follow(line) or agent.notice.search(line)):
            break
    return None


def _title_says_running(screen: Screen, agent: Agent) -> bool:
    return titles.spins(screen.title) or bool(agent.running_title.search(screen.title))


def _working(
    screen: Screen,
    lines: Sequence[str],
    input_box: box.Box | None,
    sign: work.Sign | None,
    agent: Agent,
    *,
    may_ask: bool,
) -> Finding:
    top = input_box.top if input_box else len(lines)
    titled = _title_says_running(screen, agent)
    evidence = ["a title that says it is working"] if titled else []
    evidence += ["a row that keeps changing"] if screen.spinner else []
    evidence += [sign.what] if sign else []
    shaped = sign and sign.recognised and not agent.idle_title.search(screen.title)
    sure = bool(titled or shaped or (screen.spinner and not may_ask))
    if sure and dialogs.may_be_open(lines, input_box):
        sure, evidence = False, [*evidence, "a part of a dialog"]
    rows: list[int] = []
    if titles.spins(screen.title) or (sign and sign.moves and not titled):
        rows = [row for row, line in enumerate(lines) if sign and sign.line in line][-1:]
        rows += range(max(0, top - _STREAMING_LINES), max(1, top))
    headline = conversation.work_in_hand(lines[:top], agent, sign)
    animated = tuple(row - len(lines) for row in rows)
    grade = recognised_if(sure)
    return Finding("running", headline, tuple(evidence), grade, at_work=sure, animated=animated)


def _resting(
    input_box: box.Box,
    screen: Screen,
    lines: Sequence[str],
    agent: Agent,
    doubt: Sequence[str] = (),
) -> Finding:
    """A box stays on screen during work, so it proves rest only for an agent that is known."""
    history = lines[: input_box.top]
    evidence = (f"{'a known agent' if agent else 'an unknown program'}'s input box", *doubt)
    said = agent.without_notices(history)
    last = next((row for row in reversed(range(len(said))) if said[row] != cues.NOTICE), None)
    rows = [] if last is None else cues.live_as_drawn(screen)[: last + 1][-_ALERT_LINES:]
    drawn = "".join(rows[-1:])
    if layout.has_a_red_side(drawn) or _ends_in_an_alert(rows):
        failure = conversation.last_statement(said) or layout.text(drawn).strip()
        return Finding("error", failure, (*evidence, "its last words in red"), at_rest=True)
    if dialogs.may_be_open(lines, input_box):
        evidence += ("a part of a dialog",)
    elif layout.margin(drawn).boxed and last == len(said) - 1:
        evidence += ("no answer to the last message",)
    elif agent and not screen.spinner and conversation.has_unknown_row(history, agent):
        evidence += ("a row above it that is not known",)
    elif any(
        "running" in line for line in [*said[-1:], *input_box.surround(lines)] if " · " in line
    ):
        evidence += ("something that was left running",)
    sure = bool(agent) and len(evidence) == 1
    # An agent that draws in colour sets its own failures apart, so one in plain prose is quoted.
    is_coloured = bool(agent) and any("\x1b[" in row for row in screen.drawn)
    is_plain = is_coloured and not any(map(layout.red_text, rows))
    found = conversation.outcome(history, agent, evidence, recognised_if(sure), is_plain=is_plain)
    at_rest = sure or (bool(agent) and found.activity == "error")
    watched = [line for line in history if not cues.TASK.match(line)] or history
    return replace(found, at_rest=at_rest, above_box=tuple(watched[-_STATUS_LINES:]))


def _ends_in_an_alert(rows: Sequence[str]) -> bool:
    """A marked row and all under it are red. Code in a reply may be red too, but has no mark."""
    for row in reversed(rows):
        text = layout.text(row).strip()
        if layout.red_text(row) != text or cues.INTERRUPTED.match(text):
            break
        if cues.mark(text):
            return True
    return False
