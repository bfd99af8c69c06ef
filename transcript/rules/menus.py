"""Find a list of choices: numbered, marked only by a cursor, or side by side."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import pairwise, takewhile

from transcript.rules import cues
from transcript.rules.finding import Option, QuestionKind
from transcript.screen.line_cleaning import CUT

_LINES = 60
_CACHED_ROWS = 1024
_DESCRIPTION_LINES = 10  # between one numbered option and the next
_BUTTON_CHARS = 40
_WHOLE_LABEL_CHARS = 16
_DOTS = "○◯◉●"

_ROW = re.compile(
    r"""[ ]* (?P<cursor>[>›»❯→▶▸➤➜❭●◉][ ]*)? (?P<arrow>[↑↓][ ]+)?
        (?:(?:(?P<number>\d{1,3})[.)]?|[\[(](?P<key>\w)[\])])(?:[ ]+|(?<=\.)(?=[A-Z])))?
        (?P<radio>\([●○•* ]\)[ ]+|\[[ x✓✔]\][ ]+|[○◯◉●][ ]+)? (?P<label>\S.*)""",
    re.VERBOSE,
)
_SHORTCUT = re.compile(r"\((\w)\)(?: \(\w+\))?$")
_CELL = re.compile(r"(?:^| )(\d{1,3})\) ")  # of the shell's `select`
PREVIEW = re.compile(r"  [┌│└].*")  # a box beside the options, about the one at the cursor
_MORE = cues.pattern(r"""
    [ ]* (?: [▲▼↑↓]$ | [(↑↓…. +]* (?:\d+[ ]more|more[ ](?:above|below))\b
      | .*\breveal[ ]more | \((?P<place>\d+)/(?P<count>\d+)\)$ )""")
_SPACE_TICKS = cues.pattern(r"\bspace\W*(?:to[ ])?(?:select|toggle)")
_AGREES = cues.pattern(
    r"\W*(?:\w\][ ]?)?(?:yes|allow|always|approve|accept|proceed|trust|run|confirm|ok)\b"
)
_DECLINES = cues.pattern(
    r"\W*(?:\w\][ ]?)?(?:no|deny|reject|decline|cancel|skip|abort|don't|quit|exit)\b"
)


@dataclass(frozen=True, slots=True)
class Menu:
    top: int  # its first row
    end: int  # the row after its last
    options: tuple[Option, ...]
    selected: int | None
    kind: QuestionKind = "menu"
    numbered: bool = False
    scrolls: bool = False
    checkboxes: bool = False

    @property
    def offers_yes_and_no(self) -> bool:
        labels = [option.label for option in self.options]
        return any(map(_AGREES.match, labels)) and any(map(_DECLINES.match, labels))


def candidates(lines: Sequence[str]) -> Iterator[Menu]:
    """Whatever has the shape of a menu, lowest first. `dialogs.py` decides whether it is one."""
    rows = {row: _parse(lines[row]) for row in range(max(0, len(lines) - _LINES), len(lines))}
    if any(each["cursor"] and (each["radio"] or "[")[0] in _DOTS for each in rows.values()):
        # A cursor before a dot shows that the dots are ticks, and no cursors.
        rows = {row: _parse(lines[row].replace("◉", "○").replace("●", "○")) for row in rows}
    unread = len(lines)
    if in_columns := _in_columns(lines):
        yield in_columns
    for row, parsed in reversed(rows.items()):
        if row >= unread or _is_a_quotation(lines, row):
            continue
        if _is_numbered(parsed) and (menu := _numbered(lines, rows, row)):
            unread = menu.top
        else:
            menu = _buttons(lines[row], row)
        if not menu and _is_marked(parsed):
            menu = _listed(lines, rows, row)
        if menu:
            yield replace(
                menu, scrolls=_scrolls(lines, menu), checkboxes=_has_checkboxes(lines, menu)
            )


def _scrolls(lines: Sequence[str], menu: Menu) -> bool:
    if menu.numbered and int(menu.options[0].key or 0) > 1:
        return True
    if any(_parse(line)["arrow"] for line in lines[menu.top : menu.end]):
        return True
    signs = filter(None, map(_MORE.match, lines[max(0, menu.top - 1) : menu.end + 2]))
    return any(not sign["count"] or int(sign["count"]) > len(menu.options) for sign in signs)


def _has_checkboxes(lines: Sequence[str], menu: Menu) -> bool:
    """A dot with no cursor before it is the cursor."""
    rows = map(_parse, lines[menu.top : menu.end])
    boxes = (
        row["radio"] and row["radio"][0] in (f"[{_DOTS}" if row["cursor"] else "[") for row in rows
    )
    return any(boxes) or any(map(_SPACE_TICKS.search, lines[max(0, menu.top - 1) :]))


def tells_of_more(line: str) -> bool:
    return bool(_MORE.match(line))


def _in_columns(lines: Sequence[str]) -> Menu | None:
    """Above the prompt of a `select`, with the numbers running down each column in turn."""
    end = len(lines) - 1
    block = list(takewhile(lambda line: _CELL.match(line.lstrip()), reversed(lines[:end])))
    rows = [_CELL.split(line.strip())[1:] for line in reversed(block)]
    cells = [
        (row[at], row[at + 1].strip())
        for at in range(0, len(rows[0]) if rows else 0, 2)
        for row in rows
        if at < len(row)
    ]
    if len(cells) == len(rows) or any(int(key) != n for n, (key, _) in enumerate(cells, 1)):
        return None
    options = tuple(_option(label, key) for key, label in cells)
    return Menu(end - len(rows), end, options, None, numbered=True)


def _option(label: str, key: str | None) -> Option:
    """A short label that ends in dots, such as `Other...`, is whole."""
    shortened = label.endswith(("…", "...")) and len(label) > _WHOLE_LABEL_CHARS
    return Option(label, key, cut=shortened or CUT in label or "…" in label[:-1])


def _is_a_quotation(lines: Sequence[str], row: int) -> bool:
    """A `>` among the lines that hang from another cursor is something that the user typed."""
    if not lines[row].startswith("  >"):
        return False
    head = next((line for line in reversed(lines[:row]) if line[0] != " " or line[2] in "❯›"), "")
    return head.lstrip().startswith(("❯", "›"))


def _is_numbered(parsed: re.Match[str]) -> bool:
    return bool(parsed["number"]) and not cues.TASK.match(parsed.string)


@lru_cache(_CACHED_ROWS)
def _parse(line: str) -> re.Match[str]:
    parsed = _ROW.match(line) or _ROW.match("?")
    assert parsed
    return parsed


def _is_marked(parsed: re.Match[str]) -> bool:
    return bool(parsed["cursor"]) or any(dot in (parsed["radio"] or "") for dot in "●•*")


def _numbered(lines: Sequence[str], rows: dict[int, re.Match[str]], last: int) -> Menu | None:
    """Count down from the last option. A list that has scrolled need not reach 1."""
    starts = [last]
    for row in range(last - 1, min(rows) - 1, -1):
        wanted = int(rows[starts[0]]["number"]) - 1
        if wanted == 0 or starts[0] - row > _DESCRIPTION_LINES:
            break
        if rows[row]["number"] == str(wanted) and _is_numbered(rows[row]):
            starts.insert(0, row)
    if len(starts) < 2:
        return None
    end = last + 1 + len(list(takewhile(_belongs_to_last, lines[last + 1 :])))
    previewed = any(map(PREVIEW.search, lines[starts[0] : end]))
    label = _label_beside_a_preview if previewed else _label
    options = tuple(
        _option(label(rows[row]["label"], lines[row + 1 : stop]), rows[row]["number"])
        for row, stop in pairwise([*starts, end])
    )
    return Menu(starts[0], end, options, _selected([rows[row] for row in starts]), numbered=True)


def _belongs_to_last(line: str) -> bool:
    wrapped = cues.is_indented(line) or line[0].islower() or line[0] == "("
    return wrapped and not _ends_the_list(line)


def _ends_the_list(line: str) -> bool:
    # An arrow before a label says that the list goes on.
    parsed = _parse(line)
    scrolled = parsed["arrow"] and not parsed["label"].startswith(("to ", "for "))
    unbracketed = (parsed["label"] if scrolled else line).partition("(")[0]
    if cues.CHOOSING_HINT.search(line) or _MORE.match(line) or cues.NAMES_A_KEY.search(unbracketed):
        return True
    prompt = cues.INPUT_PROMPT.match(line)
    return cues.is_furniture(unbracketed) or bool(prompt and not prompt["typed"])


def _listed(lines: Sequence[str], rows: dict[int, re.Match[str]], cursor: int) -> Menu | None:
    """The rows around a cursor. Outside a box, the others are indented to line up with it."""
    neighbours = lines[cursor + 1 : cursor + 2] or lines[cursor - 1 : cursor]
    indented = any(map(cues.is_indented, [*neighbours, *lines[max(0, cursor - 1) : cursor]]))
    radios = any(rows[row]["radio"] for row in (cursor - 1, cursor + 1) if row in rows)

    def is_sibling(row: int) -> bool:
        line = lines[row]
        if rows[row]["cursor"] or cues.DETAIL.match(line) or _ends_the_list(line):
            return False
        if row < cursor and (line.endswith((*"?？:：.。",)) or ": " in line or line[0] in "?$"):
            return False
        if radios:
            return bool(rows[row]["radio"])
        return cues.is_indented(line) if indented else row > cursor or _is_answer(line)

    top = cursor - len(list(takewhile(is_sibling, range(cursor - 1, min(rows) - 1, -1))))
    end = cursor + 1 + len(list(takewhile(is_sibling, range(cursor + 1, len(lines)))))
    capitals = rows[cursor]["label"][0].isupper()
    wraps = [row for row in range(top + 1, end) if capitals and _is_wrapped(rows[row]["label"])]
    starts = [row for row in range(top, end) if row not in wraps]
    if len(starts) < 2:
        return None
    labels = [
        _label(rows[row]["label"], lines[row + 1 : stop]) for row, stop in pairwise([*starts, end])
    ]
    options = tuple(
        _option(label, _key(rows[row], label)) for row, label in zip(starts, labels, strict=True)
    )
    return Menu(top, end, options, starts.index(cursor))


def _buttons(line: str, row: int) -> Menu | None:
    if "  " not in line.lstrip():
        return None
    cells = [cell.strip() for cell in line.split("  ") if cell.strip()]
    buttons = [_parse(cell) for cell in cells if _is_answer(cell) and len(cell) < _BUTTON_CHARS]
    options = tuple(Option(each["label"].strip("<>[] "), _key(each, "")) for each in buttons)
    menu = Menu(row, row + 1, options, _selected(buttons), "buttons")
    return menu if menu.offers_yes_and_no else None


def _is_answer(text: str) -> bool:
    return bool(_AGREES.match(text) or _DECLINES.match(text))


def _is_wrapped(text: str) -> bool:
    return text[0].islower() or text[0] in "(`/~"


def _label(first: str, rest: Sequence[str]) -> str:
    """With the lines on to which it wrapped, and without the description beside or under it."""
    label, beside, _ = first.partition("  ")
    for line in () if beside else map(str.strip, rest):
        unfinished = _is_wrapped(line) or label.endswith(",") or len(label) > 2 * _BUTTON_CHARS
        if cues.BORDER.match(line) or not (unfinished or (_is_answer(label) and "," in label)):
            break
        label += f" {line}"
    return label


def _label_beside_a_preview(first: str, rest: Sequence[str]) -> str:
    """Such options have no descriptions. A row that is not indented holds only the preview."""
    wrapped = takewhile(lambda line: cues.is_indented(line) and line[2] not in "┌└", rest)
    return " ".join(line.strip().partition("  ")[0] for line in (first, *wrapped))


def _key(parsed: re.Match[str], label: str) -> str | None:
    shortcut = _SHORTCUT.search(label)
    return parsed["key"] or parsed["number"] or (shortcut[1] if shortcut else None)


def _selected(rows: Sequence[re.Match[str]]) -> int | None:
    marked = [index for index, parsed in enumerate(rows) if _is_marked(parsed)]
    return marked[0] if len(marked) == 1 else None
