"""What a secret looks like, and what comes before one."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from transcript.screen.redact import tools
from transcript.screen.redact.words import could_be_password, is_like_password, is_made_up

FLAGS = re.VERBOSE | re.IGNORECASE | re.ASCII


@dataclass(frozen=True, eq=False)
class Rule:
    """The secret is the pattern's group `secret`, or else the value that follows its match."""

    keywords: str  # the pattern is tried only on a line that has one of these, in either case
    source: str
    accepts: Callable[[str], bool] | None = None  # a test of the value, where the pattern is vague
    only_with: str = ""  # another pattern, which must be somewhere in the line

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        return re.compile(self.source, FLAGS)


# A key may follow an escape, such as the `\n` of a JSON string or the `%3D` of a URL.
WORD_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[0-9][0-9A-F])|(?<=\\u00[0-9a-f]{2}))"

SHORTEST_KEY = 15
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
      count|limit|length|len|size|ttl|usage|budget|timeout|expir\w{1,8}|type|name|file|path|dir
    | stdin|id|arn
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
BLOCK_KEYWORDS = f"{NAME_KEYWORDS} private data"
# These name harmless things as often as secrets.
_WEAK_NAME = r"""(?:
      key(?:[ _]?\d)? | (?<![a-z])(?:pass|pwd?|auth|creds?|pin|otp|sid|jwt|pat)
    | salt | pepper | (?<![a-z])sas | signature | (?:secret|token)[_-]?id
    | (?:secret|token|password|api[_-]?key)s | sess(?:ion)?[_-]?id | [_.-]sess(?:ion)? | cookie
)"""
_WEAK_KEYWORDS = f"{NAME_KEYWORDS} cred pin otp sid jwt pat sas salt pepper signature sess cookie"

# "Password" and "secret key" in other languages. A dot stands for a space.
_TRANSLATIONS = """
    passwort kennwort wachtwoord contraseña contrasena clave senha palavra.passe mot.de.passe mdp
    parola parolă hasło haslo heslo jelszó lozinka geslo lösenord losenord adgangskode passord
    salasana şifre sifre kata.sandi kata.laluan mật.khẩu κωδικός пароль парола 密码 密碼 口令 密钥
    密鑰 令牌 パスワード 暗証番号 비밀번호 암호 รหัสผ่าน पासवर्ड סיסמה كلمة.المرور كلمة.السر رمز.عبور
"""
_TRANSLATED = rf"(?<![a-z]) (?u:{'|'.join(_TRANSLATIONS.split())}) (?![a-z])"
_TRANSLATED_KEYWORDS = " ".join(max(word.split("."), key=len) for word in _TRANSLATIONS.split())
# What people choose themselves, and speak of in sentences.
PASSWORD = rf"(?: \bpass(?:word|phrase|code)\b | {_TRANSLATED} )"
PASSWORD_KEYWORDS = f"pass {_TRANSLATED_KEYWORDS}"

TYPE = r"(?:str|string|bytes|int|bool|final|optional|secretstr)\b[\w\[\]| ]{0,32}?"
_QUOTE = r"""(?:\\{0,3}["'`]|&quot;|%22)"""
_COMMA = r"[ ]*+,[ ]*+"
_ASSIGN = rf"""
    (?: {_QUOTE}(?:[ ]?\])? | [ ]\[[\w*]{{1,24}}\] | \*\* | [ ]string )? [ ]{{0,32}}+
    (?: :[ ]*+&?{TYPE}[ ]?= | => | [:?+]= | =(?!=) | [:：](?!:)(?:\*\*)? | <- | %3[AD]
      | \.{{2,32}}+: ) [ ]*+
"""
# The two fields of `{"name": "DB_PASSWORD", "value": "…"}`, in JSON, YAML, XML or a shell.
NAME_FIELD = rf"""
    (?:name|key|id|variable|set) (?:{_ASSIGN}|>|[ ])
    (?: {_QUOTE} [\w./:-]{{0,64}}? | [\w./-]{{0,64}}? ) {NAME} (?![a-z]) {_QUOTE}?
"""
VALUE_FIELD = (
    rf"(?: (?:value|content|default) {_ASSIGN} | --(?:value|body)[ ] | <(?:value|string)> )"
)
# "Is", in the languages above, and the rest of a clause up to it.
_IS = r"""(?: [ ](?:is|was|be|now|to|ist|lautet|es|est|é|è|er|är|jest|—):?[ ]
            | [:：=是为為は](?!//) | -> )"""
_CLAUSE = r"(?:[^\s;]{0,40}+(?<![.?!])[ ]){0,8}? [^\s:：=是为為は]{0,40}+"
# What code falls back on: `env.TOKEN || "…"`, `default="…"` or `token = getenv("X", "…")`.
_LITERAL = r"""[ ]*+ (?= ["'`] (?!(?-i:[A-Z]++_[A-Z_]++)\W) [^\s"'`]{1,256}+ ["'`] )"""
_OR = r"(?: \|\|=? | \?[?:]=? | [ ](?:or|else|//)[ ] | \)[ ]\{ | (?:_or|or_?else)\((?:\|_?\|)? )"
_DEFAULT = r"\bdefault (?:_?value)? [ ]?[(=:]?"
_SECOND_ARGUMENT = r"""\( [ ]*+ ["']\w{1,64}+["'] [ ]*+ ,"""
_FALLBACK = rf"""(?![a-z.]) (?: [^,;]{{0,64}}? {_OR} | [^;]{{0,64}}? {_DEFAULT}
                              | {_ASSIGN} [\w.]{{1,32}}+ {_SECOND_ARGUMENT} ) {_LITERAL}"""
_HAS_FALLBACK = rf"(?:{_OR}|{_DEFAULT}|{_SECOND_ARGUMENT}) {_LITERAL}"

_SHAPES = (
    # Up to the last `@`, because people do leave that character unescaped in a password.
    Rule(
        "@", r":\\?/\\?/ [^\s:/]{0,256}+ : (?!\d{1,5}[/?\#]) (?P<secret>\S{1,256}) @(?![^\w\[/%])"
    ),
    # The `@` is yet to be typed, or is on the next row.
    Rule("://", r":// [\w.-]{0,256}+ : (?!\d{1,5}\b|[$<{]) (?P<secret>[^\s/@]{6,256}+) $"),
    Rule("@", r":// (?P<secret>[\w-]{20,256}+) @"),
    Rule("@tcp( @unix(", r"(?<![\w.-]) [\w.-]{1,64}+ : (?P<secret>\S{1,256}) @(?:tcp|unix)\("),
    Rule(
        "jdbc:oracle sqlplus expdp impdp",
        r"""(?: thin: | (?:sqlplus|expdp|impdp) (?:[ ]-\w)? [ ] ) \w{1,64}+ /
            (?P<secret>[^\s@]{1,256})""",
    ),
    # A line of .pgpass, and a password's hash in htpasswd, shadow or a table.
    Rule(
        "*: 0: 1: 2: 3: 4: 5: 6: 7: 8: 9:",  # the end of the port
        r"""(?:^|["' ]) (?:[a-z*][\w.-]{0,255}+|[\d.]{7,15}+) : (?:\d{4,5}|\*)
            (?: :(?:[a-z_][\w.@-]{0,63}+|\*) ){2} : (?P<secret>[^\s"']++) (?:$|["'])""",
    ),
    Rule(
        "$1 $2 $5 $6 $y $apr1 $argon2 $scrypt $pbkdf2",
        r"""(?P<secret> \$(?:[156y]|2[abxy]|apr1|argon2(?:id?|d)|scrypt|pbkdf2[\w-]{0,8})\$
              [\w./$=,+-]{16,} )""",
    ),
    Rule(
        "values",
        r"'(?P<secret>[^']*+)'",
        is_made_up,
        only_with=rf"{NAME} [\w`\", ]{{0,256}}+ \) [ ]?values",  # an INSERT into a secret column
    ),
    Rule("/bot", r"/bot\d{6,12}: (?P<secret>[\w-]+)"),  # Telegram
    Rule("cdata", rf"{NAME} ><!\[CDATA\[ (?P<secret>[^\]]{{1,4096}}+)"),
    Rule("{sha} {ssha}", r"\{S?SHA\} (?P<secret>\S+)"),
    Rule(
        "private", r"BEGIN[ ][A-Z0-9 ]{0,24}PRIVATE[ ]KEY(?:[ ]BLOCK)?-{3,5} (?P<secret>[^-]{16,})"
    ),
    Rule(
        "cookie",
        r"""\bcookie \\?["']? [:,] [ ]? \\?["']?
            (?P<secret>[^\s="']{1,64}+= (?:[^\s"']|(?<=;)[ ]|(?<==)")+)""",
    ),
    Rule(
        "phrase mnemonic",
        r"""(?:(?:pass|seed.|recovery.)phrase|mnemonic) [ ]?[:=][ ]?
            (?P<secret>\w++ (?:[ ]\w++){2,})$""",
    ),
    Rule(
        "value",
        rf"""\bvalue {_ASSIGN} {_QUOTE} (?P<secret>[^"'\\]{{1,256}}+) {_QUOTE}
            ,?[ ]? {_QUOTE}? {NAME_FIELD}""",
    ),
)

_REDIS = r"""(?: (?: :\d{2,5} | \.sock | \b(?:redis|valkey) ) (?:\[\d++\])? (?:\(TX\))? >
               | \b(?:redis|valkey|keydb)-cli (?:[ ]++-[\w-]++(?:[ ]++[^\s-]\S*+)??){0,8}? )
             [ ]++"""

# These are also tried on a command that is written as a list, or over several rows.
COMMANDS = (
    *(Rule(keywords, pattern) for keywords, pattern in tools.usages()),
    Rule(
        "pass token secret key",
        r"""(?: --(?!no-|ask-|with-|use-) [a-z._-]{0,32}
                (?:pass(?:word|wd|phrase)?|token|secret(?:-string)?|-key|(?:api|auth)_?key)
              | (?<!\S)-(?:(?:src|dest)?(?:store|key)pass|passw(?:or)?d|token) )
            [ ]++ (?![-<|>]|id=)
        | \b(?:requirepass|masterauth) [ ]++ | -pass(?:in|out|word)?[ ]++pass:""",
    ),
    Rule(_WEAK_KEYWORDS, rf"(?<!\S) --? [a-z-]{{0,32}}? {_WEAK_NAME} [ ]++", is_made_up),
    Rule("--pat", r"--pat [ =] (?=[a-z\d]{20})"),
    # Redis, at its prompt or after its client. The user's name is optional.
    Rule(
        "auth",
        rf"""(?: {_REDIS} (?:hello[ ]\d[ ])? | ^(?:>[ ])? (?=(?-i:AUTH[ ]default[ ])) )
            auth [ ]++ (?:[^\s"']{{1,64}}+[ ]++(?![|;&\#>]|setname))?
            (?P<secret>"[^"]++"|'[^']++'|\S++)""",
    ),
    Rule("auth", r"""(?:\]|^) [ ]? "auth" [ ] (?:"[^"]{1,64}+"[ ])? (?=")"""),  # in its MONITOR
    Rule("migrate", r"\bmigrate [ ] .{1,256}? [ ] (?-i:AUTH|AUTH2[ ]\S{1,64}+) [ ]"),
    Rule("setuser", r"\bacl[ ]setuser (?:[ ]\S{1,64}+){1,16}? [ ]['\"]?> (?=\S)"),
    # Any other tool, where it is also given a user.
    Rule(
        "-u",
        r"""(?<!\S) (?:-u|--user(?:name)?) [ =]*+ ["']? [\w.@+\\-]{0,64}+
            (?: [%,:] | ["']? (?:[ ]++[^ |;&]{1,64}+){0,8}? [ ]++ -pw? [ ]++ )""",
        is_like_password,
    ),
    Rule(NAME_KEYWORDS, NAME + _FALLBACK, only_with=_HAS_FALLBACK),
    Rule(_WEAK_KEYWORDS, _WEAK_NAME + _FALLBACK, is_made_up, only_with=_HAS_FALLBACK),
)

_NAMES = (
    Rule(NAME_KEYWORDS, NAME + _ASSIGN),
    Rule(
        NAME_KEYWORDS,
        rf"""(?:^|[ ]) (?:env|setx?(?:[ ]-\w+)?|setenv|\#define|config[ ]set|configure[ ]set)
            [ ] [\w./:-]{{0,64}}?{NAME} [ ]++ (?!=|--)
        | (?:\w[ ]?\(|\bdefine) [ ]*+ {_QUOTE} [\w.-]{{0,40}}?{NAME} {_QUOTE} {_COMMA}
          (?=["']\S{{4}})
        | (?:set|with)_?{NAME} [ ]?\( [ ]*+ (?=["'])""",
    ),
    Rule(
        "</",
        rf"""(?: < [\w:.-]{{0,40}}?{NAME} (?:[ ][^<>]{{1,128}}+)? | {NAME_FIELD} )
             > (?=[^<]{{1,256}}+</)""",
    ),
    Rule("value content default --body <string>", rf"{NAME_FIELD} [^}}]{{0,80}}? {VALUE_FIELD}"),
    Rule(
        _TRANSLATED_KEYWORDS,
        rf"{_TRANSLATED} (?:_\w{{1,32}}+)? {_ASSIGN} (?=\S{{0,64}}?[a-z\d])",
    ),
    Rule(
        "password key=",
        r"""login [ ] \S{1,64}+ [ ] password [ ]++ | ^[ ]*+ (?-i:password) [ ]++ (?=\S++$)
        | password [ ] (?=') | [?&]key=""",
    ),
    Rule(
        "identified",
        r"identified[ ] (?:with[ ]\w{1,40}[ ])? (?:by|as)[ ] (?=[\"']|[^\s;]{1,256}+;)",
    ),
    Rule("sig", r"[?&;] (?:sig|[\w-]{0,16}signature) ="),
    Rule(
        "authorization bearer",
        rf"""authorization (?:{_ASSIGN}|{_QUOTE},[ ]?) (?:f?{_QUOTE})? (?:bearer|basic|token) [ ]++
        | \bbearer [ ]++ (?=[\w.~+/-]{{16}})""",
    ),
    Rule("->", rf'{NAME} [ ]++=[ ] (?:"[^"]{{0,256}}+"|null) [ ]->[ ]'),  # a Terraform plan
    Rule("securestring", r"convertto-securestring[ ] (?:-string[ ])? (?=[\"'])"),
    Rule(
        "echo printf",
        r"""\b(?:echo|printf)[ ](?:-n[ ])? (?= \S{1,256}+ [ ]?\| [^|]{0,128}?
            (?:--password-stdin|chpasswd|secret[ ]|sudo[ ]-S|--with-token) )""",
    ),
)

_SENTENCES = (
    # "The password for bob is swordfish." The value is quoted, or it ends the sentence.
    Rule(
        "pass",
        rf"""(?: \bpass(?:word|phrase|code)
                 (?: [ ](?:for|of|is|has|was|will) (?:[ ]{_CLAUSE})?? | [ ]\([^)]{{1,40}}+\) )?
                 (?: [ ](?:is|be|now|(?:set|reset|changed)[ ]to):? | : | [ ]-> )
               | \b(?:set|reset|changed?) [ ] (?:\w{{1,16}}+[ ]){{0,3}} password[ ]to
               | \b(?:with|and) [ ] (?:the[ ])? password )
            [ ]++ (?= ["'`*] | \S{{1,64}}+$ | \S{{1,64}}[.,][ ] )""",
        could_be_password,
    ),
    Rule(
        _TRANSLATED_KEYWORDS,
        rf"{_TRANSLATED} {_CLAUSE} [ ]? [:：是为為は] [ ]*+ (?=[!-~]{{1,64}}+(?:$|[，。]))",
        could_be_password,
    ),
    Rule(
        PASSWORD_KEYWORDS,
        rf"{PASSWORD} {_CLAUSE} [ ]? {_IS} [ ]*+ (?=[!-~]{{6}})",
        is_like_password,
    ),
    Rule(
        f"{NAME_KEYWORDS} login",
        rf"""{NAME} [ ] (?:for|of|generated|has|was) [ ] {_CLAUSE} [ ]? {_IS} [ ]*+
        | \b(?:credentials|login): [ ] \S{{1,64}}? [ ]?/[ ]?""",
        is_made_up,
        only_with=r"[ ](?:for|of|generated|has|was)[ ] | /",
    ),
    # Wherever it is in such a sentence, a long word with both cases and a digit or a symbol is one.
    Rule(
        PASSWORD_KEYWORDS,
        r"""(?<![\w!@\#$%^&+?~./\\=:<\[-])
            (?-i: (?=[^\sa-z]{0,63}+[a-z]) (?=[^\sA-Z]{0,63}+[A-Z]) ) (?=[a-z-]{0,63}+[\d@#$%&])
            (?P<secret> [a-z\d][a-z\d!@#$%^&+?~-]{8,63}+ ) (?![.:]?[\w/\\(\[=@-])""",
        could_be_password,
        only_with=rf"(?<![!-~]) {PASSWORD} (?![\w(=/-]|\.\w)",
    ),
)

_VAGUE = (
    (_WEAK_KEYWORDS, rf"{_WEAK_NAME} {_ASSIGN} \[?"),
    (
        _WEAK_KEYWORDS,
        rf"\( [ ]*+ {_QUOTE} [\w.-]{{0,40}}? {_WEAK_NAME} {_QUOTE} {_COMMA} (?=['\"])",
    ),
    ("login", r"(?-i:\bLOGIN) [ ] \S{1,64}+ [ ]"),  # IMAP
    (
        NAME_KEYWORDS,
        rf"""(?:{NAME}|^auth) {_QUOTE}?
        (?: [ ]++(?:is|was|to|set[ ]to|for[ ](?!user)\S{{1,64}}+):?[ ]
          | [ ]*+(?:[|│,(]|===?|->)[ ]*+ | [ ]++ )""",
    ),
    (
        "authorization",
        rf"authorization (?:{_ASSIGN}|{_QUOTE},[ ]?) {_QUOTE}? (?:[a-z-]{{2,24}}[ ]++)?",
    ),
    (
        "auth login credential getconnection",
        rf"""(?: (?:auth[ ]?=|auth|login|credentials?) [ ]?\( | getconnection\( [^,]{{1,256}}+ , )
            [ ]*+ (["'])[^"']{{1,64}}+\1 {_COMMA}""",
    ),
    # After a user's name, in a command or a protocol.
    ("-a", r"[ ]-a[ ] [\w.@\\-]{1,64}+ :"),
    ("@", r"(?<![\w.:/-]) [\w.-]{1,64}+ : (?=[^\s@/:]{6,256}+ @ [\w.-]{1,256}+ :\d)"),
    ("user auth", r"(?: \bnet[ ]user[ ] | /user: | add_user[ ] | (?-i:\bAUTH)[ ] ) \S{1,64}+ [ ]"),
    ("pass bearer vault", r"(?: ^pass | password[ ]\d | \bbearer,? | vault[ ]login ) [ ]"),
    ("true false", r"\b(?:TRUE|FALSE)[ ]++ \d{1,12}[ ]++ \S{1,64}+[ ]++"),  # a cookie jar
)

RULES = (*_SHAPES, *COMMANDS, *_NAMES, *_SENTENCES, *(Rule(*rule, is_made_up) for rule in _VAGUE))
