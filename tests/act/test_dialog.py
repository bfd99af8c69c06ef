"""Which option a choice picks, and which keys are sent for it, over a tmux that is only a dict."""

import asyncio
import time

import pytest

from tests.watch.fake_tmux import FakeTmux, WatchedFake
from transcript import Frame
from transcript.act import answering
from transcript.act import control as pane_control
from transcript.act.choice import ChoiceError, index_of
from transcript.act.control import PaneControl, RefusedError, UnconfirmedError
from transcript.paths import data_dir
from transcript.rules.reader import read
from transcript.screen.clean import Cleaner
from transcript.screen.escapes import printable
from transcript.tmux.server import StalledServerError
from transcript.watch.dialog import dialog_row
from transcript.watch.fingerprint import fingerprint

EDIT = "Edit it?\n❯ 1. Yes\n  2. Yes, and don’t ask again\n  3. Notify me\n  4. No, stop"
HUNK = "Stage this hunk [y,n,j,J]?"
VERSIONS = "Which version?\n❯ 20\n  2\n  1\nEnter to select"
SCROLLED = "Which one?\n❯ 4. Four\n  5. Five"


def dialog_on(text):
    return read(Cleaner().screen(Frame(text)), 0).dialog


@pytest.mark.parametrize(
    ("screen", "choice", "index"),
    [
        (EDIT, "2", 1),
        (EDIT, " YES ", 0),
        (EDIT, "yes, and don't", 1),
        (EDIT, "no", 3),
        (HUNK, "J", 3),
        (HUNK, "N", 1),
        (HUNK, "2", 1),
        (VERSIONS, "1", 2),
        (SCROLLED, "5", 1),
    ],
)
def test_a_choice_is_a_key_a_number_a_label_or_its_first_words(screen, choice, index):
    assert index_of(dialog_on(screen).question.options, choice) == index


@pytest.mark.parametrize(
    ("screen", "choice"),
    [
        *((EDIT, choice) for choice in ("", "0", "5", "ask again", "not", ".*")),
        ("Go?\n❯ 1. Allow once\n  2. Allow always", "allow"),
        (VERSIONS, "3"),
        (SCROLLED, "1"),
    ],
)
def test_a_choice_that_fits_no_option_or_several_is_refused(screen, choice):
    with pytest.raises(ChoiceError, match="option"):
        index_of(dialog_on(screen).question.options, choice)


def test_a_fingerprint_tells_secrets_apart_and_cannot_be_made_without_the_key():
    def of(name):
        return dialog_row(dialog_on(f"Use --password={name}?\n❯ 1. Yes\n  2. No"))

    first, key = of("hunter2"), data_dir() / "fingerprint.key"
    assert "hunter2" not in str(first) and first == of("hunter2") != of("hunter3")
    assert key.stat().st_mode & 0o777 == 0o600
    key.unlink()
    assert of("hunter2")["fingerprint"] != first["fingerprint"]


class Program:
    """Shows its screens in turn, the next at each input."""

    def __init__(self, *screens):
        self.tmux, rest = FakeTmux(), list(screens[1:])
        self.tmux.show(screens[0], 0, command="node", cursor_row=0)
        self.tmux.on_input = lambda *_: rest and self.tmux.show(rest.pop(0), 0)

    def answer(self, choice, **how):
        control = asyncio.run(PaneControl.open(self.tmux, self.tmux.infos["%1"].key))
        shown = fingerprint(control.reading.dialog.words)
        return asyncio.run(answering.answer(control, choice, shown, time.time(), **how))

    @property
    def keys(self):
        return [text for _, text in self.tmux.sent]


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(pane_control, "LOOK_EVERY_S", 0)
    monkeypatch.setattr(answering, "ENTER_AFTER_S", 0)
    monkeypatch.setattr(pane_control, "REACTION_S", 0.02)


def test_buttons_are_reached_by_left_and_right():
    program = Program("Run it?\n❯ Allow   Reject", "Run it?\nAllow   ❯ Reject", "Stopped")
    assert program.answer("reject") == "Reject" and program.keys == ["<Right>", "<Enter>"]


@pytest.mark.parametrize(
    ("screen", "why"),
    [
        ("Permission required\nAllow once   Allow always   Reject", "no cursor or key"),
        ("Which ones?\n❯ 1. [ ] Apple\n  2. [x] Banana", "several options"),
        ("Which ones?\n❯ ○ Apple\n  ○ Banana\nEnter to select", "several options"),
        ("Which ones?\n❯ Apple\n  Banana\nSpace to toggle · Enter to select", "several options"),
    ],
)
def test_where_the_keys_would_be_a_guess_none_is_sent(screen, why):
    program = Program(screen)
    with pytest.raises(RefusedError, match=why):
        program.answer("2")
    assert program.keys == [] and why in dialog_row(dialog_on(screen))["obstacle"]


def test_text_is_typed_at_a_prompt_with_options_but_never_into_a_menu():
    asked = "Go on (yes/no/[fingerprint])?"
    menu, prompt = Program(EDIT), Program(asked, f"{asked} S", f"{asked} SHA256:abc", "Connected")
    with pytest.raises(RefusedError, match="takes no text"):
        menu.answer("1; then stop", as_text=True)
    prompt.answer("SHA256:abc", as_text=True)
    assert (menu.keys, prompt.keys) == ([], ["S", "HA256:abc", "<Enter>"])


@pytest.mark.parametrize("below", ["", "\n  no\n  never"], ids=["alone", "with completions"])
def test_a_letter_that_can_be_erased_gets_enter(below):
    asked = "Go? [y/N]"
    program = Program(asked, f"{asked} n{below}", asked, f"{asked} n{below}", "Stopped")
    program.answer("no")
    assert program.keys == ["n", "<BSpace>", "n", "<Enter>"]


def test_a_letter_that_a_remote_program_has_taken_gets_no_enter():
    remote, local = Program("Go? [y/N]", "Go? [y/N] y"), Program("Go? [y/N]", "Go? [y/N] y")
    remote.tmux.show("Go? [y/N]", 0, command="ssh")
    assert remote.answer("y") == "yes"
    with pytest.raises(UnconfirmedError):
        local.answer("y")
    assert "<Enter>" not in remote.keys + local.keys


def test_a_password_stops_at_its_first_character_if_that_is_echoed():
    over, masked = (
        Program("Password:", "Password: h"),
        Program("Password:", "Password: *", "Password: *******", "Welcome"),
    )
    with pytest.raises(RefusedError, match="would show"):
        over.answer("hunter2")
    masked.answer("hunter2")
    assert (over.keys, masked.keys) == (["h", "<BSpace>"], ["h", "unter2", "<Enter>"])


@pytest.mark.parametrize("default", ["(app)", "› \x1b[90mapp"])
def test_a_default_may_give_way_to_the_text(default):
    program = Program(f"? Name: {default}", "? Name: a", "? Name: api", "Created")
    program.tmux.before_cursor = printable(f"? Name: {default}")
    program.answer("api")
    assert program.keys == ["a", "pi", "<Enter>"]


def test_a_server_that_stalls_after_a_key_leaves_the_answer_unconfirmed():
    program = Program(EDIT)
    program.tmux.on_input = lambda *_: setattr(
        program.tmux, "trouble", StalledServerError("stalled")
    )
    with pytest.raises(UnconfirmedError):
        program.answer("1")


def test_a_line_that_is_echoed_and_not_taken_is_not_called_answered():
    with pytest.raises(UnconfirmedError):
        Program("? Your name:", "? Your name: me").answer("me")


@pytest.mark.parametrize("cursor", ["»", "❯"])
def test_the_cursor_is_followed_to_a_last_row_that_looks_like_a_shells_prompt(cursor):
    asked = "? Which fruit? (Use arrow keys)"
    program = Program(
        f"{asked}\n {cursor} Apple\n   Pear", f"{asked}\n   Apple\n {cursor} Pear", "Done"
    )
    program.tmux.show(program.tmux.texts["%1"], 0, command="bash")
    assert program.answer("pear") == "Pear" and program.keys == ["<Down>", "<Enter>"]


def test_a_row_hides_the_policys_own_secrets(start):
    daemon = WatchedFake(start(provider="offline", redact_patterns=[r"ACME-\d+"]))
    screen = "Use ACME-1234?\n❯ 1. Yes, ACME-1234\n  2. No"
    daemon.poll(screen, title="ACME-1234")
    assert "1234" not in str([daemon.row()[field] for field in ("dialog", "title")])
