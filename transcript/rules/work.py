"""Signs that an agent or a program is at work."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, takewhile

from transcript.rules import cues, failures

_STATUS_LINES = 40  # a task list or a queue of messages may stand between the status and the box
_OUTPUT_LINES = 3  # with more output than this under it, a spinner has been left behind

_SPINNER = cues.pattern(r"""
      [ ─╭╰]* [⠁-⣿]{1,3} [ ]+ [^\s⠀-⣿]
    | [ ─╭╰]* [◐-◓◴-◷◜-◟] [ ]+ (?: \w+ing\b | .*(?:…|\.\.\.) )""")
# These glyphs are bullets too, so the line must trail off, in whatever language.
_STAR = cues.pattern(
    r"(?:[✢✳✶✻✽✺✹✸✷∗]|[·*+](?=[ ]\S+ing\b|.*…))[ ]\w.{0,200}?(?:…|\.\.\.)(?:$|[ ]+\(|[ ]{2}|[ ]·)"
)
_TIMER = cues.pattern(r"(?<![\w.])\d+(?:\.\d)?(?:m?\d*s|m|[ ]sec(?:ond)?s?)\b")
# A bullet opens statements too, so after one only a time that opens brackets makes a status.
_STOPWATCH = cues.pattern(r"""
    (?: [•◦][ ]\w[^(]{0,200} | [ ]*[^\w\s⎿└][ ]\w[^(]{0,200}…[ ] | \W{0,4}\w+ing\b[^(]{0,60} )
    \( (?:\d+[hm][ ])* \d+s (?: (?P<more>[ ][•·]) | \)(?:$|[ ]\W) )""")
_INTERRUPT = cues.pattern(r"""
      \b(?:esc(?:ape)?|ctrl[+-]c|\^c)\b (?:[ ](?:twice|again))? [ :]+ (?:to[ ])?
        (?:interr|cancel|stop|abort|i\w*…|…)
    | [⟨<(\[]esc[⟩>)\]] | \([^()]{0,20}\besc\b[^()]{0,30}\d+s\) | \(\d+[hms][^()]{0,30}\besc\b""")
_LISTS_ALL_KEYS = cues.pattern(r"ctrl[+-]d\b.{0,20}(?:exit|quit)|for[ ]history")
_SAYS_SO = cues.pattern(r"""
      \W{0,4} (?:\w+[ ]is[ ])? (?:working|thinking|generating|processing|compacting[ \w]{0,20})
      (?:…|\.\.\.|$|[ ]·)
    | [ ]*⎿[ ]+\w+ing…""")
# A shell that outlives its turn is most often a server, for which nothing waits.
_BACKGROUND = cues.pattern(r"""
      \W{0,4} waiting[ ](?:for|on)[ ] (?:\d+[ ]|background[ ]|sub)
    | (?!.*\bfor[ ]\d.*\bshells?[ ]) [ ]*[^\w\s⏺●•✦⎿└] .{0,80}
        (?:still|\d[ ][\w ]{1,30})[ ]running\b
    | [ ]* \d+[ ].{1,40}[ ]still[ ]running""")
_NEEDS_THE_USER = cues.pattern(
    r"\b(?:waiting[ ]for|awaiting)[ ](?:user[ ]|your[ ])?(?:approval|confirmation|permission)"
)
_RETRY = cues.pattern(r"\b(?:retrying|reconnecting)(?:[ ]in[ ]\d|\W{1,6}(?:attempt[ ])?\d+/\d)")


@dataclass(frozen=True, slots=True)
class Sign:
    line: str
    what: str  # in plain words
    moves: bool  # it is animated for as long as the work goes on
    recognised: bool = False  # by its shape, and not by its words alone

    @property
    def needs_the_user(self) -> bool:
        """A spinner may go on turning while it waits for an approval."""
        return bool(_NEEDS_THE_USER.search(self.line))


def in_footer(footer: Sequence[str], *, known: bool) -> Sign | None:
    """A program that is not `known` may offer to interrupt even while it is idle."""
    for line in footer:
        if _SPINNER.match(line):
            return Sign(line, "a spinner", moves=True, recognised=True)
        if _offers_to_interrupt(line):
            timed = bool(_TIMER.search(line))
            return Sign(line, "an offer to interrupt", moves=timed, recognised=timed or known)
        if _SAYS_SO.match(line):
            return Sign(line, "a status line", moves=False)
    if _offers_to_interrupt(unwrapped := " ".join(map(str.strip, footer))):
        return Sign(unwrapped, "an offer to interrupt", moves=False)
    return None


def in_box(typed: str) -> Sign | None:
    """Some agents show their status on the prompt's own row."""
    is_status = " · " in typed and _TIMER.search(typed)
    return Sign(typed, "a status with a time in it", moves=True) if is_status else None


def ending(output: Sequence[str]) -> Sign | None:
    """The sign that ends this output. One that the agent only quotes, or has passed, is none."""
    latest = True  # nothing but asides stands under the line
    for line, unwrapped, quoted in _status_lines(output):
        if line[0] in cues.PROSE and unwrapped.endswith(".") and not unwrapped.endswith(".."):
            return None  # a sentence of a reply, whatever it says
        if _BACKGROUND.match(unwrapped) and latest and not quoted:
            return Sign(line, "a wait for background work", moves=False)
        if cues.TURN_OVER.match(line) and not cues.is_indented(line):
            return None
        if _SPINNER.match(line):
            return Sign(line, "a spinner", moves=True, recognised=latest and not quoted)
        if not quoted and (sign := _status(line, unwrapped, latest=latest)):
            return sign
        latest = latest and not _is_output(line) and not failures.is_report(line)
    return None


def _status(line: str, unwrapped: str, *, latest: bool) -> Sign | None:
    if is_spinner(line) or _STAR.match(unwrapped):
        return Sign(line, "a spinner", moves=True, recognised=True)
    if cues.INPUT_PROMPT.match(line) or cues.TIP.match(line):
        return None
    if _offers_to_interrupt(line) and not line.endswith("."):
        if _TIMER.search(line):
            return Sign(line, "a timer, and an offer to interrupt", moves=True, recognised=True)
        if latest and (line.endswith((*")]>⟩",)) or not cues.BULLET.match(line)):
            return Sign(line, "an offer to interrupt", moves=True)
    if latest and _RETRY.search(unwrapped):
        return Sign(line, "a retry", moves=False)
    if latest and (_STOPWATCH.match(line) or (is_marked(line) and _TIMER.search(line))):
        return Sign(line, "a status with a time in it", moves=True)
    # A narrow pane cuts the status short before its hint.
    cut_short = cues.BULLET.match(line) and line.endswith("…")
    if latest and (cut_short or _SAYS_SO.match(line)):
        return Sign(line, "a status line", moves=not cues.DETAIL.match(line))
    return None


def _status_lines(output: Sequence[str]) -> Iterator[tuple[str, str, bool]]:
    """Upwards to the last statement.

    Each line comes with what wrapped from it, and with whether it is inside that statement.
    """
    lines = output[-_STATUS_LINES:]
    heads = list(accumulate(lines, _head))
    passed = 0
    for row, line in reversed(list(enumerate(lines))):
        rest = takewhile(_is_wrapped, lines[row + 1 : row + 3])
        quoted = _is_wrapped(line) and bool(cues.BULLET.match(heads[row]))
        yield line, " ".join([line, *map(str.strip, rest)]), quoted
        if _is_output(line):
            passed += 1
            if cues.BULLET.match(line) or line.endswith(".") or passed > _OUTPUT_LINES:
                return


def _head(above: str, line: str) -> str:
    return above if cues.is_indented(line) else line


def _is_wrapped(line: str) -> bool:
    return cues.is_indented(line) and not cues.DETAIL.match(line)


def _is_output(line: str) -> bool:
    if cues.is_indented(line) or cues.DETAIL.match(line) or cues.INPUT_PROMPT.match(line):
        return False
    return not (cues.is_furniture(line) or cues.TIP.match(line))


def _offers_to_interrupt(line: str) -> bool:
    """Not the same words under a menu, or in a list of all the keys."""
    if not _INTERRUPT.search(line):
        return False
    return not (cues.CHOOSING_HINT.search(line) or _LISTS_ALL_KEYS.search(line))


def is_marked(line: str) -> bool:
    """Whether it has a symbol before it, as a status has, and is no other known kind of line."""
    kinds = cues.DETAIL, cues.TIP, cues.TASK, cues.TURN_OVER, cues.INPUT_PROMPT, cues.BORDER
    known = cues.BULLET.match(line.lstrip()) or any(kind.match(line) for kind in kinds)
    return bool(cues.mark(line)) and not known and line != cues.NOTICE


def is_spinner(line: str) -> bool:
    timed = _STOPWATCH.match(line)
    return bool(_SPINNER.match(line) or _STAR.match(line) or (timed and timed["more"]))


def is_background(line: str) -> bool:
    return bool(_BACKGROUND.match(line))
