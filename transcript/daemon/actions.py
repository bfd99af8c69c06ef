"""What the user can do to a pane: go to it, or answer its question. The daemon does neither itself.

Enter is the dangerous key. If the key before it has already confirmed, it answers the next dialog.
So an answer has only one key that can confirm. A cursor is moved by arrows, which never do, and a
letter gets Enter only where the program is known, or seen, to be reading a whole line.
"""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress

from transcript.daemon.dialog import Dialog, NotAnsweredError, UnconfirmedError
from transcript.daemon.pane_info import PaneInfo
from transcript.daemon.poller import Capture
from transcript.daemon.tmux import Key, NoServerError, Tmux
from transcript.errors import TranscriptError
from transcript.screen.clean import Cleaner
from transcript.screen.frame import Frame, Screen

__all__ = ["NotAnsweredError", "answer", "dialog_in", "jump"]

MAX_LINE_BYTES = 1000  # a terminal drops the rest of a line, on macOS after 1,024

_SCROLLBACK = 200  # as the daemon's, so that both clean the same lines
_LOOK_EVERY_S = 0.04
_STEADY_LOOKS = 3  # a screen that is half drawn shows no dialog, so one look proves nothing
_REACTION_S = 3.0
_ARROWS: dict[str, tuple[Key, Key]] = {"menu": ("Up", "Down"), "buttons": ("Left", "Right")}


async def jump(tmux: Tmux, key: str) -> bool:
    """False if no client is attached. The pane is then its session's current one."""
    return await tmux.jump(await _open_pane(tmux, key))


async def dialog_in(tmux: Tmux, key: str) -> Dialog:
    """The question that the pane is asking now."""
    pane = await _open_pane(tmux, key)
    frame = await _frame(tmux, key)
    # A program that is redrawing is not reading, for an instant.
    for _ in range(_STEADY_LOOKS):
        if frame and frame.reads == "nothing":
            await asyncio.sleep(_LOOK_EVERY_S)
            frame = await _frame(tmux, key)
    if frame and frame.reads != "nothing" and (dialog := Dialog.on(frame)):
        return dialog
    raise NotAnsweredError(f"{pane.place} is not waiting on a question that the rules can read")


async def answer(
    tmux: Tmux, key: str, choice: str | int, shown: str, *, as_text: bool = False
) -> str | None:
    """Answer the dialog whose fingerprint is `shown`, and see it go. Raises `NotAnsweredError`.

    `choice` is an option's index, or words that name an option, or a line where there are no
    options or with `as_text`. Returns the option's label, and None for a line.
    """
    pane, dialog = await _open_pane(tmux, key), await dialog_in(tmux, key)
    if dialog.fingerprint != shown:
        raise NotAnsweredError(
            f"the question has changed, so nothing was sent; it is now: {dialog.question.prompt}"
        )
    if pane.key_obstacle:
        raise NotAnsweredError(f"no keys can be sent to {pane.place}: {pane.key_obstacle}")
    answering, options = _Answering(tmux, pane, dialog), dialog.question.options
    if isinstance(choice, str) and (as_text or not options):
        await answering.type_line(choice)
        return None
    index = dialog.index_of(choice) if isinstance(choice, str) else choice
    if index not in range(len(options)):
        raise NotAnsweredError("the question has no such option")
    await answering.pick(index)
    return options[index].label


class _Answering:
    """Sends the keys for one answer, and looks at the pane between them."""

    def __init__(self, tmux: Tmux, pane: PaneInfo, dialog: Dialog) -> None:
        self._tmux, self._pane, self._dialog = tmux, pane, dialog
        self._question, self._reads = dialog.question, dialog.screen.reads
        self._screen = dialog.screen  # at the last look, as are the next two
        self._asked: Dialog | None = dialog
        self._cursor_row = pane.cursor_row

    async def type_line(self, text: str) -> None:
        if self._dialog.is_drawn and self._reads != "line":
            problem = "it takes no text" if self._question.options else "they cannot be read"
            raise NotAnsweredError(f"the dialog has options, and {problem}; jump to the pane")
        if any(ord(character) < 32 or 127 <= ord(character) < 160 for character in text):
            raise NotAnsweredError("an answer is one line, with no control characters")
        if len(text.encode(errors="replace")) > MAX_LINE_BYTES:
            raise NotAnsweredError(f"an answer may have at most {MAX_LINE_BYTES:,} bytes")
        one_key = self._reads == "key" or (self._question.kind == "key" and self._reads != "line")
        if one_key and len(text) > 1:
            raise NotAnsweredError("it is waiting for one key; an empty answer presses Enter")
        if one_key and text:
            await self._press(text)
        else:
            await self._enter(text)

    async def pick(self, index: int) -> None:
        asked, key = self._question, self._question.options[index].key
        # Where a key alone confirms, the 1 of 12 would.
        single = key if all(len(option.key or "") <= 1 for option in asked.options) else None
        if self._dialog.has_checkboxes:
            raise NotAnsweredError("the dialog takes several options at once; jump to the pane")
        if key and (self._reads == "line" or (not self._dialog.is_drawn and len(key) > 1)):
            await self.type_line(key)
        elif key and not self._dialog.is_drawn:
            await self._press_and_end_line(key)
        elif single and (self._reads == "key" or asked.selected is None):
            await self._press_and_end_line(single)
        elif asked.selected is None or self._reads == "line":
            raise NotAnsweredError("the screen shows no cursor or key to go by; jump to the pane")
        elif await self._move_to(index):
            await self._enter()
        elif single and self._cursor() == asked.selected:  # it takes no arrows
            await self._press(single)
        else:
            what = "the question changed" if self._is_gone() else "the cursor did not get there"
            raise NotAnsweredError(f"arrow keys were sent, but {what}; Enter was not pressed")

    async def _press(self, key: str) -> None:
        await self._tmux.type(self._pane, key)
        await self._confirm(self._is_gone)

    async def _enter(self, text: str = "") -> None:
        if text:
            await self._tmux.type(self._pane, text)
        await self._tmux.press(self._pane, "Enter")
        await self._confirm(lambda: self._is_gone() and not (text and self._echoes(text)))

    async def _press_and_end_line(self, key: str) -> None:
        """The key may confirm by itself, or be the start of a line."""
        await self._press(key)
        if self._reads == "key" or not self._echoes(key):
            return
        # A program that has taken the key leaves its echo. One that wants a line lets it be erased.
        await self._tmux.press(self._pane, "BSpace")
        if await self._sees(lambda: not self._is_gone()):
            await self._enter(key)

    async def _move_to(self, index: int) -> bool:
        """One step at a time, since a cursor may skip rows. Whether it is seen on the option."""
        for _ in self._question.options:
            cursor = self._cursor()
            if cursor is None or cursor == index or not await self._step(cursor, index):
                break
        return self._cursor() == index

    async def _step(self, cursor: int, toward: int) -> bool:
        await self._tmux.press(self._pane, _ARROWS[self._question.kind][toward > cursor])
        return await self._sees(lambda: self._cursor() not in (None, cursor))

    async def _confirm(self, taken: Callable[[], bool]) -> None:
        if not await self._sees(taken):
            place = self._pane.place
            raise UnconfirmedError(f"the answer was sent, but {place} still shows the question")

    async def _sees(self, condition: Callable[[], bool]) -> bool:
        """Whether the condition comes to hold, for several looks in a row."""
        deadline, held = time.monotonic() + _REACTION_S, 0
        while held < _STEADY_LOOKS and (held or time.monotonic() < deadline):
            await asyncio.sleep(_LOOK_EVERY_S)
            frame = await _frame(self._tmux, self._pane.key) or Frame("", exit_status=0)
            self._screen, self._asked = Cleaner().screen(frame), Dialog.on(frame)
            self._cursor_row = frame.cursor_row
            held = held + 1 if condition() else 0
        return held == _STEADY_LOOKS

    def _is_gone(self) -> bool:
        return self._asked is None or self._asked.fingerprint != self._dialog.fingerprint

    def _cursor(self) -> int | None:
        """Where it is now, in the dialog that is being answered."""
        return self._asked.question.selected if self._asked and not self._is_gone() else None

    def _echoes(self, text: str) -> bool:
        """Whether the text has appeared at the end of a line, and the program has not moved on."""
        if self._screen.entered:
            return False
        old, new, typed = (
            _unspaced(self._dialog.screen),
            _unspaced(self._screen),
            text.replace(" ", ""),
        )
        # Completions can open under a line that is being edited.
        stayed = self._cursor_row is not None and self._cursor_row == self._pane.cursor_row
        return new == [*old, typed] or any(
            new[: row + 1] == [*old[:row], line + typed]
            and (stayed or new[row + 1 :] == old[row + 1 :])
            for row, line in enumerate(old)
        )


def _unspaced(screen: Screen) -> list[str]:
    return [line.replace(" ", "") for line in screen.lines]


async def _open_pane(tmux: Tmux, key: str) -> PaneInfo:
    if pane := next((pane for pane in await tmux.panes() if pane.key == key), None):
        return pane
    raise TranscriptError("the pane has closed")


async def _frame(tmux: Tmux, key: str) -> Frame | None:
    """None if the pane has closed, or its server with it."""
    with suppress(NoServerError):
        panes = [pane for pane in await tmux.panes() if pane.key == key][:1]
        for text in (await tmux.capture(panes, _SCROLLBACK)).values():
            now = time.time()
            return Capture(panes[0], text, now).frame(now)
    return None
