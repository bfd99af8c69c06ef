import os
import signal
import sys
from contextlib import AbstractContextManager

import click

from tests.benchmarks.local import experiments, install, model
from tests.benchmarks.local.measure import ActivityOnly
from tests.benchmarks.local.server import Server, serving
from transcript.verdict import Verdict

_PARTS = ("reuse", "slots", "overflow", "eval")
# Greedy, so that counts repeat. 32-bit, because conda-forge's build is slow to convert from 16.
_OPTIONS = "--temp 0 --cache-type-k f32 --cache-type-v f32"


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(_PARTS))
@click.option("--ticks", default=20, type=click.IntRange(1), help="For each pane, in reuse.")
@click.option("--whole-verdicts", is_flag=True, help="In reuse, ask for more than the activity.")
def main(parts: tuple[str, ...], ticks: int, whole_verdicts: bool) -> None:
    """Measure the transcript on a real llama.cpp server. With no parts named, run them all."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # unwind, which stops the server
    for name in [name for name in os.environ if name.startswith(("TRANSCRIPT_", "LLAMA_ARG_"))]:
        del os.environ[name]  # these would redirect eval, or reconfigure the server
    program, weights = install.llama_server(), model.fetch()
    click.echo(f"{model.NAME} on {program}")

    def serve(options: str) -> AbstractContextManager[Server]:
        return serving(program, weights, f"{_OPTIONS} {options}")

    parts = parts or _PARTS
    if "reuse" in parts:
        experiments.reuse(serve, ticks, Verdict if whole_verdicts else ActivityOnly)
    if "slots" in parts:
        experiments.slots(serve)
    if "overflow" in parts:
        experiments.overflow(serve)
    if "eval" in parts:
        experiments.evaluate(serve)


if __name__ == "__main__":
    main()
