"""Recordings: JSON Lines of captured panes, gzipped if the name ends in `.gz`."""

import gzip
import heapq
import re
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Literal, TextIO

from pydantic import BaseModel, BeforeValidator, Field, ValidationError, model_validator

from transcript.errors import ConfigError
from transcript.paths import shipped
from transcript.screen.frame import EVIDENCE, Frame, Reads
from transcript.verdict import Activity

# For one file, unzipped. A day of ten busy panes is about a tenth of the last two.
MAX_TICK_CHARS = 4_000_000
MAX_LINES = 1_000_000
MAX_CHARS = 2_000_000_000

_Label = BeforeValidator(lambda v: v.strip().lower() or None if isinstance(v, str) else v)


class Tick(BaseModel, coerce_numbers_to_str=True, allow_inf_nan=False):
    t: float = Field(ge=0, le=1e9)
    pane: str = Field(min_length=1, max_length=400)
    text: str
    command: str | None = None
    rows: int | None = Field(default=None, ge=1)
    cursor_row: int | None = None
    cursor_column: int | None = None
    title: str | None = None
    exit_status: int | None = None
    reads: Annotated[Reads | None, _Label] = None
    report: str | None = None
    label: Annotated[Activity | None, _Label] = None

    @model_validator(mode="before")
    @classmethod
    def _keys_as_we_spell_them(cls, data: object) -> object:
        """Other keys are ignored, so a `Label` that was not recognised would go unscored."""
        if not isinstance(data, dict):
            return data
        found: dict[str, object] = {}
        for key, value in data.items():
            if name := _field_named(key):
                if name in found and found[name] != value:
                    raise ValueError(f"{name} is given twice")
                found[name] = value
            elif "label" not in data and _is_like_label(key):
                raise ValueError(f"{key!r} is not a key; write label")
        return found

    def frame(self, start: float) -> Frame:
        evidence = {name: getattr(self, name) for name in EVIDENCE}
        return Frame(self.text, self.command, self.rows, start + self.t, **evidence)


@lru_cache(256)
def _field_named(key: str) -> str | None:
    letters = re.sub(r"[\W_]", "", key).lower()
    return next((name for name in Tick.model_fields if name.replace("_", "") == letters), None)


@lru_cache(256)
def _is_like_label(key: str) -> bool:
    return bool(get_close_matches(key.strip().lower(), ["label"], cutoff=0.8))


class Recordings:
    """Files that are checked once, before anything is spent, and then read as often as needed.

    With no files it is the shipped ones. `limit` keeps only the first ticks of each pane.
    """

    def __init__(self, paths: Sequence[Path] = (), limit: int | None = None) -> None:
        self._paths = list(paths) or sorted(shipped("recordings").glob("*.jsonl.gz"))
        self._limit = limit
        self._names: list[dict[str, str]] = []
        self._count = 0
        self.ends_s: dict[str, float] = {}  # by pane: when its file ends
        self.pane_hours = 0.0  # from each pane's first tick to its last
        uses = Counter[str]()
        for path in self._paths:
            panes: dict[str, tuple[float, float]] = {}
            for tick in self._ticks(path, {}):
                first, last = panes.get(tick.pane, (tick.t, tick.t))
                panes[tick.pane] = min(first, tick.t), max(last, tick.t)
                self._count += 1
            if not panes:
                raise ConfigError(f"{path}: it holds no ticks")
            # Two files may each have a `%0`, and those are not one pane.
            uses.update(panes.keys())
            self._names.append({p: p if uses[p] == 1 else f"{p}#{uses[p]}" for p in panes})
            end_s = max(last for _, last in panes.values())
            self.ends_s |= dict.fromkeys(self._names[-1].values(), end_s)
            self.pane_hours += sum(last - first for first, last in panes.values()) / 3600
        self.duration_s = max(self.ends_s.values())

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Tick]:
        """All panes on one clock, as a daemon would meet them."""
        return heapq.merge(*map(self._ticks, self._paths, self._names), key=lambda tick: tick.t)

    def _ticks(self, path: Path, names: dict[str, str]) -> Iterator[Tick]:
        seen = Counter[str]()
        for number, line in _lines(path):
            try:
                tick = Tick.model_validate_json(line)
            except ValidationError as error:
                problem = error.errors()[0]
                field = "".join(f"{name}: " for name in problem["loc"])
                is_object = field or problem["type"] == "value_error"
                hint = "" if is_object else "; a recording has one JSON object a line"
                raise ConfigError(f"{path}: line {number}: {field}{problem['msg']}{hint}") from None
            if not tick.pane.isprintable():
                raise ConfigError(f"{path}: line {number}: pane: it must be printable")
            tick.pane = names.get(tick.pane, tick.pane)
            seen[tick.pane] += 1
            if self._limit is None or seen[tick.pane] <= self._limit:
                yield tick


def open_recording(path: Path, mode: Literal["rt", "wt", "at"]) -> TextIO:
    encoding = "utf-8-sig" if mode == "rt" else "utf-8"
    if path.suffix.lower() == ".gz":
        return gzip.open(path, mode, encoding=encoding)
    return path.open(mode, encoding=encoding)


def ends_with_newline(path: Path) -> bool:
    return all(line.endswith("\n") for _, line in _lines(path))


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    size = 0
    try:
        with open_recording(path, "rt") as file:
            for number, line in enumerate(iter(lambda: file.readline(MAX_TICK_CHARS + 1), ""), 1):
                size += len(line)
                if len(line) > MAX_TICK_CHARS:
                    raise ConfigError(f"{path}: line {number}: over {MAX_TICK_CHARS:,} characters")
                if number > MAX_LINES or size > MAX_CHARS:
                    limits = f"{MAX_LINES:,} lines or {MAX_CHARS:,} characters"
                    raise ConfigError(f"{path}: over {limits}; split it")
                if line.strip():
                    yield number, line
    except UnicodeDecodeError:
        raise ConfigError(f"{path}: not UTF-8 text; if it is gzipped, name it *.gz") from None
    except (EOFError, zlib.error):
        raise ConfigError(f"{path}: the gzip data is cut short or damaged") from None
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror or error}") from None
