"""What the view adds to Textual: two kinds of widget, and a driver."""

import os
import sys
from collections.abc import Callable
from contextlib import suppress
from itertools import zip_longest
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.drivers.linux_driver import LinuxDriver
from textual.geometry import Region, Size
from textual.screen import ModalScreen
from textual.strip import Strip
from textual.widget import Widget
from textual.widgets import Static


class TextBlock(Widget):
    """Styled lines, never parsed for markup. Only those that have changed are painted again.

    `draw` gives the lines for a width and a greatest height.
    """

    def __init__(self, draw: Callable[[int, int], list[Text]], id: str) -> None:
        super().__init__(id=id)
        self._draw = draw
        self._lines: list[Text] = []

    def redraw(self) -> None:
        if not self.size.width:
            return
        before, self._lines = self._lines, self._draw(*self.size)
        if len(before) != len(self._lines) and self.styles.is_auto_height:
            self.refresh(layout=True)
        for y, (old, new) in enumerate(zip_longest(before, self._lines)):
            if old is None or new is None or (old, old.style) != (new, new.style):
                self.refresh(Region(0, y, self.size.width, 1))

    def on_resize(self) -> None:
        self.redraw()

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return len(self._draw(width, container.height))

    def render_line(self, y: int) -> Strip:
        line = Text.assemble(*self._lines[y : y + 1])
        line.truncate(self.size.width, overflow="ellipsis")
        strip = Strip(line.render(self.app.console)).apply_style(self.rich_style)
        return strip.adjust_cell_length(self.size.width, self.rich_style)


class Help(ModalScreen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape,q,question_mark,enter", "dismiss")]

    def __init__(self, text: Text) -> None:
        super().__init__()
        self._text = text

    def compose(self) -> ComposeResult:
        yield Static(self._text)


class Driver(LinuxDriver):
    """It draws on standard output, and outlives its terminal."""

    def write(self, data: str) -> None:
        # Textual redirects `sys.stdout` while it runs.
        assert sys.__stdout__
        unwritten = data.encode(sys.__stdout__.encoding, errors="replace")
        with suppress(OSError):  # the terminal has closed, and the view must still exit
            while unwritten:
                unwritten = unwritten[os.write(sys.__stdout__.fileno(), unwritten) :]
