"""The marks that shells, prompts and agents have in common. No pattern here is one product's."""

import re

SHELLS = frozenset(
    ["sh", "bash", "zsh", "fish", "dash", "ash", "ksh", "csh", "tcsh", "nu", "pwsh", "xonsh"]
)
REMOTE_SHELLS = frozenset(["ssh", "mosh-client"])
# Editors, pagers and monitors: they fill the screen, and nothing waits on them.
VIEWERS = frozenset(
    ["vi", "vim", "nvim", "view", "nano", "emacs", "hx", "micro", "kak", "less", "more", "man"]
) | frozenset(["top", "htop", "btop", "atop", "tig", "lazygit", "k9s", "ranger", "mc", "ncdu"])


def _pattern(source: str) -> re.Pattern[str]:
    return re.compile(source, re.VERBOSE | re.IGNORECASE)


# Each prompt's `typed` group is what stands after it.
SHELL_PROMPT = _pattern(r"""
    (?:\^C)? (?:\([\w.-]+\)[ ])?
    (?: \S*@\S+ (?:[ ][^$\#%]{0,80}?)? [$\#%>] | \[[^]]{1,80}\][$\#%] | [\w.~/:-]{0,80}\$
      | (?:ba|z)?sh[\d.-]*[\#%] | [~/]\S*[ ]?[\#%>❯] | [a-z][\w.-]*% | [\#%]$ | PS[ ]\S+>
      | ➜[ ]+\S+(?:[ ]git:\S+)?(?:[ ]✗)? )
    (?:[ ]+(?P<typed>.*))? $""")
# Themes make prompts of any shape, so under a shell a sigil at either end is enough.
THEMED_PROMPT = _pattern(r"""
    (?: (?:[╰└]─*)?[❯➜λ$] | [╰└]─[ ─╯]*$ | .{0,120}(?:[$\#>❯»\ue0b0]|\D%)$ )
    (?:[ ]+(?P<typed>.*))? $""")
REPL_PROMPT = _pattern(r"""
    (?: >>> | \.\.\.$ | In[ ]\[\d+\]: | \((?:i?pdb|gdb|lldb)\) | \w+=[\#>]
      | [a-z][\w():.-]{1,30}(?:[ ]\[\S{1,40}\])?> )
    (?:[ ]+(?P<typed>.*))? $""")
INPUT_PROMPT = _pattern(r"""
    [ ]* (?:\[[^]]{1,60}\][^>]{0,12}|\([^)]{1,20}\))? (?:[>›❯→»λ]|[\U0001f300-\U0001faff✨]$)
    (?:[ ]+(?P<typed>.*))? $""")

YES_OR_NO = _pattern(r"""
    (?: [\[(] (?:y|yes) (?:[ ]?[/,|]|[ ]or[ ]) [^\])]{1,60}+ \]? [\])]
      | [\[(] (?:n|no)/(?:y|yes) [\])] | \?[ ][\[(][yn][\])]
      | [\[(]y[\])]es\b .{0,80} (?:[\])]|:) )
    (?:[ ]?[\[(]\w{1,8}[\])])? [ ]?[?:>›»]* $""")
ASKS_FOR_A_KEY = _pattern(r"""
      \b(?:pass(?:word|phrase|code)|pin|username|login|verification[ ]code)\b[^:]{0,80}: $
    | \b(?:press|hit)[ ](?:any[ ]key|\W?(?:enter|return)\W?)[ ](?:to|or|when)[ ](?!send|submit)""")
ASKS_LEAVE = _pattern(r"\b(?:permission|approval|confirmation)[ ](?:required|needed)|^allow\b")
CHOOSING_HINT = _pattern(r"""
      (?:enter|return|↵|⏎)(?:/\w+)?[ :]+(?:to[ ])?(?:confirm|select|choose|accept|approve)
    | (?:↑/?↓|up/down|arrow[ ]keys|j/k)[ :]+(?:to[ ])?(?:navigate|select|move|choose)
    | \(use[ ]arrow[ ]keys\) | \d:select""")
UNDER_A_MENU = _pattern(r"↑|\benter\b|\besc\b|waiting[ ]for[ ](?:user|you|confirm|approv)")
# As prompt libraries mark a question until it is answered.
OPEN_QUESTION = _pattern(r"[?◆][ ]+(?!for\b)\w")
FIELD = _pattern(r"""
    (?: [ ]*enter[ ].* | (?!\w+ing[ ]) (?:\S+[ ]){0,5} \S*[^\W\d]\S* )
    : (?:[ ][\[(][^])]{1,30}[\])])? $""")
OPTION = _pattern(r"""
    [ ]* (?P<cursor>[>›❯→▶▸●◉][ ]*)? (?P<number>\d{1,2}[.)]?[ ]+|\[\w\][ ]+)?
    (?P<radio>\([●○•*x ]\)[ ]+|[○◯][ ]+)? (?P<label>\S.*)""")
AGREES = _pattern(r"(?:\[\w\][ ]?)? (?:yes|allow|always|approve|accept|proceed|trust|run)\b")
DECLINES = _pattern(r"(?:\[\w\][ ]?)? (?:no|deny|reject|decline|cancel|skip|abort|don't)\b")

INTERRUPT_HINT = _pattern(r"""
      \b(?:esc(?:ape)?|ctrl[+-]c|\^c)\b (?:[ ](?:twice|again))? [ :]+ (?:to[ ])?
        (?:interr|cancel|stop|abort|\w*…)
    | [⟨<(\[]esc[⟩>)\]] | \(\d+[hms][\d hms]*[ ][•·]""")
QUIT_HINT = _pattern(r"ctrl[+-]d\b.{0,20}(?:exit|quit)")
SPINNER = _pattern(r"""
      ^[ ─╭]* (?:[⠁-⣿◐-◓◴-◷]{1,3}|[░▒▓█]{0,4}[░▒▓][░▒▓█]{0,4}) [ ]+\w
    | ^[ ]* (?:[✢✳✶✻✽∗][ ]\w|[·*][ ]\w+ing) [\w '-]{0,60} (?:…|\.\.\.)
    | ^[ ]* (?:\w+[ ]is[ ])? (?:working|thinking|generating|processing) (?:…|\.\.\.|$)""")

DETAIL = _pattern(r"[ ]*[└⎿↳☐☒☑◻◼]")  # it hangs from the line above
STACK_FRAME = _pattern(r"[ ]+at[ ]")
BORDER = _pattern(r"[ ]*[─━═╭╰┌└┏┗╹▀▄]{2}|[ ]*[╭╰]|-{3}$")
FOOTER = _pattern(r"""
      \b(?:ctrl|shift|alt|cmd)[+-]\w | \?[ ]for[ ] | [ ][·│][ ] | ^[ ]*~?/[\w.-] | ^[ ]*~(?:[ ]|$)
    | \bcontext\b.{0,12}\d | \d%[ ]context | \d%/\d | ⏵⏵ | \b\d[\d.]*k?[ ]tokens\b""")
KEY_HINT = _pattern(r"\b(?:ctrl|shift|alt)[+-](?!c\b)\w|\?[ ]for[ ]")
COLUMNS = _pattern(r"\S[ ]{2}\S")

FAILURE = _pattern(r"""
      ^\W{0,6} (?:\w+[ :]{1,2})? (?:error|fatal|panic|exception|err!) (?:\[\w+\]|[ ]\w*\d+)? [:!]
    | ^\W{0,6} [\w.]*(?-i:Error|Exception)(?::|$) | ^\W{0,6} (?-i:FAIL(?:ED)?|ERROR|E:)(?:\s|$)
    | ^[ ]*[✗✘✕✖❌×■](?!.*interrupted)[ ]\w | \*\*\*[ ].*(?:error|stop)
    | \b[1-9]\d*[ ](?:failed|failing|errors?[ ](?:in|generated))\b | \bfound[ ][1-9]\d*[ ]errors?
    | command[ ]not[ ]found | no[ ]such[ ]file[ ]or | permission[ ]denied | segmentation[ ]fault
    | core[ ]dumped | ^killed$ | exit(?:ed[ ]with)?[ ](?:code|status)[ ]?:?[ ]?[1-9]
    | \b(?:build|request|command|connection|compilation|authentication|login)[ ](?:failed|refused)
    | \binvalid[ ](?:request|api[ ]key) | try[ ]again[ ]later | unknown[ ]command
    | ^\W{0,6} (?:api[ ]error|(?-i:[a-z]+[ ]error[ ])|error[ ]from
        |(?:cannot|could[ ]not|unable[ ]to|failed[ ]to)[ ])
    | \b(?:hit|reached)[ ]your[ ](?:\w+[ ])?limit | balance[ ]is[ ]too[ ]low
    | \bout[ ]of[ ](?:credits|memory)
    | \b(?:rate|usage)[ ]limit[ ](?:reached|exceeded) | quota[ ]exceeded""")
SUCCESS = _pattern(r"\b(?:passed|succe(?:ss|eded)\w*|completed?|done|finished|fixed|ok)\b")
