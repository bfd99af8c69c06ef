"""Whether work ended in a failure, and the line that says so."""

from collections.abc import Sequence

from transcript.rules import cues

_SHORT_OUTPUT = 12
_LAST_OUTPUT = 5  # a command's output may end with a summary and a prompt's first line

# A report of a failure starts with it. Prose that only mentions one does not.
_LABELLED = cues.pattern(r"""
    \W{0,6} (?:
        (?:\w+(?<!ed)[ :]{1,2})? (?:error|fatal|panic|exception|err!) (?:\[\w+\]|[ ]\w*\d+)? [:!]
      | [\w.]*(?-i:Error|Exception)(?::|$) | (?-i:FAIL(?:ED)?|ERROR|CONFLICT|E:)(?:\s|$)
      | api[ ]error(?![ ](?-i:[a-z]{2})) )""")
# An agent's own prose may start with these too.
_SENTENCE = cues.pattern(r"""
    \W{0,6} (?:
        (?-i:[a-z]+[ ]error[ ]) | error[ ](?:from|during|running|while)
      | (?:cannot|could[ ]not|unable[ ]to|failed[ ]to)[ ] | invalid[ ](?:request|api[ ]key|model)
      | (?:\w+[ ]){0,2} (?:request|connection|authentication|login|stream|compaction)[ ]
          (?:failed|refused|timed[ ]out|error|disconnected)\b
      | command[ ](?:exited[ ]with[ ]code[ ][1-9]|failed) | unexpected[ ]status[ ][45]
      | [45]\d\d[ :]+(?:\{|bad|unauth|forbidden|too[ ]many|internal|service|overloaded)
      | (?:something[ ]went[ ]wrong|internal[ ]server[ ]error|too[ ]many[ ]requests|unauthorized)
      | (?:not[ ]logged[ ]in|please[ ]run[ ]/login|prompt[ ]is[ ]too[ ]long)
      | (?:\w+[ ]){0,2} (?:token|session|key)[ ](?:has[ ])?
          (?:expired|revoked|is[ ](?:missing|invalid))
    )""")
_LIMIT = cues.pattern(r"""
    \W{0,6} (?!I\b|.{0,30}\b(?:who|when|if)\b) (?:[\w'’-]+[ ]){0,3} (?:
        (?:hit|reached|exceeded|exhausted)[ ](?:your|the)[ ](?:[\w.-]+[ ]){0,3}
          (?:limit|quota|capacity)
      | (?:limit|quota|credits?|budget)[ ](?:reached|exceeded|exhausted)\b
      | balance[ ](?:is[ ])?too[ ]low | out[ ]of[ ](?:\w+[ ])?(?:credits|usage|quota)
      | insufficient[ _](?:credits?|balance|funds|quota) | no[ ]credits[ ](?:left|remaining)
    )""")
_CROSSED = cues.pattern(r"[ ]*[✗✘✕✖❌×][ ]+(?!you[ ]|.*(?:interrupt|cancel|reject|declin))\S")
_MENTION = cues.pattern(r"""
      \*\*\*[ ].{0,200}(?:error|stop) | \bfound[ ][1-9]\d*[ ]errors?
    | \b[1-9]\d*[ ](?:failed|failing|errors?[ ](?:in|generated))\b
    | command[ ]not[ ]found | :[ ]not[ ]found$ | no[ ]such[ ]file[ ]or | permission[ ]denied
    | segmentation[ ]fault | core[ ]dumped | ^killed$ | out[ ]of[ ]memory | unknown[ ]command
    | exit(?:ed[ ]with)?[ ](?:code|status)[ ]?:?[ ]?[1-9] | try[ ]again[ ]later
    | ^\W*(?:\w+[ ]){1,3}(?:failed|refused|aborted|rejected)(?:[;:.!]|$|[ ](?:with|to|after)\b)
    | \b(?:build|request|command|connection|compilation|authentication|login)[ ](?:failed|refused)
    | ^[\w./-]+:[ ] (?:[^:]{1,80}:[ ])?  # as Unix tools write it
        (?:can(?:not|'t)|could(?:[ ]not|n't)|unable|failed|invalid|missing|unknown|unrecogni[sz]ed
          | illegal | is[ ]a[ ]directory | not[ ]a | syntax[ ]error | \(\d+\)[ ])
    | ^[\w./-]+\.\w+:\d+:\d+:[ ](?!warning|note)  # as compilers write it
    | \binvalid[ ](?:request|api[ ]key)""")
_SUCCESS = cues.pattern(r"\b(?:passed|succe(?:ss|eded)\w*|completed?|done|finished|fixed|ok)\b")
_GOOD_NEWS = cues.pattern(r"\b(?:(?:is|are|was|now)[ ](?:fixed|resolved|gone)|pass(?:es|ed)?\b)")
_AFTERWORD = cues.pattern(r"[ ]+at[ ]|[ ]*(?:hint|help|note):")  # a stack, or advice
_TROUBLE = cues.pattern(
    r"error|fail|denied|refus|unable|can(?:no|.)t\b|blocked|limit|quota|timed[ ]out|fatal"
)


@cues.remembered
def is_report(line: str) -> bool:
    return bool(is_labelled(line) or (_SENTENCE.match(line) and not _GOOD_NEWS.search(line)))


def is_labelled(line: str) -> bool:
    """A report in a form that prose does not take."""
    return bool(_LABELLED.match(line) or _LIMIT.match(line))


def is_crossed_out(line: str) -> bool:
    return bool(_CROSSED.match(line))


def hints_at_one(line: str) -> bool:
    """Too little to call it a failure, and too much to be sure that it is none."""
    return bool(_TROUBLE.search(line))


def ending(output: Sequence[str], command: str | None = None) -> str | None:
    """The last line of a command's output that tells of a failure, unless success follows it.

    `command` is what was typed, if all of its output is here.
    """
    said = [line for line in output if not _AFTERWORD.match(line)]
    # A tool that fails early says so first, and then gives advice.
    early = said[:_LAST_OUTPUT] if command is not None and len(said) < _SHORT_OUTPUT else []
    # Few tools write under their own name unless they complain.
    name = (command or "").removeprefix("sudo ").partition(" ")[0]
    own = f"{name}: " if name not in ("", "make") else ()
    for line in reversed([*early[:1], *filter(is_labelled, early), *said[-_LAST_OUTPUT:]]):
        if is_report(line) or is_crossed_out(line) or _MENTION.search(line):
            return line
        if _SUCCESS.search(line):
            return None
        if line.startswith(own) and not ("warning" in line.lower() or "? " in line):
            return line
    return None
