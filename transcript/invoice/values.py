"""Numbers and dates as spreadsheets write them. What has two readings is never guessed."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import Generic, TypeVar

from transcript.invoice.files import fault

T = TypeVar("T")

_LONGEST = 60  # characters: no number or date has more, and the patterns stay quick
_LARGEST = 1e18  # so that no sum overflows
_YEARS = range(2000, 2100)

_NUMBERS = {
    name: re.compile(
        rf"(?P<whole>\d*|[1-9]\d{{0,2}}(?:[{group} '’]\d{{2,3}})*[{group} '’]\d{{3}})"
        rf"(?:[{mark}](?P<part>\d*))?(?P<power>e[+-]?\d+)?"
    )
    for name, mark, group in (("point", ".", ","), ("comma", ",", "."))
}
_DOLLARS = re.compile(r" ?(us\$|usd|\$) ?")
_CLOCK = re.compile(
    r"(?:,? |t)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,]\d+)?)? ?(?P<half>[ap]m)?"
    r" ?(?:(?P<utc>z|utc|gmt)?(?P<offset>[+-]\d\d(?::?\d\d)?)?)$"
)
_PLAIN_DAYS = ("%Y %m %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y")
_ORDERS = {"dmy": ("%d %m %Y", "%d %m %y"), "mdy": ("%m %d %Y", "%m %d %y")}
_SPREADSHEET_DAY_ZERO = datetime.fromisoformat("1899-12-30")


class Convention(Generic[T]):
    """How one file writes a kind of value: as an option says, or as its clear values show."""

    def __init__(
        self, kind: str, option: str, readings: Callable[[str], dict[str, T]], chosen: str | None
    ) -> None:
        self._kind, self._option, self._readings, self._chosen = kind, option, readings, chosen
        self._shown: dict[str, tuple[int, str]] = {}

    def observe(self, text: str, line: int) -> None:
        if len(text) <= _LONGEST and len(found := self._readings(text)) == 1:
            self._shown.setdefault(next(iter(found)), (line, text))

    def read(self, text: str, line: int, chosen: str | None = None) -> T:
        found = self._readings(text) if len(text) <= _LONGEST else {}
        if not found:
            raise fault(line, text, f"is not {self._kind}")
        if name := chosen or self._chosen or self._evident():
            if name not in found:
                raise fault(line, text, f"does not fit {self._option} {name}; correct one of them")
            return found[name]
        if len(set(found.values())) > 1:
            choices = " or ".join(f"{self._option} {name}" for name in found)
            raise fault(line, text, f"can be read in two ways; pass {choices}")
        return next(iter(found.values()))

    def _evident(self) -> str | None:
        # A spreadsheet in another locale converts some cells and not others, and so corrupts them.
        if len(self._shown) > 1:
            (first_line, first), (line, text) = self._shown.values()
            raise fault(
                line,
                text,
                f"is not written like {first!r} on line {first_line}; export the file again",
            )
        return next(iter(self._shown), None)


def numbers(decimal: str | None) -> Convention[float]:
    return Convention(
        "a number in US dollars or tokens, such as 1234.5", "--decimal", _sums, decimal
    )


def moments(date_order: str | None) -> Convention[datetime]:
    """They have a zone only where the text names one."""
    return Convention("a date, such as 2026-12-31", "--date-order", _moments, date_order)


@lru_cache(maxsize=1024)
def _sums(text: str) -> dict[str, float]:
    text = _DOLLARS.sub("", text.lower(), count=1).replace("−", "-").removeprefix("'")
    if text.startswith("(") and text.endswith(")"):
        text = f"-{text[1:-1]}"
    elif text.endswith("-"):
        text = f"-{text[:-1]}"
    sign, digits = (text[0], text[1:]) if text.startswith(("-", "+")) else ("", text)
    found = {}
    for name, pattern in _NUMBERS.items():
        if (match := pattern.fullmatch(digits)) and (match["whole"] or match["part"]):
            whole = re.sub(r"\D", "", match["whole"])
            value = float(f"{sign}{whole}.{match['part'] or 0}{match['power'] or ''}")
            if abs(value) < _LARGEST:
                found[name] = value
    return found


@lru_cache(maxsize=4096)
def _moments(text: str) -> dict[str, datetime]:
    text = text.lower().removeprefix("'")
    if re.fullmatch(r"[4-6]\d{4}([.,]\d+)?", text):  # a date cell that lost its format
        seconds = round(float(text.replace(",", ".")) * 86_400)
        return dict.fromkeys(_ORDERS, _SPREADSHEET_DAY_ZERO + timedelta(seconds=seconds))
    clock = _CLOCK.search(text)
    day = re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1 \2 \3", text[: clock.start()] if clock else text)
    day = re.sub(r"[-/., ]+", " ", day).strip()
    found = {}
    for name, formats in _ORDERS.items():
        with suppress(ValueError):
            midnight = _day(day, (*_PLAIN_DAYS, *formats))
            found[name] = _at(midnight, clock) if clock else midnight
    return found


def _day(text: str, formats: Iterable[str]) -> datetime:
    for each in formats:
        with suppress(ValueError):
            day = datetime.strptime(text, each)  # noqa: DTZ007 - the zone is the export's
            if day.year in _YEARS:
                return day
    raise ValueError(text)


def _at(midnight: datetime, clock: re.Match[str]) -> datetime:
    hour, minute, second = (int(clock[name] or 0) for name in ("hour", "minute", "second"))
    if clock["half"]:
        hour = hour % 12 + (12 if clock["half"] == "pm" else 0)
    moment = midnight.replace(hour=hour, minute=minute, second=second)
    if clock["offset"]:
        return datetime.fromisoformat(moment.isoformat() + clock["offset"])
    return moment.replace(tzinfo=UTC) if clock["utc"] else moment
