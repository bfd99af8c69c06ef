"""Standard output and error for a daemon, which must not wait for whoever reads them."""

import io
import os
import queue
import sys
from collections.abc import Iterator
from concurrent import futures
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from typing import TextIO

from transcript.threads import in_thread

_LINES_KEPT = 1000  # while the reader is not reading; older ones are dropped
_LAST_WRITES_S = 1


class _QueuedStream(io.TextIOBase):
    def __init__(self, stream: TextIO) -> None:
        self._stream, self._unfinished = stream, ""
        self._lines = queue.Queue[str | None]()
        self._writer = in_thread(self._write_lines)

    def write(self, text: str) -> int:
        if self._writer.done():
            self._writer.result()  # it raises if the reader has gone
        *lines, self._unfinished = (self._unfinished + text).split("\n")
        for line in lines:
            if self._lines.qsize() >= _LINES_KEPT:
                with suppress(queue.Empty):
                    self._lines.get_nowait()
            self._lines.put(line)
        return len(text)

    def isatty(self) -> bool:
        return self._stream.isatty()

    def close(self) -> None:
        self._lines.put(None)
        futures.wait([self._writer], _LAST_WRITES_S)
        super().close()

    def _write_lines(self) -> None:
        # Not through the stream: a thread that is stuck holding its lock would abort the exit.
        while (line := self._lines.get()) is not None:
            data = f"{line}\n".encode(self._stream.encoding, "replace")
            while data:
                data = data[os.write(self._stream.fileno(), data) :]


@contextmanager
def queued_output() -> Iterator[None]:
    with (
        _QueuedStream(sys.stdout) as out,
        _QueuedStream(sys.stderr) as err,
        redirect_stdout(out),
        redirect_stderr(err),
    ):
        yield
