"""Options that several commands share."""

import re
import time
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime
from functools import partial, wraps
from pathlib import Path
from typing import Any

import click

from transcript.errors import ConfigError

MAX_PROMPT_BYTES = 1_000_000

FILE = click.Path(dir_okay=False, path_type=Path)
SHARE = click.FloatRange(0, 1)

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}


def read_prompt(path: Path) -> str:
    if path.stat().st_size > MAX_PROMPT_BYTES:
        raise ConfigError(f"{path}: a prompt may have at most {MAX_PROMPT_BYTES:,} bytes")
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise ConfigError(f"{path}: not UTF-8 text") from None


def task(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the flags for a caller's own replies. They and any `prompt` come as one `task`."""
    from transcript.lab.task import Task  # slow to load, and `status` must start quickly

    @click.option(
        "--schema",
        metavar="FILE|dict|CODE",
        help="Your own reply: a JSON Schema file, dict for any object, or a pydantic model as"
        " module:Name or file.py:Name.",
    )
    @click.option(
        "--from-rules",
        metavar="CODE",
        help="A function from the rules' Verdict and your last reply to a new reply, as"
        " module:name or file.py:name.",
    )
    @click.option(
        "--activity-of",
        metavar="CODE",
        help="A function from your reply to running, waiting, idle or error, named likewise.",
    )
    @click.option(
        "--prepare",
        metavar="CODE",
        help="A function from a captured screen to the text that your model gets, named likewise.",
    )
    @wraps(command)
    def with_task(**flags: Any) -> None:
        own = [flags.pop(name) for name in ("schema", "from_rules", "activity_of", "prepare")]
        command(task=replace(Task.of(*own), prompt=flags.pop("prompt", None)), **flags)

    return with_task


def _since(_context: object, _option: object, text: str | None) -> float | None:
    if text is None:
        return None
    if span := re.fullmatch(r"(\d+(?:\.\d+)?) ?([smhdw])", text.strip().lower()):
        return time.time() - float(span[1]) * _UNITS[span[2]]
    try:
        if clock := re.fullmatch(r"(\d?\d):(\d\d)", text.strip()):
            text = time.strftime(f"%Y-%m-%d {clock[1]:0>2}:{clock[2]}")
        day = time.strftime("%Y-%m-%d") if text.lower() == "today" else text
        return datetime.fromisoformat(day).timestamp()
    except (ValueError, OverflowError):
        raise click.BadParameter(
            "write today, a span such as 2h or 7d, 12:30 or 2026-12-31"
        ) from None


db = click.option(
    "--db", metavar="PATH|URL", help="The database. [default: $TRANSCRIPT_DB or yours]"
)
_policy = partial(
    click.option, "--policy", show_default=True, help="A shipped policy, or a YAML file."
)
policy, paced_policy = _policy(default="hybrid"), _policy(default="paced")
provider = click.option("--provider", help="gemini, anthropic, openai, local, offline or rules.")
prompt = click.option(
    "--prompt",
    type=FILE,
    callback=lambda _context, _option, path: path and read_prompt(path),
    help="A system prompt of your own.",
)
prompt_tokens = click.option(
    "--prompt-tokens",
    type=click.IntRange(1, 1_000_000),
    help="Simulate a system prompt of this size.",
)
since = click.option(
    "--since", callback=_since, help="today, a span such as 2h or 7d, 12:30, or an ISO date."
)
seed = click.option("--seed", default=0, help="For the simulated cache's luck.")
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
yes = click.option("--yes", "-y", is_flag=True, help="Spend without asking.")
recordings = click.argument("files", nargs=-1, type=FILE)
socket = click.option("--socket", metavar="PATH", help="The tmux server's socket.")
timeout = click.option(
    "--timeout",
    type=click.FloatRange(0),
    default=3600,
    show_default=True,
    help="How many seconds to wait; 0 waits for ever.",
)
interval = click.option(
    "--interval",
    type=click.FloatRange(0.01, 3600),
    help="Seconds between polls. [default: the policy's, 1.5]",
)
exclude_session = click.option(
    "--exclude-session", multiple=True, metavar="GLOB", help="Skip these tmux sessions."
)
exclude_command = click.option(
    "--exclude-command", multiple=True, metavar="GLOB", help="Skip panes while they run these."
)
