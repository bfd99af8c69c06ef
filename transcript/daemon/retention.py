"""Applying the policy's retention while the daemon runs."""

import asyncio
import re
import time
from contextlib import suppress

from transcript import Classifier, StoreError, Verdict
from transcript.daemon.tmux import NoServerError, StalledServerError, Tmux
from transcript.threads import off_loop

_EVERY_S = 3600
# Any daemon's, since a host's name and a socket's path can both change.
_DAEMONS_KEY = re.compile(r".+:.+:\d+\.\d+:%\d+")


async def enforce_retention(classifier: Classifier[Verdict], tmux: Tmux) -> None:
    while (days := classifier.policy.retention_days) is not None:
        with suppress(StoreError, StalledServerError):  # verdicts or polls are saying so already
            live = set[str]()
            with suppress(NoServerError):
                live = {pane.key for pane in await tmux.panes()}
            before = time.time() - days * 86_400
            await off_loop(_remove_old, classifier, live, before)
        await asyncio.sleep(_EVERY_S)


def _remove_old(classifier: Classifier[Verdict], live: set[str], before: float) -> None:
    classifier.prune()
    # A closed pane's last epoch is never followed by another, so pruning would keep it.
    for key, at in classifier.panes().items():
        if at < before and key not in live and _DAEMONS_KEY.fullmatch(key):
            classifier.forget(key)
