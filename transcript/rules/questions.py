"""Questions that are asked on one line: `[y/N]`, a password, a field to fill in."""

import re
from collections.abc import Sequence

from transcript.rules import cues, wording
from transcript.rules.finding import Finding, Grade, Option, Question, QuestionKind, recognised_if

_LINES_BELOW = 5
_YES_OR_NO = cues.pattern(r"""
    (?P<choices> [\[(] (?:y|yes) (?:[ ]?[/,|]|[ ]or[ ]) [^\])]{1,60}+ \]? [\])]
      | [\[(] (?:n|no)/(?:y|yes) [\])] | (?<=\?[ ])[\[(][yn][\])] | [\[(][a-z]/[a-z][\])]
      | \[(?:ny|yn)[a-z]{0,4}\]
      | [\[(][a-z][\])][a-z] .{0,40}? [\[(][a-z][\])][a-z] .{0,80} [\]):?] )
    (?:[?:]?[ ]?(?:[\[(](?:\w{1,8}|[^\])]{0,30}\d[^\])]{0,20})[\])]|\d+s))?  # a default, or a timer
    [ ]?[?:>›»]* $""")
_NUMBERED_ANSWER = cues.pattern(r"[ ]*\d[.)][ ](?:yes|no)$")
_SPELLED_OUT = re.compile(r"([\[(])(\w)[\])]([\w' ]*\w)")  # as in (Y)es
_DEFAULT = re.compile(r"\[(\w+)\]\W*$")
_WORDS = {"y": "yes", "n": "no"}
_PASSWORD = cues.pattern(r"\b(?:pass(?:word|phrase|code)|pin)\b[^:]{0,80}:$")
_LOGIN = cues.pattern(r"\b(?:username|login|verification[ ]code)\b[^:]{0,80}:$")
_ANY_KEY = cues.pattern(
    r"\b(?:press|hit)[ ](?:any[ ]key|\W?(?:enter|return)\W?)[ ](?:to|or|when)[ ](?!send|submit)"
)
_FIELD = cues.pattern(r"""
    (?: [ ]*enter[ ].* | (?!\w+ing[ ]) (?:\S+[ ]){0,5} \S*[^\W\d]\S* )
    [:：] (?:[ ][\[(][^])]{1,30}[\])])? $
    | .*\w\?[ ][\[(]\w+[\])]$""")


def explicit(lines: Sequence[str], *, entered: bool) -> Finding | None:
    """A question that says how to answer it."""
    hint = lines[-1] if len(lines) > 1 and _hangs_under_a_field(*lines[-2:]) else ""
    lines = lines[:-1] if hint else lines
    for row in range(len(lines) - 1, max(-1, len(lines) - 2 - _LINES_BELOW), -1):
        if choices := _YES_OR_NO.search(lines[row]):
            options, selected = _letters(choices["choices"], lines[row])
            prompt = wording.of_line(lines[:row], lines[row])
            question = Question(prompt, options, selected, "letter")
            evidence = ("a question that lists its answers",)
            return Finding("waiting", lines[row], evidence, recognised_if(not entered), question)
        if not _may_follow(lines, row):
            break
    last = lines[-1]
    if _ANY_KEY.search(last):
        return asked(lines, "key", "a request to press a key", recognised_if(not entered))
    if entered:  # a password was given, and not echoed
        return None
    field = _is_a_field(last)
    if _PASSWORD.search(last) or (field and (names_a_secret(last) or "visibility" in hint)):
        return asked(lines, "password", "a request for a password", Grade.RECOGNISED)
    if field or _LOGIN.search(last):
        marked = cues.OPEN_FIELD.match(last) and not hint.startswith(">")
        return asked(lines, "line", "a field to fill in", recognised_if(marked))
    return None


def names_a_secret(prompt: str) -> bool:
    return bool(_PASSWORD.search(f"{prompt.partition(':')[0]}:")) or "[input is " in prompt


def _is_a_field(line: str) -> bool:
    """As inquirer draws one. Its older versions keep the mark, and put the answer at the end."""
    marked = cues.OPEN_FIELD.match(line) or (line.startswith("? ") and line[2].isupper())
    return bool(marked) and not line.endswith((" Yes", " No"))


def _hangs_under_a_field(field: str, line: str) -> bool:
    """A key hint, or a complaint about the last answer."""
    hangs = line.startswith(("> ", ">> ")) or cues.KEY_HINT.match(line.strip())
    return field.startswith("? ") and bool(hangs) and _is_a_field(field)


def _may_follow(lines: Sequence[str], row: int) -> bool:
    """Under such a question stand its answers, or a bare prompt. An agent's input box does not."""
    if prompt := cues.INPUT_PROMPT.match(lines[row]):
        return not prompt["typed"] and row == len(lines) - 1
    closes = cues.BORDER.match(lines[row]) and not cues.BORDER.match(lines[row - 1])
    return bool(closes or _NUMBERED_ANSWER.match(lines[row]))


def guessed(lines: Sequence[str], previous: str) -> Finding | None:
    """A last line that only looks like a question. `previous` was the last line a moment ago."""
    last = lines[-1]
    growing = bool(previous) and previous != last and last.startswith(previous)
    asks = last.endswith(("?", "？", " >")) and last[0] != " " and any(map(str.isalpha, last))
    if asks or (_FIELD.match(last) and not growing):
        return asked(lines, "line", "a last line that ends like a question")
    return None


def asked(
    lines: Sequence[str], kind: QuestionKind, evidence: str, grade: Grade = Grade.GUESSED
) -> Finding:
    prompt = lines[-1].strip().removeprefix("? ") if lines else f"It is waiting for a {kind}"
    if lines and (kind == "line" or not any(map(str.isalnum, prompt))):
        prompt = wording.of_line(lines[:-1], prompt)
    return Finding("waiting", prompt, (evidence,), grade, Question(prompt, kind=kind))


def _letters(choices: str, line: str) -> tuple[tuple[Option, ...], int | None]:
    """The answers, and the default: named in brackets, or the only one in capitals."""
    if spelled := _SPELLED_OUT.findall(choices):
        options = [Option((key + rest).lower(), key) for _, key, rest in spelled]
        defaults = [index for index, (bracket, _, _) in enumerate(spelled) if bracket == "["]
    else:
        keys = [key for key in re.split(r"[\s/,|\[\]()]+", choices) if key not in ("", "or")]
        keys = [*keys[0]] if len(keys) == 1 else keys  # as in [nyae]
        keys += [key for key in _WORDS if len(keys) == 1 and key != keys[0].lower()]
        # A capital marks the default, unless all are capitals or the letter comes in both cases.
        names = [key.lower() if key in "YN" and key.lower() not in keys else key for key in keys]
        typed = keys if choices.replace("or", "").isupper() else names
        options = [
            Option(_WORDS.get(name, name), key) for name, key in zip(names, typed, strict=True)
        ]
        defaults = [index for index, key in enumerate(keys[:2]) if key.isupper()]
    if named := _DEFAULT.search(line):
        defaults = [
            n
            for n, option in enumerate(options)
            if named[1].lower() in (option.label, option.key) or named[1] == option.key
        ]
    return tuple(options), defaults[0] if len(defaults) == 1 else None
