"""What a secret looks like, and what comes before one."""

import re
from typing import NamedTuple


class Rule(NamedTuple):
    """The pattern is tried only on a line that has one of the keywords, in either case."""

    keywords: tuple[str, ...]
    pattern: re.Pattern[str]


def _rule(keywords: str, pattern: str) -> Rule:
    return Rule(tuple(keywords.split()), re.compile(pattern, re.VERBOSE | re.IGNORECASE | re.ASCII))


# A key may follow an escape, such as the `\n` of a JSON string or the `%3D` of a URL.
WORD_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[0-9][0-9A-F])|(?<=\\u00[0-9a-f]{2}))"

VENDOR_KEY = re.compile(
    rf"""{WORD_START} (?:
      (?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{{16}}                     # AWS
    | (?:AIza|ya29\.|GOCSPX-|1//0)[\w.-]{{20,}}                 # Google
    | sk-(?=[\w-]{{0,40}}?\w{{12}})[\w-]{{20,}}                 # OpenAI, Anthropic and their kin
    | (?:gh[pousr]_|github_pat_|gl(?:pat|rt|dt|ptt)-)[\w-]{{20,}}  # GitHub, GitLab
    | (?:xox[abeprs]|xapp)-[\w-]{{10,}}                         # Slack
    | (?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks)/[\w/-]{{20,}}
    | (?:[sr]k_(?:live|test)|whsec)_\w{{10,}}                   # Stripe
    | (?:hf|npm|gsk|shp(?:at|ca|pa|ss)|do[opr]_v1|sbp|r8|lin_api|rubygems)_[A-Za-z0-9]{{30,}}
    | (?:pypi-|xai-|pplx-|hv[sb]\.|tskey-|dckr_pat_|xkeysib-|PMAK-|AGE-SECRET-KEY-)[\w-]{{27,}}
    | (?:dapi|key-|SK)[0-9a-f]{{32}}\b                          # Databricks, Mailgun, Twilio
    | SG\.[\w-]{{16,32}}\.[\w-]{{16,}}                          # SendGrid
    | (?<![_-])eyJ[\w-]{{8,}}+\.[\w-]{{8,}}+\.[\w-]*            # JSON Web Tokens
    )""",
    re.VERBOSE | re.ASCII,
)

# What makes a name a secret's. It may go on, as `TOKEN_PROD` does, unless to describe the secret.
_DESCRIPTION = r"""(?:
    count|limit|length|len|size|ttl|usage|budget|timeout|expir\w{1,8}|type|name|file|path|dir|stdin
)(?![a-z0-9])"""
NAME = rf"""(?:
      (?: pass(?:wor[dt]|wd|phrase|code) | secret | credentials? | token | (?-i:_KEY)
        | (?: api|access|private|priv|signing|encryption|account|master|license|client|secret
            | subscription|auth|shared ) [ _.-]?key )
      (?: string|value|hash|\d\d? )?
      (?: [_-] (?!(?:[\w-]{{0,24}}?[_-])?{_DESCRIPTION}) [\w-]{{0,32}}+ )?
    | (?<![a-z])(?:pass|auth|psk)(?=\\?["'=]) | [_.-](?:pass|pwd|pw|auth|psk)
    | (?-i: [A-Z]PASS | [a-z](?:Pass|Pwd) | (?:bind|root)pw | ;[ ]?(?:Pwd|PWD|pwd) )
)"""
NAME_KEYWORDS = "pass secret credential token key auth psk pw"
# These name harmless things as often as secrets.
_WEAK_NAME = r"""(?:
      key(?:[ _]?\d)? | (?<![a-z])(?:pass|pwd?|auth|creds?|pin|otp|sid|jwt|pat)
    | salt | pepper | signature
    | (?:secret|token|password|api[_-]?key)s | sess(?:ion)?[_-]?id | [_.-]sess(?:ion)? | cookie
)"""
_WEAK_KEYWORDS = f"{NAME_KEYWORDS} cred pin otp sid jwt pat salt pepper signature sess cookie"

TYPE = r"(?:str|string|bytes|int|bool|final|optional|secretstr)\b[\w\[\]| ]{0,32}?"
_QUOTE = r"""(?:\\{0,3}["'`]|&quot;|%22)"""
_ASSIGN = rf"""
    (?: {_QUOTE}\]? | [ ]\[[\w*]{{1,24}}\] | \*\* | [ ]string )? [ ]{{0,32}}+
    (?: :[ ]*+&?{TYPE}[ ]?= | => | [:?+]= | =(?!=) | :(?!:)(?:\*\*)? | <- | %3[AD]
      | \.{{2,32}}+: ) [ ]*+
"""
# The two fields of `{"name": "DB_PASSWORD", "value": "…"}`, in JSON, YAML, XML or a shell.
NAME_FIELD = rf"""
    (?:name|key|id|variable|set) (?:{_ASSIGN}|>|[ ])
    {_QUOTE}? [\w./:-]{{0,64}}? {NAME} (?![a-z]) {_QUOTE}?
"""
VALUE_FIELD = (
    rf"(?: (?:value|content|default) {_ASSIGN} | --(?:value|body)[ ] | <(?:value|string)> )"
)
_WORDS = r"(?:[ ]++[^ |;&]{1,128}+){0,16}?[ ]++"

SECRET_INSERT = re.compile(rf"{NAME} [\w`\", ]{{0,256}}+ \) [ ]?values", re.VERBOSE | re.IGNORECASE)

# The secret is group 1.
SHAPES = (
    # Up to the last `@`, because people do leave that character unescaped in a password.
    _rule("@", r":\\?/\\?/ [^\s:/]{0,256}+ : (?!\d{1,5}[/?\#]) (\S{1,256}) @(?![^\w\[/%])"),
    # The `@` is yet to be typed, or is on the next row.
    _rule("://", r":// [\w.-]{0,256}+ : (?!\d{1,5}\b|[$<{]) ([^\s/@]{6,256}+) $"),
    _rule("@", r":// ([\w-]{20,256}+) @"),
    _rule("@tcp( @unix(", r"(?<![\w.-]) [\w.-]{1,64}+ : (\S{1,256}) @(?:tcp|unix)\("),
    _rule(
        "jdbc:oracle sqlplus expdp impdp",
        r"(?: thin: | (?:sqlplus|expdp|impdp) (?:[ ]-\w)? [ ] ) \w{1,64}+ / ([^\s@]{1,256})",
    ),
    # A line of .pgpass, and a password's hash in htpasswd, shadow or a table.
    _rule(
        ":",
        r"""(?:^|["' ]) (?:[a-z*][\w.-]{0,255}+|[\d.]{7,15}+) : (?:\d{4,5}|\*)
            (?: :(?:[a-z_][\w.@-]{0,63}+|\*) ){2} : ([^\s"']++) (?:$|["'])""",
    ),
    _rule(
        "$",
        r"""( \$(?:[156y]|2[abxy]|apr1|argon2(?:id?|d)|scrypt|pbkdf2[\w-]{0,8})\$
              [\w./$=,+-]{16,} )""",
    ),
    _rule("/bot", r"/bot\d{6,12}: ([\w-]+)"),  # Telegram
    _rule("cdata", rf"{NAME} ><!\[CDATA\[ ([^\]]{{1,4096}}+)"),
    _rule("{sha} {ssha}", r"\{S?SHA\} (\S+)"),
    _rule("private", r"BEGIN[ ][A-Z0-9 ]{0,24}PRIVATE[ ]KEY(?:[ ]BLOCK)?-{3,5} ([^-]{16,})"),
    _rule(
        "cookie",
        r"""\bcookie \\?["']? [:,] [ ]? \\?["']?
            ([^\s="']{1,64}+= (?:[^\s"']|(?<=;)[ ]|(?<==)")+)""",
    ),
    _rule(
        "phrase mnemonic",
        r"(?:(?:pass|seed.|recovery.)phrase|mnemonic) [ ]?[:=][ ]? (\w++ (?:[ ]\w++){2,})$",
    ),
    _rule(
        "value",
        rf"""\bvalue {_ASSIGN} {_QUOTE} ([^"'\\]{{1,256}}+) {_QUOTE}
            ,?[ ]? {_QUOTE}? {NAME_FIELD}""",
    ),
)

# The secret is whatever value follows.
LEADS = (
    _rule(
        NAME_KEYWORDS,
        rf"""{NAME} {_ASSIGN}
        | (?:^|[ ]) (?:env|setx?(?:[ ]-\w+)?|setenv|\#define|config[ ]set|configure[ ]set)
            [ ] [\w./:-]{{0,64}}?{NAME} [ ]++ (?!=|--)
        | \w\( {_QUOTE} [\w.-]{{0,40}}?{NAME} {_QUOTE} ,[ ]? (?=["']\S{{4}})
        | < [\w:.-]{{0,40}}?{NAME} (?:[ ][^<>]{{1,128}}+)? > (?=[^<]{{1,256}}</)
        | (?:set|with)_?{NAME} \( (?=["'])
        | {NAME_FIELD} (?: > (?=[^<]{{1,256}}</) | [^}}]{{0,80}}? {VALUE_FIELD} )""",
    ),
    _rule(
        "pass token secret key",
        r"""(?: --[a-z-]{0,24}(?:pass(?:word|wd|phrase)?|token|secret(?:-string)?|-key|apikey)
              | [ ]-(?:(?:store|key)pass|password|token) ) [ ]++ (?![-<|>])
        | login [ ] \S{1,64}+ [ ] password [ ]++ | ^[ ]*+ (?-i:password) [ ]++ (?=\S++$)
        | \b(?:requirepass|masterauth) [ ]++ | password [ ] (?=') | sshpass[ ]-p[ ]?
        | -pass(?:in|out)?[ ]pass: | [?&]key=""",
    ),
    _rule(
        "identified",
        r"identified[ ] (?:with[ ]\w{1,40}[ ])? (?:by|as)[ ] (?=[\"']|[^\s;]{1,256}+;)",
    ),
    _rule("sig", r"[?&;] (?:sig|[\w-]{0,16}signature) ="),
    _rule(
        "authorization bearer",
        rf"""authorization (?:{_ASSIGN}|{_QUOTE},[ ]?) (?:f?{_QUOTE})? (?:bearer|basic|token) [ ]++
        | \bbearer [ ]++ (?=[\w.~+/-]{{16}})""",
    ),
    _rule("-u", r"""[ ](?:-u[ ]?|--(?:proxy-)?user[ =]) ["']? [\w.@+-]{0,64}+ : (?!\d+\b|//|\$)"""),
    # Elsewhere these short flags mean a port or a parent, so they count only after these commands.
    _rule("mysql mariadb 7z", rf"\b(?:mysql|mariadb|7z)[\w-]{{0,16}}+ {_WORDS} (?-i:-p)"),
    _rule(
        "login mongo",
        rf"(?:\w[ ]login | \bmongo(?:sh|dump|restore|export|import)) {_WORDS} -p[ ]++(?!-)",
    ),
    _rule("->", rf'{NAME} [ ]++=[ ] (?:"[^"]{{0,256}}+"|null) [ ]->[ ]'),  # a Terraform plan
    _rule("securestring", r"convertto-securestring[ ] (?:-string[ ])? (?=[\"'])"),
    _rule("redis-cli", rf"\bredis-cli {_WORDS} -a[ ]++"),
    _rule("ldap", rf"\bldap[a-z]{{3,8}} {_WORDS} (?-i:-w)[ ]++"),
    _rule(
        "sqlcmd zip mosquitto", rf"\b(?:sqlcmd|zip|unzip|mosquitto_[ps]ub) {_WORDS} (?-i:-P)[ ]++"
    ),
    _rule("htpasswd", r"\bhtpasswd (?:[ ]-\w{1,8}+){1,3} (?:[ ]\S{1,128}+){1,2} [ ](?=[^\s|>]++$)"),
    _rule(
        "echo printf",
        r"""\b(?:echo|printf)[ ](?:-n[ ])? (?= \S{1,256}+ [ ]?\| [^|]{0,128}?
            (?:--password-stdin|chpasswd|secret[ ]|sudo[ ]-S|--with-token) )""",
    ),
)

# The value that follows is a secret if it looks made up.
WEAK_LEADS = (
    _rule(_WEAK_KEYWORDS, rf"{_WEAK_NAME} {_ASSIGN} \[?"),
    _rule(
        NAME_KEYWORDS,
        rf"""(?:{NAME}|^auth) {_QUOTE}?
        (?: [ ]++(?:is|was|to|set[ ]to|for[ ]\S{{1,64}}+(?:[ ]is)?):?[ ]
          | [ ]*+(?:[|│,(]|===?|->)[ ]*+ | [ ]++ )""",
    ),
    _rule(
        "authorization",
        rf"authorization (?:{_ASSIGN}|{_QUOTE},[ ]?) {_QUOTE}? (?:[a-z-]{{2,24}}[ ]++)?",
    ),
    _rule(
        "auth login credential getconnection",
        r"""(?: (?:auth[ ]?=[ ]?|auth|login|credentials?) \( | getconnection\( [^,]{1,256}+ ,[ ]? )
            (["'])[^"']{1,64}+\1 ,[ ]?""",
    ),
    # After a user's name, in a command or a protocol.
    _rule("-u -a", r"[ ]-[ua][ ] [\w.@\\-]{1,64}+ [%,:]"),
    _rule("@", r"(?<![\w.:/-]) [\w.-]{1,64}+ : (?=[^\s@/:]{6,256}+ @ [\w.-]{1,256}+ :\d)"),
    _rule("user auth", r"(?: \bnet[ ]user | add_user | (?-i:\bAUTH) ) [ ] \S{1,64}+ [ ]"),
    _rule("pass bearer vault", r"(?: ^pass | password[ ]\d | \bbearer,? | vault[ ]login ) [ ]"),
    _rule("true false", r"\b(?:TRUE|FALSE)[ ]++ \d{1,12}[ ]++ \S{1,64}+[ ]++"),  # a cookie jar
)
