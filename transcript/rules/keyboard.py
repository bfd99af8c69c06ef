"""Keys go where the cursor is: a prompt that it is not on takes none, and it ends what is typed."""

from dataclasses import replace

from transcript.rules import agents, box, cues, prompts
from transcript.rules.finding import Finding, Question
from transcript.screen.frame import Screen

_END_CHARS = 12  # of a question, by which its row is found


def as_typed(screen: Screen, *, with_suggestion: bool) -> Screen:
    """With no right prompt on the last line. A suggestion is what touches the cursor's right."""
    cursor, lines = screen.cursor, screen.lines
    if not cursor or not lines or screen.entered or cursor.row != len(lines) - 1:
        return screen
    left, last = cursor.left, lines[-1]
    if left in ("", last) or not last.startswith(left):
        return screen
    cut, command = cues.live([*lines[:-1], left]), agents.program(screen)
    prompt = prompts.at_shell(cut, command, entered=False, themed=True)
    if not (prompt := prompt or prompts.at_repl(cut, command, entered=False)):
        return screen
    # Text that touches a bare prompt was typed, and the cursor has gone back over it.
    if with_suggestion or not prompt.line.startswith(prompts.TYPING):
        left += last[len(left) :].partition("  ")[0]
    return replace(screen, lines=(*lines[:-1], left))


def elsewhere(screen: Screen, found: Finding) -> Screen | None:
    """The part of the screen that takes keys, unless that is the prompt that was found."""
    cursor, asked = screen.cursor, found.question
    if not (cursor and screen.lines) or screen.reads or not (asked or found.at_shell):
        return None
    if asked and asked.kind in ("menu", "buttons"):  # these draw a cursor of their own
        return None
    lines, end = cursor.in_its_split(), found.line.strip()[-_END_CHARS:]
    is_above = asked and any(end in line for line in screen.lines[cursor.row + 1 :])
    is_split = len(lines) != len(screen.lines) or cursor.walls
    if not (is_above or (is_split and may_be_split(screen))):
        return None
    return replace(screen, lines=lines, drawn=lines, apart=frozenset(), entered=not cursor.left)


def may_be_split(screen: Screen) -> bool:
    """Whether the pane may show a multiplexer, which gives keys to only one of its splits."""
    return agents.program(screen) in prompts.NESTING


def is_away_from_menu(screen: Screen, menu: Question) -> bool:
    """A menu draws a cursor of its own, but a multiplexer sends keys to the real one."""
    if not (cursor := screen.cursor) or not may_be_split(screen):
        return False
    if agents.program(screen) in prompts.REMOTE and not cursor.left:
        return False  # a menu may leave it under its border
    shown = "\n".join(cursor.in_its_split())
    has_options = all(option.label in shown for option in menu.options)
    return not (has_options or menu.prompt[-_END_CHARS:] in shown)


def is_away_from_box(screen: Screen) -> bool:
    """Whether the cursor is above an agent's empty box, or after some other program's words."""
    found = box.find(lines := cues.live(screen.lines))
    if not (found and (cursor := screen.cursor) and may_be_split(screen)):
        return False
    left = "".join(cursor.in_its_split()[-1:])
    is_other = left and not (cues.INPUT_PROMPT.match(left) or cues.is_furniture(left))
    return cursor.row < found.top + len(screen.lines) - len(lines) or bool(is_other)
