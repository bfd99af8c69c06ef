"""The usages in `tools.txt`, as patterns that end where the password starts."""

import re
from collections.abc import Iterator
from importlib.resources import files

_PARTS = {
    "...": r"(?:[^ |;&]{1,128}+[ ]++){0,16}?",
    "ARG": r"[^ |;&-][^ |;&]{0,127}+[ ]++",
}
_NAME = r"""["']?[\w.@+\\/-]{0,64}+"""


def usages() -> Iterator[tuple[str, str]]:
    """Each pattern, after the keywords of which a line must have one to match it."""
    for line in (files(__package__) / "tools.txt").read_text(encoding="utf-8").splitlines():
        if line and not line.startswith("#"):
            *words, last = line.split()
            prefix = _either(last.removesuffix("SECRET")).replace("NAME", _NAME)
            pattern = "".join(_PARTS.get(word) or rf"{_either(word)}[ ]++" for word in words)
            # A short name, such as `gh`, is inside too many words to make a good keyword.
            name = next(word for word in words if word not in _PARTS and len(word) > 2)
            keywords = name.replace("*", "").replace("|", " ")
            yield keywords, rf"(?<![\w-])(?-i:{pattern}{prefix})(?![-<|>])"


def _either(word: str) -> str:
    choices = "|".join(map(re.escape, word.split("|"))).replace(r"\*", r"[\w.-]{0,16}+")
    return f"(?:{choices})"
