import click

from transcript.tmux import self_report
from transcript.tmux.sockets import socket_path
from transcript.watch import last_errors


# click exits with 2 on a usage error, and that blocks an agent, so it is left nothing to refuse.
@click.command("report", add_help_option=False, context_settings={"ignore_unknown_options": True})
@click.argument("words", metavar="STATE [TEXT]", nargs=-1)
@click.pass_context
def command(context: click.Context, words: tuple[str, ...]) -> None:
    """Say what the program that runs this is doing: running, waiting, idle or error.

    The report lasts until the next one, or until that program ends; a last error lasts until
    the shell's next command. It prints nothing, so it is safe in a hook. It exits with 1 if STATE
    is none of the four, and otherwise with 0.
    """
    state, *text = words or [""]
    if state in context.help_option_names:
        click.echo(context.get_help())
    elif state.lower() in self_report.STATES:
        if sent := self_report.send(state.lower(), " ".join(text)):
            last_errors.leave(socket_path(None), *sent)
    else:
        context.exit(1)
