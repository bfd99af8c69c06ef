import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from transcript import Frame
from transcript.screen.clean import Cleaner
from transcript.screen.difference import only_ticked
from transcript.screen.line_cleaning import CUT, MAX_LINE_CHARS, LineCleaning


def lines(text, rows=None):
    return list(Cleaner().screen(Frame(text, rows=rows)).lines)


@pytest.mark.parametrize(
    ("raw", "clean"),
    [
        ("\x1b[1;31mred\x1b[0m   ", "red"),
        ("\x1b]0;title\x07a\x1b]8;;http://x\x1b\\link\x1b]8;;\x1b\\", "alink"),
        ("\x1b]0;never ended", "0;never ended"),
        ("10%\r50%\rdone\r", "done"),
        ("N\bNA\bA\x00\x07\u202eME\ud800", "NAME"),
        ("│  boxed      text   │", "boxed  text"),
        ("╭" + "─" * 70 + "╮", "──"),
        ("======== 3 passed ========", "=== 3 passed ==="),
        ("\t請求書\u3000🧾", "請求書 🧾"),
        ("❯ \x1b[2mTry a task\x1b[0m", "❯ [placeholder: Try a task]"),
        ("> \x1b[7mT\x1b[0;2mry it\x1b[0m", "> [placeholder: Try it]"),
        ("> \x1b[38;2;2;2;2mtyped\x1b[0m", "> typed"),
        ("> typed \x1b[2mhint\x1b[0m", "> typed hint"),
    ],
)
def test_cleaning_leaves_what_a_person_would_read(raw, clean):
    assert LineCleaning().line(raw) == clean


def test_rows_count_blank_lines_so_that_a_cleared_screen_is_empty():
    screen = Cleaner().screen(Frame("Error: old\n$ \n\n\n", rows=3))
    assert (screen.scrollback, screen.lines, screen.blank_rows) == (("Error: old",), ("$",), 2)


def test_windows_line_ends_make_no_difference():
    assert lines("one\r\ntwo\r\nthree\r\n", rows=2) == ["two", "three"]


def test_a_long_line_keeps_both_ends():
    line = LineCleaning().line("start " + "word " * 5000 + "end?")
    assert len(line) <= MAX_LINE_CHARS and CUT in line
    assert line.startswith("start") and line.endswith("end?")


@settings(max_examples=400)
@given(
    st.lists(
        st.sampled_from(["\x1b", "[", "]", "2", "m", "\r", "\b", "\n", "> ", "│"])
        | st.text(max_size=3)
    )
)
def test_any_bytes_clean_to_lines_that_are_safe_to_print_and_store(pieces):
    for line in lines("".join(pieces)):
        assert line.encode().decode().splitlines() == [line]
        assert not any(ord(c) < 32 or 127 <= ord(c) < 160 for c in line)


def ticked(before, after, commands=("node", "node"), rows=None):
    frames = map(Frame, (before, after), commands, (rows, rows))
    return only_ticked(*(Cleaner().screen(frame) for frame in frames))


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("⠋ Thinking (59s · 980 tokens)", "⠙ Thinking (1m 2s · 1.2k tokens)"),
        ("✻ Pondering…", "· Pondering…"),
        ("Working (1m2s, 0 tokens) ? for keys", "Working (1m3s, 12 tokens) ? for keys"),
        ("Loading |", "Loading /"),
        ("Fetching.", "Fetching..."),
        ("⏺ Bash(make)", "  Bash(make)"),
        ("[==>    ] 31%", "[=====> ] 87%"),
        ("━━╸━━ 900 kB eta 0:00:03", "━━━━╺ 4.2 MB eta 0:00:01"),
    ],
)
def test_spinners_timers_and_counters_are_no_change(before, after):
    assert ticked(f"build log\n{before}\nfooter", f"build log\n{after}\nfooter")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("3 passed", "3 failed"),
        ("Merge PR 101? [y/N]", "Merge PR 987? [y/N]"),
        ("Deploy build 14 to staging?", "Deploy build 15 to staging?"),
        ("Found 0 errors.", "Found 14 errors."),
        ("exit code 0", "exit code 137"),
        ("api: HTTP 200 in 12 ms", "api: HTTP 503 in 12 ms"),
        ("HTTP/1.1 200", "HTTP/1.1 500"),
        ("rm -rf build/v1", "rm -rf build/v2"),
        ("⠋ Building", "Building"),
        ("Choose:", "Choose: 2"),
        ("batch 1 ok", "batch 1 ok\nbatch 2 ok"),
        ("batch 1 ok\nbatch 2 ok", "batch 2 ok\nbatch 3 ok"),
        ("\n".join(map(str, range(100, 120))), "\n".join(map(str, range(500, 520)))),
        ("$ ls", "$ ls /"),
        ("$ git add", "$ git add ."),
    ],
)
def test_new_words_and_scrolling_are_a_change(before, after):
    assert not ticked(before, after)


def test_a_new_foreground_command_is_a_change():
    assert not ticked("$ make", "$ make", commands=("bash", "make"))


@pytest.mark.parametrize("wrong", [{"rows": 0}, {"at": float("nan")}, {"at": 1.8e12}])
def test_an_impossible_frame_is_refused(wrong):
    with pytest.raises(ValueError, match=next(iter(wrong))):
        Frame("text", **wrong)
