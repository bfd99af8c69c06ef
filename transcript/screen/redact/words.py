"""Telling keys and passwords from words, names and paths."""

import re

# Where a name would start its next word. About half of a random key's characters are at one.
_BREAK = re.compile(r"[a-z](?=[A-Z0-9])|[A-Z](?=[0-9])|[0-9](?=[A-Za-z])|[A-Z](?=[A-Z][a-z])")
_SYLLABLES = re.compile(r"(?=[A-Za-z][a-z]{2})(?:[AEIOUaeiou]|[A-Za-z][a-z]?[aeiouy])[a-z]*+")
_MADE_UP = re.compile(
    r"""  (?<![A-Za-z0-9]) (?=[0-9]*+[A-Za-z]) (?=[A-Za-z]*+[0-9]) [A-Za-z0-9]{6}  # hunter2
        | ^ (?=[^a-z]*+[a-z]) (?=[^A-Z]*+[A-Z]) [^\d/]*+ \d [^/]*+ $               # Blue-Fox-42
        | [A-Za-z0-9] [!#$%^*]{1,4} [A-Za-z0-9]
        | [b-df-hj-np-tv-xzB-DF-HJ-NP-TV-XZ]{6}""",
    re.VERBOSE,
)
FILE_ENDING = r"""\.(?:
    [cm]?js|[jt]sx?|css|map|html|wasm|woff2?|ttf|svg|png|jpe?g|webp|json|ya?ml|toml|txt|md|py|pem
)(?![\w-])"""
_NAME = re.compile(
    rf"""  [~.]{{0,2}}/\.?[a-z]+/ | \w+:// | [$<{{(\[-] | [\w.]++[(\[]  # a path, a flag or code
         | \d{{4}}-?\d\d-?\d\d(?:T|$) | [\w.+-]++@[\w-]++\.[a-z]{{2}}     # a date or an address
         | [\w/@.~-]+ {FILE_ENDING}
         | (?:[a-z.]++/)? [a-z]++ (?:-[a-z\d]++)* -[b-df-hj-np-tv-xz24-9]{{5}} $  # a pod""",
    re.VERBOSE,
)
# What a sentence says of a password, as in "the password is incorrect".
_DESCRIPTION = re.compile(
    r"""  [A-Z]++(?:_[A-Z]++)++ | \W++ | \w++-[a-z]+ed
        | [A-Za-z][a-z\d-]* (?:ed|ing|ble|ive|ly|ory|ary|[ae]nt|al|less|where|tion|ity)
        | (?:in|un)?(?:correct|valid|secure|known|safe) | hidden | strong | simple | unique
        | plaintext | public | private | broken | shorter | longer | undefined""",
    re.VERBOSE,
)
_LETTER_AND_MORE = re.compile(r"(?=.*[A-Za-z]).*[\d!@#$%&]")
_SHORTEST_PASSWORD = 6


def is_scrambled(text: str) -> bool:
    """Letters, cases and digits alternate as they do in base64 or hex, and spell little."""
    spelled = sum(map(len, _SYLLABLES.findall(text)))
    # Fitted to generated keys against the long names in Python packages and C headers.
    return len(_BREAK.findall(text)) >= 0.12 * len(text) + 0.3 * spelled


def is_random(text: str) -> bool:
    """Scrambled, and in both cases. Commit ids, digests and UUIDs have only one."""
    if text.islower():
        return False
    rarer_case = min(sum(map(str.isupper, text)), sum(map(str.islower, text)))
    return rarer_case >= len(text) / 10 and is_scrambled(text)


def is_name(word: str) -> bool:
    """A path, a file, a pod, a date or code, any of which may have a random part."""
    return bool(_NAME.match(word))


def is_made_up(word: str) -> bool:
    """Like a key or a password such as `hunter2`, and unlike any word or name."""
    if len(word) < _SHORTEST_PASSWORD or not (_MADE_UP.search(word) or is_random(word)):
        return False
    return not is_name(word) and "://" not in word


def could_be_password(word: str) -> bool:
    """Even a plain word could, such as `swordfish`, unless it describes one."""
    return len(word) >= _SHORTEST_PASSWORD and not (is_name(word) or _DESCRIPTION.fullmatch(word))


def is_like_password(word: str) -> bool:
    """Made up, or words with a digit or a symbol added, as people choose: `blue-fox-42`."""
    return is_made_up(word) or (bool(_LETTER_AND_MORE.match(word)) and could_be_password(word))
