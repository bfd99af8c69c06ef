"""What an agent last said, and how its turn ended."""

from collections.abc import Sequence

from transcript.rules import agents, cues, failures, work
from transcript.rules.finding import Finding

_LINES = 30
_WRAPPED_CHARS = 30  # a shorter line was not broken for lack of room
_ADVICE = cues.pattern(r"""
    \W* (?: (?:please|then|try|see|visit|check|upgrade|request[ ]id)\b
      | (?:run[ ]|use[ ])?/\w | https?: )""")
_LOGO = cues.pattern(r"[ ]*[▀-▟]{2}")
_SIDEBAR = cues.pattern(r"[ ]{2}(?:[\d,]+[ ]tokens|\d+%[ ]used|\$[\d.]+[ ]spent|\d\d:\d\d)$")


def outcome(history: Sequence[str], evidence: tuple[str, ...], *, sure: bool) -> Finding:
    """For an agent that shows no sign of work."""
    last = _last_words(history)
    reply = _before_the_sidebar(history)
    for words in (last,) if reply is history else (last, _last_words(reply)):
        if failures.is_report(words) or failures.is_crossed_out(words):
            return Finding("error", words, (*evidence, "a failure as its last words"), sure)
    if not last:
        return Finding("idle", "Ready for a message", evidence, sure)
    if cues.INPUT_PROMPT.match(last):
        return Finding("idle", last, (*evidence, "no answer to the last message"), sure=False)
    prose = last.startswith(("⏺", "●", "•", "✦"))
    if failures.hints_at_one(last[:80]) and not prose:
        return Finding("idle", last, (*evidence, "words that hint at a failure"), sure=False)
    return Finding("idle", last_statement(history) or last, evidence, sure)


def work_in_hand(history: Sequence[str], sign: work.Sign | None) -> str:
    """What a working agent last said, or else its status with no timer or key hint."""
    status = sign.line if sign and sign.line in history else ""
    said = last_statement(history[: history.index(status)] if status else history)
    if status and (not said or work.is_background(status)):
        return status.partition(" (")[0].partition("  ")[0] or said or "Working"
    return said or "Working"


def last_statement(history: Sequence[str]) -> str:
    """The agent's own words, as opposed to a tool's result."""
    prose = [line for line in _before_the_sidebar(history) if not cues.DIFF.match(line)]
    return next((each for each in reversed(_statements(prose)) if not cues.DETAIL.match(each)), "")


def _before_the_sidebar(history: Sequence[str]) -> Sequence[str]:
    ends = [row for row, line in enumerate(history) if agents.REPLY_END.match(line)]
    return history[: ends[-1]] if ends else history


def _last_words(history: Sequence[str]) -> str:
    """Advice may follow a failure."""
    said = reversed(_statements(history))
    return next((each for each in said if failures.is_report(each) or not _ADVICE.match(each)), "")


def _statements(history: Sequence[str]) -> list[str]:
    """The conversation with wrapped lines joined, and with no status, tip or border."""
    said: list[str] = []
    previous, skipping = "", False
    for line in filter(None, (_SIDEBAR.sub("", line) for line in history[-_LINES:])):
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


def _is_aside(line: str) -> bool:
    if failures.is_report(line):
        return False
    if cues.is_furniture(line) or cues.TIP.match(line) or cues.TURN_OVER.match(line):
        return True
    return work.is_spinner(line) or bool(_LOGO.match(line)) or not any(map(str.isalnum, line))


def _continues(line: str, previous: str, statement: str) -> bool:
    if cues.BULLET.match(line) or cues.DETAIL.match(line) or cues.INPUT_PROMPT.match(line):
        return False
    hanging = cues.BULLET.match(statement) or cues.DETAIL.match(statement)
    if cues.is_indented(line) and (hanging or cues.TIP.match(previous)):
        return True
    if failures.is_report(line) or cues.BORDER.match(previous):
        return False
    if len(previous) >= 2 * _WRAPPED_CHARS and failures.is_report(statement):
        return statement.endswith(previous.strip())
    broken = len(previous) >= _WRAPPED_CHARS and not previous.endswith((".", "!", "?"))
    return broken and not line.lstrip()[:1].isupper()
