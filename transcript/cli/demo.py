import click

from transcript.cli import options
from transcript.cli.replay import report
from transcript.lab.recordings import Recordings
from transcript.lab.task import Task


@click.command("demo")
@click.option("--db", default=":memory:", metavar="PATH|URL", help="Keep the transcripts here.")
@options.paced_policy
@click.option("--provider", default="offline", show_default=True, help="Any other costs money.")
@options.as_json
def command(db: str, policy: str, provider: str, as_json: bool) -> None:
    """Replay the shipped recordings: real agents, builds and shells, captured in tmux."""
    task = Task()
    with task.classifier(db, policy, provider) as classifier:
        report(classifier, task, Recordings(), as_json=as_json)
