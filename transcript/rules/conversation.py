"""What an agent last said, and how its turn ended."""

import re
from collections.abc import Iterator, Sequence
from itertools import filterfalse, islice, pairwise

from transcript.rules import cues, failures, work
from transcript.rules.agents import Agent
from transcript.rules.finding import Finding, Grade

_LINES = 30
_FEW_LINES = 8
_BANNER_LINES = 6
_HEADING_CHARS = 80
_WRAPPED_CHARS = 30  # a shorter line was not broken for lack of room
_ADVICE = cues.pattern(r"""
    \W* (?: (?:please|then|try|see|visit|check|upgrade|request[ ]id)\b
      | (?:run[ ]|use[ ])?/\w | https?: )""")
_ASKS = ("?", "？")
_LIST_ITEM = re.compile(r" *(?:[-*]|\(?\w[.)]) | +• ")
_SENTENCE_END = re.compile(r"(?<=[.!]) +(?=[A-Z])|(?<=[。！])")
_LOGO = cues.pattern(r"[ ]*[▀-▟]{2}")
_SIDEBAR = cues.pattern(r"[ ]{2}(?:[\d,]+[ ]tokens|\d+%[ ]used|\$[\d.]+[ ]spent|\d\d:\d\d)$")


def outcome(
    history: Sequence[str],
    agent: Agent,
    evidence: tuple[str, ...],
    grade: Grade = Grade.GUESSED,
    *,
    is_plain: bool = False,
) -> Finding:
    """For an agent that shows no sign of work. `is_plain`: a failure would be red, and none is."""
    reply = _reply(history, agent)
    last = _last_words(agent.without_notices(history[-_LINES:]))
    if cues.INTERRUPTED.match(last):
        return Finding("idle", last, evidence, grade)
    ends = _banner(history), last, _last_words(reply) if agent.reply_end else last
    for words in filter(None, dict.fromkeys(ends)):
        if agent.error.search(words):
            return Finding("error", words, (*evidence, "this agent's mark of a failure"), grade)
        reports = failures.is_labelled if words.lstrip()[0] in cues.PROSE else failures.is_report
        notice = work.is_marked(words) and failures.hints_at_one(words[:_HEADING_CHARS])
        is_quoted = is_plain and (words.lstrip()[0] in cues.PROSE or not cues.mark(words))
        if notice or (reports(words) and not is_quoted) or failures.is_crossed_out(words):
            return Finding("error", words, (*evidence, "a failure as its last words"))
    if not last:
        return Finding("idle", "Ready for a message", evidence, grade)
    if cues.INPUT_PROMPT.match(last):
        return Finding("idle", last, (*evidence, "no answer to the last message"))
    if asked := _closing_question(reply):
        return Finding("idle", asked, evidence, grade, closing_question=asked)
    if failures.is_report(last) or (
        failures.hints_at_one(last[:_HEADING_CHARS]) and last[0] not in cues.PROSE
    ):
        return Finding("idle", last, (*evidence, "words that hint at a failure"))
    return Finding("idle", last_statement(reply) or last, evidence, grade)


def has_unknown_row(history: Sequence[str], agent: Agent) -> bool:
    """Whether a row between the last reply and the box is of no kind that the rules know."""
    rows = history[-_LINES:]
    marks = cues.BULLET.match, cues.TURN_OVER.match, cues.INPUT_PROMPT.match, agent.reply_end.search
    starts = [row for row, line in enumerate(rows) if not cues.is_indented(line) or marks[-1](line)]
    start = max((row for row in starts if any(mark(rows[row]) for mark in marks)), default=-1)
    under = agent.without_notices(rows[start + 1 :])
    if start < 0 or rows[start][0] not in cues.PROSE:  # nothing marks where the reply ends
        last = [line for line in under if work.is_marked(line) or not _is_aside(line)][-1:]
        return any(map(work.is_marked, last))
    # The rest of a reply is indented under its bullet, though a terminal may wrap it.
    strays = (
        work.is_marked(line) or not (_is_aside(line) or _continues(line, above, ""))
        for above, line in pairwise([rows[start], *under])
        if not cues.is_indented(line)
    )
    return any(strays)


def _banner(history: Sequence[str]) -> str:
    """The heading of a short notice that is pinned above the box, between two rules."""
    last = history[-_BANNER_LINES:]
    rules = [row for row, line in enumerate(last) if cues.BORDER.match(line)]
    heading = last[rules[-2] + 1] if len(rules) > 1 and rules[-1] == len(last) - 1 else ""
    return "" if heading[:1] in cues.PROSE else heading


def work_in_hand(history: Sequence[str], agent: Agent, sign: work.Sign | None) -> str:
    """What a working agent last said, or else its status with no timer or key hint."""
    status = sign.line if sign and sign.line in history else ""
    reply = _reply(history[: history.index(status)] if status else history, agent)
    if not any(map(cues.BULLET.match, reply)):  # then nothing marks where a statement starts
        reply = [*islice(filterfalse(cues.DIFF.match, reversed(reply)), _FEW_LINES)][::-1]
    said = last_statement(reply)
    if status and (not said or work.is_background(status)):
        return status.partition(" (")[0].partition("  ")[0] or said or "Working"
    return said or "Working"


def last_statement(history: Sequence[str]) -> str:
    """The agent's own words, as opposed to a tool's result."""
    prose = [line for line in history if not cues.DIFF.match(line)]
    return next((each for each in _upwards(prose) if not cues.DETAIL.match(each)), "")


def _closing_question(reply: Sequence[str]) -> str:
    """The reply's last sentence, if that is a question. A list of choices may follow it."""
    shown = (_SIDEBAR.sub("", line) for line in reply[-_LINES:])
    lines = [line for line in shown if line and (not _is_aside(line) or _is_prose_that_asks(line))]
    while lines and _LIST_ITEM.match(lines[-1]) and not lines[-1].endswith(_ASKS):
        lines.pop()
    if not lines or not lines[-1].rstrip("*_").endswith(_ASKS):
        return ""
    rows = [lines.pop()]
    while lines and not _opens(rows[0]) and _wraps_on_to(lines[-1], rows[0]):
        rows.insert(0, lines.pop())
    if cues.INPUT_PROMPT.match(rows[0]) or cues.DETAIL.match(rows[0]):
        return ""  # the user asked that, or a tool printed it
    return _SENTENCE_END.split(" ".join(map(str.strip, rows)).lstrip(cues.PROSE + "-* "))[-1]


def _is_prose_that_asks(line: str) -> bool:
    """A question may hold a path or a key's name, as a footer does."""
    return line.endswith(_ASKS) and cues.is_footer(line) and not cues.TIP.match(line)


def _opens(line: str) -> bool:
    return any(mark.match(line) for mark in (cues.BULLET, cues.INPUT_PROMPT, _LIST_ITEM))


def _wraps_on_to(line: str, below: str) -> bool:
    if not below.lstrip()[0].isupper():
        return True
    ended = line.endswith((*".:!",)) or _LIST_ITEM.match(line)
    return len(line) >= max(len(below), _WRAPPED_CHARS) and not ended


def _reply(history: Sequence[str], agent: Agent) -> Sequence[str]:
    """The conversation with no notices, and no sidebar under it."""
    ends = (row for row in reversed(range(len(history))) if agent.reply_end.search(history[row]))
    return agent.without_notices(
        history[: next(ends, None) if agent.reply_end else None][-2 * _LINES :]
    )


def _last_words(history: Sequence[str]) -> str:
    """Advice may follow a failure."""
    said = _upwards(history)
    words = (each for each in said if failures.is_report(each) or not _ADVICE.match(each))
    return next(words, "")


def _upwards(history: Sequence[str]) -> Iterator[str]:
    """The statements from the last. A bullet starts one afresh, so most are never looked at."""
    lines = history[-_LINES:]
    end = len(lines)
    for row in reversed(range(end)):
        if not row or cues.BULLET.match(lines[row]):
            yield from reversed(_statements(lines[row:end]))
            end = row


def _statements(history: Sequence[str]) -> list[str]:
    """The conversation with wrapped lines joined, and with no status, tip or border."""
    said: list[str] = []
    previous, skipping = "", False
    for line in filter(None, (_SIDEBAR.sub("", line) for line in history)):
        goes_on = _continues(line, previous, "" if skipping or not said else said[-1])
        # Prose may hold a path or a key's name, as a footer does.
        in_prose = goes_on and (line.lstrip()[0].islower() or line[-1] == ".")
        if _is_aside(line) and not (in_prose and said and said[-1].endswith(previous.strip())):
            skipping = bool(cues.TIP.match(line))
        elif goes_on and said and not skipping:
            said[-1] += f" {line.strip()}"
        elif not (goes_on and skipping):
            said.append(line)
            skipping = False
        previous = line
    return said


@cues.remembered
def _is_aside(line: str) -> bool:
    if cues.INTERRUPTED.match(line) or (failures.is_report(line) and not cues.TIP.match(line)):
        return False
    if cues.is_furniture(line) or cues.TIP.match(line) or cues.TURN_OVER.match(line):
        return True
    return work.is_spinner(line) or bool(_LOGO.match(line)) or not any(map(str.isalnum, line))


def _continues(line: str, previous: str, statement: str) -> bool:
    if cues.BULLET.match(line) or cues.DETAIL.match(line) or cues.INPUT_PROMPT.match(line):
        return False
    hanging = cues.BULLET.match(statement) or cues.DETAIL.match(statement) or cues.mark(statement)
    if cues.is_indented(line) and (hanging or cues.TIP.match(previous)):
        return True
    # A status code may be the first word on a row only because the line wrapped there.
    wrapped = line[0].isdigit() and len(previous) >= 2 * _WRAPPED_CHARS
    if (failures.is_report(line) and not wrapped) or cues.BORDER.match(previous):
        return False
    if len(previous) >= 2 * _WRAPPED_CHARS and failures.is_report(statement):
        return statement.endswith(previous.strip())
    broken = len(previous) >= _WRAPPED_CHARS and not previous.endswith((".", "!", "?"))
    return broken and not line.lstrip()[:1].isupper()
