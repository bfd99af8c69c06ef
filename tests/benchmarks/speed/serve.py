"""A round trip through `transcript serve` for an unchanged frame, against the library's call."""

import json
import subprocess
import sys

from tests.benchmarks.speed.calls import frame
from tests.benchmarks.speed.timing import medians
from transcript import Classifier, Frame


def round_trip(folder):
    command = [sys.executable, "-m", "transcript", "serve", "--provider", "offline"]
    params, pipe = {"text": frame(0).text, "command": "node", "rows": 40}, subprocess.PIPE
    request = {"jsonrpc": "2.0", "id": 1, "method": "classify", "params": params | {"pane": "a"}}
    with (
        subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as server,
        Classifier(f"{folder}/db", provider="offline") as classifier,
    ):

        def served():
            print(json.dumps(request), file=server.stdin, flush=True)
            assert "result" in json.loads(server.stdout.readline())

        # A daemon's text is a new string each time, as the server's is.
        pane, data = classifier.pane("a"), params.pop("text").encode()
        through, direct = medians(
            3000, served, lambda: pane.classify(Frame(data.decode(), **params))
        )
    detail = f"{through:.2f} ms against {direct:.2f} ms"
    yield "ms that serve adds to an unchanged frame", through - direct, 1, detail
