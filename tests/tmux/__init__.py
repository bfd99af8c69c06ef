"""A real tmux server on a private socket, and a daemon that watches it."""

import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from subprocess import PIPE

from tests.tmux.forked import Forked

SHELL = "env PS1='me@host:~$ ' bash --norc --noprofile"


def eventually(condition, what=lambda: "it never happened"):
    deadline = time.monotonic() + 45
    while not (found := condition()):
        assert time.monotonic() < deadline, what()
        time.sleep(0.03)
    return found


class Tmux:
    def __enter__(self):
        self._folder = tempfile.TemporaryDirectory()  # pytest's own are too long for a socket
        self.socket = os.path.realpath(f"{self._folder.name}/tmux")
        return self

    def __exit__(self, *_):
        self.stop()
        self._folder.cleanup()

    def __call__(self, *words, check=True):
        command = ["tmux", "-u", "-S", self.socket, "-f", os.devnull, *words]
        return subprocess.run(command, capture_output=True, text=True, check=check).stdout

    def open(self, command=SHELL, session=None):
        """The new pane's id."""
        named = ["-s", session] if session else []
        words = ["new-session", "-d", "-x", "80", "-y", "24", "-P", "-F", "#{pane_id}", *named]
        pane = eventually(lambda: self(*words, command, check=False).strip())
        if command == SHELL:
            self.shows(pane, "me@host")
        return pane

    def type(self, pane, line):
        self("send-keys", "-t", pane, line, "Enter")

    def screen(self, pane, *flags):
        return self("capture-pane", "-p", *flags, "-t", pane)

    def shows(self, pane, text):
        eventually(lambda: text in self.screen(pane), lambda: self.screen(pane))

    def stop(self):
        self("kill-server", check=False)


class Daemon:
    """`transcript watch --json`, and the events that it has printed.

    With `forked=False` it is an interpreter of its own, which takes seconds to start.
    """

    def __init__(self, tmux, *words, forked=True):
        watch = ["watch", "--json", "--socket", tmux.socket, "--interval", "0.1", *map(str, words)]
        if forked:
            self.process = Forked(watch)
        else:
            command = [sys.executable, "-m", "transcript", *watch]
            self.process = subprocess.Popen(command, stdout=PIPE, stderr=PIPE, text=True)
        self.events, self._read = [], 0
        self._reader = threading.Thread(target=self._follow)
        self._reader.start()

    def _follow(self):
        for line in self.process.stdout:
            self.events.append(json.loads(line))

    def expect(self, **fields):
        """The next event with these fields."""

        def first():
            later = range(self._read, len(self.events))
            return next((n + 1 for n in later if self.events[n].items() >= fields.items()), None)

        self._read = eventually(first, lambda: f"no {fields} in {self.events}")
        return self.events[self._read - 1]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self._reader.join()
        self.process.wait()
        self.process.stdout.close()
        self.process.stderr.close()
