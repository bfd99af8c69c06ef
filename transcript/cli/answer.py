import asyncio
import sys

import click

from transcript.act import answering, shown_dialog
from transcript.act.control import PaneControl
from transcript.cli import acting
from transcript.rules.finding import Question
from transcript.screen.escapes import printable
from transcript.watch.dialog import numbers
from transcript.watch.fingerprint import fingerprint


@click.command("answer")
@click.option("--expect", metavar="TEXT", help="Words that the question holds, or its fingerprint.")
@click.option("--text", "as_text", is_flag=True, help="Type CHOICE, though there are options.")
@acting.on_a_pane
@click.argument("choice", required=False)
def command(control: PaneControl, choice: str | None, expect: str | None, as_text: bool) -> None:
    """Answer PANE's question. CHOICE is an option's number or text, or a line to type.

    With no CHOICE, show the question and ask, or read a line from standard input: give a password
    in that way. Put -- before a PANE or CHOICE that starts with a dash.

    \b
    Exit codes: 0  it was answered, and the question has gone
                1  it was not answered
                3  the answer was sent, but was not seen to be taken
    """
    began = click.get_current_context().obj
    dialog = asyncio.run(shown_dialog.asked(control))
    in_person = choice is None and sys.stdin.isatty()
    piped = choice is None and not in_person
    if in_person and expect is None:
        shown = fingerprint(dialog.words)
    else:
        shown = asyncio.run(shown_dialog.meant(control, dialog, expect))
    if choice is None:
        choice = (
            _ask(dialog.question) if in_person else acting.piped("CHOICE", answering.MAX_LINE_BYTES)
        )
    label = asyncio.run(
        answering.answer(control, choice, shown, began, as_text=as_text, is_secret=piped)
    )
    click.echo(printable(f"{dialog.question.prompt} -> {label or '(typed)'}"))


def _ask(asked: Question) -> str:
    numbered = zip(numbers(asked.options), asked.options, strict=True)
    listed = [f"{number:>3} {option.label}{' [cut]' * option.cut}" for number, option in numbered]
    for line in (*(asked.body or [asked.prompt]), *listed):
        click.echo(printable(line), err=True)
    hidden = asked.kind == "password"
    return str(click.prompt("Answer", "", hidden, show_default=False, err=True))
