import os
import sys

import click

from transcript.cli import options
from transcript.cli.signals import unwinding_on_signals
from transcript.lab.task import Task
from transcript.rpc import Server

_LAST_RESPONSES_S = 5


@click.command("serve")
@options.db
@options.policy
@options.provider
@options.prompt
@options.task
@unwinding_on_signals()
def command(db: str | None, policy: str, provider: str | None, task: Task) -> None:
    """Answer JSON-RPC 2.0 on standard input and output, one message a line.

    The methods are classify, note, reset, release, forget and stats. See docs/serve.md.
    """
    # Whatever else is printed, as by your own functions, goes to standard error.
    responses = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    classifier = task.classifier(db, policy, provider)
    server = Server(classifier, responses, task.prepared)
    try:
        server.run(sys.stdin.buffer)
    finally:  # after a signal, closing ends the calls, and the requests behind them get the rules
        classifier.close()
        server.wait(_LAST_RESPONSES_S)
