"""A Google Cloud billing export, read as charges for Gemini."""

import re
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta, tzinfo
from pathlib import Path
from zoneinfo import ZoneInfo

from transcript.errors import ConfigError
from transcript.invoice import skus
from transcript.invoice.files import read_rows
from transcript.invoice.row import Row, bad_value, member
from transcript.invoice.values import Notation, dates, numbers

_CONSOLE_ZONE = "America/Los_Angeles"  # the console's days begin at midnight, Pacific time
_LABEL = "experiment"
_LABEL_AS_TEXT = re.compile(rf"(?:^|[,; ]){_LABEL} ?[:=] ?([\w-]+)")


@dataclass(frozen=True, slots=True)
class Charge:
    start: datetime
    last_day: date
    sku: str
    experiment: str | None
    amount: float
    usd: float  # before credits
    credits_usd: float


@dataclass(frozen=True, slots=True)
class Export:
    charges: list[Charge]
    zone: tzinfo
    other_rows: int
    saved_at: float  # the file's time: the export was taken no later


def read_export(
    path: Path,
    *,
    decimal: str | None = None,
    date_order: str | None = None,
    time_zone: str | None = None,
) -> Export:
    reader = _Reader(numbers(decimal), dates(date_order))
    chosen = _zone(time_zone) if time_zone else None
    try:
        kept, others = reader.gemini_rows(path)
        zone = chosen or (_zone(_CONSOLE_ZONE) if kept[0].is_console else UTC)
        charges = [reader.charge(row, zone) for row in kept]
        return Export(charges, zone, others, path.stat().st_mtime)
    except UnicodeDecodeError:
        raise ConfigError(f"{path}: not UTF-8 text; save it as CSV UTF-8") from None
    except ConfigError as error:
        raise ConfigError(f"{path}: {error}") from None


@dataclass(slots=True)
class _Reader:
    numbers: Notation[float]
    dates: Notation[datetime]
    label_key: str = ""

    def gemini_rows(self, path: Path) -> tuple[list[Row], int]:
        """Gemini's rows, and a count of the rest. All show how the file writes its values."""
        kept, others = [], 0
        for row in read_rows(path):
            sku, start = row.text("sku"), row.text("start")
            if not re.search(r"\d", start) and not skus.meter(sku):
                continue  # a total or a remark
            for column in ("start", "end_time", "end_date"):
                self.dates.observe(row.text(column), row.line)
            for column in ("amount", "cost"):
                self.numbers.observe(row.text(column), row.line)
            is_usage = not row.text("cost_type").lower().startswith(("tax", "rounding"))
            if is_usage and skus.is_google_ai(row.text("service"), sku):
                kept.append(row)
            else:
                others += 1
        if not kept:
            raise ConfigError("no row has a Gemini SKU; export the project that made the calls")
        return kept, others

    def charge(self, row: Row, zone: tzinfo) -> Charge:
        _require_dollars(row)
        sku, start = row.text("sku"), self._date(row, "start", zone)
        if not sku:
            raise ConfigError(f"line {row.line}: the SKU description is empty; fill it in")
        usd, credits = self._number(row, row.text("cost"), "cost"), self._credits(row)
        if row.text("credit_type"):  # the console gives a credit a row of its own
            amount, usd, credits = 0.0, 0.0, credits + usd
        else:
            written = row.text("amount") or ("" if usd and skus.meter(sku) else "0")
            amount = self._number(row, written, "usage amount")
        last_day = self._last_day(row, start, zone)
        return Charge(start, last_day, sku, self._experiment(row), amount, usd, credits)

    def _number(self, row: Row, text: str, what: str) -> float:
        if not text:
            raise ConfigError(f"line {row.line}: the {what} is empty; fill it in")
        return self.numbers.read(text, row.line, "point" if row.is_json else None)

    def _date(self, row: Row, column: str, zone: tzinfo) -> datetime:
        moment = self.dates.read(row.text(column), row.line)
        return moment.astimezone(zone) if moment.tzinfo else moment.replace(tzinfo=zone)

    def _last_day(self, row: Row, start: datetime, zone: tzinfo) -> date:
        """The console's end date is part of the usage. BigQuery's end time is just past it."""
        end = start
        if row.text("end_date"):
            end = self._date(row, "end_date", zone)
            if end.date() < start.date():
                raise bad_value(row.line, row.text("end_date"), "is before the usage starts")
        elif row.text("end_time"):
            after = self._date(row, "end_time", zone)
            if after - start > timedelta(days=1):
                end = after - timedelta(seconds=1)
        return end.date()

    def _credits(self, row: Row) -> float:
        found = row.value("credits")
        amounts = [row.text("discounts"), row.text("promotions")]
        total = 0.0
        if isinstance(found, list):
            for credit in found:
                amount = member(credit, "amount") if isinstance(credit, dict) else credit
                total += self.numbers.read(str(amount), row.line, "point")
        else:
            amounts.append(row.text("credits"))
        return total + sum(self._number(row, text, "credit") for text in amounts if text)

    def _experiment(self, row: Row) -> str | None:
        labels, found = row.value("labels"), row.text("experiment")
        if key := row.text("label_key").lower():
            if self.label_key not in ("", key):
                advice = f"is a second label key, so rows may repeat; export only {_LABEL}"
                raise bad_value(row.line, key, advice)
            self.label_key = key
            found = row.text("label_value") if key == _LABEL else found
        elif isinstance(labels, dict):
            found = member(labels, _LABEL) or found
        elif isinstance(labels, list):
            pairs = (each for each in labels if isinstance(each, dict))
            found = next((member(p, "value") for p in pairs if member(p, "key") == _LABEL), found)
        elif match := _LABEL_AS_TEXT.search(row.text("labels").lower()):
            found = match[1]
        return str(found).lower() if found else None


def _require_dollars(row: Row) -> None:
    currency = row.text("currency")
    if not currency:
        raise ConfigError(f"line {row.line}: no currency is named; export the currency column too")
    if currency.upper() not in ("USD", "US$", "$"):
        advice = "is not USD, as the ledger is; export cost / currency_conversion_rate as USD"
        raise bad_value(row.line, currency, advice)


def _zone(name: str) -> tzinfo:
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        advice = "pass --time-zone as in Europe/Paris"
        raise ConfigError(f"no time zone named {name!r}; {advice}") from None
