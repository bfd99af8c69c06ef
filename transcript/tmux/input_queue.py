"""What has been typed at a pane's terminal, and no program has read yet.

A terminal keeps such input for its next reader, which may be another question, or a shell.
"""

import fcntl
import os
import struct
import termios
from contextlib import suppress
from typing import NamedTuple

from transcript.tmux.terminal import opened

_QUEUE_BYTES = 4096


class InputQueue(NamedTuple):
    """The defaults stand for a terminal that cannot be opened."""

    unread: int = 0  # bytes; in line mode, only those of whole lines
    line_mode: bool = False  # the terminal itself gathers a line, and holds it until Enter
    echoes: bool = False


def state(tty: str) -> InputQueue:
    with suppress(OSError, termios.error), opened(tty) as terminal:
        (unread,) = struct.unpack("i", fcntl.ioctl(terminal, termios.FIONREAD, bytes(4)))
        mode = termios.tcgetattr(terminal)[3]
        return InputQueue(unread, bool(mode & termios.ICANON), bool(mode & termios.ECHO))
    return InputQueue()


def discard(tty: str) -> None:
    """Drop it all, even a line that is only half typed."""
    with suppress(OSError, termios.error), opened(tty) as terminal:
        termios.tcflush(terminal, termios.TCIFLUSH)


def take_back(tty: str) -> bool:
    """Whether any input was still there. Reading it settles who got it, as a flush would not."""
    taken = b""
    with suppress(OSError), opened(tty) as terminal:
        while more := os.read(terminal, _QUEUE_BYTES):  # until there is none, which raises
            taken += more
    return bool(taken)
