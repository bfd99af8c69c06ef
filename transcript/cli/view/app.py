"""The interactive view. It is given each status, and asks tmux only for the selected pane."""

import os
import time
from typing import ClassVar

from rich.text import Text
from textual import events, work
from textual.app import App, ComposeResult
from textual.binding import BindingType
from textual.containers import Horizontal
from textual.widgets import Input, Label

from transcript import TranscriptError
from transcript.act import answering, sending
from transcript.act.control import PaneControl
from transcript.cli.output import plain
from transcript.cli.view import detail, footer, keys, pane_list, words
from transcript.cli.view.selection import Selection
from transcript.cli.view.widgets import Driver, Help, TextBlock
from transcript.tmux.server import TmuxServer
from transcript.watch.rows import PaneRow, Status

_STDERR = 2
_NOTICE_S = 8
_SHORT = 20  # rows, below which the costs give way to the panes


class View(App[None]):
    """With `in_popup`, a jump ends it, since the popup would cover the pane."""

    CSS_PATH = "app.tcss"
    AUTO_FOCUS = None
    ENABLE_COMMAND_PALETTE = ALLOW_SELECT = False
    BINDINGS: ClassVar[list[BindingType]] = [*keys.BINDINGS]

    def __init__(self, tmux: TmuxServer, *, in_popup: bool = False) -> None:
        super().__init__(Driver, ansi_color=True)  # the terminal's own colours, light or dark
        self.theme = "ansi-dark"
        self._tmux, self._in_popup = tmux, in_popup
        self._status: Status | None = None
        self._selection = Selection()
        self._drawn: object = None
        self._captured: tuple[str, float] | None = None
        self._pane_screen = ""
        self._typing_for: PaneRow | None = None  # None while the text is a filter
        self._is_acting = False
        self._notice, self._notice_until = Text(), 0.0
        self._parts = {
            "summary": TextBlock(self._summary_lines, "summary"),
            "list": TextBlock(self._list_lines, "list"),
            "detail": TextBlock(self._detail_lines, "detail"),
            "footer": TextBlock(self._footer_lines, "footer"),
            "keys": TextBlock(self._key_lines, "keys"),
        }
        self._label, self._input = Label(markup=False), Input(compact=True, select_on_focus=False)
        self._input.cursor_blink = self._input.can_focus = False

    def compose(self) -> ComposeResult:
        yield from self._parts.values()
        yield Horizontal(self._label, self._input, id="entry")

    def on_mount(self) -> None:
        self.begin_capture_print(self, stdout=False)
        self._redraw()

    def show(self, status: Status) -> None:
        self._status = status
        self._selection.update(status["panes"])
        now = time.time()
        if self._notice and now > self._notice_until:
            self._notice = Text()
        # Most polls change nothing but the time, which is shown rounded.
        ages = [(words.age(row, now), words.headline(row, now)) for row in status["panes"]]
        drawn = {**status, "polled_at": None}, ages, self._notice
        if drawn != self._drawn:
            self._drawn = drawn
            self._redraw()

    def tell(self, text: str, style: str = "magenta") -> None:
        self._notice, self._notice_until = plain(text, style), time.time() + _NOTICE_S
        self._redraw()

    def on_print(self, event: events.Print) -> None:
        """The log's warnings, which would otherwise be lost under the view."""
        if not os.isatty(_STDERR):
            os.write(_STDERR, event.text.encode(errors="replace"))
        if event.text.strip() and "fall back to the rules" not in event.text:  # the footer says so
            self.tell(event.text)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """The help and the text field have keys of their own."""
        if action == "interrupt":
            return True
        if isinstance(self.screen, Help):
            return False
        if self._typing_for:
            return action == "cancel"
        return action in ("cancel", "move", "page") or not self._input.can_focus

    def action_interrupt(self) -> None:
        self.exit()

    # Drawing

    def _redraw(self) -> None:
        if not self.is_running:
            return
        row = self._selection.row
        wanted = (row["id"], row["captured_at"]) if row else None
        if row and wanted != self._captured:
            if not self._captured or self._captured[0] != row["id"]:
                self._pane_screen = ""
            self._capture(row["pane"])
        self._captured = wanted
        for part in self._parts.values():
            part.redraw()

    @work(exclusive=True, group="screen")
    async def _capture(self, pane: str) -> None:
        self._pane_screen = await self._tmux.screen(pane)
        self._parts["detail"].redraw()

    def _summary_lines(self, width: int, _height: int) -> list[Text]:
        if self._status is None:
            return []
        left, wanted = pane_list.tally(self._status), self._selection.wanted
        right = plain(footer.source(self._status), "dim")
        if wanted:
            right = plain(f"{len(self._selection.rows)} match /{wanted}", "bold")
        if left.cell_len + right.cell_len >= width and not wanted:
            return [left]
        return [words.fitted(left, width - right.cell_len) + right]

    def _list_lines(self, width: int, _height: int) -> list[Text]:
        status, selection, now = self._status, self._selection, time.time()
        if status is None or not selection.rows:
            return [Text(pane_list.why_empty(status))]
        table = pane_list.Table(status["panes"], width - 1, status["cap_tokens"])
        lines = [Text(" ") + table.headings()]
        for row in selection.visible(self._list_room()):
            line = table.line(row, now)
            selected = row is selection.row
            lines.append(Text(f">{line.plain}", "reverse") if selected else Text(" ") + line)
        return lines

    def _list_room(self) -> int:
        return max(1, self.size.height // 3)

    def _detail_lines(self, width: int, height: int) -> list[Text]:
        row, position = self._selection.row, self._selection.position
        return detail.lines(row, position, self._pane_screen, width, height) if row else []

    def _footer_lines(self, width: int, _height: int) -> list[Text]:
        if self._status is None:
            return []
        costs = footer.costs(self._status, width) if self.size.height >= _SHORT else []
        return [*footer.trouble(self._status, width), *costs]

    def _key_lines(self, width: int, _height: int) -> list[Text]:
        if self._notice:
            return words.wrapped(self._notice.plain, width, str(self._notice.style))[:3]
        return [keys.hints(self._selection.row)]

    # Moving

    def action_move(self, rows: int) -> None:
        self._selection.move(rows)
        self._notice = Text()
        self._redraw()

    def action_page(self, pages: int) -> None:
        self.action_move(pages * self._list_room())

    def action_end(self, direction: int) -> None:
        self.action_move(direction * len(self._selection.rows))

    def on_mouse_scroll_down(self) -> None:
        self.action_move(1)

    def on_mouse_scroll_up(self) -> None:
        self.action_move(-1)

    def on_click(self, event: events.Click) -> None:
        if event.widget is self._parts["list"] and event.y:
            self.action_move(self._selection.top + event.y - 1 - self._selection.index)

    def action_zoom(self) -> None:
        self.screen.toggle_class("zoomed")

    def action_help(self) -> None:
        self.push_screen(Help(keys.explained()))

    # Typing a filter, an answer or a prompt

    def action_filter(self) -> None:
        self._start_typing("/", self._selection.wanted)

    def action_type(self) -> None:
        row = self._selection.row
        if row and keys.takes_a_prompt(row) and not self._is_acting:
            self._selection.move(0)
            self._typing_for = row
            self._start_typing(plain(f"Prompt {row['place']}: ").plain, "")
        elif row := self._answerable():
            self._typing_for = row
            secret = row["dialog"] is not None and row["dialog"]["kind"] == "password"
            self._start_typing(plain(f"Answer {row['place']}: ").plain, "", hidden=secret)

    def _start_typing(self, label: str, text: str, *, hidden: bool = False) -> None:
        self._label.update(label)
        self._input.value, self._input.password, self._input.can_focus = text, hidden, True
        self.screen.add_class("typing")
        self.screen.set_focus(self._input)

    def _stop_typing(self) -> None:
        self._typing_for, self._input.can_focus = None, False
        self.screen.remove_class("typing")
        self.screen.set_focus(None)

    def on_input_changed(self, event: Input.Changed) -> None:
        if self._input.can_focus and self._typing_for is None:
            self._selection.filter(event.value)
            self._redraw()

    def on_input_submitted(self, event: Input.Submitted) -> None:
        if self._typing_for:
            self._act(self._typing_for, event.value)
        self._stop_typing()

    def action_cancel(self) -> None:
        """Undo one thing. With nothing to undo, it closes a popup."""
        if self._typing_for:
            self._stop_typing()
        elif self._input.can_focus or self._selection.wanted:
            self._stop_typing()
            self._selection.filter("")
            self._redraw()
        elif self.screen.has_class("zoomed"):
            self.action_zoom()
        elif self._in_popup:
            self.exit()

    # Acting

    async def action_jump(self) -> None:
        if (row := self._selection.row) is None:
            return
        try:
            shown = await self._tmux.jump(await self._tmux.pane(row["id"]))
        except TranscriptError as error:
            self.tell(str(error), "bold red")
            return
        if not shown:
            self.tell(f"No client is attached; {row['place']} is now its session's current pane.")
        elif self._in_popup:
            self.exit()

    def action_pick(self, key: str) -> None:
        if (row := self._answerable()) and (dialog := row["dialog"]):
            numbers = [option["number"] for option in dialog["options"]]
            letters = [(option["key"] or "").lower() for option in dialog["options"]]
            if key.isalpha() and letters.count(key) == 1:
                self._act(row, letters.index(key))
            elif key not in numbers:
                self.tell(f"There is no option {key}. Press a to type an answer.")
            elif sum(other.startswith(key) for other in numbers) > 1:  # the 1 of 12
                self.action_type()
                self._input.insert_text_at_cursor(key)
            else:
                self._act(row, numbers.index(key))

    def _answerable(self) -> PaneRow | None:
        row = self._selection.row
        if row is None or self._is_acting:
            return None
        if row["dialog"] is None:
            self.tell(f"{row['place']} shows no question that the rules can read.")
        elif why := row["dialog"]["obstacle"]:
            self.tell(f"It cannot be answered from here, since {why}. Enter jumps to the pane.")
        elif self._selection.has_just_changed:
            self.tell("The question has only just appeared, so nothing was sent.")
        else:
            self._selection.move(0)
            return row
        return None

    def _act(self, row: PaneRow, choice: int | str) -> None:
        self._is_acting = True
        self.tell(f"{'Answering' if row['dialog'] else 'Sending to'} {row['place']}...")
        self._send(row, choice, time.time())

    @work(group="act")
    async def _send(self, row: PaneRow, choice: int | str, since: float) -> None:
        try:
            control = await PaneControl.open(self._tmux, row["id"])
            if dialog := row["dialog"]:
                label = await answering.answer(control, choice, dialog["fingerprint"], since)
                done = f"Answered {row['place']}" + (f": {label}" if label else ".")
            else:
                await sending.send(control, str(choice))
                done = f"Sent to {row['place']}."
            self._selection.done_with(row)
            self.tell(done, "green")
        except (TranscriptError, OSError) as error:
            self.tell(
                str(error) if row["place"] in str(error) else f"{row['place']}: {error}", "bold red"
            )
        finally:
            self._is_acting = False
