"""The interactive view, by key presses, over the real daemon and a tmux that is only a dict."""

import asyncio
import json
from contextlib import asynccontextmanager
from functools import wraps
from pathlib import Path

import pytest

from tests.loopback import Act
from tests.watch.fake_tmux import WatchedFake
from transcript.cli.view import footer, selection
from transcript.cli.view.app import View
from transcript.providers.failures import Fix

PROMPT = "me@host:~$"
MENU = "Do you want to deploy?\n❯ 1. Yes\n  2. Later\n  3. No\nEnter to select · Esc to cancel"


def in_a_loop(test):
    return wraps(test)(lambda **fixtures: asyncio.run(test(**fixtures)))


class User:
    def __init__(self, daemon, pilot):
        self.daemon, self.tmux, self.pilot, self.app = daemon, daemon.tmux, pilot, pilot.app

    async def sees(self, *texts, **info):
        """Pane %1 shows the first text, %2 the second, and so on. None leaves a pane as it is."""
        for number, text in enumerate(texts, 1):
            if text is not None:
                place = {"place": f"work:{number}.0", "window_name": f"win{number}"}
                self.tmux.show(text, self.daemon.now + 1, f"%{number}", **place | info)
        await self.daemon.apoll()
        self.app.show(self.daemon.watcher.status())
        await self.presses()

    async def presses(self, *keys):
        await self.pilot.press(*keys)
        await asyncio.gather(*(each.wait() for each in self.app.workers), return_exceptions=True)
        await self.pilot.pause()

    @property
    def lines(self):
        return [strip.text.rstrip() for strip in self.app.screen._compositor.render_strips()]

    @property
    def text(self):
        return "\n".join(self.lines)

    @property
    def selected(self):
        return next(line for line in self.lines if line.startswith(">")).split()[0][1:]


@pytest.fixture
def view(start, monkeypatch):
    monkeypatch.setattr(selection, "READING_S", 0)

    @asynccontextmanager
    async def opened(size=(80, 24), in_popup=False, provider="offline", **policy):
        daemon = WatchedFake(start("paced", provider, **policy))
        async with View(daemon.tmux, in_popup=in_popup).run_test(size=size) as pilot:
            moved = {"<Down>": MENU.replace("❯", " ").replace("  2.", "❯ 2.")}
            daemon.tmux.on_input = lambda pane, key: daemon.tmux.show(
                moved.get(key, PROMPT), daemon.now, pane
            )
            yield User(daemon, pilot)

    return opened


@in_a_loop
async def test_only_the_selected_panes_screen_is_shown_and_it_is_live(view):
    async with view() as user:
        await user.sees("first screen\nbuilding", f"second screen\n{PROMPT}", title="Fix the tests")
        assert user.selected == "%2" and "│ second screen" in user.lines
        assert "first screen" not in user.text and "win2 · make · Fix the tests" in user.text
        await user.presses("down")
        await user.sees("first screen\nbuilding\nlinking")
        assert "│ linking" in user.lines and "│ second screen" not in user.text


@in_a_loop
async def test_the_selection_is_the_first_row_until_a_pane_is_picked_and_then_that_pane(view):
    async with view() as user:
        await user.sees(PROMPT, "building", "testing")
        await user.sees(None, None, "Go on? [y/N]")
        assert user.selected == "%3"
        await user.presses("j")
        await user.sees(None, "Stop? [y/N]")
        assert user.selected == "%1" and user.lines[4].startswith(">")


@in_a_loop
async def test_finished_work_comes_after_questions_until_enter_visits_it(view):
    async with view() as user:
        await user.sees(PROMPT, "building", "Go on? [y/N]")
        user.daemon.now += 120
        await user.sees(None, f"built\n{PROMPT}")
        assert user.lines[0].startswith("1 waiting, 1 finished, 1 idle")
        assert "%2" in user.lines[3] and "finished*" in user.lines[3]
        await user.presses("down", "enter")
        await user.sees()
        assert user.tmux.jumps == ["%2"] and user.app.is_running
        assert "finished" not in user.text and "worked 2m" in user.text


@pytest.mark.parametrize("key", ["enter", "escape", "q", "ctrl+c"])
@in_a_loop
async def test_these_keys_close_a_popup(view, key):
    async with view(in_popup=True) as user:
        await user.sees(PROMPT)
        await user.pilot.press(key)
        assert user.app.return_code == 0 and user.tmux.jumps == ["%1"] * (key == "enter")


@pytest.mark.parametrize(
    ("screen", "reads", "keys", "sent"),
    [
        (MENU, None, ["2"], ["<Down>", "<Enter>"]),
        ("Go on? [y/N]", "line", ["1"], ["y\n"]),
        ("Go on? [y/N]", "line", ["n"], ["n\n"]),
        ("Your name:", "line", [*"aq/1 j?", "enter"], ["q/1 j?\n"]),
        ("Your name:", "line", [*"aq", "escape"], []),
        (MENU, None, ["7"], []),
        (PROMPT, None, ["1"], []),
    ],
)
@in_a_loop
async def test_keys_answer_the_selected_question(view, screen, reads, keys, sent):
    async with view() as user:
        await user.sees(screen, reads=reads)
        await user.presses(*keys)
        assert [text.lower() for _, text in user.tmux.sent] == [text.lower() for text in sent]
        assert ("Answered work:1.0" in user.lines[-1]) == bool(sent)


@in_a_loop
async def test_after_an_answer_the_next_question_is_selected(view):
    async with view() as user:
        await user.sees(MENU, "Go on? [y/N]")
        await user.presses("1")
        await user.sees()
        assert user.selected == "%2" and "[1] yes   [2] no" in user.lines


@in_a_loop
async def test_a_on_an_idle_agent_opens_a_line_for_its_next_prompt(view):
    def agent(draft):
        return f"⏺ Done.\n{'─' * 40}\n❯ {draft}\n{'─' * 40}\n  ? for shortcuts"

    async with view() as user:
        await user.sees(agent(""), command="claude", folder=f"{Path.home()}/code/api")
        assert "a prompt" in user.lines[-1] and "claude · ~/code/api" in user.text
        assert "FOLDER" in user.lines[1] and " api " in user.lines[2]
        user.tmux.on_input = lambda _, key: user.tmux.show(agent(key.replace("<Enter>", "")), 0)
        await user.presses(*"aGo on")
        assert user.lines[-1] == "Prompt work:1.0: Go on"
        await user.presses("enter")
        assert user.tmux.sent == [("%1", "Go on"), ("%1", "<Enter>")]
        assert user.lines[-1] == "Sent to work:1.0."


@in_a_loop
async def test_buttons_that_differ_only_in_colour_are_answered(view):
    def buttons(selected):
        labels = enumerate(("Allow once", "Allow always", "Reject"))
        row = "   ".join(f"\x1b[43m{each}\x1b[49m" if n == selected else each for n, each in labels)
        return f"Permission required\n$ rm -r build\n{row}"

    async with view() as user:
        await user.sees(buttons(0))
        screens = iter([buttons(1), buttons(2), PROMPT])
        user.tmux.on_input = lambda *_: user.tmux.show(next(screens), 0)
        await user.presses("3")
        assert [key for _, key in user.tmux.sent] == ["<Right>", "<Right>", "<Enter>"]


@in_a_loop
async def test_what_cannot_be_answered_is_not_offered(view):
    async with view() as user:
        await user.sees("Which ones?\n❯ 1. [ ] Apple\n  2. [x] Banana")
        assert "[1]" not in user.text and "answer" not in user.lines[-1]
        assert "Enter jumps to the pane, since it takes several options at once" in user.lines
        await user.presses("1")
        assert user.tmux.sent == []


@in_a_loop
async def test_an_option_that_is_shown_in_part_is_marked(view):
    async with view() as user:
        await user.sees(MENU.replace("Later", "Yes, and always allow npm run…"))
        assert "[2] Yes, and always allow npm run… [cut]" in user.text


@in_a_loop
async def test_a_password_is_not_shown_as_it_is_typed(view):
    async with view() as user:
        await user.sees("Password:", reads="password")
        await user.presses(*"azebra")
        assert user.lines[-1] == "Answer work:1.0: •••••"


@in_a_loop
async def test_a_number_that_starts_another_waits_for_enter(view):
    async with view() as user:
        options = "".join(f"{n}) region-{n}\n" for n in range(1, 13))
        await user.sees(f"Which region?\n{options}Enter a number:", reads="line")
        await user.presses("1", "2", "enter")
        assert user.tmux.sent == [("%1", "12\n")]


@in_a_loop
async def test_a_question_that_changed_after_it_was_drawn_is_not_answered(view):
    async with view() as user:
        await user.sees(MENU)
        user.tmux.show(MENU.replace("deploy", "drop the database"), user.daemon.now)
        await user.presses("1")
        assert user.tmux.sent == [] and "the question has changed" in user.text


@in_a_loop
async def test_a_question_that_has_only_just_come_up_is_not_answered(view, monkeypatch):
    async with view() as user:
        monkeypatch.setattr(selection, "READING_S", 600)
        await user.sees(MENU)
        await user.presses("1")
        assert user.tmux.sent == [] and "only just appeared" in user.lines[-1]


@in_a_loop
async def test_the_options_are_the_rules_and_the_models_words_stay_text(view, server):
    asked = {"prompt": "Ship?", "options": ["No", "Wipe the disk"]}
    said = "[bold]x[/] [@click=app.quit]\x1b[2J請求"
    reply = {"activity": "waiting", "headline": said, "events": [said], "question": asked}
    server.script.append(Act(json.dumps(reply)))
    async with view(provider=None) as user:
        await user.sees(f"[red]a[/red] \x1b]0;t\x07b\n{MENU}", window_name="[/x]", title="[b]t")
        assert "[1] Yes   [2] Later   [3] No" in user.lines and "Wipe" not in user.text
        assert user.text.count("[bold]x[/] [@click=app.quit]請求") == 2
        assert "│ [red]a[/red] b" in user.lines and "[/x] · make · [b]t" in user.text
        assert "; 1 call" in user.text and "1 calls" not in user.text


@in_a_loop
async def test_200_panes_scroll_and_can_be_filtered(view):
    async with view() as user:
        await user.sees(*[PROMPT] * 199, "building")
        await user.presses("pagedown", "up")
        assert user.selected == "%8" and " 8/200 " in user.text
        await user.pilot.click("#list", offset=(5, 2))
        assert user.selected == "%3"
        await user.presses("end")
        assert user.selected == "%200" and len(user.lines) == 24
        await user.presses(*"/WIN17 idle", "enter")
        assert user.selected == "%17" and "11 match" in user.lines[0] and user.tmux.jumps == []
        await user.presses(*"/q")
        assert "No pane matches" in user.text
        await user.presses("escape")
        assert "/200 " in user.text


@in_a_loop
async def test_the_help_lists_the_keys_and_lets_none_through(view):
    async with view() as user:
        await user.sees(MENU)
        await user.presses("?", "1")
        assert "Jump to it" in user.text and user.tmux.sent == []
        await user.presses("q")
        assert "Jump to it" not in user.text and user.app.is_running


@in_a_loop
async def test_a_question_too_long_for_a_popup_says_so_and_space_shows_it(view):
    async with view(size=(70, 17)) as user:
        options = "".join(f"  {n}. The region that is number {n}\n" for n in range(2, 10))
        await user.sees(f"Which region?\n❯ 1. The nearest\n{options}Esc to cancel", *[PROMPT] * 9)
        assert "Space shows the rest" in user.text and "[9]" not in user.text
        await user.presses("space")
        assert "[9] The region that is number 9" in user.lines


@pytest.mark.parametrize("size", [(1, 1), (20, 5), (200, 60)])
@in_a_loop
async def test_it_survives_any_size(view, size):
    async with view(size=size) as user:
        await user.sees(MENU, PROMPT)
        await user.presses("down", "space", "up", "?", "escape")
        assert len(user.lines) == size[1]


@in_a_loop
async def test_a_spent_budget_is_explained(view):
    async with view(daily_budget_usd=0) as user:
        await user.sees(PROMPT)
        assert "the daily budget of $0 is spent" in user.text and "~ At the prompt" in user.text
        assert "raise daily_budget_usd" in user.text


@pytest.mark.parametrize("fix", Fix)
def test_what_to_fix_is_whole_at_80_columns_however_long_the_error(fix):
    fix = fix.format(model="coder (large)", key="GEMINI_API_KEY", location="europe-west4")
    errors = ["timeout: nothing came (after 30 s)", f"rejected: {'no (never) ' * 30}({fix})"]
    rows = [
        {"error": e, "fix": f, "failure": None} for e, f in zip(errors, [None, fix], strict=True)
    ]
    lines = footer.trouble({"problem": None, "panes": rows}, 80)
    assert lines[0].plain.startswith("Calls are paused") and len(lines) <= 3
    assert " ".join(line.plain.strip() for line in lines[1:]) == fix
    assert max(line.cell_len for line in lines) == 80


def test_what_calling_less_saved_is_apart_from_what_the_cache_saved(start):
    saved = {"pacing": 0.5, "explicit_cache": 0.25, "implicit_cache": 0.125, "deltas": 0.01}
    stats = start(provider="offline").stats() | {f"saved_by_{k}_usd": v for k, v in saved.items()}
    line = footer.costs({"stats": stats, "model": "any"}, 80)[1].plain.rstrip()
    assert line == "Saved: $0.5000 by calling less, $0.3750 by the cache, $0.0100 by deltas"
