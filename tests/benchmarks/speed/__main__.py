"""`make bench`: speed and memory, as ratios measured in one run. Name parts to run only those."""

import os
import sys
import tempfile

from tests.benchmarks.speed import calls, daemon, growth, reports, scale, serve

PARTS = {
    "calls": calls.against_the_sdk,
    "serve": serve.round_trip,
    "start": daemon.start_up,
    "quiet": daemon.quiet_panes,
    "turns": scale.stored_turns,
    "panes": scale.many_panes,
    "memory": scale.memory,
    "stats": reports.stats,
    "page": reports.page,
    "log": reports.log,
    "growth": growth.ten_times_the_input,
}

if __name__ == "__main__":
    missed = 0
    for name in sys.argv[1:] or PARTS:
        with tempfile.TemporaryDirectory() as folder:
            for variable in [v for v in os.environ if v.startswith(("GOOGLE_", "TRANSCRIPT_"))]:
                del os.environ[variable]
            os.environ |= {"XDG_DATA_HOME": folder, "TRANSCRIPT_LOG": "off"}
            for what, value, most, detail in PARTS[name](folder):
                missed += value > most
                verdict = "ok" if value <= most else "MISSED"
                print(f"{what:52}{value:8.3f} of {most:<5g}{verdict:7}{detail}", flush=True)
    sys.exit(missed)
