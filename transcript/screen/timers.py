"""Times on a screen, such as `1m 4s` or `04:26:10`, and whether one has moved as a clock does."""

import re

_UNITS_S = {"h": 3600, "m": 60, "s": 1}
_AMOUNT = r"(\d{1,6}(?:\.\d{1,3})?) ?(h(?:ours?|rs?)?|m(?:inutes?|ins?)?|s(?:econds?|ecs?)?)"
TIMER = re.compile(rf"(?<![\w.:])(?:\d\d?(?::\d\d){{1,2}}|{_AMOUNT}(?: ?{_AMOUNT}){{0,2}})(?!\w)")
_JITTER_S = 0.5


def has_ticked(old: str, new: str, elapsed_s: float) -> bool:
    """Whether a timer has moved, up or down, by about as much as the clock has."""
    moved_s, slack_s = _move(old, new)
    return abs(moved_s - elapsed_s) <= slack_s


def has_jumped(old: str, new: str, elapsed_s: float) -> bool:
    """Whether it has moved further than the clock has."""
    moved_s, slack_s = _move(old, new)
    return moved_s > elapsed_s + slack_s


def _move(old: str, new: str) -> tuple[float, float]:
    (was_s, old_unit_s), (now_s, unit_s) = _seconds(old), _seconds(new)
    return abs(now_s - was_s), max(old_unit_s, unit_s) + _JITTER_S


def _seconds(timer: str) -> tuple[float, int]:
    """Its value, and the least by which it can move."""
    if ":" in timer:
        return sum(int(part) * 60**place for place, part in enumerate(timer.split(":")[::-1])), 1
    parts = [(float(amount), _UNITS_S[unit[0]]) for amount, unit in re.findall(_AMOUNT, timer)]
    return sum(amount * unit_s for amount, unit_s in parts), parts[-1][1]
