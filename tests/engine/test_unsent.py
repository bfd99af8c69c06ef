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
            unsent = unsent.with_screen(move, None, limits)
            shown |= set(move.lines)
        elif move == "ask":
            asked = asked or unsent
        elif asked:
            if move == "answer":
                sent |= {*asked.screen.lines, *asked.vanished_lines}
                unsent = unsent.after(asked, limits)
            asked = None
        assert shown - sent <= set(unsent.lines)
