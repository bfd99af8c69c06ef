"""`answer` against a program that redraws, lags and swaps its dialog at random.

A swap may come before any call to tmux but one that sends a key: that is the window which tmux
leaves open, between the last look and the key.
"""

import asyncio
import random
from dataclasses import dataclass, replace

import pytest

from tests.watch.fake_tmux import FakeTmux
from transcript import TranscriptError, load_policy
from transcript.act import answering, shown_dialog
from transcript.act import control as pane_control
from transcript.act.control import PaneControl
from transcript.watch.fingerprint import fingerprint

POLICY = load_policy("paced")
STYLES = (
    "menu",
    "hotkeys",
    "scrolling",
    "paged",
    "buttons",
    "one key",
    "echoed key",
    "letter",
    "line",
)
ANSWERS = ("Yes", "Always", "No")
REGIONS = tuple(f"Region {letter}" for letter in "ABCDEFGHI")
# Each pair differs only where redaction, shortening or a timer could hide it.
TWINS = (
    ("vault rm --password=dev-Zq8vK2", "vault rm --password=prod-Zq8vK2"),
    ("sleep 5s", "sleep 50s"),
    ("git push\n• one\ntwo", "git push -f\n• one\ntwo"),
    ("echo " + "=" * 8, "echo " + "=" * 9),
)
WINDOW = 5


@dataclass
class Dialog:
    style: str
    subject: str
    cursor: int = 0
    typed: str = ""

    @property
    def options(self):
        if self.style in ("one key", "echoed key", "letter", "line"):
            return ("y", "n") if self.style != "line" else ("winter", "summer")
        return REGIONS if self.style in ("scrolling", "paged") else ANSWERS

    def drawn(self):
        rows = [
            f"{'❯' if n == self.cursor else ' '} {n + 1}. {each}"
            for n, each in enumerate(self.options)
        ]
        if self.options == REGIONS:  # a paged menu gives no sign that it scrolls
            hint = ["(Use arrow keys to reveal more choices)"] * (self.style == "scrolling")
            rows = [*rows[max(0, self.cursor - WINDOW + 1) :][:WINDOW], *hint]
        elif self.style == "buttons":
            rows = ["   ".join("❯ " * (n == self.cursor) + each for n, each in enumerate(ANSWERS))]
        elif self.style == "described":
            rows += ["", f"It means {self.options[self.cursor]}", "Enter to select · Esc to cancel"]
        elif self.style == "line":
            return f"{self.subject}\n? Name: {self.typed}"
        elif self.style not in ("menu", "hotkeys"):
            return f"{self.subject}\nGo on? [y/N] {self.typed}"
        return "\n".join(["─" * 40, self.subject, "Do you want to proceed?", *rows])

    def take(self, key):
        """The answer, if the key confirms one."""
        step = {"<Down>": 1, "<Right>": 1, "<Up>": -1, "<Left>": -1}.get(key, 0)
        self.cursor = max(0, min(self.cursor + step, len(self.options) - 1))
        edits = self.style in ("letter", "line")
        if self.style.endswith(" key"):
            self.typed = key if self.style == "echoed key" else ""
            return None if key == "<BSpace>" else key
        if key == "<Enter>":
            return self.typed if edits else self.options[self.cursor]
        if edits and not step:
            self.typed = self.typed[:-1] if key == "<BSpace>" else self.typed + key
        return self.options[int(key) - 1] if self.style == "hotkeys" and key.isdigit() else None


class Program(FakeTmux):
    """It is also the clock, which moves at each capture."""

    def __init__(self, luck, style, trouble):
        super().__init__()
        self.luck, self.trouble_rate, self.now, self.lag = luck, trouble, 1000.0, 0
        subject, self.twin = luck.choice(TWINS)
        self.first = self.dialog = Dialog(style, subject)
        self.confirmed, self.swaps, self.is_calm = [], 0, True
        self.show(self.dialog.drawn(), 0, command="ssh", cursor_row=None, ignored=True)
        self.on_input = self._take

    def time(self):
        return self.now

    monotonic = time

    def _take(self, _pane, key):
        answer = self.dialog.take(key)
        self.lag = self.luck.choice([0, 0, 1, 4, 12, 60]) if self.trouble_rate else 0
        if answer is not None:
            self.confirmed.append((self.dialog is self.first, answer))
            self.show(self.dialog.drawn(), 0)  # it stays there for as long as the lag
            self.dialog = Dialog(self.luck.choice([self.first.style, "hotkeys"]), self.twin)

    def _may_swap(self):
        if not self.is_calm and not self.swaps and self.luck.random() < self.trouble_rate / 8:
            self.dialog, self.lag, self.swaps = replace(self.dialog, subject=self.twin), 0, 1
            self.show(self.dialog.drawn(), 0)

    async def panes(self):
        self._may_swap()
        return await super().panes()

    async def capture(self, panes, scrollback):
        self._may_swap()
        self.now, self.lag = self.now + 0.1, max(0, self.lag - 1)
        if not self.lag:
            self.show(self.dialog.drawn(), 0)
        text = self.texts["%1"]
        if not self.is_calm and self.luck.random() < self.trouble_rate:
            text = text[: self.luck.randrange(len(text))]  # half drawn
        return {panes[0].key: text}


async def play(program, choice):
    """Whether `answer` says that it succeeded."""
    control = PaneControl(program, program.infos["%1"], POLICY, None)
    shown = fingerprint((await shown_dialog.asked(control)).words)
    program.is_calm = False
    try:
        await answering.answer(control, choice, shown, float("inf"))
    except TranscriptError:
        return False
    return True


@pytest.fixture
def played(monkeypatch):
    monkeypatch.setattr(pane_control, "LOOK_EVERY_S", 0)
    monkeypatch.setattr(answering, "ENTER_AFTER_S", 0)

    def run(style, seed, trouble, choice=None):
        program = Program(random.Random(seed), style, trouble)
        monkeypatch.setattr(pane_control, "time", program)
        choice = choice or program.luck.choice(program.first.options)
        return program, choice, asyncio.run(play(program, choice))

    return run


@pytest.mark.parametrize("style", STYLES)
def test_no_confirming_key_reaches_any_dialog_but_the_one_that_was_shown(played, style):
    outcomes = set()
    for seed in range(40):
        program, choice, succeeded = played(style, seed, trouble=0.15)
        assert program.confirmed in ([], [(True, choice)]), f"seed {seed}: {program.sent}"
        outcomes.add((bool(program.swaps), succeeded))
    assert outcomes >= {(True, False), (False, True)}


@pytest.mark.parametrize("style", STYLES)
def test_a_dialog_that_is_left_alone_gets_its_answer(played, style):
    for seed in range(8):
        program, choice, succeeded = played(style, seed, trouble=0)
        assert succeeded and program.confirmed == [(True, choice)], f"seed {seed}: {program.sent}"


@pytest.mark.parametrize("style", ["scrolling", "paged"])
def test_a_search_that_finds_no_option_puts_the_cursor_back(played, style):
    program, _, succeeded = played(style, 0, trouble=0, choice="Z")
    assert not succeeded and not program.confirmed
    assert program.first.cursor == 0 and ("%1", "<Down>") in program.sent


def test_words_that_follow_the_cursor_do_not_fail_the_check_of_the_arrows(played):
    program, _, succeeded = played("described", 0, trouble=0, choice="Yes")
    assert succeeded and program.confirmed == [(True, "Yes")]
    assert [key for _, key in program.sent] == ["<Down>", "<Up>", "<Enter>"]
