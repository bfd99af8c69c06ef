import random

import pytest

from transcript import Frame
from transcript.rules import reader
from transcript.rules.motion import STILL_S
from transcript.rules.reader import FLOW_S
from transcript.screen.clean import Cleaner
from transcript.screen.difference import only_ticked

RULE = "─" * 40
BOX = f"{RULE}\n❯ \n{RULE}\n  ? for shortcuts"
MENU = "Do you want to proceed?\n❯ 1. Yes\n  2. No\nEsc to cancel"


@pytest.fixture
def read():
    """Reads one pane's frames in order."""
    readings, cleaner = [reader.NOTHING_READ], Cleaner()

    def read(text, command="claude", at=0.0, **evidence):
        screen = cleaner.screen(Frame(text, command, **evidence))
        readings.append(reader.read(screen, at, readings[-1]))
        return readings[-1]

    return read


def test_an_identical_screen_is_not_read_again(read):
    first = read("Overwrite it? [y/N]", "cp")
    assert read("Overwrite it? [y/N]", "cp", at=99).dialog is first.dialog


def test_a_screen_that_shows_nothing_known_is_unsure(read):
    reading = read("Something new\nand more of it")
    assert (reading.activity, reading.sure) == ("running", False)


@pytest.mark.parametrize(("status", "activity"), [(0, "idle"), (1, "error"), (137, "error")])
def test_a_dead_pane_is_judged_by_its_status_alone(read, status, activity):
    reading = read(f"{MENU}\nPane is dead", exit_status=status, title="⠋ Fixing it")
    assert (reading.activity, reading.sure, reading.screen.title) == (activity, True, "")


@pytest.mark.parametrize(
    ("text", "command", "reads", "activity"),
    [
        ("Nombre del depósito", "bash", "line", "waiting"),
        ("Name> ", "bash", "line", "waiting"),
        ("", "cat", "line", "waiting"),
        ("Unlocking", "bash", "password", "waiting"),
        ("$ cd\n$ ", "sh", "line", "idle"),
        (">>> ", "python", "line", "idle"),
        ("Is it up to date? ", "sleep", "nothing", "running"),
        ("Retry on failure [y/n]", "bash", "nothing", "running"),
        ("job finished, err=<nil>", "bash", "nothing", "running"),
    ],
)
def test_what_the_job_is_reading_outweighs_its_last_line(read, text, command, reads, activity):
    reading = read(text, command, reads=reads)
    assert (reading.activity, reading.sure) == (activity, True)


def test_the_model_hears_that_nothing_is_read_only_when_that_decides(read):
    assert read("Linking", "make", reads="nothing").screen.reads is None
    assert read("Linking?", "make", reads="nothing").screen.reads == "nothing"


@pytest.mark.parametrize(
    ("command", "title", "activity"),
    [
        ("claude", "⠂ Fix the parser", "running"),
        ("claude", "◐ Fix the parser", "running"),
        ("claude", "✳ Fix the parser", "idle"),
        ("codex", "[ ! ] Action Required | shop", "waiting"),
        ("node", "✦  Working… (shop)", "running"),
        ("node", "✋  Action Required (shop)", "waiting"),
    ],
)
def test_a_title_tells_what_the_text_does_not(read, command, title, activity):
    assert read(f"Some text\n{BOX}", command, title=title).activity == activity


@pytest.mark.parametrize("title", ["laptop", "build-3.example.com", "me@laptop: ~/shop"])
def test_a_default_title_is_no_evidence(read, title):
    assert read("Linking", "make", title=title).screen.title == ""


def test_a_title_is_stale_once_its_program_has_gone(read):
    title = "✋ Action Required"
    assert read(MENU, "node", title=title).screen.title == title
    for text, command in [("me@host:~$", "bash"), ("Listening", "node"), ("Linking", "make")]:
        reading = read(text, command, title=title)
        assert (reading.screen.title, reading.tool) == ("", command)


@pytest.mark.parametrize(("text", "command"), [("me@host:~$", "ssh"), ("Linking", "make")])
def test_an_agents_title_is_stale_at_first_sight_under_another_program(read, text, command):
    assert read(text, command, title="✋  Action Required").screen.title == ""


def test_a_spinner_that_moves_is_work_for_as_long_as_it_does(read):
    for second, glyph in enumerate("✢✳✶✻" * 10):
        reading = read(f"{glyph} Pondering…\n{BOX}", at=second)
        assert (reading.activity, reading.expires_at) == ("running", second + STILL_S)


@pytest.mark.parametrize(("text", "title"), [("✻ Pondering… (3s)", None), ("Text", "⠂ Fix it")])
def test_a_spinner_left_in_a_still_screen_is_not_work(read, text, title):
    live = read(f"{text}\n{BOX}", title=title)
    assert read(f"{text}\n{BOX}", at=live.expires_at - 1, title=title).activity == "running"
    still = read(f"{text}\n{BOX}", at=live.expires_at, title=title)
    assert (still.activity, still.sure, still.expires_at) == ("idle", False, None)
    assert not only_ticked(live.screen, still.screen)
    assert read(f"✶ Pondering… (4s)\n{BOX}", at=60, title=title).activity == "running"


def test_a_clock_in_the_footer_does_not_keep_a_stopped_spinner_alive(read):
    readings = [read(f"✻ Pondering… (3s)\n{BOX} · 10:00:{at}", at=at) for at in range(10, 40)]
    assert [readings[0].activity, readings[-1].activity] == ["running", "idle"]


def test_a_wait_for_background_work_needs_no_motion(read):
    text = f"✻ Waiting for 2 background agents to finish\n{BOX}"
    assert [read(text, at=at).activity for at in (0, 600)] == ["running", "running"]


def test_a_glyph_of_no_known_kind_is_a_spinner_while_it_turns(read):
    frames = [("♠", 0), ("♣", 1), ("♥", 2), ("♥", 3), ("♥", 30)]
    seen = [read(f"{glyph} Shuffling\n{BOX}", at=at).activity for glyph, at in frames]
    assert seen == ["idle", "running", "running", "running", "idle"]


def test_twinkling_is_neither_work_nor_a_change(read):
    dice = random.Random(0)

    def sky():
        return "".join(dice.choices(" ⠁⠄⢀⋆✦", [60, 1, 1, 1, 1, 1], k=40))

    texts = [f"• Done.\n{sky()}\n›  {sky()}\n{sky()}\n  model · ~/shop" for _ in range(50)]
    readings = [read(text, "codex", at=at) for at, text in enumerate(texts)]
    assert readings[0].activity == "idle"
    assert all((each.activity, each.difference) == ("idle", 0) for each in readings[1:])


@pytest.mark.parametrize(
    "beside", ["● Task(explore)\n  ⎿ Read {}.py", "● Read({}.py)", f"{{}}\n{RULE}"]
)
def test_a_question_stays_the_same_while_work_goes_on_above_it(read, beside):
    first, second = (read(f"{beside.format(name)}\n{MENU}").question for name in ("cart", "tax"))
    assert first == second


def test_a_question_stays_the_same_when_its_cursor_moves(read):
    first, second = read(MENU).question, read(MENU.replace("❯", " ").replace("  2", "❯ 2")).question
    assert (first == second, first.selected, second.selected) == (True, 0, 1)


@pytest.mark.parametrize(
    "dialog",
    [
        f"Bash command\n  gh pr merge {{}}\n{MENU}",
        f"{RULE}\nEdit file\n{RULE}\n  4 +port = {{}}\n{RULE}\n{MENU}",
        "Delete {} files? [y/N]",
    ],
)
def test_a_question_differs_if_its_dialog_differs_by_a_number(read, dialog):
    assert read(dialog.format(101)).question != read(dialog.format(207)).question


@pytest.mark.parametrize(
    ("text", "kind", "keys", "selected"),
    [
        (MENU, "menu", ["1", "2"], 0),
        ("Run it?\n→ Run (y)\n  Skip\nenter to select", "menu", ["y", None], 0),
        ("Run it?\nAllow   Reject", "buttons", [None, None], None),
        ("Delete it? [y/N]", "letter", ["y", "n"], 1),
        ("Stage this hunk [y,n,q,?]?", "letter", ["y", "n", "q", "?"], None),
        ("Go on (yes/no)?", "letter", ["yes", "no"], None),
        ("1) red\n2) blue\n#?", "line", ["1", "2"], None),
        ("Password:", "password", [], None),
        ("Press any key to go on", "key", [], None),
    ],
)
def test_a_question_says_how_it_is_answered(read, text, kind, keys, selected):
    asked = read(text, "x").question
    assert (asked.kind, [each.key for each in asked.options], asked.selected) == (
        kind,
        keys,
        selected,
    )


def test_an_event_is_reported_once_when_it_is_complete(read):
    steps = ["⏺ Bash(make)", "  ⎿  ok", "⏺ Write(a.py)\n  ⎿  Wrote 3 lines", "⏺ Done."]
    seen = [read("\n".join([*steps[: n + 1], BOX])).events for n in range(len(steps))]
    assert seen == [(), ("Ran make",), ("Wrote a.py",), ()]


def test_a_failed_command_is_an_event(read):
    reading = read("$ make\nerror: no such target\n$", "bash")
    assert reading.events == ("Ran make", "Failed: error: no such target")


def test_a_log_line_that_ends_like_a_prompt_is_output_if_the_cursor_is_under_it(read):
    assert read("finished, err=<nil>\n\n", "bash", rows=2, cursor_row=1).activity == "running"


@pytest.mark.parametrize(
    ("text", "keys"),
    [
        ("replace a? [y]es, [n]o, [A]ll, [N]one, [r]ename:", "ynANr"),
        ("Keep it? [n]o, [A]ll, [N]one:", "nAN"),
        ("Stage it [y,n,N,q]?", "ynNq"),
    ],
)
def test_a_key_keeps_its_case(read, text, keys):
    assert [option.key for option in read(text, "unzip").question.options] == list(keys)


@pytest.mark.parametrize("prompt", ["❯ ", "> "])
@pytest.mark.parametrize(
    ("command", "reads"), [("bash", None), ("zsh", None), ("ssh", None), ("dash", "line")]
)
def test_an_old_question_above_a_shells_prompt_is_none(read, prompt, command, reads):
    assert read(f"Continue? [y/N]\n{prompt}", command, reads=reads).activity == "idle"


def test_a_script_that_reads_under_its_question_is_asking(read):
    assert read("Continue? [y/N]\n> ", "bash", reads="line").question.kind == "letter"


def test_a_menu_in_columns_is_read_down_each(read):
    asked = read("1) a b\t3) c   5) e\n2) b\t4) d\n#? ", "bash", reads="line").question
    assert [(each.key, each.label) for each in asked.options] == list(
        zip("12345", ["a b", *"bcde"], strict=True)
    )


@pytest.mark.parametrize("labels", [("Allow once", "Allow always", "Reject"), ("OK", "Cancel")])
@pytest.mark.parametrize("highlight", ["48;2;245;167;66", "48;5;4", "41", "7"])
def test_the_selected_button_is_known_by_its_background(read, labels, highlight):
    panel = "\x1b[0;38;5;41;48;2;30;30;30m"
    for chosen in labels:
        row = " ".join(
            f"\x1b[{highlight}m {x} {panel}" if x == chosen else f" {x} " for x in labels
        )
        asked = read(f"{panel}┃ Permission required\n┃  {row}", "opencode").question
        assert labels[asked.selected] == chosen


@pytest.mark.parametrize(
    ("rows", "scrolls"),
    [
        ("❯ 1. a\n  2. b", False),
        ("❯ 1. a\n↓ 2. b", True),
        ("  ↑ a\n❯   b", True),
        ("❯   a\n  ↓ b", True),
        ("    a\n❯ ↓ b", True),
        ("❯ 4. a\n  5. b", True),
        ("  ▲\n● 1. a\n  2. b\n  ▼", True),
        ("❯ a\n  b\n(Move up and down to reveal more choices)", True),
        ("❯ a\n  b\n  … +7 more", True),
        ("→ a\n  b\n  (1/9)", True),
        ("→ a\n  b\n  (1/2)", False),
    ],
)
def test_a_menu_says_whether_it_has_more_rows(read, rows, scrolls):
    asked = read(f"Which one?\n{rows}", "node").question
    assert ([each.label for each in asked.options], asked.scrolls) == (["a", "b"], scrolls)


def test_a_label_that_is_shown_in_part_is_marked(read):
    asked = read("Run it?\n❯ 1. Yes\n  2. Yes, always for git pu…\n  3. Other...").question
    assert [option.cut for option in asked.options] == [False, True, False]


def test_labels_that_wrap_beside_a_preview_are_whole(read):
    rows = "❯ 1. Side by    ┌───┐\n    Side        │ a │\n  2. Stacked in  │ b │\n    Rows  └───┘"
    asked = read(f"Which layout?\n{rows}\nEnter to select").question
    assert [option.label for option in asked.options] == ["Side by Side", "Stacked in Rows"]


SIDED = "  Done.\n  ▣  Build · 2s\n┃\n{}\n┃\n┃  Build · Coder\n╹" + "▀" * 30 + "\n  ctrl+p commands"


@pytest.mark.parametrize(
    ("text", "draft"),
    [
        (BOX, ""),
        (f"{RULE}\n❯ fix it\n  and test it\n{RULE}", "fix it\nand test it"),
        (f"{RULE}\n❯\n  below\n{RULE}", "below"),
        (f"{RULE}\n❯ \x1b[2mrun the tests\x1b[0m\n{RULE}", ""),
        (f'{RULE}\n> Try "fix lint"\n{RULE}', ""),
        (f"{RULE}\n! git status\n{RULE}\n  ! for shell mode", "! git status"),
        ("• Done.\n› fix it\n  and test it\n  model · ~/shop", "fix it\nand test it"),
        (f"Done.\n{RULE}\nfix it\nand test it\n{RULE}\n~/shop\n2%/200k", "fix it\nand test it"),
        (f"Done.\n{RULE}\n{RULE}\n~/shop\n2%/200k", ""),
        (SIDED.format("┃  fix it\n┃  and test it"), "fix it\nand test it"),
        (SIDED.format(f"┃{' ' * 40}a sidebar"), ""),
        (f"┃  {RULE}\n┃  $ ls\n" + SIDED.format("┃"), ""),
        (SIDED.format("┃  what was sent\n┃\n\n┃"), ""),
        (f"✻ Pondering… (3s)\n{RULE}\n❯ then lint\n{RULE}", "then lint"),
        (MENU, None),
    ],
)
def test_a_draft_is_what_is_typed_in_the_box(read, text, draft):
    assert read(text).draft == draft


@pytest.mark.parametrize(
    ("reply", "asked"),
    [
        ("⏺ I see two ways. Which one do you want?", "Which one do you want?"),
        ("⏺ Ways:\n  1. Copy it\n  2. Move it to the new cluster\n  Which one?", "Which one?"),
        ("⏺ Which one?\n  1. Copy it\n  2. Move it\n✻ Worked for 3s", "Which one?"),
        (
            "⏺ Done. Shall I also move the old rows to\n  Postgres now?",
            "Shall I also move the old rows to Postgres now?",
        ),
        ("⏺ Why did it fail? The port was taken.", ""),
        ("❯ why did it fail?", ""),
    ],
)
def test_the_question_that_ends_a_reply_is_its_headline(read, reply, asked):
    reading = read(f"{reply}\n{BOX}")
    assert (reading.activity, reading.closing_question) == ("idle", asked)
    assert reading.headline == asked or not asked


def test_a_headline_ends_with_a_whole_word(read):
    assert read(f"⏺ {'migration ' * 9}and verification.\n{BOX}").headline.endswith(" and…")


def test_output_is_sure_work_only_while_it_keeps_arriving(read):
    def log(count, at):
        return read("\n".join(f"built part {n}" for n in range(count)), "make", at=at)

    assert [log(count, count).sure for count in (2, 3, 4)] == [False, False, True]
    assert log(4, 4 + FLOW_S - 1).expires_at == 4 + FLOW_S
    assert (log(4, 4 + FLOW_S).activity, log(4, 60).sure) == ("running", False)


@pytest.mark.parametrize("text", ["Say the word\nword {}", "It is 10:0{}\nReady"])
def test_typing_and_clocks_are_no_output(read, text):
    assert not any(read(text.format(n), "acme", at=n).sure for n in range(5))


def test_work_above_a_box_beats_a_title_that_still_asks(read):
    title = "✋  Action Required"
    assert read(f"⠋ Thinking (esc to cancel, 1s)\n{BOX}", "node", title=title).activity == "running"


def test_a_field_that_says_little_is_worded_with_the_line_above(read):
    asked = read("var.region\n  Enter a value: ", "terraform", reads="line").question
    assert asked.prompt == "var.region · Enter a value:"


def test_a_control_key_keeps_its_caret_in_a_headline(read):
    assert read("$ sleep 100\n^C\n$ ", "bash").headline == "^C"
