import pytest

from transcript.rules.agents import SHIPPED
from transcript.rules.reply import (
    Reply,
    conversation,
    interruption,
    is_answered,
    is_exact,
    joined,
    last_reply,
    last_tool_result,
    unknown_row,
)

RULE = "─" * 60
BOX = f"\n{RULE}\n❯\n{RULE}\n  ? for shortcuts"
BARE_BOX = f"\n{RULE}\n\n{RULE}\n~/work\n1.6%/128k (auto)"
SIDED_BOX = f"\n\n  ┃\n  ┃\n  ┃  Build · model\n  ╹{'▀' * 37}\n   /work  ctrl+p commands"
SAID = "Two ways:\n\n- a · b\n\n```\ndef f():\n    pass\n\n\n> quoted\n```\n\nFinished in 3s."


def under(mark, text=SAID):
    first, *rest = text.split("\n")
    return "\n".join([mark + first, *((" " * len(mark) + line).rstrip() for line in rest)])


def reply(agent, screen):
    return last_reply(conversation(screen.split("\n")), SHIPPED[agent])


@pytest.mark.parametrize(
    ("agent", "screen"),
    [
        (
            "claude",
            f"❯ Go\n\n⏺ Bash(ls)\n  ⎿  a\n\n{under('⏺ ')}\n\n✻ Baked for 4s\n  2 tasks{BOX}",
        ),
        ("codex", f"› Go\n\n{under('• ')}\n  └ Tip: Press\n    a key.\n\n  Worked for <1s\n{BOX}"),
        ("gemini", f" > Go\n{under('✦ ')}\n\n{' ' * 45}? for shortcuts\n{RULE}\n Shift+Tab{BOX}"),
        ("opencode", f"  ┃  Go\n  ┃\n\n{under(' ' * 5)}\n\n     ▣  Build · model · 3s{SIDED_BOX}"),
        ("pi", f" Go\n\n\n $ ls\n\n Took 0.0s\n\n\n{under(' ')}\n{BARE_BOX}"),
        ("aider", f"~\n> Go\n{SAID}\n\nTokens: 5k sent, 9 received.\n{RULE}\napp.py\n>"),
    ],
)
def test_a_reply_is_whole_and_has_nothing_of_the_agents_own(agent, screen):
    found = reply(agent, screen)
    assert (found.text, found.has_start, found.is_latest) == (SAID, True, True)


def test_rows_that_do_not_hang_from_the_bullet_are_kept():
    assert (
        reply("claude", f"⏺ One\n- two\n  three\n✻ Baked for 4s{BOX}").text == "One\n- two\n  three"
    )


def test_a_prompt_with_no_answer_yet_is_not_a_reply():
    earlier = reply("claude", f"❯ Go\n\n⏺ Done.\n\n❯ Go on\n  and on\n{BOX}")
    assert (earlier.text, earlier.is_latest) == ("Done.", False)
    assert not reply("opencode", f"     Done.\n\n  ┃  Go on\n  ┃{SIDED_BOX}").text
    assert not reply("codex", f"  >_ OpenAI Codex (v1)\n     ~/work\n{BOX}").text


@pytest.mark.parametrize(
    "survey",
    [
        "● A quick poll:\n\n  Was that useful?\n  1: No   2: A bit   3: Yes",
        "Was that useful? (optional)\n  1: No   2: A bit   3: Yes",
    ],
)
def test_a_survey_is_no_reply_and_no_unknown_row(survey):
    said = reply("claude", f"❯ Go\n\n● Done.\n\n{survey}\n{BOX}")
    assert (said.text, unknown_row(said, SHIPPED["claude"])) == ("Done.", None)


@pytest.mark.parametrize(
    ("below", "unknown"),
    [
        ("\n⊘ Withheld by a filter\n  Ask your admin.", "⊘ Withheld by a filter"),
        ("  ⎿  Out of room", "  ⎿  Out of room"),
        ("\n✻ Baked for 4s\n\n⊘ Quota · resets at 5", "⊘ Quota · resets at 5"),
        ("\n╭────╮\n│ No more for today │\n╰────╯", "│ No more for today │"),
        ("\n• Working (3s • esc to interrupt)", "• Working (3s • esc to interrupt)"),
        ("\n⏺ Bash(ls)\n  ⎿  a\n     b\n\n✻ Baked for 4s\n  ⎿  Tip: Press a key", None),
    ],
)
def test_a_row_under_the_reply_is_known_or_is_named(below, unknown):
    said = reply("claude", f"❯ Go\n\n⏺ Done.\n{below}\n{BOX}")
    assert (said.text, unknown_row(said, SHIPPED["claude"])) == ("Done.", unknown)


@pytest.mark.parametrize("words", ["", "\n⏺ One.\n", "\n⏺ One\n  two\n", "\n⏺ Bash(ls)\n"])
@pytest.mark.parametrize("earlier", ["", "❯ Hi\n\n⏺ Hello.\n\n"])
def test_an_interruption_counts_until_the_next_prompt(earlier, words):
    turn = f"Claude Code v1\n{earlier}❯ Go\n  on\n{words}  ⎿  Interrupted · What now?\n"
    assert interruption(reply("claude", turn + BOX))
    assert not interruption(reply("claude", f"{turn}\n❯ Again\n{BOX}"))


@pytest.mark.parametrize(
    ("after", "row"), [("", "  ⎿  Refused"), ("\n✻ Baked for 4s", None), ("\n⏺ So I stop.", None)]
)
def test_a_turn_that_ends_on_a_tool_has_not_been_seen_to_finish(after, row):
    said = reply("claude", f"❯ Go\n\n⏺ I will.\n\n⏺ Bash(ls)\n  ⎿  Refused\n{after}\n{BOX}")
    assert last_tool_result(said) == row


def test_a_last_line_of_code_is_kept_however_far_it_is_indented():
    code = f"Now:\n\nresult = a_function_with_long_name(first,\n{' ' * 35}second)"
    assert reply("claude", f"❯ Go\n\n{under('⏺ ', code)}\n{BOX}").text == code


def test_a_reply_may_speak_of_an_interruption():
    assert not interruption(reply("claude", f"❯ Go\n\n⏺ Cancelled it.\n  Aborted too.\n{BOX}"))


def test_a_call_of_a_tool_answers_a_prompt_and_is_no_reply():
    said = reply("codex", f"~\n› Go\n\n• Explored\n  └ Read a.py\n{BOX}")
    assert not said.text and is_answered(said, SHIPPED["codex"])
    assert not is_answered(reply("codex", f"• Done.\n\n› Go\n{BOX}"), SHIPPED["codex"])


@pytest.mark.parametrize(
    ("text", "columns", "exact"),
    [
        (SAID, 80, True),
        ("word " * 14 + "and\nso on", 80, False),
        ("some words that fill\nthe row", 24, False),
        ("Here:\n\n 9 a = 1\n10 b = 2", 80, False),
    ],
)
def test_wrapped_or_numbered_lines_are_not_exact(text, columns, exact):
    assert is_exact(Reply(text), columns) == exact


def test_a_sidebar_and_a_scrollbar_are_left_out():
    beside = f"  ┃  Go\n\n{'     Done.':50}Context\n{'':50}6% used"
    assert reply("opencode", beside + SIDED_BOX).text == "Done."
    barred = "\n".join(f"{row:59}┃" for row in (" Go", "", "", " Done."))
    assert reply("pi", f"{barred}\n{BARE_BOX}").text == "Done."


def test_pages_are_joined_past_a_pinned_prompt_and_a_covered_row():
    rows = ["› Go", "", "• Line 0", *(f"  Line {n}" for n in range(1, 15))]
    upper, lower = [*rows[:10], "  ↓ Back to bottom"], ["› Go", *rows[7:]]
    assert not last_reply(lower, SHIPPED["codex"]).has_start
    assert joined(upper, lower) == rows and joined(rows[:5], lower) is None
