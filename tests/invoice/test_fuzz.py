import json
from datetime import date
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.invoice.test_reconcile import SAMPLE, sample
from transcript.config import policy_as_written
from transcript.errors import ConfigError
from transcript.invoice.export import read_export
from transcript.invoice.reconcile import reconcile
from transcript.invoice.values import dates, numbers

QUICK = settings(derandomize=True, max_examples=150, deadline=None, database=None)
POLICY = policy_as_written("hybrid")
SCRAPS = st.one_of(
    st.text(max_size=6),
    st.text('0123456789.,;-+:/e"[]{}() \n\0$', max_size=8),
    st.sampled_from(["1e-320", "-1e17", "0001-01-01", "9999-12-31", " 23:59+99:99", "٣", "²"]),
)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | SCRAPS,
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["amount", "description", "key", "value"]), inner)
    ),
    max_leaves=5,
)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return Path(tmp_path_factory.mktemp("billing"), "export")


def assert_reported_or_refused(path, text):
    path.write_text(text, encoding="utf-8")
    try:
        report = reconcile(read_export(path), SAMPLE, POLICY)
    except ConfigError as error:
        assert "\n" not in str(error)
        assert len(str(error)) < len(str(path)) + 800
    else:
        json.dumps(report, allow_nan=False)


@pytest.mark.parametrize("name", ["bigquery.csv", "bigquery.jsonl", "console.csv"])
@QUICK
@given(edits=st.lists(st.tuples(st.integers(0, 3000), st.integers(0, 12), SCRAPS), max_size=3))
def test_a_damaged_export_is_reported_or_refused(path, name, edits):
    text = sample(name)
    for place, length, scrap in edits:
        at = place % len(text)
        text = text[:at] + scrap + text[at + length :]
    assert_reported_or_refused(path, text)


@QUICK
@given(data=st.data(), value=JSON)
def test_any_json_value_in_any_column_is_reported_or_refused(path, data, value):
    rows = [json.loads(line) for line in sample("bigquery.jsonl").splitlines()]
    rows[1][data.draw(st.sampled_from(sorted(rows[1])))] = value
    assert_reported_or_refused(path, json.dumps(rows))


@QUICK
@given(
    value=st.decimals(-(10**9), 10**9, places=6),
    places=st.integers(0, 6),
    marks=st.sampled_from([("", "."), (",", "."), ("'", "."), ("", ","), (".", ","), (" ", ",")]),
)
def test_a_number_is_read_rightly_or_called_ambiguous(value, places, marks):
    text = f"{value:,.{places}f}".translate({ord(","): marks[0], ord("."): marks[1]})
    expected = float(f"{value:.{places}f}")
    assert numbers("point" if marks[1] == "." else "comma").read(text, 1) == expected
    try:
        assert numbers(None).read(text, 1) == expected
    except ConfigError as error:
        assert "two ways" in str(error)


@QUICK
@given(
    day=st.dates(date(2020, 1, 1), date(2060, 1, 1)),
    spelling=st.sampled_from(
        ["%F", "%Y%m%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%y", "%b %d, %Y", "%d-%b-%y", "%d %B %Y"]
    ),
)
def test_a_date_is_read_rightly_or_called_ambiguous(day, spelling):
    text = day.strftime(spelling)
    assert dates("mdy" if spelling.startswith("%m") else "dmy").read(text, 1).date() == day
    try:
        assert dates(None).read(text, 1).date() == day
    except ConfigError as error:
        assert "two ways" in str(error)
