"""Secrets, found by shape or by the name that they are assigned to.

Every pattern is bounded or anchored, so that the time taken grows only with the text's length.
"""

import re

REDACTED = "[redacted]"

_SHAPE = re.compile(
    r"""(?<![A-Za-z0-9])(?:
      (?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}                    # AWS
    | (?:AIza|ya29\.|GOCSPX-|1//0)[\w.-]{20,}                # Google
    | sk-(?=[\w-]{0,40}?\w{12})[\w-]{20,}                    # OpenAI, Anthropic and their kin
    | (?:gh[pousr]_|github_pat_|glpat-)[\w-]{20,}            # GitHub, GitLab
    | (?:xox[abeprs]|xapp)-[\w-]{10,}                        # Slack
    | (?:hooks\.slack\.com/services|discord\.com/api/webhooks)/[\w/-]{20,}
    | (?:[sr]k_(?:live|test)|whsec)_\w{10,}                  # Stripe
    | (?:hf|npm|gsk|shpat|dop_v1)_[A-Za-z0-9]{30,}
    | (?:pypi-|xai-|hvs\.|tskey-|AGE-SECRET-KEY-)[\w-]{30,}
    | SG\.[\w-]{16,32}\.[\w-]{16,}                           # SendGrid
    | (?<![_-])eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*             # JSON Web Tokens
    )""",
    re.VERBOSE | re.ASCII,
)
# Up to the last `@`, because people do leave that character unescaped in a password.
_URL_PASSWORD = re.compile(
    r"(://[^\s:/@]{0,256}+:(?!\d{1,5}[/?#])|://(?=[\w-]{20,256}+@))\S{1,256}(?=@[\w\[])"
)
_NAME = r"""(?:
      (?: pass(?:word|wd|phrase) | secret | credentials? | token | (?-i:_KEY)
        | (?:api|access|private|signing|encryption|account|master|license|client|secret)[ _-]?key )
      (?:[_-][\w-]{0,32}+)?
    | (?<![a-z])(?:pass|auth)(?=["'=]) | [_-](?:pass|pwd|auth) | (?-i:[A-Z]PASS|;Pwd)
)"""
_TYPE = r"(?:str|string|bytes|int|bool|final|optional|secretstr)\b[\w\[\]| ]{0,32}?"
# What follows `name:` in a message is often a status, which the verdict may turn on.
_STATUS = r"""(?:
    none|null|true|false|fail(?:ed|ure)?|error|passed|ok|not|no|expired|invalid|missing|exit
)"""
_VALUE = rf"""
    (?!\[redacted\] | [\[(]?y(?:es)?/no?\b | (?:{_TYPE}|{_STATUS})(?![^\s,;)]))
    (?: "(?:[^"\\]|\\.){{1,4096}}+" | '[^']{{1,4096}}+' | \S+ )
"""
_ASSIGNED = re.compile(
    rf"""(
      {_NAME} (?:\\?["']\]?|[ ]\[[\w*]{{1,24}}\]|\*\*)? [ ]{{0,32}}+
        (?: :[ ]*+{_TYPE}[ ]?= | => | := | =(?!=) | :(?!:)(?:\*\*)? ) [ ]*+
    | --[a-z-]{{0,24}}(?:password|token|secret|-key) [ ]++ (?!-)
    | (?:^|[ ]) (?:env|set(?:[ ]-\w+)?) [ ] \w{{0,40}}{_NAME} [ ]++
    | login [ ] \S{{1,64}}+ [ ] password [ ]++
    | (?:password|identified[ ]by) [ ] (?=')
    | <(?:password|secret|token)> | [?&](?:key|sig)= | sshpass[ ]-p[ ]?
    | authorization ["']? : [ ]*+ ["']? (?:bearer|basic|token) [ ]++
    | \bbearer [ ]++ (?=[\w.~+/-]{{16}}) | \bcookie:[ ](?=\S{{1,64}}=)
    | [ ](?:-u|--user) [ =] ["']? [\w.@-]{{1,64}}+ : (?!\d+\b)
    ) {_VALUE}""",
    re.VERBOSE | re.IGNORECASE,
)
# Elsewhere these short flags mean a port or a parent, so they count only after these commands.
_WORDS = r"(?:[ ]++[^ |;&]{1,128}+){0,16}?[ ]++"
_SHORT_FLAG = re.compile(
    rf"""(
      \b(?:mysql|mariadb)[\w-]{{0,16}}+ {_WORDS} -p
    | \b(?:(?:docker|podman|registry|az|oc)[ ]login|mongo(?:sh|dump|restore)) {_WORDS} -p[ ]++(?!-)
    | \bredis-cli {_WORDS} -a[ ]++
    ) {_VALUE}""",
    re.VERBOSE,
)
_HINT = re.compile(r"pass|secret|credential|pwd|auth|token|key|bearer|-u|sig=|cookie|identified")

_KEY_EDGE = re.compile(r"-{3,5} ?(BEGIN|END) [A-Z0-9 ]{0,24}PRIVATE KEY(?: BLOCK)? ?-{3,5}")
_KEY_ON_ONE_LINE = re.compile(r"(BEGIN [A-Z0-9 ]{0,24}PRIVATE KEY(?: BLOCK)?-{3,5})[^-]{16,}")
# A full row of a key whose header is out of sight. Hex digests, having one case, are spared.
_KEY_ROW = re.compile(r"(?<![\w+/])(?=[+/0-9A-Z]*+[a-z])(?=[+/0-9a-z]*+[A-Z])[A-Za-z0-9+/]{64,76}$")
_KEY_PART = re.compile(r"[\s\d+>\"'-]{0,16}[A-Za-z0-9+/=]+(?:\\n)?[\"',]{0,2}")


def redact(line: str) -> str:
    line = _SHAPE.sub(REDACTED, line)
    if "://" in line:
        line = _URL_PASSWORD.sub(rf"\1{REDACTED}", line)
    if "PRIVATE KEY" in line:
        line = _KEY_ON_ONE_LINE.sub(rf"\1{REDACTED}", line)
    if _HINT.search(line.lower()):
        line = _ASSIGNED.sub(rf"\1{REDACTED}", line)
    if " -p" in line or " -a " in line:
        line = _SHORT_FLAG.sub(rf"\1{REDACTED}", line)
    row = _KEY_ROW.search(line, max(0, len(line) - 76))
    return line[: row.start()] + REDACTED if row and not _is_words(row[0]) else line


def redact_across_lines(lines: list[str]) -> list[str]:
    """Redact the rows after a private key's header and before its footer.

    Either edge may be off screen, so each is followed only while the rows look like a key's:
    a header quoted in source code must not hide the rest of the pane.
    """
    if "PRIVATE KEY" not in "\n".join(lines):
        return lines
    lines = list(lines)
    for number, line in enumerate(lines):
        if edge := _KEY_EDGE.search(line):
            step = 1 if edge[1] == "BEGIN" else -1
            row = number + step
            while 0 <= row < len(lines) and _inside_key(lines[row]):
                lines[row] = lines[row] and REDACTED
                row += step
    return lines


def _inside_key(line: str) -> bool:
    header = line.lstrip().startswith(("Proc-Type:", "DEK-Info:", "Version:", "Comment:"))
    return not line or header or line.endswith(REDACTED) or bool(_KEY_PART.fullmatch(line))


def _is_words(text: str) -> bool:
    """A long path or name. Nearly half of a key's characters are capitals."""
    return sum(map(str.isupper, text)) < len(text) / 5
