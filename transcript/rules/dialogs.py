"""Find the dialog that a screen is blocked on. Only one that nothing has followed counts."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from transcript.rules import box, cues, forms, layout, menus, rows, wording, work
from transcript.rules.finding import Extent, Finding, Grade, Question, recognised_if
from transcript.rules.menus import Menu
from transcript.rules.rows import Row
from transcript.screen.frame import Screen

_HINT_LINES = 8  # from the bottom, for a dialog that is known only by its keys
_STRAY_LINES = 2  # under a dialog: a sidebar, or a status line of the user's own
_FRAMED_LINES = 6  # the same, if they are inside its frame
_HEADING_LINES = 4
_SMALL_BOX_ROWS = 4  # with its borders; a dialog needs more
_OF_THE_USUAL_BOX = ("interrupt", "queue", "steer")  # what its Enter and Esc do during work
_ONLY_CURSORS = ("❯", "›", "‣")
_ASKS_FOR_A_NUMBER = cues.pattern(r".{0,80}[:?>#](?:[ ]?[\[(][^])]{1,20}[\])]:?)?$")
_WINDOW_TITLE = cues.pattern(r"(?:^|[ ]{2})(?P<title>\w[\w ]{2,40}?)[ ]{2}esc(?:$|[ ]{2})")
_DISMISSES = cues.pattern(
    r"(?:^[ ]*|[ ]·[ ]|press[ ])esc[ ]to[ ](?:cancel|close|exit|go[ ]back|dismiss)"
)


def find(lines: Sequence[str], screen: Screen) -> Finding | None:
    """`lines` are the screen's live lines."""
    input_box, shown = box.find(lines), rows.of(lines, screen)
    if form := forms.find(shown):
        return form
    # Most frames have a box with no menu near it, which a look at a few lines can tell.
    near = shown[max(0, input_box.top - _HINT_LINES) :] if input_box and input_box.firm else None
    for menu in menus.candidates(shown) if not near or any(menus.candidates(near)) else ():
        if input_box and input_box.firm and input_box.top >= menu.end:
            # Some agents keep their box on screen, and draw the dialog in a frame just above it.
            between = lines[menu.end : input_box.top]
            framed = between and cues.BORDER.match(between[-1]) and not _strays(between)
            if framed and (dialog := _as_dialog(lines[: input_box.top], screen, menu)):
                return replace(dialog, grade=Grade.GUESSED)
            break
        if dialog := _as_dialog(lines, screen, menu):
            return dialog
        if _is_a_picker(shown, menu):
            return _waiting(lines, screen, menu, "a list with a cursor, in place of the input box")
    return _by_its_keys(lines, input_box)


def _as_dialog(lines: Sequence[str], screen: Screen, menu: Menu) -> Finding | None:
    """None for a list in an answer, a message being typed, or a menu that output has followed."""
    above, below = lines[: menu.top], lines[menu.end :]
    waiting = partial(_waiting, lines, screen)
    strays = _strays(below)
    closed = bool(below) and cues.BORDER.match(below[-1])
    if strays > (_FRAMED_LINES if closed else _STRAY_LINES):
        return None
    if not menu.numbered and menu.kind == "menu" and _is_in_a_footer(above):
        return None
    if menu.kind == "buttons":
        if any(
            "↑" in line and "←" not in line and cues.CHOOSING_HINT.search(line) for line in below
        ):
            return None  # those keys move in some other list
        if menu.selected is None:
            drawn = cues.live_as_drawn(screen)
            labels = [option.label for option in menu.options]
            menu = replace(menu, selected=layout.highlighted(drawn[menu.top], labels))
        return waiting(menu, "buttons side by side", Grade.RECOGNISED)
    if any(map(cues.CHOOSING_HINT.search, [*above[-1:], *below])):
        if menu.selected is None and strays:  # the keys may be for the rows under this list
            menu = replace(menu, options=(), end=menu.end + strays)
        return waiting(menu, "a menu, and the keys that choose from it", Grade.RECOGNISED)
    if menu.numbered and menu.selected is None and _ends_with_a_field(below):
        return waiting(replace(menu, kind="line"), "a list, and a prompt under it")
    if strays and not (closed or cues.BORDER.match(below[0]) or cues.NAMES_A_KEY.search(below[0])):
        return None
    asked = any(map(wording.is_asking, above[-_HEADING_LINES:]))
    asked = asked or any(map(cues.OPEN_FIELD.match, above[-1:]))
    if menu.selected is None:
        unmarked = asked and (menu.offers_yes_and_no or not below)
        return waiting(menu, "a question, and a list with no cursor") if unmarked else None
    if _is_a_draft(above, menu, below, asked=asked):
        return None
    if asked or menu.numbered or menu.offers_yes_and_no:
        return waiting(menu, "a menu with a cursor", recognised_if(not strays))
    # A prompt stands at the edge, or apart from what is above it.
    is_last = menu.selected and not below and cues.is_indented(lines[-1])
    # Output has arrows and bullets too.
    points = any(line.lstrip().startswith(_ONLY_CURSORS) for line in lines[menu.top :])
    if is_last and points and screen.reads != "nothing":
        return waiting(menu, "a list with a cursor, and nothing under it")
    return None


def _is_a_picker(shown: Sequence[Row], menu: Menu) -> bool:
    """Between two borders. In a message, nothing but its first row starts with a cursor."""
    borders = [at for at, row in enumerate(shown) if cues.BORDER.match(row.line)]
    if menu.selected is None or len(borders) < 2 or not borders[-2] < menu.top < borders[-1]:
        return False
    first, *rest = shown[borders[-2] + 1 : borders[-1]]
    edge = layout.margin(first.drawn).column if first["cursor"] else len(first.line)
    marked = [row for row in rest if row["cursor"].strip() in ("→", "❯", "›", "▸", "▶")]
    flush = len(marked) == 1 and layout.margin(marked[0].drawn).column <= edge
    under = shown[borders[-1] + 1 :]
    return flush and bool(under) and all(cues.is_footer(row.line) for row in under)


def _is_a_draft(above: Sequence[str], menu: Menu, below: Sequence[str], *, asked: bool) -> bool:
    """A message of several lines, whose prompt looks like a cursor on the first."""
    if menu.selected != 0 or not below:
        return False
    if above and cues.BORDER.match(above[-1]) and cues.BORDER.match(below[0]):
        return True
    if cues.USAGE.search(below[0]):
        return not menu.offers_yes_and_no
    if cues.NAMES_A_KEY.search(below[0]) or (asked and cues.KEY_HINT.search(below[0])):
        return False
    return cues.is_footer(below[0]) and not menu.offers_yes_and_no


def _is_in_a_footer(above: Sequence[str]) -> bool:
    """Completions and lists of background tasks hang under the input box."""
    found = box.find(above)
    if not found or found.end - found.top < 3:
        return False
    return all(may_follow(line) and not wording.is_asking(line) for line in above[found.end :])


def _ends_with_a_field(below: Sequence[str]) -> bool:
    return len(below) == 1 and bool(_ASKS_FOR_A_NUMBER.match(below[0])) and len(below[0]) < 40


def may_follow(line: str) -> bool:
    if cues.is_indented(line) or cues.is_furniture(line) or cues.NAMES_A_KEY.search(line):
        return True
    return work.is_spinner(line) or menus.tells_of_more(line) or not any(map(str.isalnum, line))


def _strays(below: Sequence[str]) -> int:
    """How many lines under a dialog look like later output."""
    if any(cues.BULLET.match(line) for line in below[:-1] if not may_follow(line)):
        return len(below) + _FRAMED_LINES
    previewed = any(map(cues.BORDER.match, below[:1]))  # code, to show what an option does
    return sum(not (may_follow(line) or (previewed and cues.DIFF.match(line))) for line in below)


def _waiting(
    lines: Sequence[str], screen: Screen, menu: Menu, shape: str, grade: Grade = Grade.GUESSED
) -> Finding:
    drawn = cues.live_as_drawn(screen)
    edge = min(map(layout.margin, drawn[menu.top : menu.end]))
    top, fenced = wording.top_of(_without_a_field(lines[: menu.top]), drawn, edge)
    if not menu.options:  # its rows are then a part of what it says
        shape, grade = "rows that do not agree on the shape of a menu", Grade.GUESSED
    # A live line has lost its middle if it is long, and that may be the part that matters.
    said = screen.lines[-cues.LIVE_LINES :][top : menu.top if menu.options else menu.end]
    cut = top == 0 and wording.starts_off_screen(screen, menu.top)
    prompt, body = wording.of_menu(said, cut=cut)
    prompt = prompt or "Choose one"
    question = Question(
        prompt, menu.options, menu.selected, menu.kind, body, menu.scrolls, menu.checkboxes
    )
    extent = Extent(top, menu.top, menu.end, fenced)
    return Finding("waiting", prompt, (shape,), grade, question, extent)


def _without_a_field(above: Sequence[str]) -> Sequence[str]:
    """A search or an answer, typed under a heading, is no message in the conversation."""
    inside = len(above) > 2 and cues.INPUT_PROMPT.match(above[-1]) and above[-1][0] == ">"
    framed = inside and any(map(cues.BORDER.match, above[-_HEADING_LINES - 1 : -2]))
    return above[:-1] if framed else above


def _inside(lines: Sequence[str], input_box: box.Box | None) -> range:
    """The rows down to the border that closes a box, or the last few if there is no box."""
    last = range(len(lines))[-_HINT_LINES:]
    if not input_box:
        return last
    borders = [row for row in last if cues.BORDER.match(lines[row])]
    return range(input_box.top, max([input_box.end, *borders]))


def _has_its_own_keys(line: str) -> bool:
    """Enter to give something and Esc to leave. An agent's usual box cannot be left."""
    line = line.lower().replace("return", "enter")
    keys = set(cues.NAMES_A_KEY.findall(line))
    both = keys & {"enter", "⏎", "↵"} and keys & {"esc", "escape"}
    return bool(both) and not line.endswith(".") and not any(map(line.count, _OF_THE_USUAL_BOX))


def _by_its_keys(lines: Sequence[str], input_box: box.Box | None) -> Finding | None:
    """A picker or a form whose choices have no shape in plain text."""
    if input_box and input_box.typed.startswith(("/", "@")):  # its keys choose a completion
        return None
    first = max(len(lines) - _HINT_LINES, input_box.end if input_box and input_box.firm else 0)
    for row in range(len(lines) - 1, first - 1, -1):
        if _strays(lines[row + 1 :]):
            break
        # Under a box, keys for choosing belong to a form only if another key leaves it.
        leaves = not input_box or row < input_box.end or "esc" in lines[row].lower()
        if leaves and cues.CHOOSING_HINT.search(lines[row]):
            return unread(lines[:row], "keys for choosing")
    for row in _inside(lines, input_box):
        if _has_its_own_keys(lines[row]) and (input_box or not _strays(lines[row + 1 :])):
            # On a box's first row, the keys stand beside the question.
            beside = [lines[row].lstrip(" >›❯→").partition("  ")[0]]
            first_row = input_box and row <= input_box.top + 1 and cues.BORDER.match(lines[row - 1])
            return unread(beside if first_row else lines[:row], "keys that answer or leave it")
    if input_box:
        windows = filter(None, (_WINDOW_TITLE.search(line) for line in lines if "  esc" in line))
        window = next(windows, None)
        return window and unread([window["title"]], "a window over the conversation")
    if _can_be_dismissed(lines):
        if any(map(wording.is_asking, lines[-2 * _HINT_LINES :])):
            return unread(lines[:-1], "a question, and a key that cancels it")
        return Finding("idle", "In a panel", ("a key that closes a panel",))
    return None


def _can_be_dismissed(lines: Sequence[str]) -> bool:
    """Beside a spinner, the same key stops the work."""
    offered = any(map(_DISMISSES.search, lines[-2:]))
    return offered and not any(map(work.is_spinner, lines[-_HINT_LINES:]))


def may_be_open(lines: Sequence[str], input_box: box.Box | None) -> bool:
    """Whether these lines end with a part of a dialog, though no whole one was found."""
    if input_box and not input_box.firm and input_box.end - input_box.top > _SMALL_BOX_ROWS:
        return True
    last = lines[-_HINT_LINES:]
    found = menus.candidates(rows.of(last))
    marked = (menu for menu in found if menu.numbered and menu.selected is not None)
    return any(marked) or any(map(cues.CHOOSING_HINT.search, last)) or _can_be_dismissed(last)


def unread(above: Sequence[str], evidence: str, grade: Grade = Grade.GUESSED) -> Finding:
    """A dialog that is known to be there, though its options cannot be made out."""
    above = _without_a_field(above)
    top, _ = wording.top_of(above, above, layout.Margin(2, boxed=False))
    prompt, body = wording.of_menu(above[top:])
    question = Question(prompt or "It needs an answer", kind="menu", body=body)
    extent = Extent(top, len(above), len(above))
    return Finding("waiting", question.prompt, (evidence,), grade, question, extent)
