import asyncio
import sys

import click

from transcript.cli import options
from transcript.cli.exit_codes import ExitError
from transcript.daemon import actions, naming, status_file
from transcript.daemon.dialog import Dialog, NotAnsweredError, UnconfirmedError
from transcript.daemon.tmux import TmuxServer
from transcript.screen.escapes import printable

UNCONFIRMED = 3


@click.command("answer")
@click.argument("name", metavar="PANE")
@click.argument("choice", required=False)
@click.option("--expect", metavar="TEXT", help="Words that the question holds, or its fingerprint.")
@click.option("--text", "as_text", is_flag=True, help="Type CHOICE, though there are options.")
@options.socket
def command(
    name: str, choice: str | None, expect: str | None, as_text: bool, socket: str | None
) -> None:
    """Answer PANE's question. CHOICE is an option's number or text, or a line to type.

    With no CHOICE, show the question and ask, or read a line from standard input: give a password
    in that way. Put -- before a PANE or CHOICE that starts with a dash.

    \b
    Exit codes: 0  it was answered, and the question has gone
                1  it was not answered
                3  the answer was sent, but the question is still there
    """
    server = TmuxServer(status_file.socket_path(socket))
    key = naming.open_pane(name, asyncio.run(server.panes()))
    dialog = asyncio.run(actions.dialog_in(server, key))
    if expect is not None and not dialog.fits(expect):
        raise NotAnsweredError(f"that is not the question; it is: {dialog.question.prompt}")
    if choice is None and sys.stdin.isatty():
        choice, shown = _ask(dialog), dialog.fingerprint
    else:
        shown = dialog.fingerprint if expect else _shown_by_daemon(server.socket, key, dialog)
        choice = _piped_line() if choice is None else choice
    try:
        label = asyncio.run(actions.answer(server, key, choice, shown, as_text=as_text))
    except UnconfirmedError as error:
        raise ExitError(UNCONFIRMED, str(error)) from None
    click.echo(printable(f"{dialog.question.prompt} -> {label or '(typed)'}"))


def _shown_by_daemon(socket: str, key: str, dialog: Dialog) -> str:
    """Where no daemon watches the pane, there is only its screen to go by."""
    status = status_file.read(socket)
    row = next((row for row in status["panes"] if row["id"] == key), None) if status else None
    if row is None:
        return dialog.fingerprint
    if shown := row.get("dialog"):
        return shown["fingerprint"]
    raise NotAnsweredError(
        f"`transcript watch` has not shown this question, so nothing was sent;"
        f" it is: {dialog.question.prompt}"
    )


def _ask(dialog: Dialog) -> str:
    asked = dialog.question
    numbered = zip(dialog.numbers(), asked.options, strict=True)
    listed = [f"{number:>3} {option.label}" for number, option in numbered]
    for line in (*(asked.body or [asked.prompt]), *listed):
        click.echo(printable(line), err=True)
    hidden = asked.kind == "password"
    return str(click.prompt("Answer", "", hidden, show_default=False, err=True))


def _piped_line() -> str:
    try:
        text = sys.stdin.buffer.read(2 * actions.MAX_LINE_BYTES).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise NotAnsweredError("standard input is not UTF-8 text, or is too long") from None
    if not text:
        raise NotAnsweredError("there is no CHOICE, and nothing on standard input")
    return text.removesuffix("\n").removesuffix("\r")
