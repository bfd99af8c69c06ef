"""What policies would cost on one set of recordings, as shares of one stateless bill."""

import os
from collections.abc import Sequence
from functools import cached_property
from itertools import product

from transcript import Policy, load_policy
from transcript.config import policy_as_written
from transcript.lab.recordings import Recordings
from transcript.lab.runner import Progress, Run
from transcript.lab.simulation import Bill, Simulation, simulate
from transcript.lab.task import Task
from transcript.prompt_files import shipped_prompt
from transcript.providers.simulation import BEHAVIOURS, Behaviour
from transcript.screen import tokens

_NO_CAP = 2_000_000  # the largest that a policy allows


class Bench:
    def __init__(
        self, recordings: Recordings, task: Task, progress: Progress, seed: int = 0
    ) -> None:
        self.task, self._recordings, self._progress, self._seed = task, recordings, progress, seed

    @cached_property
    def stateless(self) -> Bill:
        """What every bill is compared with: the prompt and three whole frames, for each change."""
        policy = policy_as_written("stateless", cap_tokens=_NO_CAP)  # a cap would drop older frames
        (bill,) = simulate([self._simulation(policy, BEHAVIOURS["never"])])
        return bill.against(bill)

    def bills(self, settings: Sequence[tuple[Policy, Behaviour]]) -> list[Bill]:
        bills = []
        with self._progress("Simulating", len(settings)) as advance:
            for bill in simulate([self._simulation(*each) for each in settings]):
                bills.append(bill.against(self.stateless))
                advance()
        return bills

    def table(
        self, policies: Sequence[str], caches: Sequence[str], **keys: bool
    ) -> dict[tuple[str, str], Bill]:
        """The bill of each policy, with `keys` set in it, under each cache."""
        cells = list(product(policies, caches))
        settings = {
            (policy, cache): (policy_as_written(policy, **keys), BEHAVIOURS[cache])
            for policy, cache in cells
            if policy.lower() != "stateless"  # which is the baseline itself, under every cache
        }
        bills = dict(zip(settings, self.bills(list(settings.values())), strict=True))
        return {cell: bills.get(cell, self.stateless) for cell in cells}

    def _simulation(self, policy: Policy, behaviour: Behaviour) -> Simulation:
        run = Run(policy, self._recordings, self.task, rules_label=True)
        return Simulation(run, behaviour, self._seed)


def forced_settings() -> dict[str, bool]:
    """Of all that the environment can set, only this applies to a simulation."""
    forced = os.environ.get("TRANSCRIPT_EXPLICIT_CACHE")
    return {"explicit_cache": load_policy().explicit_cache} if forced else {}


def prompt_of_size(size: int) -> str:
    """A stand-in for a system prompt of about `size` tokens. Only its length matters."""
    prompt = shipped_prompt("classifier")
    length = round(len(prompt) * size / tokens.estimate(prompt))
    return (prompt * (length // len(prompt) + 1))[:length]
