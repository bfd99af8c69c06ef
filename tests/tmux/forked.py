"""A `transcript` process that starts at once, since it is forked from one that has its imports."""

import multiprocessing
import os
import resource
import sys

FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(
    [
        "transcript.cli.watch",
        "transcript.cli.classify",
        "transcript.providers.gemini",
        "alembic.command",
        "alembic.config",
    ]
)


class Forked:
    """As much of `Popen` as the tests use. It does not go through the interpreter's own exit."""

    def __init__(self, words):
        readers, writers = zip(*(FORKS.Pipe(duplex=False) for _ in range(2)), strict=True)
        self._process = FORKS.Process(target=_run, args=(words, dict(os.environ), writers))
        self._process.start()
        self.pid, self.kill = self._process.pid, self._process.kill
        self.stdout, self.stderr = (os.fdopen(os.dup(each.fileno())) for each in readers)
        for each in (*readers, *writers):
            each.close()

    def send_signal(self, number):
        os.kill(self.pid, number)

    def wait(self, timeout=None):
        self._process.join(timeout)
        return self._process.exitcode


def _run(words, environment, writers):
    from transcript.cli import main

    os.environ.clear()
    os.environ.update(environment)
    for descriptor, writer in enumerate(writers, 1):
        os.dup2(writer.fileno(), descriptor)
    main(words)


def run_capped(words, environment, streams):
    """With little memory and processor time, and the three standard streams in those files."""
    resource.setrlimit(resource.RLIMIT_DATA, (600_000_000,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
    with streams[0].open() as sys.stdin, streams[1].open("w") as out, streams[2].open("w") as err:
        _run(list(map(str, words)), environment, [out, err])
