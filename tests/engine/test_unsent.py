from dataclasses import replace

from hypothesis import given
from hypothesis import strategies as st

from transcript import load_policy
from transcript.engine.unsent import Unsent
from transcript.screen.frame import Screen

SCREENS = st.lists(st.sampled_from("abcdefgh"), max_size=4).map(lambda lines: Screen(tuple(lines)))


@given(st.lists(SCREENS | st.sampled_from(["ask", "answer", "fail"]), max_size=30))
def test_a_line_stays_unsent_until_a_call_that_had_it_is_answered(moves):
    limits, unsent, asked, shown, sent = load_policy(), Unsent(), None, set(), set()
    for move in moves:
        if isinstance(move, Screen):
            unsent = replace(unsent.with_lines_of(move, limits), screen=move)
            shown |= set(move.lines)
        elif move == "ask":
            asked = asked or unsent
        elif asked:
            if move == "answer":
                sent |= {*asked.screen.lines, *asked.vanished_lines}
                unsent = unsent.after(asked, limits)
            asked = None
        assert shown - sent <= set(unsent.lines)


def unsent_after(*screens, sent=1):
    """The first `sent` of these screens have had an answered call."""
    limits, unsent = load_policy(), Unsent()
    for number, screen in enumerate(screens, 1):
        unsent = unsent.with_lines_of(screen, limits)
        unsent = unsent.after(unsent, limits) if number <= sent else unsent
    return unsent


@given(
    st.lists(st.sampled_from(["FAILED", "$ pytest", None, None]), min_size=30, max_size=80),
    st.integers(1, 9),
    st.sampled_from([0, 12, 99]),
)
def test_each_line_of_a_log_is_sent_as_often_as_it_was_printed(kinds, step, kept):
    # Every third line is its own, since a log of nothing but repeats has no positions to find.
    log = [kind if kind and n % 3 else f"line {n}" for n, kind in enumerate(kinds)]

    def screen(end):
        fold = max(0, end - 14)
        return Screen(tuple(log[fold:end]), tuple(log[max(0, fold - kept) : fold]))

    screens = [*map(screen, range(14, len(log), step)), screen(len(log))]
    assert unsent_after(*screens).lines == log[14:]


def test_a_line_that_flickers_is_kept_once():
    frames = [Screen(("top", "of", "it", word)) for word in ("sent", *["one", "two"] * 9, "end")]
    assert unsent_after(*frames).lines == ["one", "two", "end"]


def test_a_screen_that_comes_back_is_not_new():
    shell, editor = Screen(("e", "f"), tuple("abcd")), Screen(("~",))
    assert unsent_after(shell, editor, shell).lines == ["~"]
