"""Textual's terminal driver, made to draw on standard output and to outlive its terminal."""

import io
import sys
from typing import Any

from textual.drivers.linux_driver import LinuxDriver


class _Terminal(io.FileIO):
    def write(self, data: Any) -> int:
        """An error from a closed terminal would end Textual's writer, and hang its exit."""
        try:
            return super().write(data)
        except OSError:
            return len(data)


class Driver(LinuxDriver):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        terminal = io.BufferedWriter(_Terminal(sys.stdout.fileno(), "w", closefd=False))
        self._file = io.TextIOWrapper(terminal, sys.stdout.encoding, errors="replace")
