"""What a pane's title says, and whether it still counts."""

import re
from dataclasses import dataclass

from transcript.rules import agents, cues, prompts
from transcript.rules.agents import Agents
from transcript.screen.frame import Screen

_SPINNER = re.compile(r"[⠁-⣿◐-◓◴-◷]")
_HOST = re.compile(r"[A-Za-z0-9_.-]+")
_SET_BY_A_SHELL = re.compile(r"[\w.-]+@[\w.-]+(?::|$)|[~/]\S*$")


def spins(title: str) -> bool:
    return bool(_SPINNER.match(title))


@dataclass(frozen=True, slots=True)
class TitleHistory:
    """A title starts as the host's name, and outlives the program that set it."""

    default: str | None = None
    title: str = ""
    owner: str | None = None  # the command under which it appeared; None once it is stale

    def after(self, screen: Screen, known: Agents) -> "TitleHistory":
        title, default, owner = screen.title, self.default, self.owner
        an_agents = bool(title) and any(agent.title.search(title) for agent in known.values())
        if default is None:
            default = title if _HOST.fullmatch(title) else ""
        if title != self.title:
            foreign = an_agents and not agents.may_be_agent(agents.program(screen), known)
            unowned = foreign or title == default or _SET_BY_A_SHELL.match(title)
            owner = None if unowned else screen.command
        if owner is not None and (an_agents or spins(title)) and _back_at_a_shell(screen):
            owner = None
        return TitleHistory(default, title, owner)

    def live(self, screen: Screen) -> str:
        """The screen's title, or nothing if it is stale or a default."""
        return self.title if screen.command == self.owner and screen.exit_status is None else ""


def _back_at_a_shell(screen: Screen) -> bool:
    command, lines = screen.command.lstrip("-"), cues.live(screen.lines[-2:])
    if command not in prompts.SHELLS and command not in prompts.REMOTE:
        return False
    return bool(lines and prompts.at_shell(lines, command, entered=screen.entered, themed=True))
