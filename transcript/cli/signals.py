"""Stopping cleanly."""

import asyncio
import signal
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager
from typing import Any


async def until_signal(*work: Coroutine[Any, Any, None]) -> None:
    """Run until the first piece of work ends, or the process is asked to stop."""
    stop = asyncio.Event()
    for each in (signal.SIGINT, *_endings()):
        asyncio.get_running_loop().add_signal_handler(each, stop.set)
    tasks = [asyncio.create_task(each) for each in (*work, stop.wait())]
    await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    for task in tasks:
        task.cancel()
    for outcome in await asyncio.gather(*tasks, return_exceptions=True):
        if isinstance(outcome, Exception):
            raise outcome.exceptions[0] if isinstance(outcome, ExceptionGroup) else outcome


@contextmanager
def unwinding_on_signals() -> Iterator[None]:
    """Being terminated unwinds as Ctrl-C does, so that a call in flight reaches the ledger."""
    heard = _endings()

    def end(number: int, _frame: object) -> None:
        for each in heard:  # a closing terminal sends several, and the booking must finish
            signal.signal(each, lambda *_: None)
        raise SystemExit(128 + number)

    before = {each: signal.signal(each, end) for each in heard}
    try:
        yield
    finally:
        for each, handler in before.items():
            signal.signal(each, handler)


def _endings() -> list[signal.Signals]:
    """Less any that is ignored, as under `nohup`."""
    endings = (signal.SIGTERM, signal.SIGHUP)
    return [each for each in endings if signal.getsignal(each) is not signal.SIG_IGN]
