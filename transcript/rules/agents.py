"""All that is particular to one coding agent. `docs/rules.md` says how to add the next."""

import re
from dataclasses import dataclass
from pathlib import PurePosixPath

from transcript.screen.frame import Screen

NEVER = "(?!)"


@dataclass(frozen=True, slots=True)
class Agent:
    """Every field but `name` is a regular expression."""

    name: str
    command: str  # the start of its process's name
    marks: str = NEVER  # text that gives it away, when the process is only `node` or `ssh`
    title: str = NEVER  # any title that it sets
    working_title: str = NEVER
    waiting_title: str = NEVER
    resting_title: str = NEVER
    # Lines that no general shape covers. They hold for any pane, since an agent may go unnamed.
    working: str = NEVER
    failure: str = NEVER
    notice: str = NEVER  # beside the input box, and no part of the conversation
    placeholder: str = NEVER  # a hint in the empty box, which is not always drawn dim
    reply_end: str = NEVER  # what stands between this and the box is a sidebar


# A fork comes before its original, whose marks it shares.
AGENTS = (
    Agent(
        "claude",
        command=r"claude|\d+\.\d+\.\d+$",
        marks=r"Claude Code v\d|⏵⏵ |Tab to amend|tell Claude what",
        title="✳ ",
        resting_title="✳ ",
        failure=r"[●⏺] There's an issue with the selected model",
        placeholder=r'Try "[^"]+"$|Press up to edit queued',
        notice=r"● How is Claude doing|\s*1: Bad\b",
    ),
    Agent(
        "codex",
        command="codex",
        marks=r"OpenAI Codex \(v|Ask Codex to|tell Codex what|\bgpt-\S+ \w+ · [~/]",
        title=r"(?:\[ . \] )?Action Required",
        waiting_title=r"(?:[^✋]* )?Action Required",
        placeholder="Ask Codex to do anything$",
        failure=r"■ (?!Conversation interrupted)",
        notice=r"• (?:Queued |Messages to be submitted)|>_ |(?:model|directory|permissions): ",
    ),
    Agent("qwen", command="qwen", marks=r"Qwen Code|QWEN\.md|qwen\d?-coder", title="Qwen - "),
    Agent(
        "gemini",
        command="gemini",
        marks=r"Gemini CLI|GEMINI\.md|@path/to/file|No, suggest changes",
        title="[✦✋◇⏲] ",
        working_title="[✦⏲] ",
        waiting_title="✋",
        placeholder="Type your message or @path/to/file$",
        resting_title="◇ ",
        notice=r"(?:Using: )?\d+ (?:\w+\.md|MCP|skill|open file|context file)",
    ),
    Agent(
        "opencode",
        command=r"\.?opencode",
        marks=r"OpenCode \d|ctrl\+p commands",
        title=r"OC \| |OpenCode$",
        working=r"\s*[■⬝]*⬝[■⬝]*(?:\s|$)",
        notice=r"\s*▣ |\s*(?:LSPs? ?(?:$|are |will )|Context$|\d+% used$|\$[\d.]+ spent$)",
        reply_end=r"\s*▣ ",
        placeholder=r"Ask anything(?:\.\.\.|…)",
    ),
    Agent("pi", command="pi$", marks=r"%/[\d.]+[kM] \(auto\)|╭─ π ", title="π - "),
    Agent(
        "aider",
        command="aider",
        marks=r"Aider v\d|Tokens: \S+ sent|\(D\)on't ask again",
        working=r"\s*[░█]{2}[ ░]+(?:Waiting for|Updating repo)",
        failure=r"\W*litellm\.\w+Error",
        notice=r"Tokens: \S+ sent|(?:Editable: |Readonly: )?(?:[\w./-]+\.\w{1,4}(?: +|$))+$",
    ),
    Agent(
        "cursor",
        command="cursor",
        marks=r"Cursor Agent|Add a follow-up|Plan, search, build",
        title="Cursor Agent",
        placeholder="Add a follow-up|Plan, search, build anything",
        working=r"\s*[⬡⬢] \w+ing\b",
        notice=r"\s*(?:Cursor Agent|v20\d\d\.\S+)$",
    ),
    Agent("copilot", command="copilot", marks=r"Copilot v\d|tell Copilot what| AIC used"),
    Agent("kimi", command="kimi", marks=r"Kimi Code|kimi-for-coding", working=r"\s*[🌑-🌘]"),
    Agent("kiro", command="kiro", marks=r"Kiro is |kiro-cli", failure=r"Kiro is having trouble"),
    Agent("amp", command="amp$", marks=r"Welcome to Amp\b", working=r"[\s╰]*[∼≈≋~] \w+ing\b"),
    Agent("grok", command="grok", marks=r"Grok \d"),
    Agent("droid", command="droid"),
    Agent("crush", command="crush"),
    Agent("goose", command="goose"),
)
# Processes whose name says nothing about the program that they run or show.
_LAUNCHER = re.compile(
    r"$|(?:node|bun|deno|np[mx]|python|uvx?|agent|MainThread|ssh|mosh-client|sudo|docker|podman"
    r"|kubectl|bwrap|(?:ba|z)?sh)[\d.]*$"
)
_MARKED_LINES = 60


def _any_agent(field: str) -> re.Pattern[str]:
    return re.compile("|".join(f"(?:{getattr(agent, field)})" for agent in AGENTS))


TITLE, WORKING_TITLE = _any_agent("title"), _any_agent("working_title")
WAITING_TITLE, RESTING_TITLE = _any_agent("waiting_title"), _any_agent("resting_title")
WORKING, FAILURE, NOTICE = _any_agent("working"), _any_agent("failure"), _any_agent("notice")
REPLY_END, PLACEHOLDER = _any_agent("reply_end"), _any_agent("placeholder")


def program(screen: Screen) -> str:
    """The foreground process's name, with no folder, arguments or login shell's dash."""
    return PurePosixPath(screen.command.partition(" ")[0].lstrip("-")).name


def may_be_agent(command: str) -> bool:
    return bool(_LAUNCHER.match(command) or by_command(command))


def by_command(command: str) -> str | None:
    return next((agent.name for agent in AGENTS if re.match(agent.command, command)), None)


def identify(screen: Screen) -> str | None:
    """The agent in the pane: by its process, then its title, then its marks."""
    command = program(screen)
    if not _LAUNCHER.match(command):
        return by_command(command)
    text = "\n".join(screen.lines[-_MARKED_LINES:])
    titled = (agent.name for agent in AGENTS if re.match(agent.title, screen.title))
    marked = (agent.name for agent in AGENTS if re.search(agent.marks, text))
    return next(titled, None) or next(marked, None)
