"""Textual's terminal driver, made to draw on standard output and to outlive its terminal."""

import os
import sys
from contextlib import suppress

from textual.drivers.linux_driver import LinuxDriver


class Driver(LinuxDriver):
    def write(self, data: str) -> None:
        # Textual redirects `sys.stdout` while it runs.
        assert sys.__stdout__
        unwritten = data.encode(sys.__stdout__.encoding, errors="replace")
        with suppress(OSError):  # the terminal has closed, and the view must still exit
            while unwritten:
                unwritten = unwritten[os.write(sys.__stdout__.fileno(), unwritten) :]
