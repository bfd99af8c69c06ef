import csv
import io
import json
import os
import time
from datetime import datetime
from pathlib import Path

import pytest

from transcript.cli import main
from transcript.invoice import files as billing_file
from transcript.store import ledger
from transcript.store.database import Database
from transcript.store.ledger_row import LedgerRow

DATA = Path(__file__).parent.parent / "data" / "billing"
MODEL = "gemini-3.1-flash-lite"
INPUT = "Gemini 3.1 Flash Lite Global Text Input - Predictions"
CACHED = "Gemini 3.1 Flash Lite Global Text Input Caching"
HEADER = "sku.description,usage_start_time,usage.amount,cost,currency,experiment"
PRICES = f"prices: {{{MODEL}: {{input: 0.25, cached: 0.025, output: 1.5}}}}"


def ledger_row(when="2026-12-12T18:30Z", **fields):
    usual = {"kind": "verdict", "provider": "vertex", "model": MODEL}
    return LedgerRow(at=datetime.fromisoformat(when).timestamp(), **usual | fields)


def call(when="2026-12-12T18:30Z", **fields):
    return ledger_row(when, **{"input_tokens": 5_000_000, "cached_tokens": 4_000_000} | fields)


# What the files under data/billing bill for.
SAMPLE = [
    ledger_row(input_tokens=9_746_000, cached_tokens=8_500_000, output_tokens=100_000),
    ledger_row(kind="summary", thought_tokens=25_000),
    ledger_row(kind="cache", input_tokens=4_000, token_hours=24_000),
    ledger_row(
        "2026-12-13T18:30Z", input_tokens=4_875_000, cached_tokens=4_250_000, output_tokens=62_500
    ),
]


def billed(fresh, cached, day="2026-12-12", label="", price=0.025):
    return [
        f"{sku},{day} 18:00:00 UTC,{tokens},{tokens * each / 1e6:.7f},USD,{label}"
        for sku, tokens, each in ((INPUT, fresh, 0.25), (CACHED, cached, price))
        if tokens
    ]


def export(*rows):
    return "\n".join([HEADER, *rows]) + "\n"


def sample(name):
    return (DATA / name).read_text()


def resaved(name, change=lambda cell: cell, **dialect):
    saved = io.StringIO()
    rows = csv.reader(io.StringIO(sample(name)))
    csv.writer(saved, **dialect).writerows([change(cell) for cell in row] for row in rows)
    return saved.getvalue()


class Command:
    def __init__(self, folder, capsys):
        self.folder, self.capsys = folder, capsys
        self.prices, self.saved = PRICES, "2026-12-13T06:00Z"

    def database(self, name, ledger_rows):
        (db := self.folder / name).unlink(missing_ok=True)
        with Database(db) as database, database.writing() as connection:
            ledger.add(connection, ledger_rows)
        return "--db", str(db)

    def run(self, content, ledger_rows, *flags):
        file, db, policy = (self.folder / name for name in ("export", "ledger.db", "prices.yaml"))
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        os.utime(file, (datetime.fromisoformat(self.saved).timestamp(),) * 2)
        policy.write_text(self.prices)
        self.database(db.name, ledger_rows)
        with pytest.raises(SystemExit) as stopped:
            main(["reconcile", str(file), "--db", str(db), "--policy", str(policy), *flags])
        return stopped.value.code, *self.capsys.readouterr()

    def report(self, content, ledger_rows=SAMPLE, *flags):
        code, out, err = self.run(content, ledger_rows, "--json", *flags)
        assert out, err
        report = json.loads(out)
        assert code == (report["discount"] == "not_given" or bool(report["uncovered"]))
        return report

    def refusal(self, content, ledger_rows=SAMPLE, *flags):
        code, out, err = self.run(content, ledger_rows, *flags)
        assert (code, out, err.count("\n")) == (1, "", 1)
        return err


@pytest.fixture
def command(tmp_path, capsys):
    return Command(tmp_path, capsys)


@pytest.mark.parametrize("name", ["bigquery.csv", "bigquery.jsonl", "console.csv"])
def test_every_kind_of_export_gives_the_same_figures(command, name):
    report = command.report(sample(name))
    assert report["discount"] == "given"
    assert [
        (line["day"], line["meter"], line["ledger_tokens"], line["billed_tokens"])
        for line in report["lines"]
    ] == [
        ("2026-12-12", "input", 1_250_000, 1_250_000),
        ("2026-12-12", "cached", 8_500_000, 8_500_000),
        ("2026-12-12", "output", 125_000, 125_000),
        ("2026-12-12", "storage", 24_000, 24_000),
        ("2026-12-13", "input", 625_000, 625_000),
        ("2026-12-13", "cached", 4_250_000, 4_250_000),
        ("2026-12-13", "output", 62_500, 62_500),
    ]
    assert report["ledger_usd"] == report["billed_usd"] == 1.09275
    assert report["credits_usd"] == -0.05
    assert (report["other_models"], report["other_rows"]) == (["gemini-3.1-pro"], 1)


@pytest.mark.parametrize("indent", [None, 2])
def test_a_json_array_with_numbers_as_strings_reads_like_json_lines(command, indent):
    lines = sample("bigquery.jsonl")
    rows = [json.loads(line, parse_float=str, parse_int=str) for line in lines.splitlines()]
    assert command.report(json.dumps(rows, indent=indent)) == command.report(lines)


def test_flattened_json_reads_like_csv(command):
    rows = list(csv.DictReader(io.StringIO(sample("bigquery.csv"))))
    assert command.report(json.dumps(rows)) == command.report(sample("bigquery.csv"))


def test_the_developer_apis_skus_are_known(command):
    text = export(*billed(1_000_000, 4_000_000))
    text = text.replace(INPUT, "Generate content input token count gemini 3.1 flash lite text")
    text = text.replace(CACHED, "Generate content cached input token count Gemini 3.1 Flash-Lite")
    assert command.report(text, [call(provider="gemini")])["discount"] == "given"


def test_cached_tokens_billed_as_input_fail_with_the_overcharge(command):
    code, out, err = command.run(export(*billed(5_000_000, 0)), [call()])
    assert code == 1
    assert "Not given on 2026-12-12: cached tokens were billed as input." in out
    assert err == "transcript: the invoice did not give the cache discount: $0.9000 too much\n"


def test_a_discount_given_in_part_is_not_given(command):
    report = command.report(export(*billed(2_000_000, 3_000_000)), [call()])
    assert (report["discount"], report["overcharge_usd"]) == ("not_given", 0.225)


def test_a_cached_sku_at_the_full_price_is_not_a_discount(command):
    report = command.report(export(*billed(1_000_000, 4_000_000, price=0.25)), [call()])
    assert (report["discount"], report["overcharge_usd"]) == ("not_given", 0.9)
    assert report["checks"][0]["billed_usd_per_million"] == 0.25


def test_the_policys_price_is_the_one_expected(command):
    text = export(*billed(1_000_000, 4_000_000, price=0.0625))
    assert command.report(text, [call()])["discount"] == "not_given"
    command.prices = PRICES.replace("0.025", "0.0625")
    assert command.report(text, [call()])["discount"] == "given"


def test_each_day_is_priced_at_its_own_date_and_region(command):
    command.prices = "prices: {}"
    days = {
        "2026-12-30": ("Global", 1),
        "2026-12-31": ("Regional", 1.1),
        "2027-01-02": ("Global", 2),
    }
    rows = [
        f"Gemini 3.8 Flash {region} Input Caching,{day} 18:00:00 UTC,4000000,{0.3 * times},USD,"
        for day, (region, times) in days.items()
    ]
    calls = [
        call(f"{day}T18:30Z", model="gemini-3.8-flash", input_tokens=4_000_000) for day in days
    ]
    report = command.report(export(*rows), calls)
    assert [check["price_usd_per_million"] for check in report["checks"]] == [0.075, 0.0825, 0.15]
    assert (report["discount"], report["ledger_usd"]) == ("given", report["billed_usd"])


def test_a_regional_premium_is_not_a_missing_discount(command):
    text = export(*billed(1_000_000, 4_000_000, price=0.0275))
    assert command.report(text, [call()])["discount"] == "given"


def test_costs_rounded_to_cents_prove_nothing_about_a_few_tokens(command):
    text = export(f"{CACHED},2026-12-12,9000,0.00,USD,")
    report = command.report(text, [call(input_tokens=9000, cached_tokens=9000)])
    assert report["discount"] == "unclear"


def test_a_cost_that_a_spreadsheet_rounded_up_is_no_overcharge(command):
    text = export(f"{CACHED},2026-12-12,3000,0.0001,USD,")
    report = command.report(text, [call(input_tokens=3000, cached_tokens=3000)])
    assert report["discount"] == "given"


@pytest.mark.parametrize(
    ("name", "old", "new", "zone"),
    [
        ("console.csv", "($)", "（$）", "America/Los_Angeles"),
        ("console.csv", " ($)", "", "America/Los_Angeles"),
        ("bigquery.csv", "cost", "cost (USD)", "UTC"),
    ],
)
def test_retyping_the_cost_header_does_not_move_the_days(command, name, old, new, zone):
    assert command.report(sample(name).replace(old, new))["time_zone"] == zone


def test_other_traffic_makes_a_discount_only_likely(command):
    assert command.report(export(*billed(9_000_000, 6_000_000)), [call()])["discount"] == "likely"


def test_other_traffic_does_not_hide_a_missing_discount(command):
    text = export(*billed(9_000_000, 0), *billed(1000, 0, "2026-12-13"))
    report = command.report(text, [call()])
    assert (report["discount"], report["overcharge_usd"]) == ("not_given", 0.9)


@pytest.mark.parametrize("fresh", [500_000, 9_000_000])
def test_a_half_exported_last_day_is_no_accusation(command, fresh):
    assert command.report(export(*billed(fresh, 2_000_000)), [call()])["discount"] == "unclear"


def test_an_export_that_was_saved_days_later_has_no_lag_to_blame(command):
    command.saved = "2026-12-17T18:00Z"
    report = command.report(export(*billed(20_000_000, 0)), [call()])
    assert (report["discount"], report["overcharge_usd"]) == ("not_given", 0.9)


FLEET = [call(f"2026-12-12T18:3{n // 2}Z", host=f"h{n}", experiment="a") for n in range(4)]
FLEET_BILLED = export(*billed(4_000_000, 16_000_000, label="a"))


@pytest.mark.parametrize(
    "others",
    [[FLEET[1:2], FLEET[2:]], [FLEET[:3], FLEET[1:]], [FLEET, FLEET]],
    ids=["apart", "overlapping", "copies"],
)
def test_a_fleets_calls_count_once_each(command, others):
    flags = [word for n, rows in enumerate(others) for word in command.database(f"{n}.db", rows)]
    report = command.report(FLEET_BILLED, FLEET[:1], *flags, *flags[:2])
    [arm] = report["arms"]
    assert (arm["verdicts"], arm["usd_per_1000_verdicts"]) == (4, 350)
    assert (report["discount"], report["uncovered"]) == ("given", [])


def test_equal_rows_in_one_ledger_are_separate_calls(command):
    copy = command.database("copy.db", FLEET[:1] * 2)
    assert command.report(FLEET_BILLED, FLEET[:1] * 4, *copy)["arms"][0]["verdicts"] == 4


@pytest.mark.parametrize("hosts", [1, 3])
def test_a_missing_host_fails_and_leaves_no_cost_per_verdict(command, hosts):
    code, out, err = command.run(FLEET_BILLED, FLEET[:hosts])
    shown = " ".join(out.split())
    assert code == 1 and "pass --db for each host" in err
    assert f"20,000,000 tokens labelled a against {5_000_000 * hosts:,}" in shown
    assert "Per 1,000 verdicts - " in shown


def test_a_few_calls_that_no_ledger_has_are_no_missing_host(command):
    text = export(*billed(1_200_000, 4_000_000, label="a"), *billed(1000, 0, label="b"))
    assert command.report(text, FLEET[:1])["uncovered"] == []


def test_without_labels_an_experiment_is_compared_on_its_own_days(command):
    text = export(*billed(1_000_000, 4_000_000), *billed(5_000_000, 0, "2026-12-13"))
    report = command.report(text, [call(provider="gemini", experiment="a")], "--experiment", "a")
    assert (report["billed_usd"], report["uncovered"]) == (0.35, [])


def test_days_outside_the_export_are_named_and_not_compared(command):
    ledger_rows = [call("2026-12-11T18:30Z"), call(), call("2026-12-13T18:30Z")]
    report = command.report(export(*billed(1_000_000, 4_000_000)), ledger_rows)
    assert (report["discount"], report["ledger_usd"]) == ("given", 0.35)
    assert (report["earlier_days"], report["pending_days"]) == (["2026-12-11"], ["2026-12-13"])


def test_a_ledger_with_no_cached_tokens_has_nothing_to_check(command):
    report = command.report(export(*billed(5_000_000, 0)), [call(cached_tokens=0)])
    assert (report["discount"], report["checks"]) == ("nothing_cached", [])


def test_the_consoles_days_are_pacific_unless_told_otherwise(command):
    ledger_rows = [call("2026-12-13T03:00Z")]
    assert command.report(sample("console.csv"), ledger_rows)["checks"][0]["day"] == "2026-12-12"
    in_utc = command.report(sample("console.csv"), ledger_rows, "--time-zone", "UTC")
    assert in_utc["checks"][0]["day"] == "2026-12-13"


def test_rows_that_span_days_are_compared_as_one_period(command):
    text = sample("console.csv").replace("2026-12-12,2026-12-12", "2026-12-01,2026-12-31")
    [check] = command.report(text)["checks"]
    assert (check["day"], check["last_day"]) == ("2026-12-01", "2026-12-31")
    assert (check["discount"], check["ledger_tokens"]) == ("given", 12_750_000)


@pytest.mark.parametrize("sku", [f"{CACHED} Offpeak", "Gemini 3.1 Flash Lite Audio Input"])
def test_an_unknown_sku_is_named_and_not_counted(command, sku):
    text = export(*billed(1_000_000, 0), f"{sku},2026-12-12 18:00,4000000,0.1,USD,")
    report = command.report(text, [call()])
    assert report["unknown_skus"] == {sku: 0.1}
    assert (report["discount"], report["billed_usd"]) == ("unclear", 0.25)


@pytest.mark.parametrize(
    ("name", "model", "family"),
    [
        ("gemini 4 argon", "gemini-4-argon", "gemini-4-argon"),
        ("Gemini 4.0 Neon", "models/gemini-4-neon-preview-11-19", "gemini-4-neon"),
        ("Gemini 5.5 Xenon-Lite", "gemini-5.5-xenon-lite-001", "gemini-5.5-xenon-lite"),
        ("Gemini 6", "gemini-6-preview", "gemini-6"),
    ],
)
@pytest.mark.parametrize(
    "wording", ["{} Global Text Input Caching", "Generate content cached input token count {} text"]
)
def test_a_model_of_any_name_is_matched_to_its_skus(command, wording, name, model, family):
    command.prices = PRICES.replace(MODEL, model)
    text = export(*billed(0, 4_000_000)).replace(CACHED, wording.format(name))
    [check] = command.report(text, [call(model=model)])["checks"]
    assert (check["model"], check["discount"]) == (family, "given")


def test_a_new_name_does_not_take_in_other_models_or_other_prices(command):
    command.prices = PRICES.replace(MODEL, "gemini-4-argon")
    unknown = ["Gemini 4 Argon Batch Input", "Gemini 4 Audio Input", "Gemini 4 search query"]
    others = ["Gemini 4 Argon Lite Input", "Gemini 4 Neon Input"]
    rows = [
        f"{sku},2026-12-12,1000,0.5,USD," for sku in ["Gemini 4 Argon Input", *unknown, *others]
    ]
    report = command.report(export(*rows), [call(model="gemini-4-argon")])
    assert (report["billed_usd"], list(report["unknown_skus"])) == (0.5, unknown)
    assert report["other_models"] == ["gemini-4-argon-lite", "gemini-4-neon"]


ARMS = [
    call(experiment="explicit"),
    ledger_row(kind="cache", experiment="explicit", input_tokens=40_000, token_hours=40_000),
    call(experiment="implicit"),
]
ARMS_BILLED = export(
    *billed(1_000_000, 4_000_000, label="explicit"),
    *billed(5_000_000, 0, label="implicit"),
    *billed(70_000_000, 9_000_000),
)


def test_labels_set_the_arms_apart_from_each_other_and_from_other_traffic(command):
    shown = ("experiment", "discount", "billed_usd", "caches_usd", "usd_per_1000_verdicts")
    assert [[arm[name] for name in shown] for arm in command.report(ARMS_BILLED, ARMS)["arms"]] == [
        ["explicit", "given", 0.35, 0.05, 400],
        ["implicit", "not_given", 1.25, 0, 1250],
    ]
    assert "Cached, as billed 80% 0%" in " ".join(command.run(ARMS_BILLED, ARMS)[1].split())


def test_one_experiment_can_be_checked_alone(command):
    report = command.report(ARMS_BILLED, ARMS, "--experiment", "explicit")
    assert (report["discount"], report["ledger_usd"], report["billed_usd"]) == ("given", 0.35, 0.35)


@pytest.mark.parametrize(
    ("columns", "cells"),
    [
        (
            "labels",
            '"[{""key"":""team"",""value"":""x""},{""key"":""experiment"",""value"":""a""}]"',
        ),
        ("labels", '"{""labels"":[{""key"":""experiment"",""value"":""a""}]}"'),
        ("labels", '"{""experiment"":""a""}"'),
        ("Labels", "team:x;experiment:a"),
        ("labels.key,labels.value", "experiment,a"),
    ],
)
def test_a_label_is_found_however_it_was_exported(command, columns, cells):
    text = export(*billed(1_000_000, 4_000_000, label=cells)).replace("experiment", columns, 1)
    [arm] = command.report(text, [call(experiment="a")])["arms"]
    assert (arm["experiment"], arm["billed_usd"]) == ("a", 0.35)


def test_rows_repeated_for_each_label_are_refused(command):
    text = export(*billed(1, 0, label="experiment,a"), *billed(1, 0, label="team,x"))
    text = text.replace("experiment", "labels.key,labels.value", 1)
    assert "line 3: 'team' is a second label key" in command.refusal(text)


def test_output_fits_80_columns_and_export_text_stays_text(command):
    labels = [letter * 63 for letter in "abcd"]
    rows = [row for label in labels for row in billed(10**12, 4_000_000, label=label)]
    hostile = f"Gemini [bold]x[/bold] \x1b]0;title\x07{'y' * 150},2026-12-12,1,0.5,USD,"
    _, out, _ = command.run(export(*rows, hostile), [call(experiment=label) for label in labels])
    assert max(map(len, out.splitlines())) <= 80
    assert "[bold]x[/bold]" in out
    assert "\x1b" not in out


def german(cell):
    if cell.startswith("2026-"):
        return ".".join(reversed(cell.split("-")))
    return cell if " " in cell else cell.translate(str.maketrans(".,", ",."))


@pytest.mark.parametrize(
    "text",
    [
        resaved("console.csv", german, delimiter=";"),
        resaved("console.csv", delimiter="\t", lineterminator="\r"),
        resaved("console.csv", lambda cell: f" {cell} ", quoting=csv.QUOTE_ALL),
        resaved("console.csv", lineterminator="\n,,,,,,,,,,\n\n"),
        '\ufeffsep=,\n"December, as billed\n\n' + sample("console.csv"),
        sample("console.csv").replace("2026-12-12", "12/12/26").replace("2026-12-13", "12/13/26"),
        sample("console.csv").replace("2026-12-12", "12-Dec-26").replace("2026-12-13", "46369"),
        sample("console.csv").replace("0.3125", "$0.3125").replace("-0.05", "($0.05)"),
    ],
    ids=["german", "tabs", "padded", "empty rows", "title", "us dates", "odd dates", "dollars"],
)
def test_a_resaved_export_gives_the_same_answer(command, text):
    assert command.report(text) == command.report(sample("console.csv"))


@pytest.mark.parametrize(
    ("amount", "cost", "credit"),
    [
        ("1250000", "3.125E-01", "0"),
        ("1.250E+06", "3.125e-1", "0.000E+00"),
        ('"1,250E+06"', '"3,125E-01"', "0"),
        ("1250000", "312.500E-03", "0"),
    ],
)
def test_a_number_with_an_exponent_has_one_reading(command, amount, cost, credit):
    text = export(f"{INPUT},2026-12-12,{amount},{cost},USD,{credit}")
    report = command.report(text.replace("experiment", "credits"), [call()])
    assert (report["lines"][0]["billed_tokens"], report["billed_usd"]) == (1_250_000, 0.3125)


def test_a_point_before_an_exponent_is_never_a_thousands_separator(command):
    text = export(f"{INPUT},2026-12-12,1250000,3.125E-01,USD,")
    assert "does not fit --decimal comma" in command.refusal(text, [call()], "--decimal", "comma")


def test_letter_case_does_not_matter(command):
    report = command.report(sample("console.csv").upper())
    assert (report["discount"], report["billed_usd"]) == ("given", 1.09275)


@pytest.mark.parametrize(
    "stamp", ["2026-12-12T18:00:00.000Z", "12/12/2026 6:00:00 PM", "2026-12-13 03:00:00+09"]
)
def test_a_time_is_read_in_any_usual_spelling(command, stamp):
    text = export(*billed(1_000_000, 4_000_000)).replace("2026-12-12 18:00:00 UTC", stamp)
    report = command.report(text, [call("2026-12-12T17:59Z"), call("2026-12-12T18:01Z")])
    assert (report["discount"], report["checks"][0]["day"]) == ("given", "2026-12-12")


def test_an_ambiguous_date_is_named_until_the_order_is_given(command):
    text, ledger_rows = (
        export(*billed(1_000_000, 4_000_000, "01/12/2026")),
        [call("2026-12-01T19:00Z")],
    )
    assert (
        "line 2: '01/12/2026 18:00:00 UTC' can be read in two ways;"
        " pass --date-order dmy or --date-order mdy"
    ) in command.refusal(text, ledger_rows)
    assert command.report(text, ledger_rows, "--date-order", "dmy")["discount"] == "given"


def test_an_ambiguous_number_is_named_until_the_mark_is_given(command):
    text = export(f"{INPUT},2026-12-12,5000000,1.250,USD,")
    assert "line 2: '1.250' can be read in two ways; pass --decimal" in command.refusal(text)
    assert command.report(text, [call()], "--decimal", "point")["billed_usd"] == 1.25


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("bigquery.csv", "USD", "EUR", "line 2: 'EUR' is not USD"),
        ("console.csv", "USD", "CAD", "line 6: 'CAD' is not USD"),
        ("console.csv", "Currency,USD", "Currency,€", "line 6: '€' is not USD"),
        ("bigquery.csv", "currency", "notes", "line 2: no currency is named"),
        ("bigquery.csv", "usage_amount", "notes", "line 1: no column usage.amount"),
        ("bigquery.csv", "credits", "Cost", "line 1: 'cost' names two columns"),
        ("bigquery.csv", "0.2125", '"0,2125"', "line 3: '0,2125' is not written like '0.3125'"),
        ("bigquery.csv", "0.2125", "0,2125", "line 3: '0' is past the last column"),
        ("bigquery.csv", "0.2125", "####", "line 3: '####' is not a number"),
        ("bigquery.csv", "0.2125", "1e999", "line 3: '1e999' is not a number"),
        ("bigquery.csv", "8500000", "", "line 3: the usage amount is empty"),
        ("bigquery.csv", "8500000", '"8500000', "line 3: not valid CSV"),
        ("bigquery.csv", "2026-12-13", "2026-13-13", "line 6: '2026-13-13 18:00:00 UTC' is not"),
        ("bigquery.jsonl", "0.2125", "NaN", "line 2: 'NaN' is not a number"),
        ("bigquery.jsonl", "0.2125", "", "line 2: not valid JSON"),
    ],
)
def test_a_bad_value_is_named_with_its_line(command, name, old, new, message):
    assert message in command.refusal(sample(name).replace(old, new))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "not a billing export"),
        ("[]", "no row has a Gemini SKU"),
        ("[", "does not end with ]"),
        ("Job done\n" + sample("bigquery.jsonl"), "line 2: JSON begins here; remove the lines"),
        (sample("console.csv").encode("utf-16"), "not UTF-8 text"),
    ],
    ids=["empty", "no rows", "cut short", "text above json", "utf-16"],
)
def test_what_is_no_export_is_refused(command, content, message):
    assert message in command.refusal(content)


@pytest.mark.parametrize(
    ("ledger_rows", "flags", "message"),
    [
        ([call(simulated=True), call(provider="openai")], [], "1 of other providers, 1 simulated"),
        ([call()], ["--experiment", "b"], "no real call to Gemini or Vertex labelled 'b'"),
        ([call("2027-01-05T00:00Z")], [], "none of the ledger's calls (2027-01-05 to"),
        ([call(model="gemini-3.1-flash")], [], "no SKU for the ledger's gemini-3.1-flash;"),
        ([call()], ["--time-zone", "Pacific"], "no time zone named 'Pacific'"),
    ],
)
def test_having_nothing_to_compare_is_explained(command, ledger_rows, flags, message):
    assert message in command.refusal(sample("bigquery.csv"), ledger_rows, *flags)


@pytest.mark.parametrize(
    ("piece", "times", "message"),
    [
        ("x", billing_file.MAX_LINE + 1, "line 1: longer than 20,000,000 characters"),
        ('{"a":', 100_000, "line 1: JSON nested more than 32 levels deep"),
    ],
)
def test_a_file_past_a_limit_is_refused_quickly(command, piece, times, message):
    began = time.process_time()
    assert message in command.refusal(piece * times)
    assert time.process_time() - began < 3


def test_nesting_is_refused_just_past_the_stated_depth(command):
    def nested(depth):
        extra = '{"extra":' + "[" * (depth - 1) + "]" * (depth - 1) + ","
        return sample("bigquery.jsonl").replace("{", extra, 1)

    assert command.report(nested(32))["discount"] == "given"
    assert "more than 32 levels" in command.refusal(nested(33))


def test_a_file_past_the_size_limit_is_refused(command, monkeypatch):
    monkeypatch.setattr(billing_file, "MAX_BYTES", 100)
    assert "larger than 100 bytes" in command.refusal(sample("bigquery.csv"))
