"""Twinkling dots and stars, which some programs scatter over their blank cells."""

import re

_SPECKS = "⠁⠂⠄⠈⠐⠠⡀⢀⋆✧˚˙⁺₊"
# Beside a fuller braille cell, a dot is part of a picture or a spinner.
_SPECK = re.compile(rf"(?<![⠀-⣿])[{_SPECKS}]++(?![⠀-⣿])")
_SPINNER = re.compile(rf" *+[{_SPECKS}] \w[^{_SPECKS}]*+")
# These also serve as bullets and separators, so they are decoration only with no text after them.
_STARS = "✦·∙ "


def without_twinkles(line: str) -> str:
    if line.isascii() or _SPINNER.fullmatch(line):
        return line
    line = _SPECK.sub(lambda specks: " " * len(specks[0]), line)
    text = line.rstrip(_STARS)
    return text if not text or line.startswith("  ", len(text)) else line
