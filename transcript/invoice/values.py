"""Numbers and dates, as spreadsheets write them. What has two readings is never guessed."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import Generic, TypeVar

from dateutil.parser import parse

from transcript.invoice.row import bad_value

T = TypeVar("T")

_LONGEST = 60  # characters: no number or date has more, and parsing stays quick
# Each decimal mark, and the mark that groups digits beside it.
_MARKS = {"point": (".", ","), "comma": (",", ".")}
# With a point and commas. Groups must be whole, since that is what tells 1,5 from 1,500.
_UNGROUPED = r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d{1,3})?"
_THOUSANDS = r"[+-]?[1-9][0-9]{0,2}(,[0-9]{3})+(\.[0-9]+)?"
_LAKHS = r"[+-]?[1-9][0-9]?(,[0-9]{2})+,[0-9]{3}(\.[0-9]+)?"  # India writes 12,50,000
_NUMBER = {"point": f"{_UNGROUPED}|{_THOUSANDS}|{_LAKHS}", "comma": f"{_UNGROUPED}|{_THOUSANDS}"}
_LARGEST = 1e18  # so that no sum overflows

# Days are read by format, because dateutil fills in a missing part and swaps a day and a month.
_CLEAR_DAYS = ("%Y %m %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y")
_DAYS = {
    "dmy": (*_CLEAR_DAYS, "%d %m %Y", "%d %m %y"),
    "mdy": (*_CLEAR_DAYS, "%m %d %Y", "%m %d %y"),
}
_TIME = re.compile(
    r"(?:,? |t)(?P<clock>\d\d?:\d\d(:\d\d([.,]\d+)?)? ?([ap]m)?)"
    r" ?(?P<utc>z|utc|gmt)?(?P<offset>[+-]\d\d(:?\d\d)?)?$"
)
_SPREADSHEET_DAY_ZERO = datetime.fromisoformat("1899-12-30")


@dataclass(slots=True)
class Notation(Generic[T]):
    """The style that an option names or, without the option, that the file's clear values show."""

    kind: str
    option: str
    readings: Callable[[str], dict[str, T]]  # a text's value in each style that it fits
    chosen: str | None
    _examples: dict[str, tuple[int, str]] = field(default_factory=dict)

    def observe(self, text: str, line: int) -> None:
        if len(text) <= _LONGEST and len(found := self.readings(text)) == 1:
            self._examples.setdefault(next(iter(found)), (line, text))

    def read(self, text: str, line: int, style: str | None = None) -> T:
        found = self.readings(text) if len(text) <= _LONGEST else {}
        if not found:
            raise bad_value(line, text, f"is not {self.kind}")
        if style := style or self.chosen or self._observed_style():
            if style not in found:
                problem = f"does not fit {self.option} {style}; correct one of them"
                raise bad_value(line, text, problem)
            return found[style]
        if len(set(found.values())) > 1:
            choices = " or ".join(f"{self.option} {each}" for each in found)
            raise bad_value(line, text, f"can be read in two ways; pass {choices}")
        return next(iter(found.values()))

    def _observed_style(self) -> str | None:
        # A spreadsheet in another locale converts some cells and not others, and so corrupts them.
        if len(self._examples) > 1:
            (first_line, first), (line, text) = self._examples.values()
            problem = f"is not written like {first!r} on line {first_line}; export the file again"
            raise bad_value(line, text, problem)
        return next(iter(self._examples), None)


def numbers(decimal: str | None) -> Notation[float]:
    kind = "a number in US dollars or tokens, such as 1234.5"
    return Notation(kind, "--decimal", _number_readings, decimal)


def dates(date_order: str | None) -> Notation[datetime]:
    """They have a zone only where the text names one."""
    return Notation("a date, such as 2026-12-31", "--date-order", _date_readings, date_order)


@lru_cache(maxsize=100_000)  # each number is read twice: to learn the notation, then for its value
def _number_readings(text: str) -> dict[str, float]:
    text = re.sub(r" ?(us\$|usd|\$) ?", "", text.lower(), count=1)
    text = text.replace("−", "-").removeprefix("'")
    text = re.sub(r"^\((.*)\)$|^(.*)-$", r"-\1\2", text)  # accountants write (5) or 5- for -5
    text = re.sub(r"(?<=\d[.,])$", "0", text)  # the format #,##0.## writes "1,250."
    found = {}
    for mark, (decimal, group) in _MARKS.items():
        usual = text.translate(str.maketrans(f"{decimal}{group} '’", ".,,,,"))
        if re.fullmatch(_NUMBER[mark], usual):
            found[mark] = float(usual.replace(",", ""))
    return {mark: value for mark, value in found.items() if abs(value) < _LARGEST}


@lru_cache(maxsize=4096)
def _date_readings(text: str) -> dict[str, datetime]:
    text = text.lower().removeprefix("'")
    if re.fullmatch(r"[4-6]\d{4}([.,]\d+)?", text):  # a date cell that lost its format
        seconds = round(float(text.replace(",", ".")) * 86_400)
        return dict.fromkeys(_DAYS, _SPREADSHEET_DAY_ZERO + timedelta(seconds=seconds))
    time = _TIME.search(text)
    day = re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1 \2 \3", _TIME.sub("", text))
    day = re.sub(r"[-/., ]+", " ", day).strip()
    found = {}
    for order, formats in _DAYS.items():
        with suppress(ValueError, ArithmeticError):
            midnight = _midnight(day, formats)
            found[order] = _at(midnight, time) if time else midnight
    return found


def _midnight(day: str, formats: tuple[str, ...]) -> datetime:
    for each in formats:
        with suppress(ValueError):
            midnight = datetime.strptime(day, each)  # noqa: DTZ007 - the zone is the export's
            if 2000 <= midnight.year < 2100:
                return midnight
    raise ValueError(day)


def _at(midnight: datetime, time: re.Match[str]) -> datetime:
    # Given "UTC+02" whole, dateutil would read it as POSIX does: two hours behind.
    zone = time["offset"] or ("Z" if time["utc"] else "")
    moment = parse(f"{time['clock']} {zone}", default=midnight).replace(microsecond=0)
    return moment.astimezone(UTC) if zone else moment
