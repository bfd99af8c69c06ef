"""Time against size, on the inputs most likely to make a pattern or a diff quadratic."""

from tests.benchmarks.speed.timing import medians
from tests.screens import WORDS
from transcript import Frame
from transcript.rules.reader import read
from transcript.screen import turns
from transcript.screen.clean import Cleaner
from transcript.screen.difference import only_ticked
from transcript.screen.frame import Screen

UNITS = [
    *("a", " ", "1", ".", "- ", "A/", "│ ", "\b", "\x1b[", "\x1b]", "\x1b[2m> ", "[#", "a@"),
    *('token="', "secret_", "password  ", "://a:", "eyJaaaaaaaa-", "sk-", "--a", " -u a"),
    *("-----BEGIN PRIVATE KEY-----", "-----BEGIN PRIVATE KEY-----\nAAAA\n", "[y/", "1. Yes\n"),
    *("AAAA\n-----END PRIVATE KEY-----\n", "mysql -a ", "redis-cli -p "),
    *("key:", "name=token ", "aB3", "password:\n", " a | token\n", "name: A_TOKEN\n", "a:1234:"),
    *("token=hunter2\n", "cookie: a=", "-----END PRIVATE KEY-----\n", "echo a ", "<token>"),
    *("- --password\n", "password \\\n", '"--token",', "key or ", "password for ", "密码:"),
]
ABOUT_TEN = 12


def reading(unit, size):
    def clean_and_read():
        before, after = (
            Cleaner().screen(Frame(f"{unit * (size // len(unit))}{end}")) for end in "12"
        )
        only_ticked(before, after)
        read(after, 0)

    return clean_and_read


def diffing(line, size):
    before = Screen(tuple(map(line, range(size))))
    after = Screen((*before.lines[1::2], *before.lines[::-2]))
    return lambda: turns.delta(before, after, (), (), bottom_lines=8, repaint_share=0.8)


def worst(cases, make, size):
    times = {
        name: medians(5, make(case, size), make(case, 10 * size)) for name, case in cases.items()
    }
    name = max(times, key=lambda name: times[name][1] / times[name][0])
    return times[name][1] / times[name][0], ABOUT_TEN, f"the worst of {len(cases)}: {name!r}"


def ten_times_the_input(folder):
    yield (
        "cleaning and redacting, 10x / 1x",
        *worst({unit: unit for unit in UNITS}, reading, 30_000),
    )
    lines = {"all alike": lambda n: "x" * 40, "few kinds": lambda n: WORDS[n % 7] * 9}
    lines["all different"] = lambda n: f"line number {n} of the screen"
    yield "a delta, 10x / 1x", *worst(lines, diffing, 2000)
