"""The cursor, from tmux to a frame, and through a recording."""

import pytest

from transcript.lab.recorder import _tick_line
from transcript.lab.recordings import Tick
from transcript.screen.clean import Cleaner
from transcript.tmux import pane_info
from transcript.tmux.poller import Capture


def capture(text="", **facts):
    known = {"pane_height": "1", "cursor_y": "0", "cursor_x": "9", "cursor_flag": "1", **facts}
    return Capture(pane_info.parse([known.get(name, "") for name in pane_info.FIELDS]), text, 0)


@pytest.mark.parametrize(
    ("alternate", "shown", "place"),
    [("0", "1", (0, 9)), ("1", "1", (0, 9)), ("0", "0", (0, None)), ("1", "0", (None, None))],
)
def test_a_frame_has_the_cursor_as_far_as_it_means_anything(alternate, shown, place):
    frame = capture(alternate_on=alternate, cursor_flag=shown).frame(0)
    assert (frame.cursor_row, frame.cursor_column) == place


def test_a_recording_keeps_the_cursor_after_the_same_text_in_its_clean_line():
    line = _tick_line(0, "%0", capture("a     $ x      09:15\n"), Cleaner())
    assert Cleaner().screen(Tick.model_validate_json(line).frame(0)).cursor.left == "a  $ x"
