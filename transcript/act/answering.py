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

from transcript.act.choice import ChoiceError, index_of, is_among, is_named
from transcript.act.control import (
    ENTER_AFTER_S,
    REACTION_S,
    PaneControl,
    RefusedError,
    UnconfirmedError,
)
from transcript.act.shown_dialog import Cursor, ShownDialog
from transcript.rules import keyboard
from transcript.rules.finding import Option
from transcript.rules.prompts import REMOTE
from transcript.tmux import input_queue
from transcript.tmux.server import Key
from transcript.watch.dialog import is_drawn, obstacle

MAX_LINE_BYTES = 1000  # a terminal drops the rest of a line, on macOS after 1,024

# How long an answer may lie unread. If its question is over, the next one could read it meanwhile.
_UNREAD_LINE_S, _UNREAD_KEY_S = 0.3, 1.0
_SHORTEST_PAGE = 5  # options
_ARROWS: dict[str, tuple[Key, Key]] = {"menu": ("Up", "Down"), "buttons": ("Left", "Right")}
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


async def answer(
    control: PaneControl,
    choice: str | int,
    shown: str,
    since: float,
    *,
    as_text: bool = False,
    is_secret: bool = False,
) -> str | None:
    """Answer the dialog that had the fingerprint `shown` at the time `since`, and see it go.

    `choice` is an option's index, or words that name an option, or a line where there are no
    options or with `as_text`. Returns the option's label, and None for a line. With
    `is_secret`, the log says only that the question was answered.
    """
    with control.locked(since):
        dialog = await ShownDialog.find(control, shown)
        if dialog.is_half_typed and control.queue.line_mode:
            await control.press("C-u")
            dialog = await dialog.erased()
        keys, asked, at = _Answer(control, dialog, is_secret), dialog.question, time.time()
        try:
            if isinstance(choice, str) and (as_text or not asked.options):
                await keys.type_line(choice)
            else:
                await keys.pick(choice)
        except UnconfirmedError:
            await control.add_to_log("answered", at, asked.prompt, f"{keys.said} (unconfirmed)")
            raise
    await control.add_to_log("answered", at, asked.prompt, keys.said)
    return keys.label


class _Answer:
    """Sends the keys for one answer, and looks at the pane between them."""

    def __init__(self, control: PaneControl, dialog: ShownDialog, unlogged: bool) -> None:
        self._control, self._dialog, self._unlogged = control, dialog, unlogged
        self._place, self._reads = control.pane.place, control.pane.reads
        self._line_mode = control.queue.line_mode or self._reads in ("line", "password")
        # Behind a multiplexer another split may have them, until an arrow is seen to work here.
        self._has_the_keys = not keyboard.may_be_split(control.reading.screen)
        self.label: str | None = None  # of the option that was picked
        self._text_shown: str | None = None  # a line, if the pane shows it and it is no secret

    @property
    def said(self) -> str:
        """The answer as it may be stored."""
        return (not self._unlogged and (self.label or self._text_shown)) or "(hidden)"

    # A line

    async def type_line(self, text: str) -> None:
        asked = self._dialog.question
        if is_drawn(asked) and not self._line_mode:
            problem = "it takes no text" if asked.options else "they cannot be read"
            raise RefusedError(f"the dialog has options, and {problem}; jump to the pane")
        if _CONTROL.search(text):
            raise RefusedError("an answer is one line, with no control characters")
        if len(text.encode(errors="replace")) > MAX_LINE_BYTES:
            raise RefusedError(f"an answer may have at most {MAX_LINE_BYTES:,} bytes")
        if self._control.queue.echoes and self._reads != "line" and self._is_secret(text):
            raise self._would_show()
        if self._line_mode:
            await self._give_line(text)
        elif asked.kind == "key" or (self._reads == "key" and asked.kind != "password"):
            if len(text) > 1:
                raise RefusedError("it is waiting for one key; an empty answer presses Enter")
            self._note(text)
            await (self._press(text) if text else self._enter())
        elif self._dialog.is_half_typed:
            raise RefusedError(f"something is typed at {self._place} already; jump to the pane")
        else:
            await self._edit_line(text)

    async def _give_line(self, text: str) -> None:
        """The terminal gathers the line, so it goes in one piece, and in place of any other."""
        control = self._control
        if control.queue.echoes:
            self._note(text)
        input_queue.discard(control.pane.tty)  # text may have been typed that does not show
        await control.type(f"{text}\n")
        if not await control.is_read(REACTION_S if self._reads else _UNREAD_LINE_S):
            raise RefusedError(f"nothing in {self._place} read the answer, so it was taken back")
        await self._confirm(self._dialog.is_left_behind)

    async def _edit_line(self, text: str) -> None:
        """The program takes each key as it comes."""
        dialog, rest = self._dialog, text
        is_password = dialog.question.kind == "password"
        # One key goes first. The prompt may take no more, and the next reader would get the rest.
        if len(text) > 1 or (text and is_password):
            first, rest = text[0], text[1:]
            if not await self._type_on(first, first, may_be_hidden=True):
                raise UnconfirmedError(f"{self._place} went on after one key, so it got no more")
            # Behind ssh, only an echo tells that the request for a password is over.
            if is_password and first not in "*•●" and dialog.echoes(first, or_masks=False):
                await self._control.press("BSpace")
                raise self._would_show()
        # One key that leaves no trace may have been the whole answer, so it gets no Enter.
        if rest and not await self._type_on(rest, text, may_be_hidden=len(text) > 1):
            if len(text) > 1:
                raise UnconfirmedError(f"{self._place} went on, so Enter was not pressed")
            await self._confirm(dialog.is_gone, text)
            return
        if not text or dialog.echoes(text, or_masks=False):
            self._note(text)
        await self._enter(text)

    async def _type_on(self, more: str, line: str, *, may_be_hidden: bool) -> bool:
        """Whether the program then has `line`, and waits for the rest. If not, it has gone on."""
        dialog = self._dialog
        await self._type(more)
        await asyncio.sleep(ENTER_AFTER_S)
        if await self._control.sees(
            lambda: dialog.echoes(line) or (may_be_hidden and dialog.is_there())
        ):
            return not self._control.queue.line_mode
        if dialog.is_gone():
            return False
        raise UnconfirmedError(f"{self._place} does not show the text, so Enter was not pressed")

    def _note(self, text: str) -> None:
        if not self._is_secret(text):
            self._text_shown = text or "(Enter)"

    def _is_secret(self, text: str) -> bool:
        asked = self._dialog.question
        hidden = not self._control.cleaning.redacted(f"{asked.prompt} {text}").endswith(text)
        return self.label is None and (asked.kind == "password" or hidden)

    def _would_show(self) -> RefusedError:
        return RefusedError(f"{self._place} would show the password, so its question may be over")

    # An option

    async def pick(self, choice: str | int) -> None:
        if why := obstacle(self._dialog.question):
            raise RefusedError(f"the dialog cannot be answered, since {why}; jump to the pane")
        index = await self._find(choice) if isinstance(choice, str) else choice
        asked, cursor = self._dialog.question, self._dialog.cursor
        if index not in range(len(asked.options)):
            raise RefusedError("the question has no such option")
        key, self.label = asked.options[index].key, asked.options[index].label
        if choice == str(key).upper() and choice in re.findall(r"\w+", asked.prompt):
            key = str(choice)  # the capital that marks a default, which a program may insist on
        # Where a key alone confirms, the 1 of 12 would.
        single = key if all(len(option.key or "") <= 1 for option in asked.options) else None
        single = None if asked.scrolls else single
        if key and (self._line_mode or (not is_drawn(asked) and len(key) > 1)):
            await self.type_line(key)
        elif key and not is_drawn(asked):
            await self._press_and_end_line(key)
        elif single and (self._reads == "key" or asked.selected is None):
            await self._press_and_end_line(single)
        elif asked.selected is None or self._line_mode:
            raise RefusedError("the screen shows no cursor or key to go by; jump to the pane")
        elif await self._move_to(index):
            await self._enter()
        elif not (single and self._has_the_keys):
            raise self._lost()
        elif self._dialog.is_there() and self._dialog.cursor == cursor:
            await self._press(single)  # it takes no arrows
        else:
            raise self._lost()

    async def _find(self, choice: str) -> int:
        """The option's index, once a menu that scrolls has it on the screen."""
        asked, seen = self._dialog.question, dict[Option, None]()
        is_a_count = choice.isdecimal() and not any(
            option.key or option.label.isdecimal() for option in asked.options
        )
        # Some menus give no sign that they scroll.
        is_a_page = len(asked.options) >= _SHORTEST_PAGE and not is_among(asked.options, choice)
        has_more = asked.kind == "menu" and (asked.scrolls or is_a_page) and not is_a_count
        if not has_more or asked.selected is None or self._line_mode:
            return index_of(asked.options, choice)

        def is_listed() -> bool:
            seen.update(dict.fromkeys(self._dialog.question.options))
            return any(is_named(option, choice) for option in self._dialog.question.options)

        if not await self._scroll_until(is_listed):
            try:  # The whole list has now been seen, so an option's first words will do.
                wanted = list(seen)[index_of(list(seen), choice, counted=False)]
            except ChoiceError:
                first = asked.options[asked.selected]
                await self._scroll_until(lambda: self._dialog.selected == first)
                raise
            choice = wanted.key or wanted.label
            await self._scroll_until(is_listed)
        return index_of(self._dialog.question.options, choice, counted=False)

    async def _scroll_until(self, found: Callable[[], bool]) -> bool:
        """Down to the end of the list, or once around it, and then up."""
        for forward in (True, False):
            visited = set[Cursor]()
            while not found() and self._dialog.cursor not in visited:
                visited.add(self._dialog.cursor)
                if not await self._step(forward=forward) and not self._dialog.is_there():
                    raise self._lost()
        return found()

    async def _move_to(self, index: int) -> bool:
        """One step at a time, since a cursor may skip rows. Whether it is seen on the option."""
        options = self._dialog.question.options
        for _ in range(len(options) + 1):
            now, selected = self._dialog.cursor
            if selected is None or options[index] not in now:
                break
            target = index if now == options else now.index(options[index])
            if target == selected:
                return self._has_the_keys or await self._away_and_back(selected < len(now) - 1)
            if not await self._step(forward=target > selected):
                break
        return False

    async def _away_and_back(self, forward: bool) -> bool:
        """Whether arrows reach this menu. Its words may differ while the cursor is away."""
        control, dialog, before = self._control, self._dialog, self._dialog.cursor
        arrows = _ARROWS[dialog.question.kind]
        await control.press(arrows[forward])
        if not await control.sees(
            lambda: dialog.cursor[0] == before[0] and dialog.cursor != before
        ):
            return False
        return await self._step(forward=not forward) and dialog.cursor == before

    async def _step(self, *, forward: bool) -> bool:
        """Whether the cursor is seen to move, in the same dialog."""
        control, dialog, before = self._control, self._dialog, self._dialog.cursor
        await control.press(_ARROWS[dialog.question.kind][forward])
        if await control.sees(
            lambda: dialog.cursor != before and (dialog.is_there() or dialog.has_scrolled())
        ):
            dialog.follow()
            self._has_the_keys = True
            return True
        if control.queue.unread and not await control.is_read(0):
            raise RefusedError(f"{self._place} is not reading its keys; they were taken back")
        return False

    def _lost(self) -> RefusedError:
        what = "the cursor did not get there" if self._dialog.is_there() else "the question changed"
        return RefusedError(f"arrow keys were sent, but {what}; Enter was not pressed")

    # Keys that can confirm

    async def _press_and_end_line(self, key: str) -> None:
        """The key may confirm by itself, or be the start of a line."""
        control, dialog = self._control, self._dialog
        await self._type(key)
        await self._confirm(lambda: dialog.is_gone() or dialog.echoes(key))
        if self._reads == "key" or control.queue.line_mode:
            return
        if not dialog.echoes(key):
            await self._confirm(dialog.is_gone, key)
            return
        # A program that has taken the key leaves its echo. One that wants a line lets it be erased.
        await control.press("BSpace")
        if not await control.is_read(_UNREAD_KEY_S):
            return
        if await control.sees(dialog.is_there):
            await self._edit_line(key)
        elif dialog.echoes(key) and control.pane.command not in REMOTE:  # ssh reads every key
            raise UnconfirmedError(f"{self._place} shows the key, but may still want Enter")

    async def _press(self, key: str) -> None:
        await self._type(key)
        await self._confirm(self._dialog.is_gone, key)

    async def _enter(self, typed: str = "") -> None:
        dialog = self._dialog
        was_echoed = bool(typed) and dialog.echoes(typed)
        await self._control.press("Enter")
        await self._see_it_read()
        if was_echoed:
            await self._confirm(lambda: not dialog.echoes(typed), typed)
        else:  # A terminal that has not echoed the text does not echo Enter either.
            await self._confirm(dialog.is_gone, None if typed else "")

    async def _type(self, text: str) -> None:
        await self._control.type(text)
        await self._see_it_read()

    async def _see_it_read(self) -> None:
        if not await self._control.is_read(_UNREAD_KEY_S):
            raise UnconfirmedError(f"{self._place} left the answer unread, so it was taken back")

    async def _confirm(self, taken: Callable[[], bool], echo: str | None = None) -> None:
        """A relay such as ssh reads every key, so behind one the `echo` of ours shows nothing."""

        def is_only_echo() -> bool:
            return echo is not None and not self._reads and self._dialog.has_only_echoed(echo)

        if not await self._control.sees(lambda: taken() and not is_only_echo()):
            what = "shows only its echo" if taken() else "still shows the question"
            raise UnconfirmedError(f"the answer was sent, but {self._place} {what}")
