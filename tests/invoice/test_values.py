import subprocess
import sys
from datetime import datetime

import pytest

from transcript.errors import ConfigError
from transcript.invoice.values import dates, numbers


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("12,50,000", 1_250_000),
        ("1’250.50", 1250.5),
        ("1 250,5", 1250.5),
        ("1,250.", 1250),
        ("0,125", 0.125),
        ("1234,567", 1234.567),
        ("+1,250.5", 1250.5),
        ("0.05- USD", -0.05),
        ("-5.000E-02", -0.05),
    ],
)
def test_a_number_with_one_reading_needs_no_option(text, value):
    assert numbers(None).read(text, 1) == value


@pytest.mark.parametrize(
    "text",
    ["nan", "inf", "1_000", "1,2,3", "1.5.", "1,0e999", "(-5)", "-", "12.50.000", "1234,567.5"],
)
def test_what_is_no_number_is_refused(text):
    with pytest.raises(ConfigError, match="is not a number"):
        numbers(None).read(text, 1)


@pytest.mark.parametrize(
    ("text", "moment"),
    [
        ("2026-01-02 18:00 UTC+02", "2026-01-02T16:00Z"),
        ("Jan 2, 2026, 12:30 AM GMT", "2026-01-02T00:30Z"),
        ("20260102T18:00:00.5", "2026-01-02T18:00"),
    ],
)
def test_a_time_has_a_zone_only_if_it_names_one(text, moment):
    assert dates("dmy").read(text, 1) == datetime.fromisoformat(moment)


@pytest.mark.parametrize(
    "text", ["Dec 2026", "18:00", "2026-13-01", "2026-12-12 18:00 EST", "2026-12-12 18:00+99"]
)
def test_no_part_of_a_date_is_guessed(text):
    with pytest.raises(ConfigError, match="is not a date"):
        dates(None).read(text, 1)


def test_no_other_command_loads_the_date_library():
    script = """
import sys
from transcript.cli import COMMANDS, cli
for name in set(COMMANDS) - {"reconcile"}:
    cli.get_command(None, name)
print(sorted({"dateutil", "transcript.invoice"} & sys.modules.keys()))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"
