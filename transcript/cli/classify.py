from collections import deque
from typing import Any, TextIO, get_args

import click

from transcript.cli import options
from transcript.cli.output import COLOURS, plain, say, say_json, usd
from transcript.cli.replay import headline
from transcript.cli.signals import unwinding_on_signals
from transcript.errors import TranscriptError
from transcript.lab.task import Task, activity_in
from transcript.rules.reader import Reading
from transcript.screen.clean import MAX_FRAME_CHARS
from transcript.screen.frame import Frame, Reads
from transcript.verdict import Verdict


@click.command("classify")
@click.argument("file", default="-", type=click.File(encoding="utf-8-sig", errors="replace"))
@click.option("--pane", default="cli", show_default=True, help="The transcript to extend.")
@click.option("--command", "foreground", help="The pane's foreground command.")
@click.option("--rows", type=click.IntRange(1), help="How many of the last lines are on screen.")
@click.option("--title", help="The pane's title.")
@click.option("--exit-status", type=int, help="The exit status, if the pane is dead.")
@click.option("--reads", type=click.Choice(get_args(Reads)), help="What the job waits to read.")
@click.option("--explain", is_flag=True, help="Also say what the rules read, and on what evidence.")
@click.option("--force", is_flag=True, help="Call even if nothing has changed.")
@options.db
@options.policy
@options.provider
@options.prompt
@options.task
@options.as_json
@unwinding_on_signals()
def command(
    file: TextIO,
    pane: str,
    foreground: str | None,
    rows: int | None,
    explain: bool,
    force: bool,
    db: str | None,
    policy: str,
    provider: str | None,
    task: Task,
    as_json: bool,
    **evidence: Any,
) -> None:
    """Classify one screen, from FILE or standard input.

    If the model gives no verdict, the rules' verdict is printed and the exit code is 1.
    """
    # Only the end of a flood is used, so only the end is kept.
    text = "".join(deque(iter(lambda: file.read(MAX_FRAME_CHARS), ""), maxlen=2))
    frame = task.prepared(Frame(text, foreground, rows, **evidence))
    with task.classifier(db, policy, provider) as classifier:
        result = classifier.pane(pane).classify(frame, force=force)
    if as_json:
        say_json(result.as_json())
    else:
        _print_verdict(result.verdict, task)
        simulated = " (offline rules, simulated cost)" if result.simulated else ""
        say(plain(f"{result.source}, {result.state}, {usd(result.cost_usd)}{simulated}", "dim"))
        if explain:
            _explain(result.reading)
    if result.error:
        raise TranscriptError(result.error)


def _print_verdict(verdict: object, task: Task) -> None:
    activity = activity_in(verdict, task.replies())
    start = [plain(activity, COLOURS[activity])] if activity else []
    say(*start, plain(headline(verdict)))
    if isinstance(verdict, Verdict) and verdict.question:
        for option in verdict.question.options:
            say(plain(f"  - {option}"))


def _explain(reading: Reading) -> None:
    say(
        plain(f"The rules read {reading.activity}, and are {'sure' if reading.sure else 'unsure'}:")
    )
    for evidence in reading.evidence:
        say(plain(f"  - {evidence}"))
