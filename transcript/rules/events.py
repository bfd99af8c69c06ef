"""Things that were completed or went wrong, each in a short sentence."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from transcript.rules import cues, failures, prompts
from transcript.rules.finding import Finding

_MOST = 3
_CHARS = 80
_DONE = re.compile(
    r"[•●⏺✔✓]? *((?:Ran|Edited|Added|Deleted|Wrote|Created|Applied edit to|Commit) \S.*)"
)
_CALL = re.compile(r"[●⏺] (\w+)\((.+)\)$| *[✓←] +(\w+) +(\S.*)")
_VERBS = {"Bash": "Ran", "Shell": "Ran", "Write": "Wrote", "WriteFile": "Wrote"}
_VERBS |= {"Edit": "Edited", "Update": "Edited"}
_UNFINISHED = cues.pattern(r".*(?:…|reject|interrupt|error|denied)")
_TESTS = re.compile(
    r"(?:\W*|Tests: +)((?:\d+ (?:passed|failed|skipped|errors?)(?:, )?)+)(?: in |\d+ total|$)"
)


def on_screen(lines: Sequence[str], finding: Finding) -> tuple[str, ...]:
    """Oldest first."""
    found = list(_steps(cues.live(lines)))
    if finding.activity == "error":
        found.append(f"Failed: {finding.line.lstrip(' ⎿└■✕✗●⏺')}")
    return tuple(dict.fromkeys(cues.brief(event, _CHARS) for event in found))


def fresh(now: Sequence[str], before: Sequence[str]) -> tuple[str, ...]:
    return tuple(event for event in now if event not in before)[-_MOST:]


def _steps(lines: Sequence[str]) -> Iterator[str]:
    command = None
    for line, below in pairwise([*lines, ""]):
        if (done := _DONE.match(line)) and not line.startswith(" "):
            yield done[1]
        elif call := _CALL.match(line):
            tool, target = call[1] or call[3], call[2] or call[4]
            result = cues.DETAIL.match(below) and not _UNFINISHED.match(below)
            answered = result or "✓" in line or cues.DIFF.match(below)
            if tool in _VERBS and answered and not failures.is_report(below):
                yield f"{_VERBS[tool]} {target}"
        elif tests := _TESTS.match(line):
            yield f"Tests: {tests[1].rstrip(', ')}"
        elif prompt := prompts.SHELL_PROMPT.match(line):
            if command:  # the next prompt shows that it has ended
                yield f"Ran {command}"
            command = prompt["typed"]
