"""`make measurements`: rewrite the manual's figures. Name sections to measure only those."""

import json
import os
import platform
import re
import sqlite3
import subprocess
import sys

from tests.generated_docs import table, with_block
from transcript.lab.recordings import Recordings
from transcript.providers.simulation import BEHAVIOURS

POLICIES = ("explicit", "transcript", "hybrid", "adaptive", "paced", "lean")
HEADLINES = {
    "hybrid": "The default of `Classifier`. It calls on each change",
    "paced": "The default of `watch`. It calls mainly when a pane stops",
    "lean": "It calls mainly for an agent's finished turn",
}
LONG_PROMPT_TOKENS = 6000
# The rest of the benchmark's lines are listed only if they miss their bounds.
SPEED_SHOWN = re.compile(
    r"warm call of|unchanged frame|50 quiet panes, the|peak MB|MB of|stats, 1M"
)
SPEED_LINE = re.compile(r"^(.*?) *(\d+\.\d{3}) of ([\d.]+) *(ok|MISSED) *(.*)$", re.MULTILINE)


def command(name, policies, *words, **variables):
    """The JSON that a command prints, with none of the user's own settings."""
    environment = {k: v for k, v in os.environ.items() if not k.startswith("TRANSCRIPT_")}
    words += tuple(f"--policy={policy}" for policy in policies)
    program = sys.executable, "-m", "transcript", name, "--json", *words
    return json.loads(subprocess.check_output(program, env=environment | variables))


def bench(policies, caches, *words, **variables):
    words += tuple(f"--cache={cache}" for cache in caches)
    runs = command("bench", policies, *words, **variables)["runs"]
    return {(run["policy"], run["cache"]): run for run in runs}


def share(run):
    return f"{run['share_of_stateless']:.1%}"


def bills():
    usual = bench(POLICIES, BEHAVIOURS)
    worst = bench(POLICIES, ["never"], TRANSCRIPT_EXPLICIT_CACHE="0")
    long = bench(POLICIES, ["probed"], f"--prompt-tokens={LONG_PROMPT_TOKENS}")
    hours, stateless_usd = Recordings().pane_hours, usual["hybrid", "probed"]["stateless_usd"]

    def shares(policy):
        runs = [*(usual[policy, cache] for cache in BEHAVIOURS), worst[policy, "never"]]
        return f"`{policy}`", *map(share, (*runs, long[policy, "probed"])), runs[0]["calls"]

    def headline(policy):
        runs = usual[policy, "never"], usual[policy, "probed"], worst[policy, "never"]
        return f"`{policy}`", *map(share, runs), HEADLINES[policy]

    caches = (f"`{cache}`" for cache in BEHAVIOURS)
    paragraphs = [
        table(("Policy", *caches, "No cache", "Long prompt", "Calls"), map(shares, POLICIES)),
        '"No cache" is `never` with no explicit cache either. "Long prompt" is `probed` with a'
        f" prompt of {LONG_PROMPT_TOKENS:,}\ntokens. The stateless bill is"
        f" ${stateless_usd / hours:.2f} a pane-hour, for panes that are busy nearly all the time.",
    ]
    hits = "Only the explicit cache hits", "History also hits, 4 times in 5", "No cache at all"
    headings = "Policy", *hits, ""
    return {
        "bills": "\n\n".join(paragraphs),
        "headline": table(headings, map(headline, HEADLINES)),
    }


def accuracy():
    scores = command("eval", HEADLINES, "--provider=offline", "--no-agreement")["candidates"]

    def cells(policy, score):
        return (
            f"`{policy}`",
            f"{score['accuracy']:.1%}",
            f"{score['waits_missed']} of {score['waits']}",
            score["false_alarms"],
            f"{score['stops_read']} of {score['stops']}",
            f"{score['longest_unsent_s']:.0f} s",
        )

    headings = (
        "Policy",
        "Right",
        "Waits missed",
        "False alarms",
        "Stops sent in 5 s",
        "Longest unsent",
    )
    first = scores[0]
    return {
        "accuracy": f"{table(headings, map(cells, HEADLINES, scores))}\n\n"
        f"There are {first['labelled_ticks']:,} labelled ticks. The rules are sure of"
        f" {first['sure_share']:.1%} of readings, and\n{first['sure_accuracy']:.1%} of those"
        " are right."
    }


def speed():
    """The lines of `make bench`, whose exit code is the number of bounds that were missed."""
    program = sys.executable, "-m", "tests.benchmarks.speed"
    ran = subprocess.run(program, stdout=subprocess.PIPE, text=True)
    print(ran.stdout, end="")
    if ran.returncode != ran.stdout.count("MISSED"):
        sys.exit("the benchmark did not finish")
    rows = [
        (what, f"{float(value):g}{'' if verdict == 'ok' else ', **missed**'}", most, detail)
        for what, value, most, verdict, detail in SPEED_LINE.findall(ran.stdout)
        if verdict != "ok" or SPEED_SHOWN.search(what)
    ]
    return {
        "speed": f"{table(('Measure', 'Measured', 'Bound', ''), rows)}\n\n"
        f"With Python {platform.python_version()} and SQLite"
        f" {sqlite3.sqlite_version}, on {platform.system()} with {os.cpu_count()} cores."
    }


SECTIONS = {"bills": bills, "accuracy": accuracy, "speed": speed}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - SECTIONS.keys():
        sys.exit(f"there is no section {min(unknown)}; choose from {', '.join(SECTIONS)}")
    for section in sys.argv[1:] or SECTIONS:
        for name, block in SECTIONS[section]().items():
            page, text = with_block("measurements", name, block)
            page.write_text(text)
