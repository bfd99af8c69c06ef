"""The `transcript` command. Each subcommand is one module, imported only when it is run."""

import os
import sys
import time
from importlib import import_module

import click

from transcript.errors import TranscriptError
from transcript.screen.escapes import printable

# The help is here so that listing the commands loads none of them.
_GROUPS = {
    "Watching": {
        "watch": "Show what every tmux pane is doing.",
        "status": "Print one short line for a status bar.",
        "wait": "Block until watched panes are idle or waiting.",
        "log": "Tell what each pane did, and how long it waited.",
        "explain": "Say how a live pane is read, and save a wrong reading.",
        "report": "Say what the program in this pane is doing.",
        "integrate": "Print a snippet that makes a shell or an agent report.",
    },
    "Acting": {
        "jump": "Go to a pane, by default the one that has needed you longest.",
        "answer": "Answer the question that a pane is asking.",
        "send": "Give an idle agent its next prompt.",
        "read": "Print an agent's last reply.",
    },
    "From a program": {
        "classify": "Classify one screen, from a file or standard input.",
        "serve": "Classify for a program in any language, by JSON-RPC.",
    },
    "Costs": {
        "demo": "Show a transcript at work, and what each policy costs.",
        "stats": "Report tokens, cost and savings from the ledger.",
        "record": "Save tmux panes, redacted, as a recording.",
        "replay": "Feed recordings through the classifier.",
        "bench": "Compare policies under simulated caches.",
        "tune": "Sweep the thresholds, and write a policy file.",
        "eval": "Score verdicts on recordings, and gate a swap.",
        "probe": "Measure how your provider's cache behaves.",
        "reconcile": "Compare the ledger with a Google Cloud billing export.",
    },
    "Stored data": {
        "show": "Show a pane's verdict, summary and epochs.",
        "verify": "Check every transcript's hash chain.",
        "prune": "Remove text that is past its retention.",
        "forget": "Remove a pane's text for good.",
    },
}
COMMANDS = [name for commands in _GROUPS.values() for name in commands]


class ExitError(click.ClickException):
    """A failure with an exit code that a script can tell from the others."""

    def __init__(self, exit_code: int, message: str) -> None:
        super().__init__(message)
        self.exit_code = exit_code  # type: ignore[misc]  # click reads it from the instance


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return COMMANDS

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = import_module(f"{__name__}.{cmd_name}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, COMMANDS))
        for heading, commands in _GROUPS.items():
            with formatter.section(heading):
                formatter.write_dl([(name.ljust(width), text) for name, text in commands.items()])


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="pane-transcript")
def cli() -> None:
    """Know what each tmux pane is doing, without buying the same tokens twice."""


def main(arguments: list[str] | None = None) -> None:
    """Run a command. Whatever goes wrong is one line on stderr."""
    try:
        # `answer` must know when it was given, and loading it takes a while.
        code = cli.main(arguments, "transcript", standalone_mode=False, obj=time.time())
        sys.stdout.flush()
    except click.exceptions.NoArgsIsHelpError as error:
        click.echo(error.format_message())
        code = 0
    except click.ClickException as error:
        code = _fail(error.format_message(), error.exit_code)
    except click.Abort:
        code = _fail("interrupted", 130)
    except TranscriptError as error:
        code = _fail(str(error), 1)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or exiting fails too
        code = 1
    except OSError as error:
        code = _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error), 1)
    sys.exit(code or 0)


def _fail(message: str, code: int) -> int:
    click.echo(f"transcript: {printable(' '.join(message.split()))}", err=True)
    return code
