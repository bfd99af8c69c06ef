"""Coding agents as data, and which of them has a pane. The shipped ones are in `agents.yaml`.

Users write these patterns too, so RE2 runs them: it takes linear time whatever the pattern is.
"""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from importlib.resources import files
from itertools import takewhile
from typing import Annotated, Any

import yaml
from pydantic import BaseModel, ConfigDict, PlainSerializer, PlainValidator

from transcript.rules import cues
from transcript.screen.escapes import printable
from transcript.screen.frame import Screen
from transcript.screen.line_cleaning import own_pattern

_LARGEST_PROGRAM = 5000  # RE2's time on a line also grows with this measure of a pattern
_MARKED_LINES = 60
_CACHED_SEARCHES = 4096  # most lines of a frame were in the one before it
_NAME = re.compile(r"[a-z0-9][a-z0-9_.-]{0,39}")
# Processes whose name says nothing about the program that they run or show.
_LAUNCHER = re.compile(
    r"$|(?:node|bun|deno|np[mx]|python|uvx?|agent|MainThread|ssh|mosh-client|sudo|docker|podman"
    r"|kubectl|bwrap|(?:ba|z)?sh)[\d.]*$"
)


class Pattern(str):
    """A regular expression. An empty one matches nothing."""

    def search(self, line: str) -> re.Match[str] | None:
        found: re.Match[str] | None = _searched(self, line) if self else None
        return found

    def occurs_in(self, text: bytes) -> bool:
        return bool(self and own_pattern(self).search(text))


@lru_cache(_CACHED_SEARCHES)
def _searched(source: str, line: str) -> Any:
    return own_pattern(source).search(line)


def _one_pattern(written: object) -> Pattern:
    """Several are alternatives."""
    parts = written if isinstance(written, list | tuple) else [] if written is None else [written]
    if not all(isinstance(part, str) for part in parts):
        raise ValueError("write a pattern in quotes, or a list of them")
    # Text that is copied from a screen has to match that screen once it is clean.
    parts = [re.sub(" {3,}", "  ", printable(str(part))) for part in parts if part]
    pattern = Pattern(parts[0] if len(parts) == 1 else "|".join(f"(?:{part})" for part in parts))
    size = max((own_pattern(each).programsize for each in (*parts, pattern)), default=0)
    if size > _LARGEST_PROGRAM:
        raise ValueError("the pattern is too large; lower its counts, or write * for them")
    if pattern.search("") and pattern.search("\0"):
        raise ValueError("the pattern matches every line")
    return pattern


_Pattern = Annotated[Pattern, PlainValidator(_one_pattern), PlainSerializer(str)]


class Agent(BaseModel):
    """Each pattern is searched for in clean text, and holds only in this agent's panes."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    command: _Pattern = Pattern()  # the first word of its process's name; by default, its own name
    marks: _Pattern = Pattern()  # text that gives it away, when the process is only `node` or `ssh`
    title: _Pattern = Pattern()  # any title that it sets
    running_title: _Pattern = Pattern()
    waiting_title: _Pattern = Pattern()
    idle_title: _Pattern = Pattern()
    # These four are lines that end the conversation, or that stand under the input box.
    running: _Pattern = Pattern()
    spinner: _Pattern = Pattern()  # it means work only for as long as it moves
    waiting: _Pattern = Pattern()  # a group named `question` holds what is asked
    error: _Pattern = Pattern()
    notice: _Pattern = Pattern()  # beside the input box, and no part of the conversation
    placeholder: _Pattern = Pattern()  # a hint in the empty box, which is not always drawn dim
    reply_end: _Pattern = Pattern()  # what stands between this line and the box is a sidebar

    def __bool__(self) -> bool:
        return bool(self.command)

    def is_named(self, command: str) -> bool:
        found = self.command.search(command)
        return bool(found and not found.start() and not command[found.end() :][:1].isalnum())

    def question_in(self, line: str) -> str | None:
        """None unless the line is one that `waiting` matches."""
        if not (asked := self.waiting.search(line)):
            return None
        return (asked.groupdict().get("question") or "").strip() or line.strip()

    def without_notices(self, lines: Sequence[str]) -> Sequence[str]:
        """Each keeps its row, as a line that every rule takes for furniture."""
        if not self.notice:
            return lines
        return [cues.NOTICE if self.notice.search(line) else line for line in lines]


UNKNOWN = Agent()
Agents = Mapping[str, Agent]


def completed(written: object) -> object:
    """A policy's agents, each with the keys of the shipped one of its name under its own."""
    if not isinstance(written, dict):
        return {} if written is None else written
    for name in written:
        if not (isinstance(name, str) and _NAME.fullmatch(name)):
            raise ValueError(
                f"name an agent with lowercase letters, digits and -, not {name!r:.50}"
            )
    return {
        name: {"command": re.escape(name), **_SHIPPED_AS_WRITTEN.get(name, {}), **(keys or {})}
        if isinstance(keys, dict | None)
        else keys
        for name, keys in written.items()
    }


_SHIPPED_AS_WRITTEN = yaml.safe_load(files(__package__).joinpath("agents.yaml").read_bytes())
SHIPPED: Agents = {
    name: Agent.model_validate({"command": name, **keys})
    for name, keys in _SHIPPED_AS_WRITTEN.items()
}


def with_shipped(own: Agents) -> Agents:
    """A new agent comes first, since it may be a fork of a shipped one."""
    return {name: agent for name, agent in own.items() if name not in SHIPPED} | {**SHIPPED, **own}


def program(screen: Screen) -> str:
    """The foreground process's name, with no folder, arguments or login shell's dash."""
    return screen.command.partition(" ")[0].lstrip("-").rpartition("/")[2]


def may_be_agent(command: str, known: Agents) -> bool:
    return bool(_LAUNCHER.match(command)) or any(each.is_named(command) for each in known.values())


def identify(screen: Screen, known: Agents) -> str | None:
    """The name of the agent in the pane: by its process, then its title, then its marks."""
    command = program(screen)
    named = next((name for name, agent in known.items() if agent.is_named(command)), None)
    if named or not _LAUNCHER.match(command):
        return named
    # What stands above the command that was last entered is another program's.
    upwards = reversed(cues.live(screen.lines[-_MARKED_LINES:]))
    own = takewhile(lambda line: not cues.ENTERED_COMMAND.match(line), upwards)
    text = "\n".join(own).encode()  # once, where RE2 would for each agent
    titled = (name for name, agent in known.items() if agent.title.search(screen.title))
    marked = (name for name, agent in known.items() if agent.marks.occurs_in(text))
    return next(titled, None) or next(marked, None)
