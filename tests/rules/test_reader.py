from transcript.rules.reader import Reader
from transcript.screen.frame import Screen


def test_an_identical_screen_is_not_read_again():
    reader, screen = Reader(), Screen(("Overwrite it? [y/N]",), command="cp")
    first = reader.read(screen, 0)
    assert first.activity == "waiting"
    assert reader.read(screen, 1) is first
