"""Escapes, control characters and decoration: what they meant, and how to be rid of them."""

import re
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter

_ESCAPE = re.compile(
    r"""
      (?:\x1b\[|\x9b) [0-?]*+ [ -/]*+ [@-~]?             # cursor and colour
    | \x1b[\]PX^_] [^\x07\x1b\x9c]*+ (?:[\x07\x9c]|\x1b\\)  # titles, links and other strings
    | \x1b [ -/]*+ [0-~]?
    """,
    re.VERBOSE,
)
_OVERSTRUCK = re.compile(r"[^\x08]\x08")
_SPACE = re.compile(
    r"[\t\x0b\x0c\x1c-\x1f\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]"
)
# Controls, zero-width and direction marks, lone surrogates, and the invisible tag alphabet.
_INVISIBLE = re.compile(
    r"[\x00-\x1f\x7f-\x9f\xad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufeff\ud800-\udfff"
    r"\U000e0000-\U000e007f]"
)
_UNSAFE = re.compile(rf"(?![\t\x1b\x07]){_INVISIBLE.pattern}|[\u2028\u2029]")
_LINK = re.compile(
    r"\x1b\]8;[^;\x07\x1b]*+;([^\x07\x1b]++)(?:\x07|\x1b\\)"
    r"((?:[^\x1b]|\x1b\[)*+)\x1b\]8;;(?:\x07|\x1b\\)"
)
_TEXT = re.compile(r"\S(?:.*\S)?")
_STYLE = re.compile(r"\x1b\[([0-9;:]{0,64})m")
_COLOUR_ARGUMENTS = re.compile(r"\b[345]8;(?:5;\d*|2;\d*;\d*;\d*)")
_CODE = re.compile(rf"({_COLOUR_ARGUMENTS.pattern}|[^;]*);")
_BACKGROUND = re.compile(r"(?:4|10)\d\b")
# Some programs draw their cursor over a placeholder's first letter, which is then not dim.
_EMPTY_PROMPT = re.compile(r"([ │┃]*[>›❯→»$] +)(\w?)")
# Between SO and SI, letters stand for lines. A capture that ends in such lines has no last SI.
_SHIFTED = re.compile(r"\x0e(?:[^\x0e\x0f]*+\x0f|(?:[j-nqt-x\s]|\x1b\[[\d;:]*+m)*+\Z)")
_LETTER_OR_STYLE = re.compile(r"\x1b\[[\d;:]*+m|[`a-z~]")
_DRAWN = dict(zip("`afgjklmnopqrstuvwx~", "◆▒°±┘┐┌└┼─────├┤┴┬│·", strict=True))
# Some programs scatter twinkling dots and stars over their blank cells.
_SPECKS = "⠁⠂⠄⠈⠐⠠⡀⢀⋆✧˚˙⁺₊"
# Beside a fuller braille cell, a dot is part of a picture or a spinner.
_SPECK = re.compile(rf"(?<![⠀-⣿])[{_SPECKS}]++(?![⠀-⣿])")
_SPINNER = re.compile(rf" *+[{_SPECKS}] \w[^{_SPECKS}]*+")
# These also serve as bullets and separators, so they are decoration only with no text after them.
_STARS = "✦·∙ "


def draw_lines(text: str) -> str:
    """Turn the terminal's line-drawing alphabet into the lines that it shows: `lqqk` is `┌──┐`."""

    def drawn(run: re.Match[str]) -> str:
        return _LETTER_OR_STYLE.sub(lambda found: _DRAWN.get(found[0], found[0]), run[0])

    return _SHIFTED.sub(drawn, text) if "\x0e" in text else text


def printable(line: str) -> str:
    """What a terminal would leave of one line. The result is safe to print."""
    if line.isprintable():
        return line
    line = _ESCAPE.sub("", line).rstrip("\r").rpartition("\r")[2]
    return _INVISIBLE.sub("", _SPACE.sub(" ", _OVERSTRUCK.sub("", line)))


def without_invisibles(line: str) -> str:
    """All that can be stored, and that cannot pass for a line break. Tabs and escapes stay."""
    return line if line.isprintable() else _UNSAFE.sub("", line)


def mark_links(line: str) -> str:
    """Write each hyperlink as `[text](target)`."""
    return _LINK.sub(r"[\2](\1)", line) if "\x1b]8;" in line else line


def mark_dim(line: str) -> str:
    """Write each dim run as `[dim: text]`."""
    runs = groupby(_styled_runs(line), key=itemgetter(0))
    texts = ((dim, "".join(text for _, text in run)) for dim, run in runs)
    return "".join(_TEXT.sub(r"[dim: \g<0>]", text, 1) if dim else text for dim, text in texts)


def mark_placeholder(line: str) -> str:
    """Label dim text that follows a prompt, which would otherwise read as typed input."""
    if "\x1b[" not in line:
        return line
    before, dim, after = _split_at_dim(line)
    prompt = _EMPTY_PROMPT.fullmatch(printable(before))
    if not prompt or not dim.strip():
        return line
    gap = dim[len(dim.rstrip()) :]
    return f"{prompt[1]}[placeholder: {prompt[2]}{dim.strip()}]{gap}{after}"


def backgrounds(line: str) -> list[tuple[str, str]]:
    """Each stretch of text, with a name for its background that is empty for the default."""
    first, *rest = _STYLE.split(line)
    runs, colour, reverse = [(printable(first), "")], "", ""
    for style, text in zip(rest[::2], rest[1::2], strict=True):
        for code in _CODE.findall(f"{style};"):
            if code in ("", "0"):
                colour = reverse = ""
            elif code in ("7", "27"):
                reverse = "reversed " if code == "7" else ""
            elif _BACKGROUND.match(code):
                colour = "" if code == "49" else code
        runs.append((printable(text), reverse + colour))
    return runs


def _split_at_dim(line: str) -> tuple[str, str, str]:
    """The text before, inside and after the line's first dim run."""
    parts: tuple[list[str], list[str], list[str]] = ([], [], [])
    for dim, text in _styled_runs(line):
        inside = (dim or (text.isspace() and bool(parts[1]))) and not parts[2]
        parts[1 if inside else 2 if parts[1] else 0].append(text)
    return "".join(parts[0]), "".join(parts[1]), "".join(parts[2])


def _styled_runs(line: str) -> Iterator[tuple[bool, str]]:
    """Each stretch of text between two changes of style, and whether it is dim."""
    first, *rest = _STYLE.split(line)
    dim = False
    yield dim, first
    for style, text in zip(rest[::2], rest[1::2], strict=True):
        for code in _COLOUR_ARGUMENTS.sub("39", style).split(";"):
            dim = code == "2" or (dim and code not in ("", "0", "22"))
        if text:
            yield dim, text


def without_twinkles(line: str) -> str:
    if line.isascii() or _SPINNER.fullmatch(line):
        return line
    line = _SPECK.sub(lambda specks: " " * len(specks[0]), line)
    text = line.rstrip(_STARS)
    return text if not text or line.startswith("  ", len(text)) else line
