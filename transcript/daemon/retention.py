"""Applying the policy's retention while the daemon runs."""

import asyncio
import time
from contextlib import suppress

from transcript import Classifier, StoreError, Verdict
from transcript.daemon.tmux import NoServerError, Tmux

_EVERY_S = 3600


async def enforce_retention(classifier: Classifier[Verdict], tmux: Tmux) -> None:
    while (days := classifier.policy.retention_days) is not None:
        with suppress(StoreError, NoServerError):  # every verdict or poll is saying so already
            await asyncio.to_thread(classifier.prune)
            await _forget_closed_panes(classifier, tmux, time.time() - days * 86_400)
        await asyncio.sleep(_EVERY_S)


async def _forget_closed_panes(classifier: Classifier[Verdict], tmux: Tmux, before: float) -> None:
    """A closed pane's last epoch is never followed by another, so pruning would keep it."""
    live = await tmux.panes()
    families, keys = tuple({pane.family for pane in live}), {pane.key for pane in live}
    for key, at in classifier.panes().items():
        if at < before and key.startswith(families) and key not in keys:
            await asyncio.to_thread(classifier.forget, key)
