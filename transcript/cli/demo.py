from textwrap import fill

import click
from rich.text import Text

from transcript import ResetReason, load_policy
from transcript.cli import options
from transcript.cli.output import percent, progress, say, table, usd
from transcript.cli.replay import replay
from transcript.lab import demo
from transcript.lab.bench import Bench
from transcript.lab.recordings import Recordings
from transcript.lab.runner import Run
from transcript.lab.task import Task
from transcript.paths import shipped

_POLICIES = {
    "stateless": "the prompt and three whole frames",
    "explicit": "those frames, over a cached prompt",
    "transcript": "the transcript, as in the picture",
    "hybrid": "the transcript, over a cached prompt",
    "paced": "hybrid, if the free rules need help",
}
_COMPARED = ("opencode", "aider", "build", "pytest")  # all twelve would take three times as long
_NEXT = [
    ("transcript demo --policy paced", "every recorded pane, with its verdicts"),
    ("transcript bench", "all recordings, under better and worse caches"),
    ("transcript watch", "your own panes"),
]
_CACHED, _FRESH = Text("░", "blue"), Text("█", "yellow")
_WIDTH = 78
_BAR = 40  # columns at the cap
_EVERY = 10  # the picture has one of this many hits


@click.command("demo")
@click.option("--db", metavar="PATH|URL", help="Replay, and keep the transcripts here.")
@click.option("--policy", help="Replay under this policy, or YAML file. [default: paced]")
@click.option("--provider", default="offline", help="Replay to this one, which costs money.")
@options.yes
@click.option("--json", "as_json", is_flag=True, help="Replay, and print JSON.")
def command(db: str | None, policy: str | None, provider: str, yes: bool, as_json: bool) -> None:
    """Show one pane's transcript at work, and what each policy costs. It needs no key.

    With an option, replay all the shipped recordings instead, as `replay` does.
    """
    if db or policy or provider != "offline" or as_json:
        run = Run(load_policy(policy or "paced", extends="paced"), Recordings())
        unnamed = ":memory:" if provider.lower() == "offline" else None  # a bill must be kept
        replay(run, provider, db or unnamed, as_json=as_json, yes=yes)
    else:
        _print_story(demo.story())
        _print_bills()


def picture(story: demo.Story) -> Text:
    """The request of each call that opens an epoch, of one miss, and of some of the hits."""
    key = Text.assemble(_CACHED, " cached  ", _FRESH, " fresh")
    key.append(f"cap {story.cap_tokens:,} ┐".rjust(_BAR + 1 - len(key)))
    lines, miss = [Text.assemble("Turn  ", key, " Cached   Fresh  State")], _shown_miss(story)
    for epoch in story.epochs:
        hits = [call for call in epoch if not (call.reset_reason or call.miss)]
        shown = [epoch[0], miss, *hits[::_EVERY], *hits[-1:]]
        if epoch[0].reset_reason == ResetReason.IDLE:
            pause = f"{story.pause_s / 60:.0f} minutes pass".center(_BAR)
            lines.append(Text.assemble("      ", (pause, "italic"), "│"))
        lines += [_row(epoch, call, story.cap_tokens) for call in epoch if call in shown]
    return Text("\n").join(lines)


def _shown_miss(story: demo.Story) -> demo.Call:
    """The last before the cap."""
    return [call for call in story.to_the_cap if call.miss][-1]


def _row(epoch: list[demo.Call], call: demo.Call, cap_tokens: int) -> Text:
    cached, fresh = call.usage.cached_tokens, call.usage.input_tokens - call.usage.cached_tokens
    left, right = (max(1, round(_BAR * n / cap_tokens)) if n else 0 for n in (cached, fresh))
    why = call.reset_reason or ("a miss" if call.miss else "")
    return Text.assemble(
        f"{epoch.index(call) + 1:4}  ",
        (_CACHED.plain * left, _CACHED.style),
        (_FRESH.plain * right, _FRESH.style),
        f"{'│':>{_BAR + 1 - left - right}}{cached:7,}{fresh:8,}  ",
        (f"{call.state}: {why}".replace("_", " "), "bold") if why else call.state,
    )


def _print_story(story: demo.Story) -> None:
    miss, compaction, cold = _shown_miss(story), story.after_the_cap[0], story.after_the_pause[0]
    warm = [call for epoch in story.epochs for call in epoch[1:]]
    say(Text("One pane, one transcript\n", "bold"))
    _paragraph(
        "A recorded coding agent goes through the real engine, with a call for each change."
        " The provider and its cache are simulated: nothing is sent or paid."
        f" These are the input tokens of some of its {sum(map(len, story.epochs))} calls."
    )
    say(picture(story))
    say()
    _paragraph(
        "Each request is the last one plus a turn, so the provider's cache serves most of it"
        f" at a discount. The cache missed {sum(bool(call.miss) for call in warm)} times in"
        f" {len(warm)}: turn {story.to_the_cap.index(miss) + 1} paid again for all that it"
        f" repeated, and cost {usd(miss.cost_usd)}.",
        term="warm",
    )
    _paragraph(
        "One more turn might pass the cap, so the transcript starts again from the screen and"
        " the last verdict. That is no miss: the history is dropped, not bought again, and the"
        f" call cost {usd(compaction.cost_usd)}.",
        term="compacting",
    )
    _paragraph(
        f"The cache lasts {story.cache_lifetime_s / 60:.0f} minutes, and the demo has put in a"
        " longer pause. History would now be billed in full, so the next call leaves it out,"
        f" and costs {usd(cold.cost_usd)}.",
        term="cold",
    )


def _print_bills() -> None:
    recordings = Recordings([shipped("recordings") / f"{name}.jsonl.gz" for name in _COMPARED])
    # Recordings are redacted as they are made, and doing it again would take half of the time.
    bills = Bench(recordings, Task(), progress).table(list(_POLICIES), ["probed"], redact=False)
    say(Text("Five policies, one set of recordings\n", "bold"))
    _paragraph("That agent, another, a build and a test run, under the same simulated cache:")
    rows = [
        (name, _POLICIES[name], b.stats["calls"], usd(b.stats["cost_usd"]), percent(b.share, 1))
        for (name, _), b in bills.items()
    ]
    say(table(("Policy", "A call sends", "Calls", "Bill", "Of stateless"), rows, left=2))
    say()
    _paragraph(
        "The plain transcript pays dearly for each miss, so `hybrid` compacts after a few turns,"
        " once history stops paying. `paced` saves most by calling less."
    )
    say(table(("", ""), _NEXT, left=2))


def _paragraph(text: str, term: str = "") -> None:
    indent = len("compacting  ") if term else 0
    lines = fill(text, _WIDTH - indent).replace("\n", "\n" + " " * indent)
    say(Text.assemble((term.ljust(indent), "bold"), lines, "\n"))
