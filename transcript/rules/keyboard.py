"""Keys go where the cursor is: a prompt that it is not on takes none, and it ends what is typed."""

from dataclasses import replace

from transcript.rules import agents, cues, prompts
from transcript.rules.finding import Finding
from transcript.screen.cursor import WALL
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
    cut, command = cues.live([*lines[-2:-1], left]), agents.program(screen)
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
    is_split = len(lines) != len(screen.lines) or WALL in screen.lines[-1]
    if not (is_above or (is_split and agents.program(screen) in prompts.NESTING)):
        return None
    return replace(screen, lines=lines, drawn=lines, apart=frozenset(), entered=not cursor.left)
