"""Giving one question one answer, or nothing.

A key that can confirm is sent only straight after a look that showed the same words as the user was
shown. An answer has one such key, or else its Enter could answer the next dialog. So a cursor is
moved by arrows, and a letter gets Enter only where the program is known, or seen, to want a line.

tmux cannot look and send in one step. A dialog that is replaced between that look and the program's
reading of the key gets the key.
"""

import asyncio
import re
import time
from collections.abc import Callable

from transcript.daemon import actions, input_queue, status_file
from transcript.daemon import fingerprint as fingerprints
from transcript.daemon.actions import PaneControl, RefusedError, UnconfirmedError
from transcript.daemon.dialog import holds, index_of, is_drawn, is_named, obstacle
from transcript.daemon.fingerprint import fingerprint
from transcript.daemon.rows import PaneRow, Status
from transcript.daemon.tmux import Key
from transcript.rules.dialog import Dialog, Words
from transcript.rules.finding import Option, Question
from transcript.screen.escapes import printable

MAX_LINE_BYTES = 1000  # a terminal drops the rest of a line, on macOS after 1,024

_REDRAW_S = 0.3
# How long an answer may lie unread. If its question is over, the next one could read it meanwhile.
_UNREAD_LINE_S, _UNREAD_KEY_S = 0.3, 1.0
_DAEMON_LAG_S = 3.0  # besides two polls
_CONTEXT_LINES = 6
_ARROWS: dict[str, tuple[Key, Key]] = {"menu": ("Up", "Down"), "buttons": ("Left", "Right")}
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_PROMPT_END = re.compile(r"[:?>›»❯…\])]")
_TYPED = re.compile(rf"\w.*{_PROMPT_END.pattern}.*(?!{_PROMPT_END.pattern})\S *$")

_Cursor = tuple[tuple[Option, ...], int | None]  # the options on the screen, and which is selected


async def asked(control: PaneControl) -> Dialog:
    """The question that the pane is asking now."""
    if await control.sees(lambda: _dialog(control), _REDRAW_S) and (dialog := _dialog(control)):
        return dialog
    raise RefusedError(f"{control.pane.place} is not waiting on a question that the rules can read")


async def meant(control: PaneControl, dialog: Dialog, expected: str | None) -> str:
    """The fingerprint of the question that a user means who has not been shown `dialog` by us."""
    pane, status = control.pane, status_file.read(control.tmux.socket)
    if any(row["pane"] == pane.id and row["id"] != pane.key for row in _rows(status)):
        raise RefusedError(
            f"tmux has restarted, and `transcript watch` still shows the old {pane.id}"
        )
    if expected is None:
        return await _shown_by_daemon(control, dialog)
    if fingerprints.may_come_to_match(expected, dialog.words):
        return expected
    if holds(dialog.question, expected):
        return fingerprint(dialog.words)
    raise RefusedError(f"that is not the question; it is: {dialog.question.prompt}")


async def answer(
    control: PaneControl, choice: str | int, shown: str, since: float, *, as_text: bool = False
) -> str | None:
    """Answer the dialog that had the fingerprint `shown` at the time `since`, and see it go.

    `choice` is an option's index, or words that name an option, or a line where there are no
    options or with `as_text`. Returns the option's label, and None for a line.
    """
    with control.locked(since):
        answering = _Answering(control, shown, await asked(control))
        await answering.check()
        question, at = answering.question, time.time()
        try:
            if isinstance(choice, str) and (as_text or not question.options):
                await answering.type_line(choice)
            else:
                await answering.pick(choice)
        except UnconfirmedError:
            await control.add_to_log(
                "answered", at, question.prompt, f"{answering.said} (unconfirmed)"
            )
            raise
    await control.add_to_log("answered", at, question.prompt, answering.said)
    return answering.label


def _dialog(control: PaneControl) -> Dialog | None:
    return None if control.pane.reads == "nothing" else control.reading.dialog


def _rows(status: Status | None) -> list[PaneRow]:
    return status["panes"] if status else []


async def _shown_by_daemon(control: PaneControl, dialog: Dialog) -> str:
    """Where no daemon watches the pane, there is only its screen to go by."""
    began = time.time()
    while status := status_file.read(control.tmux.socket):
        row = next((row for row in status["panes"] if row["id"] == control.pane.key), None)
        lag_s = 2 * status["poll_s"] + _DAEMON_LAG_S
        # A daemon that has yet to see the last answer shows a question that is known to be over.
        if row is None or max(row["captured_at"], began - lag_s) < control.keys_sent_at:
            break
        if row["dialog"]:
            return row["dialog"]["fingerprint"]
        if time.time() > began + lag_s:
            raise RefusedError(
                "`transcript watch` has not shown this question, so nothing was sent;"
                f" it is: {dialog.question.prompt}"
            )
        await control.look()
        await asyncio.sleep(actions.LOOK_EVERY_S)
    return fingerprint(dialog.words)


class _Answering:
    """Sends the keys for one answer, and looks at the pane between them."""

    def __init__(self, control: PaneControl, shown: str, dialog: Dialog) -> None:
        self._control, self._shown, self._dialog = control, shown, dialog
        self._place, self._reads = control.pane.place, control.pane.reads
        self._line_mode = control.queue.line_mode or self._reads in ("line", "password")
        self._rows, self._cursor_line = self._rows_now(), self._cursor_line_now()
        self._half_typed = False
        self.label: str | None = None
        self.said = "(hidden)"  # for the log

    @property
    def question(self) -> Question:
        return self._dialog.question

    async def check(self) -> None:
        """It ends with a look, so a key may follow at once."""
        control = self._control
        if fingerprints.may_come_to_match(self._shown, self._dialog.words):
            keyboard = await control.tmux.keyboard(control.pane)
            self._half_typed = bool(_TYPED.search(keyboard.before_cursor))
            if await control.sees(self._is_shown):
                self._dialog = _dialog(control) or self._dialog
                return
        if control.queue.unread:
            raise RefusedError(
                f"{self._place} has not read what was typed before; nothing was sent"
            )
        now = f"; it is now: {control.reading.question.prompt}" if control.reading.question else ""
        raise RefusedError(f"the question has changed, so nothing was sent{now}")

    # Text

    async def type_line(self, text: str) -> None:
        question = self.question
        if is_drawn(question) and not self._line_mode:
            problem = "it takes no text" if question.options else "they cannot be read"
            raise RefusedError(f"the dialog has options, and {problem}; jump to the pane")
        if _CONTROL.search(text):
            raise RefusedError("an answer is one line, with no control characters")
        if len(text.encode(errors="replace")) > MAX_LINE_BYTES:
            raise RefusedError(f"an answer may have at most {MAX_LINE_BYTES:,} bytes")
        if self._line_mode:
            await self._give_line(text)
        elif self._reads == "key" or question.kind == "key":
            if len(text) > 1:
                raise RefusedError("it is waiting for one key; an empty answer presses Enter")
            self._note(text)
            await (self._press(text) if text else self._enter())
        elif self._half_typed:
            raise RefusedError(f"something is typed at {self._place} already; jump to the pane")
        else:
            await self._edit_line(text)

    async def _give_line(self, text: str) -> None:
        """The terminal gathers the line, so it can go in one piece, and in place of any other."""
        control = self._control
        if control.queue.echoes and self._is_secret(text) and self._reads != "line":
            raise RefusedError(
                f"{self._place} would show the password, so its question may be over"
            )
        if control.queue.echoes:
            self._note(text)
        if self._half_typed:
            await control.press("C-u")  # which takes it off the screen too
        input_queue.discard(control.pane.tty)
        await control.type(f"{text}\n")
        if not await control.is_read(actions.REACTION_S if self._reads else _UNREAD_LINE_S):
            raise RefusedError(f"nothing in {self._place} read the answer, so it was taken back")
        await self._confirm(lambda: self._is_gone() or self._cursor_line_now() != self._cursor_line)

    async def _edit_line(self, text: str) -> None:
        """The program takes each key as it comes."""
        if text:
            await self._type(text)
            await asyncio.sleep(actions.ENTER_AFTER_S)
            # One key that leaves no trace may have been the whole answer.
            may_hide = len(text) > 1 or self.question.kind == "password"
            if not await self._control.sees(
                lambda: self._shows(text) or (may_hide and self._is_shown())
            ):
                if len(text) == 1 and self._is_gone():
                    return
                raise UnconfirmedError(
                    f"{self._place} does not show what was typed, so Enter was not pressed"
                )
        if not text or self._shows(text, masked=False):
            self._note(text)
        await self._enter(text)

    def _note(self, text: str) -> None:
        if self.label is None and not self._is_secret(text):
            self.said = text or "(Enter)"

    def _is_secret(self, text: str) -> bool:
        line = self._control.cleaning.redacted(f"{self.question.prompt} {text}")
        return self.question.kind == "password" or not line.endswith(text)

    # Options

    async def pick(self, choice: str | int) -> None:
        if why := obstacle(self.question):
            raise RefusedError(f"the dialog cannot be answered, since {why}; jump to the pane")
        index = await self._find(choice) if isinstance(choice, str) else choice
        question = self.question
        if index not in range(len(question.options)):
            raise RefusedError("the question has no such option")
        key, drawn = question.options[index].key, is_drawn(question)
        self.said = self.label = question.options[index].label
        # Where a key alone confirms, the 1 of 12 would.
        single = key if all(len(option.key or "") <= 1 for option in question.options) else None
        if key and (self._line_mode or (not drawn and len(key) > 1)):
            await self.type_line(key)
        elif key and not drawn:
            await self._press_and_end_line(key)
        elif single and (self._reads == "key" or question.selected is None):
            await self._press_and_end_line(single)
        elif question.selected is None or self._line_mode:
            raise RefusedError("the screen shows no cursor or key to go by; jump to the pane")
        elif await self._move_to(index):
            await self._enter()
        elif (
            single and self._is_shown() and self._cursor() == (question.options, question.selected)
        ):
            await self._press(single)  # it takes no arrows
        else:
            raise self._lost()

    async def _find(self, choice: str) -> int:
        """The option's index, once it is on the screen."""
        question, seen = self.question, dict[Option, None]()

        def is_listed(wanted: str) -> bool:
            seen.update(dict.fromkeys(self.question.options))
            return any(is_named(option, wanted) for option in self.question.options)

        shown_number = choice.isdecimal() and not any(
            option.key or option.label.isdecimal() for option in question.options
        )
        if not question.scrolls or question.selected is None or self._line_mode or shown_number:
            return index_of(question.options, choice)
        if not await self._scroll_until(lambda: is_listed(choice)):
            wanted = list(seen)[index_of(list(seen), choice, counted=False)]
            choice = wanted.key or wanted.label
            await self._scroll_until(lambda: is_listed(choice))
        return index_of(self.question.options, choice, counted=False)

    async def _scroll_until(self, found: Callable[[], bool]) -> bool:
        """Down to the end of the list, or once around it, and then up."""
        for forward in (True, False):
            visited = set[_Cursor]()
            while not found() and self._cursor() not in visited:
                visited.add(self._cursor())
                if not await self._step(forward=forward) and not self._is_shown():
                    raise self._lost()
        return found()

    async def _move_to(self, index: int) -> bool:
        """One step at a time, since a cursor may skip rows. Whether it is seen on the option."""
        options = self.question.options
        for _ in range(len(options) + 1):
            now, selected = self.question.options, self.question.selected
            if selected is None or options[index] not in now:
                break
            target = index if now == options else now.index(options[index])
            if target == selected:
                return True
            if not await self._step(forward=target > selected):
                break
        return False

    async def _step(self, *, forward: bool) -> bool:
        """Whether the cursor is seen to move, in the same dialog."""
        control, before = self._control, self._cursor()
        await control.press(_ARROWS[self.question.kind][forward])

        def moved() -> bool:
            cursor = self._cursor()
            return (
                cursor != before
                and cursor[1] is not None
                and (self._is_shown() or self._has_scrolled())
            )

        if await control.sees(moved) and (dialog := _dialog(control)):
            if not self._is_shown():
                self._shown = fingerprint(dialog.words)
            self._dialog = dialog
            return True
        if not await control.is_read(0):
            raise RefusedError(f"{self._place} is not reading its keys; they were taken back")
        return False

    def _lost(self) -> RefusedError:
        what = "the cursor did not get there" if self._is_shown() else "the question changed"
        return RefusedError(f"arrow keys were sent, but {what}; Enter was not pressed")

    # Keys that can confirm

    async def _press_and_end_line(self, key: str) -> None:
        """The key may confirm by itself, or be the start of a line."""
        await self._type(key)
        await self._confirm(lambda: self._is_gone() or self._shows(key))
        if self._reads == "key" or not self._shows(key):
            return
        # A program that has taken the key leaves its echo. One that wants a line lets it be erased.
        await self._control.press("BSpace")
        if await self._control.is_read(_UNREAD_KEY_S) and await self._control.sees(self._is_shown):
            await self._edit_line(key)

    async def _press(self, key: str) -> None:
        await self._type(key)
        await self._confirm(self._is_gone)

    async def _enter(self, typed: str = "") -> None:
        await self._control.press("Enter")
        await self._see_it_read()
        await self._confirm(lambda: self._is_gone() and not (typed and self._shows(typed)))

    async def _type(self, text: str) -> None:
        await self._control.type(text)
        await self._see_it_read()

    async def _see_it_read(self) -> None:
        if not await self._control.is_read(_UNREAD_KEY_S):
            raise UnconfirmedError(
                f"the answer was sent, but {self._place} left keys unread; they were taken back"
            )

    async def _confirm(self, taken: Callable[[], bool]) -> None:
        if not await self._control.sees(taken):
            raise UnconfirmedError(
                f"the answer was sent, but {self._place} still shows the question"
            )

    # What the last look showed

    def _is_shown(self) -> bool:
        dialog = _dialog(self._control)
        if dialog is None or self._control.queue.unread:
            return False
        return fingerprints.matches(self._shown, dialog.words)

    def _has_scrolled(self) -> bool:
        """Whether it is the same menu, with another part of its list."""
        if (dialog := _dialog(self._control)) is None:
            return False
        old, new = self.question.options, dialog.question.options
        shifted = old[1:] == new[:-1] or old[:-1] == new[1:]
        same_heading = _heading(dialog.words).same_as(_heading(self._dialog.words))
        return same_heading and (self.question.scrolls or (shifted and len(old) > 2))

    def _is_gone(self) -> bool:
        dialog = self._control.reading.dialog
        return dialog is None or dialog.id != self._dialog.id

    def _cursor(self) -> _Cursor:
        question = self._control.reading.question
        return (question.options, question.selected) if question else ((), None)

    def _shows(self, text: str, *, masked: bool = True) -> bool:
        """Whether the text stands after the question, and the program has not moved on."""
        if self._control.reading.screen.entered:
            return False
        typed = "\n?".join(map(re.escape, self._comparable(text))) + ("|[*•●]+" if masked else "")
        old, new = self._rows, "\n".join(self._rows_now())
        # Completions can open under a line that is being edited.
        stayed = self._cursor_line is not None and self._cursor_line == self._cursor_line_now()
        for row in range(max(0, len(old) - _CONTEXT_LINES), len(old)):
            # A default that stands after the question may give way to the text.
            ends = {len(old[row]), *(end.end() for end in _PROMPT_END.finditer(old[row], 1))}
            for end in ends:
                head = "\n".join([*old[max(0, row - _CONTEXT_LINES) : row], old[row][:end]])
                after = re.match(
                    rf"\n?(?:{typed})(?:\n|\Z)(.*)", new.rpartition(head)[2], re.DOTALL
                )
                if head in new and after and (stayed or after[1] == "\n".join(old[row + 1 :])):
                    return True
        return False

    def _rows_now(self) -> list[str]:
        return [self._comparable(printable(line)) for line in self._control.reading.screen.drawn]

    def _comparable(self, text: str) -> str:
        """With no spaces, and with all numbers alike where a timer may move."""
        text = "".join(text.split())
        return re.sub(r"\d+", "0", text) if self._dialog.words.timers else text

    def _cursor_line_now(self) -> int | None:
        pane = self._control.pane
        return None if pane.cursor_row is None else pane.history + pane.cursor_row


def _heading(words: Words) -> Words:
    """A menu's words, less its options."""
    fixed = words.fixed.rpartition("\n")[0]
    return Words(fixed, words.timers[: fixed.count("\0")])
