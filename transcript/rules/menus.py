"""Find a list of choices: numbered, marked only by a cursor, or side by side.

Options agree on one shape: they start in one column, and are evenly spaced. Rows around a cursor
that do not agree make a menu with no options, since `answer` would act on wrong ones.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise, takewhile

from transcript.rules import cues, layout
from transcript.rules.finding import Option, QuestionKind
from transcript.rules.rows import Row
from transcript.screen.line_cleaning import CUT

_LINES = 60
_DESCRIPTION_LINES = 10  # between one numbered option and the next
_BUTTON_CHARS = 40
_WHOLE_LABEL_CHARS = 16
_DOTS = "○◯◉●"
_TABLE_CELLS = 3  # two are a label and its description
_SHORT_ROW = 24  # the next row is another option, even if this one is the widest
_LONG_ROW = 48  # it may have wrapped, however wide the screen is
_RIGHT_MARGIN = 8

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


def candidates(rows: Sequence[Row]) -> Iterator[Menu]:
    """Whatever has the shape of a menu, lowest first. `dialogs.py` decides whether it is one."""
    lines, unread = [row.line for row in rows], len(rows)
    if any(row["cursor"] and (row["radio"] or "[")[0] in _DOTS for row in rows[-_LINES:]):
        # A cursor before a dot shows that the dots are ticks, and no cursors.
        rows = [replace(row, line=row.line.replace("◉", "○").replace("●", "○")) for row in rows]
    if in_columns := _in_columns(lines):
        yield in_columns
    for at in reversed(range(len(rows))[-_LINES:]):
        if at >= unread or _is_a_quotation(lines, at):
            continue
        if rows[at].numbered and (menu := _numbered(rows, at)):
            unread = menu.top
        else:
            menu = _buttons(lines[at], at)
        if not menu and rows[at].marked:
            menu = _listed(rows, at)
        if menu:
            yield replace(menu, scrolls=_scrolls(rows, menu), checkboxes=_has_ticks(rows, menu))


def _scrolls(rows: Sequence[Row], menu: Menu) -> bool:
    if menu.numbered and int(menu.options[0].key or 0) > 1:
        return True
    if any(row["arrow"] for row in rows[menu.top : menu.end]):
        return True
    near = (row.line for row in rows[max(0, menu.top - 1) : menu.end + 2])
    signs = filter(None, map(_MORE.match, near))
    return any(not sign["count"] or int(sign["count"]) > len(menu.options) for sign in signs)


def _has_ticks(rows: Sequence[Row], menu: Menu) -> bool:
    """A dot with no cursor before it is the cursor."""
    boxes = (
        row["radio"].startswith((*"[◻◼☐☑", *(_DOTS if row["cursor"] else "")))
        for row in rows[menu.top : menu.end]
    )
    return any(boxes) or any(_SPACE_TICKS.search(row.line) for row in rows[max(0, menu.top - 1) :])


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


def _numbered(rows: Sequence[Row], last: int) -> Menu | None:
    """Count down from the last option. A list that has scrolled need not reach 1."""
    starts = [last]
    for at in reversed(range(last)):
        row, below = rows[at], rows[starts[0]]
        wanted = int(below["number"]) - 1
        if wanted == 0 or starts[0] - at > _DESCRIPTION_LINES:
            break
        alike = row.numbered and row["number"] == str(wanted) and row["stop"] == below["stop"]
        if alike and abs(row.depth(below)) <= len("❯ "):  # a cursor may push its row in
            starts.insert(0, at)
    cursor = selected([rows[at] for at in starts])
    if len(starts) < 2 or not (rows[last]["stop"] or rows[starts[0]]["number"] == "1" or cursor):
        return None
    under_a_cursor = cursor is None and starts[0] and rows[starts[0] - 1]["cursor"] in ("❯ ", "› ")
    if under_a_cursor and (outer := _listed(rows, starts[0] - 1)) and outer.end > last + 1:
        return outer  # these are the steps in one option's description
    end = last + 1 + len(list(takewhile(partial(_hangs_from, rows[last]), rows[last + 1 :])))
    previewed = any(PREVIEW.search(row.line) for row in rows[starts[0] : end])
    label = _label_beside_a_preview if previewed else _label
    options = tuple(
        _option(label(rows[at]["label"], rows, at, stop), rows[at]["number"])
        for at, stop in pairwise([*starts, end])
    )
    if len({option.label for option in options}) < len(options):  # its other cells tell them apart
        whole = (rows[at] for at in starts)
        options = tuple(_option(row["label"].replace("  ", " · "), row["number"]) for row in whole)
    return Menu(starts[0], end, options, cursor, numbered=True)


def _hangs_from(last: Row, row: Row) -> bool:
    line = row.line
    wrapped = cues.is_indented(line) or line[0].islower() or line[0] == "(" or row.depth(last) > 0
    return wrapped and not (_ends_the_list(row) or _has_fields(row) or cues.TASK.match(line))


def _has_fields(row: Row) -> bool:
    """As a footer has, and a description such as `2 days ago · main`."""
    return cues.is_footer(row.line.partition("(")[0])


def _ends_the_list(row: Row) -> bool:
    # An arrow before a label says that the list goes on.
    line, scrolled = row.line, row["arrow"] and not row["label"].startswith(("to ", "for "))
    unbracketed = (row["label"] if scrolled else line).partition("(")[0]
    if cues.CHOOSING_HINT.search(line) or _MORE.match(line) or cues.NAMES_A_KEY.search(unbracketed):
        return True
    prompt = cues.INPUT_PROMPT.match(line)
    framing = cues.is_furniture(unbracketed) and not (row["radio"] or _has_fields(row))
    return framing or bool(cues.KEY_HINT.search(unbracketed) or (prompt and not prompt["typed"]))


def _listed(rows: Sequence[Row], cursor: int) -> Menu | None:
    """The rows that line up with a cursor's, and whatever hangs under each."""
    chosen, beside = rows[cursor], [*rows[max(0, cursor - 1) : cursor], *rows[cursor + 1 :][:1]]
    indented = any(cues.is_indented(row.line) for row in beside)
    radios = any(row["radio"] for row in beside)
    numbered = any(row.numbered and row.marked for row in rows[:cursor][-_DESCRIPTION_LINES:])
    if chosen["cursor"].startswith(tuple(_DOTS)) and not radios and numbered:
        return None  # a setting under a menu, which has its own cursor

    def belongs(at: int) -> bool:
        row, line = rows[at], rows[at].line
        if row["cursor"] or cues.DETAIL.match(line) or _ends_the_list(row):
            return False
        if row.depth(chosen) > 0 and not row["radio"]:
            return True
        if radios:
            return bool(row["radio"])
        if row.depth(chosen) < 0 or row["stop"] != chosen["stop"]:
            return False
        outside = at < cursor or row.apart or (not row.drawn and ": " in line)
        if outside and _marks_of_prose(line) - _marks_of_prose(chosen.line):
            return False
        if at < cursor and (line.endswith((*"?？:：",)) or line[0] in "?$"):
            return False
        if row.column is not None:
            return True
        return cues.is_indented(line) if indented else at > cursor or _is_answer(line)

    top = cursor - len(list(takewhile(belongs, reversed(range(cursor)))))
    end = cursor + 1 + len(list(takewhile(belongs, range(cursor + 1, len(rows)))))
    with_fields = [at for at in range(top, end) if _has_fields(rows[at])]
    if with_fields and cursor < with_fields[0] == end - len(with_fields):
        end = with_fields[0]  # only the last rows have them, so those are a footer

    def starts_one(at: int) -> bool:
        may_wrap = at > top and chosen.text[0].isupper() and len(rows[at - 1].line) > _SHORT_ROW
        hangs = rows[at].depth(chosen) or (may_wrap and _runs_on(rows, at))
        return at == cursor or bool(rows[at]["radio"]) or not hangs

    lined_up = list(filter(starts_one, range(top, end)))
    starts = lined_up if radios else _of_one_shape(rows, lined_up, cursor)
    if len(starts or lined_up) < 2:
        return None
    if not starts:
        return Menu(lined_up[0], end, (), None)
    # A later paragraph in the same column is a message, and no part of the last option.
    end = next((at for at in lined_up if at > starts[-1] and rows[at].apart), end)
    labels = [_label(rows[at].text, rows, at, stop) for at, stop in pairwise([*starts, end])]
    if len(set(labels)) < len(labels) or all(_is_a_record(rows[at]) for at in starts):
        labels = [rows[at].text.replace("  ", " · ") for at in starts]
    options = (_option(each, _key(rows[at], each)) for at, each in zip(starts, labels, strict=True))
    return Menu(starts[0], end, tuple(options), starts.index(cursor))


def _of_one_shape(rows: Sequence[Row], lined_up: list[int], cursor: int) -> list[int]:
    """Which of the rows in the cursor's column are options. Empty, if they do not agree."""
    breaks = [n for n, at in enumerate(lined_up) if n == 0 or rows[at].apart]
    paragraphs = [lined_up[start:stop] for start, stop in pairwise([*breaks, len(lined_up)])]
    own = next(each for each in paragraphs if cursor in each)

    def describes(at: int) -> bool:
        spaced = len(lined_up) > 3 and (len(own) == 2 or rows[at].column is None)
        small = rows[cursor].text[0].isupper() and not rows[at].text[0].isupper()
        return _has_fields(rows[at]) or (spaced and small)

    # Each option may have a description under it, and the first a heading above it.
    paired = lined_up[next((n for n, at in enumerate(lined_up[1:]) if describes(at)), 0) :]
    heads, seconds = paired[::2], paired[1::2]
    described = all(describes(at) and not rows[at].apart for at in seconds)
    if cursor in heads and seconds and described and not any(map(describes, heads)):
        return heads
    if len(paragraphs) == len(lined_up):
        own = lined_up
    elif len(own) == 1 or sum(len(each) > 1 for each in paragraphs) > 1:
        return []  # groups, whose headings cannot be told from their options
    digits = [any(map(str.isdigit, rows[at].line)) for at in own]
    if own[0] != cursor and _is_a_record(rows[own[0]]) and not digits[0] and all(digits[1:]):
        own = own[1:]  # the heading of a table
    texts = [rows[at].text for at in own]
    prose = 2 * sum(text.endswith((*".!。",)) and ".." not in text for text in texts) >= len(own)
    mixed = len({" · " in text for text in texts}) > 1
    return [] if (prose or mixed) and not all(map(_is_answer, texts)) else own


def _marks_of_prose(line: str) -> set[str]:
    return {line[-1]} & {*":：.。"} | ({": "} if ": " in line else set())


def _is_a_record(row: Row) -> bool:
    return len(row.text.split("  ")) >= _TABLE_CELLS


def _buttons(line: str, row: int) -> Menu | None:
    if "  " not in line.lstrip():
        return None
    cells = [cell.strip() for cell in line.split("  ") if cell.strip()]
    buttons = [Row(cell) for cell in cells if _is_answer(cell) and len(cell) < _BUTTON_CHARS]
    options = tuple(Option(each["label"].strip("<>[] "), _key(each, "")) for each in buttons)
    menu = Menu(row, row + 1, options, selected(buttons), "buttons")
    return menu if menu.offers_yes_and_no else None


def _is_answer(text: str) -> bool:
    return bool(_AGREES.match(text) or _DECLINES.match(text))


def _runs_on(rows: Sequence[Row], at: int) -> bool:
    """Whether a row goes on with the words of the one above, which had no room for them."""
    above, line = rows[at - 1], rows[at].line.strip()
    unfinished = line[0].islower() or line[0] in "(`/~" or len(above["label"]) > 2 * _BUTTON_CHARS
    is_qualified = _is_answer(above["label"]) and "," in above["label"]
    unfinished = unfinished or (is_qualified and not _is_answer(line))
    if rows[at].apart or cues.BORDER.match(line) or not (unfinished or above.line.endswith(",")):
        return False
    near = rows[max(0, at - _DESCRIPTION_LINES) : at + _DESCRIPTION_LINES]
    width = max(len(layout.text(row.drawn or row.line)) for row in near) - _RIGHT_MARGIN
    if not (above.drawn or "," in above.line):  # clean lines do not show how wide the screen is
        width = max(width, _SHORT_ROW)
    needed = len(above.line) + len(line.partition(" ")[0])
    return above.line.endswith(",") or needed >= min(width, _LONG_ROW)


def _label(first: str, rows: Sequence[Row], at: int, stop: int) -> str:
    """With the lines on to which it wrapped, and without the description beside or under it."""
    label, beside, _ = first.partition("  ")
    wraps = takewhile(lambda n: not beside and _runs_on(rows, n), range(at + 1, stop))
    return " ".join([label, *(rows[n].line.strip() for n in wraps)])


def _label_beside_a_preview(first: str, rows: Sequence[Row], at: int, stop: int) -> str:
    """Such options have no descriptions. A row that is not indented holds only the preview."""
    rest = (row.line for row in rows[at + 1 : stop])
    wrapped = takewhile(lambda line: cues.is_indented(line) and line[2] not in "┌└", rest)
    return " ".join(line.strip().partition("  ")[0] for line in (first, *wrapped))


def _key(row: Row, label: str) -> str | None:
    shortcut = _SHORTCUT.search(label)
    return row["key"] or (row["stop"] and row["number"]) or (shortcut[1] if shortcut else None)


def selected(rows: Sequence[Row]) -> int | None:
    marked = [index for index, row in enumerate(rows) if row.marked]
    return marked[0] if len(marked) == 1 else None
