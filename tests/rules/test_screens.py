"""The screens in `screens/`, each under `=== sure|guess activity command | name | check: value`."""

import re
from dataclasses import replace
from pathlib import Path

import pytest

from transcript import Frame
from transcript.rules.reader import read
from transcript.screen.clean import Cleaner


def cases():
    for path in sorted(Path(__file__).with_name("screens").glob("*.txt")):
        for case in re.split(r"^=== ", path.read_text(encoding="utf-8"), flags=re.MULTILINE)[1:]:
            heading, _, text = case.partition("\n")
            first, name, *checks = heading.split(" | ")
            wanted = dict(check.split(": ", 1) for check in checks)
            yield pytest.param(*first.split(), text, wanted, id=f"{path.stem}: {name}")


@pytest.mark.parametrize(("trust", "activity", "command", "text", "wanted"), list(cases()))
def test_a_screen_is_read_as_its_heading_says(trust, activity, command, text, wanted):
    reading = read(Cleaner().screen(Frame(text.replace(r"\e", "\x1b"), command)), 0)
    asked = reading.question
    assert ("sure" if reading.sure else "guess", reading.activity) == (trust, activity), (
        reading.evidence
    )
    assert wanted.get("headline", "") in reading.headline
    assert wanted.get("tool", reading.tool) == reading.tool
    if "asks" in wanted:
        assert wanted["asks"] in asked.prompt
    if "options" in wanted:
        assert (" / ".join(option.label for option in asked.options) or "none") == wanted["options"]
    if "kind" in wanted:
        assert asked.kind == wanted["kind"]
    if "selected" in wanted:
        assert asked.selected == int(wanted["selected"])


@pytest.mark.parametrize(
    ("command", "text", "wanted"),
    [
        pytest.param(*case.values[2:], id=case.id)
        for case in cases()
        if "options" in case.values[4] and "needs" not in case.values[4]
    ],
)
def test_clean_lines_alone_give_the_same_options_or_none(command, text, wanted):
    """They are all that the offline provider sees."""
    screen = Cleaner().screen(Frame(text.replace(r"\e", "\x1b"), command))
    asked = read(replace(screen, drawn=(), apart=frozenset()), 0).question
    assert " / ".join(option.label for option in asked.options) in (wanted["options"], "")
