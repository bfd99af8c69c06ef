"""Most of a frame's lines were in the frame before, so what was made of them is kept."""

from collections.abc import Callable, Sequence
from typing import TypeVar

Key = TypeVar("Key")
Value = TypeVar("Value")


class Memo(dict[Key, Value]):
    """A function's results for about the last two frames' worth of keys."""

    def __init__(self, function: Callable[[Key], Value]) -> None:
        self._function = function

    def __missing__(self, key: Key) -> Value:
        self[key] = value = self._function(key)
        return value

    def of(self, keys: Sequence[Key]) -> list[Value]:
        values = list(map(self.__getitem__, keys))
        if len(self) > 2 * len(keys):
            self.clear()
            self.update(zip(keys, values, strict=True))
        return values
