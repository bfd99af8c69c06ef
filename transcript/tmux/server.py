"""Talking to one tmux server."""

import os
import re
import secrets
import shutil
import subprocess
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Literal, NamedTuple

from rich.cells import set_cell_size

from transcript.errors import TranscriptError
from transcript.threads import off_loop
from transcript.tmux import input_queue
from transcript.tmux.pane_info import FIELDS, IGNORE_OPTION, PaneInfo, is_on, parse
from transcript.tmux.sockets import socket_path

_TIMEOUT_S = 10
_COMMANDS_AT_ONCE = 40  # tmux limits the length of a command line
_OLDEST = (3, 0)  # the first with options for single panes
_IGNORED_FOR_A_VIEW = "view"
_NO_SERVER = ("no server", "No such file", "refused", "server exited", "lost server")

Key = Literal["Enter", "Up", "Down", "Left", "Right", "PageUp", "PageDown", "BSpace", "C-u"]


class NoServerError(TranscriptError):
    """tmux is installed, but no server is running."""


class StalledServerError(TranscriptError):
    """A server may be running, with all its panes, but it gives no answer."""


class OptionChange(NamedTuple):
    target: str  # a pane's id, such as %3, or a window's, such as @2
    name: str
    value: str | None  # None clears it


class Keyboard(NamedTuple):
    """What would become of text that is typed into a pane."""

    before_cursor: str = ""  # on the cursor's row
    brackets_pastes: bool | None = None  # None before tmux 3.7


class TmuxServer:
    def __init__(self, socket: str | None) -> None:
        if not shutil.which("tmux"):
            raise TranscriptError("tmux is not installed, or is not on the PATH")
        _refuse_old_tmux()
        self.socket = socket_path(socket)
        # Names and screens can hold any separator but one that they cannot guess.
        self._mark = f"<{secrets.token_hex(8)}>"

    async def panes(self) -> list[PaneInfo]:
        """One in several sessions is listed for each. Raises if the server is gone or stalled."""
        template = "".join(f"#{{{name}}}{self._mark}" for name in FIELDS)
        output, problem = await self._run(["list-panes", "-a", "-F", template])
        if problem is not None:
            if any(sign in problem for sign in _NO_SERVER):
                raise NoServerError(f"no tmux server is running at {self.socket}")
            raise StalledServerError(
                f"the tmux server at {self.socket} gives no answer ({problem})"
            )
        values = output.split(self._mark)
        starts = range(0, len(values) - len(FIELDS), len(FIELDS))
        panes = [parse(values[start : start + len(FIELDS)]) for start in starts]
        current = {pane.id for pane in panes if pane.looked_at}  # in any of its sessions
        return [replace(pane, looked_at=True) if pane.id in current else pane for pane in panes]

    async def pane(self, key: str) -> PaneInfo:
        if pane := next((pane for pane in await self.panes() if pane.key == key), None):
            return pane
        raise TranscriptError("the pane has closed")

    async def capture(
        self,
        panes: Sequence[PaneInfo],
        scrollback: int,
        unless: Callable[[PaneInfo], bool] = lambda _: False,
    ) -> dict[str, str]:
        """Each pane's text by its key. One that has closed meanwhile is left out.

        `unless` is given each pane with the command and option that it had as it was captured.
        """
        texts: dict[str, str] = {}
        while panes:
            batch = panes[:_COMMANDS_AT_ONCE]
            words = [word for pane in batch for word in self._capture_words(pane, scrollback)]
            output, _ = await self._run(words[:-1])
            *captured, _ = output.split(f"{self._mark}{self._mark}\n")
            for pane, parts in zip(batch, captured, strict=False):
                text, command, option = parts.split(self._mark)
                if not unless(replace(pane, command=command, ignored=is_on(option))):
                    texts[pane.key] = _whole_lines(pane, text, scrollback)
            # tmux stops at the first pane that is gone, so go on from the one after it.
            panes = panes[min(len(batch), len(captured) + 1) :]
        return texts

    def _capture_words(self, pane: PaneInfo, scrollback: int) -> list[str]:
        # Above an alternate screen lies another program's history. -e keeps dim text apart.
        start = "0" if pane.alternate else str(-scrollback - 1)
        capture = ["capture-pane", "-p", "-e", "-J", "-S", start, "-t", pane.id]
        facts = self._mark.join(["", "#{pane_current_command}", f"#{{{IGNORE_OPTION}}}", "", ""])
        return [*capture, ";", "display-message", "-p", "-t", pane.id, facts, ";"]

    async def all_text(self, pane: PaneInfo, scrollback: int) -> str:
        """With the scrollback and the main screen, though a full-screen program hides them."""
        capture = ("capture-pane", "-p", "-e", "-J", "-t", pane.id)
        return await self._do(*capture, "-S", str(-scrollback), ";", *capture, "-a", "-q")

    async def screen(self, pane_id: str) -> str:
        """What the pane shows now, as plain text. Empty if it has closed."""
        output, _ = await self._run(["capture-pane", "-p", "-t", pane_id])
        return output

    async def jump(self, pane: PaneInfo) -> bool:
        """Make it the current pane of the client last used. False if no client is attached."""
        if not (person := await self._last_used_client()):
            target = f"{pane.session_id}:{pane.window_id}"
            await self._do("select-window", "-t", target, ";", "select-pane", "-t", pane.id)
            return False
        session, client = person
        # A window can be in several sessions, and the client stays in its own if it can.
        if (pane.id, session) not in [(each.id, each.session_id) for each in await self.panes()]:
            session = pane.session_id
        await self._do("switch-client", "-c", client, "-t", f"{session}:{pane.window_id}.{pane.id}")
        return True

    async def _last_used_client(self) -> tuple[str, str] | None:
        """Its session and its name.

        A `-C` client is a program. iTerm2's `-CC` has a person behind it, and differs in that it
        takes its terminal out of line mode.
        """
        template = "#{client_control_mode} #{client_tty} #{client_activity} #{session_id}"
        listed = await self._do("list-clients", "-F", template + " #{client_name}")
        people = [
            ((control != "1", int(used_at or 0)), (session, name))
            for control, tty, used_at, session, name in (
                line.split(" ", 4) for line in listed.splitlines()
            )
            if control != "1" or (tty and not input_queue.state(tty).line_mode)
        ]
        return max(people)[1] if people else None

    async def keyboard(self, pane: PaneInfo) -> Keyboard:
        template = "#{cursor_x},#{cursor_y},#{bracket_paste_flag}"
        target = ("-p", "-t", pane.id)
        output = await self._do("display-message", *target, template, ";", "capture-pane", *target)
        facts, *rows = output.split("\n")
        column, row, brackets = facts.split(",")
        line = rows[int(row)].expandtabs() if row else ""
        return Keyboard(
            set_cell_size(line, int(column or 0)), brackets == "1" if brackets else None
        )

    async def press(self, pane: PaneInfo, key: Key) -> None:
        await self._do("send-keys", "-t", pane.id, key)

    async def type(self, pane: PaneInfo, text: str, *, as_paste: bool = False) -> None:
        """Send the text as it is. A paste is marked as one, if the program has asked for that."""
        # By way of standard input, so that tmux parses none of it and `ps` shows none of it.
        buffer = ("-b", f"transcript-{secrets.token_hex(8)}")
        paste = ("paste-buffer", *buffer, "-dpr" if as_paste else "-dr", "-t", pane.id)
        try:
            await self._do("load-buffer", *buffer, "-", ";", *paste, stdin=os.fsencode(text))
        except TranscriptError:
            await self._run(["delete-buffer", *buffer])
            raise

    async def set_options(self, changes: Sequence[OptionChange]) -> None:
        """A pane or window that has closed is skipped, and so is a server that has."""
        for start in range(0, len(changes), _COMMANDS_AT_ONCE):
            batch = changes[start : start + _COMMANDS_AT_ONCE]
            await self._run([word for change in batch for word in _option_words(change)][:-1])

    async def _do(self, *words: str, stdin: bytes = b"") -> str:
        output, problem = await self._run(words, stdin)
        if problem is not None:
            raise TranscriptError(f"tmux failed: {problem}")
        return output

    async def _run(self, words: Sequence[str], stdin: bytes = b"") -> tuple[str, str | None]:
        """The output, and what went wrong if anything did."""
        # Without -u, tmux turns all but ASCII into underscores unless the locale is UTF-8.
        command = ["tmux", "-u", "-S", self.socket, *words]

        def run() -> subprocess.CompletedProcess[bytes]:
            # A session of its own, since Ctrl-C is for the daemon.
            return subprocess.run(
                command,
                input=stdin,
                capture_output=True,
                timeout=_TIMEOUT_S,
                start_new_session=True,
            )

        try:  # in a thread, since cancelling an asyncio subprocess races with its child watcher
            ran = await off_loop(run)
        except subprocess.TimeoutExpired:
            return "", f"it did not answer in {_TIMEOUT_S} s"
        problem = ran.stderr.decode(errors="replace").strip() if ran.returncode else None
        return ran.stdout.decode(errors="replace"), problem


def _refuse_old_tmux() -> None:
    """A build that has no number, such as OpenBSD's or one from git, is taken to be recent."""
    version = subprocess.run(["tmux", "-V"], capture_output=True, text=True).stdout.strip()
    found = re.match(r"tmux (\d+)\.(\d+)", version)
    if found and (int(found[1]), int(found[2])) < _OLDEST:
        raise TranscriptError(f"{version} is too old; install {_OLDEST[0]}.{_OLDEST[1]} or newer")


@contextmanager
def own_pane_ignored() -> Iterator[None]:
    """Keep daemons from watching the pane in which this process runs, if it runs in one."""

    def option(verb: str, *value: str) -> str:
        if not (pane := os.environ.get("TMUX_PANE")):
            return ""
        words = ["tmux", *verb.split(), "-p", "-t", pane, IGNORE_OPTION, *value]
        return subprocess.run(words, capture_output=True, text=True).stdout.strip()

    before = option("show -qv")
    option("set", _IGNORED_FOR_A_VIEW)
    try:
        yield
    finally:
        if option("show -qv") == _IGNORED_FOR_A_VIEW:  # or else the user has set it meanwhile
            option(*(("set", before) if before else ("set -u",)))


def _option_words(change: OptionChange) -> list[str]:
    words = ["set-option", "-q", "-p" if change.target[0] == "%" else "-w", "-t", change.target]
    if change.value is None:
        return [*words, "-u", change.name, ";"]
    # tmux takes a word's last semicolon for the end of the command.
    return [*words, change.name, re.sub(";$", r"\\;", change.value), ";"]


def _whole_lines(pane: PaneInfo, text: str, scrollback: int) -> str:
    """Drop the first line, from one row too many: it may be the tail of a wrapped secret."""
    cut = not pane.alternate and pane.history > scrollback
    return text.partition("\n")[2] if cut and text.count("\n") > pane.rows else text
