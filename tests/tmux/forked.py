"""A `transcript` process that starts at once, since it is forked from one that has its imports."""

import multiprocessing
import os

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(
    ["transcript.cli.watch", "transcript.providers.gemini", "alembic.command", "alembic.config"]
)


class Forked:
    """As much of `Popen` as the tests use. It does not go through the interpreter's own exit."""

    def __init__(self, words):
        readers, writers = zip(*(_FORKS.Pipe(duplex=False) for _ in range(2)), strict=True)
        self._process = _FORKS.Process(target=_run, args=(words, dict(os.environ), writers))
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
