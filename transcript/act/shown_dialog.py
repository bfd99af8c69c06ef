"""Which question a user means, and what has become of it on the screen since. No key is sent."""

import asyncio
import re
import time

from transcript.act.choice import holds
from transcript.act.control import LOOK_EVERY_S, PaneControl, RefusedError
from transcript.rules import keyboard, layout
from transcript.rules.dialog import Dialog, Words
from transcript.rules.finding import Option, Question
from transcript.screen.escapes import mark_dim
from transcript.screen.frame import Screen
from transcript.watch import status_file
from transcript.watch.dialog import is_drawn
from transcript.watch.fingerprint import fingerprint, matches, may_come_to_match

_REDRAW_S = 0.3
_TWO_TICKS_S = 2.3
_DAEMON_LAG_S = 3.0  # besides two polls
_CONTEXT_LINES = 6
_PROMPT_END = re.compile(r"[:?>›»❯…\])]")
_TYPED_FROM = re.compile(rf"{_PROMPT_END.pattern}|(?=\()|$")  # a default may give way to the text
_AFTER_BOLD = re.compile(r"\x1b\[1m[^\x1b]{2,}+(?:\x1b\[[\d;]*m)++ ++[^\x1b]")
_ENDS_IN_GREY = re.compile(r"\x1b\[(?:2|90)m[^\x1b]++(?:\x1b\[[\d;]*m| )*+$")

Cursor = tuple[tuple[Option, ...], int | None]  # the options on the screen, and which is selected


async def asked(control: PaneControl) -> Dialog:
    """The question that the pane is asking now."""
    if await control.sees(lambda: _live(control), _REDRAW_S) and (dialog := _live(control)):
        return dialog
    raise RefusedError(f"{control.pane.place} is not waiting on a question that the rules can read")


async def meant(control: PaneControl, dialog: Dialog, expected: str | None) -> str:
    """The fingerprint of the question that a user means, who did not see it in this command.

    `dialog` is the one on the screen, and `expected` a fingerprint or some words.
    """
    pane, status = control.pane, status_file.read(control.tmux.socket)
    if status and any(row["pane"] == pane.id and row["id"] != pane.key for row in status["panes"]):
        raise RefusedError(f"tmux has restarted, and the daemon still shows the old {pane.id}")
    if expected is None:
        return await _shown_by_daemon(control, dialog) or fingerprint(dialog.words)
    if may_come_to_match(expected, dialog.words):
        return expected
    if holds(dialog.question, expected):
        return fingerprint(dialog.words)
    raise RefusedError(f"that is not the question; it is: {dialog.question.own_words}")


async def _shown_by_daemon(control: PaneControl, dialog: Dialog) -> str | None:
    """None if the user can have meant only the question on the screen."""
    began, has_waited = time.time(), False
    while status := status_file.read(control.tmux.socket):
        row = next((row for row in status["panes"] if row["id"] == control.pane.key), None)
        lag_s = 2 * status["poll_s"] + _DAEMON_LAG_S
        # A daemon that has yet to see the last answer shows a question that is known to be over.
        if row is None or max(row["captured_at"], began - lag_s) < control.keys_sent_at:
            break
        if row["dialog"]:
            return None if has_waited else row["dialog"]["fingerprint"]
        if time.time() > began + lag_s:
            raise RefusedError(
                "`transcript watch` has not shown this question, so nothing was sent;"
                f" it is: {dialog.question.prompt}"
            )
        has_waited = True
        await asyncio.sleep(LOOK_EVERY_S)
    return None


class ShownDialog:
    """The dialog that a user was shown, as against the pane's last look."""

    def __init__(self, control: PaneControl, shown: str, dialog: Dialog) -> None:
        self._control, self._fingerprint, self._dialog = control, shown, dialog
        self._rows, self._cursor_line = self._rows_now(), self._cursor_line_now()
        self._job = self._job_now()
        self.is_half_typed = False

    @classmethod
    async def find(cls, control: PaneControl, shown: str) -> "ShownDialog":
        """Refuses unless the pane shows those words. It ends with a look, so a key may follow."""
        dialog = await asked(control)
        if may_come_to_match(shown, dialog.words):
            if dialog.words.timers and not (is_drawn(dialog.question) or control.queue.line_mode):
                # Typed text can hide a question from the rules, so see now if its timer moves.
                await control.sees(lambda: _has_moving_timer(_live(control)), _TWO_TICKS_S)
            line = (await control.tmux.keyboard(control.pane)).before_cursor
            if await control.sees(cls(control, shown, dialog).is_there):
                found = cls(control, shown, _live(control) or dialog)
                found.is_half_typed = _is_half_typed(line, control.reading.screen)
                return found
        if control.queue.unread:
            raise RefusedError(f"{control.pane.place} is not reading what has been typed at it")
        now = f"; it is now: {control.reading.question.prompt}" if control.reading.question else ""
        raise RefusedError(f"the question has changed, so nothing was sent{now}")

    async def erased(self) -> "ShownDialog":
        """The dialog once what was typed at it has been erased, and its options can be read."""
        control, old = self._control, "\n".join(self._rows)

        def is_shorter() -> bool:
            new = "\n".join(self._rows_now())
            return bool(_live(control)) and old.startswith(new) and "\n" not in old[len(new) :]

        if await control.sees(is_shorter) and (dialog := _live(control)):
            return ShownDialog(control, fingerprint(dialog.words), dialog)
        raise RefusedError("the question changed as its half-typed line was erased")

    @property
    def question(self) -> Question:
        return self._dialog.question

    @property
    def cursor(self) -> Cursor:
        question = self._control.reading.question
        return (question.options, question.selected) if question else ((), None)

    @property
    def selected(self) -> Option | None:
        options, index = self.cursor
        return None if index is None else options[index]

    def is_there(self) -> bool:
        """In the same words, and with no key on its way to it."""
        dialog = _live(self._control)
        if dialog is None or self._control.queue.unread:
            return False
        return matches(self._fingerprint, dialog.words)

    def is_gone(self) -> bool:
        dialog = self._control.reading.dialog
        return dialog is None or dialog.id != self._dialog.id

    def is_left_behind(self) -> bool:
        """Gone, or asked again in the same words on a later line."""
        return self.is_gone() or self._cursor_line_now() != self._cursor_line

    def has_scrolled(self) -> bool:
        """Whether it is the same menu, with another part of its list."""
        if (dialog := _live(self._control)) is None:
            return False
        old, new = self.question.options, dialog.question.options
        shifted = len(old) > 2 and (old[1:] == new[:-1] or old[:-1] == new[1:])
        same_heading = _heading(dialog.words).same_as(_heading(self._dialog.words))
        return same_heading and (self.question.scrolls or shifted)

    def follow(self) -> None:
        """Take the menu as it is now, after its cursor has been seen to move."""
        dialog = _live(self._control) or self._dialog
        if not self.is_there():
            self._fingerprint = fingerprint(dialog.words)
        self._dialog = dialog

    def echoes(self, text: str, *, or_masks: bool = True) -> bool:
        """Whether the text stands after the question, and the program has not moved on."""
        if self._control.reading.screen.entered:
            return False
        typed = "\n?".join(map(re.escape, self._comparable(text))) + "|[*•●]+" * or_masks
        echo = re.compile(rf"\n?(?:{typed})(?:\n|\Z)(?P<below>.*)", re.DOTALL)
        old, new = self._rows, "\n".join(self._rows_now())
        # Completions can open under a line that is being edited.
        stayed = self._cursor_line is not None and self._cursor_line == self._cursor_line_now()
        for row in range(max(0, len(old) - _CONTEXT_LINES), len(old)):
            for end in {end.end() for end in _TYPED_FROM.finditer(old[row], 1)}:
                head = "\n".join([*old[max(0, row - _CONTEXT_LINES) : row], old[row][:end]])
                found = echo.match(new.rpartition(head)[2]) if head in new else None
                if found and (stayed or found["below"] == "\n".join(old[row + 1 :])):
                    return True
        return False

    def has_only_echoed(self, typed: str) -> bool:
        """Whether all that has changed is what a terminal does by itself with keys nobody reads."""
        old, new, echo = "".join(self._rows), "".join(self._rows_now()), self._comparable(typed)
        places = [found.start() for found in re.finditer(f"(?={re.escape(echo)})", new)]
        # The echo of Enter may have pushed rows off the top.
        is_same = any(old.endswith(new[:at] + new[at + len(echo) :]) for at in places)
        return bool(new) and is_same and self._job == self._job_now()

    def _job_now(self) -> tuple[str, bool]:
        return self._control.pane.command, self._control.queue.line_mode

    def _rows_now(self) -> list[str]:
        return [self._comparable(layout.text(row)) for row in self._control.reading.screen.drawn]

    def _comparable(self, text: str) -> str:
        """With no spaces, and with all numbers alike where a timer moves."""
        text = "".join(text.split())
        return re.sub(r"\d+", "0", text) if _has_moving_timer(self._dialog) else text

    def _cursor_line_now(self) -> int | None:
        pane = self._control.pane
        return None if pane.cursor_row is None else pane.history + pane.cursor_row


def _live(control: PaneControl) -> Dialog | None:
    dialog = None if control.pane.reads == "nothing" else control.reading.dialog
    if dialog and is_drawn(dialog.question):
        is_away = keyboard.is_away_from_menu(control.reading.screen, dialog.question)
        return None if is_away else dialog
    return dialog


def _is_half_typed(before_cursor: str, screen: Screen) -> bool:
    """Whether text stands between the end of a prompt and the cursor. A grey default is none."""
    *_, above, last = "", "", *screen.drawn
    if layout.text(last).strip() == "└":  # a form, whose field has a row of its own
        return any(map(str.isalnum, layout.text(above))) and "[dim: " not in mark_dim(above)
    ends = [end.end() for end in _PROMPT_END.finditer(before_cursor, 1)]
    follows_an_end = bool(ends) and ends[-1] < len(before_cursor.rstrip())
    # What is typed may itself end as a prompt does, but the prompt's bold face shows its true end.
    follows_bold = _AFTER_BOLD.search(last) and not (ends and before_cursor.endswith(" "))
    return bool(follows_an_end or follows_bold) and not _ENDS_IN_GREY.search(last)


def _has_moving_timer(dialog: Dialog | None) -> bool:
    return dialog is not None and None in dialog.words.timers


def _heading(words: Words) -> Words:
    """A menu's words less its options, which are their last line."""
    fixed = words.fixed.rpartition("\n")[0]
    return Words(fixed, words.timers[: fixed.count("\0")])
