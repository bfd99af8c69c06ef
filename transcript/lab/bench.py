"""What policies would cost on one set of recordings, as shares of one stateless bill."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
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


@dataclass(frozen=True)
class Bench:
    recordings: Recordings
    task: Task
    progress: Progress
    seed: int = 0

    @cached_property
    def stateless(self) -> Bill:
        """What every bill is compared with: the prompt and three whole frames, for each change."""
        policy = policy_as_written("stateless", cap_tokens=_NO_CAP)  # a cap would drop older frames
        (bill,) = simulate([self._simulation(policy, BEHAVIOURS["never"])])
        return bill.against(bill)

    def bills(self, settings: Sequence[tuple[Policy, Behaviour]]) -> list[Bill]:
        bills = []
        with self.progress("Simulating", len(settings)) as advance:
            for bill in simulate([self._simulation(*each) for each in settings]):
                bills.append(bill.against(self.stateless))
                advance()
        return bills

    def table(
        self, policies: Sequence[str], caches: Sequence[str], **keys: bool
    ) -> dict[tuple[str, str], Bill]:
        """The bill of each policy, with `keys` set in it, under each cache."""
        cells = [cell for cell in product(policies, caches) if cell[0].lower() != "stateless"]
        settings = [(policy_as_written(name, **keys), BEHAVIOURS[cache]) for name, cache in cells]
        bills = dict(zip(cells, self.bills(settings), strict=True))
        return {cell: bills.get(cell, self.stateless) for cell in product(policies, caches)}

    def _simulation(self, policy: Policy, behaviour: Behaviour) -> Simulation:
        return Simulation(Run(policy, self.recordings, self.task), behaviour, self.seed)


def forced_settings() -> dict[str, bool]:
    """Of all that the environment can set, only this applies to a simulation."""
    forced = os.environ.get("TRANSCRIPT_EXPLICIT_CACHE")
    return {"explicit_cache": load_policy().explicit_cache} if forced else {}


def prompt_of_size(size: int) -> str:
    """A stand-in for a system prompt of about `size` tokens. Only its length matters."""
    prompt = shipped_prompt("classifier")
    length = round(len(prompt) * size / tokens.estimate(prompt))
    return (prompt * (length // len(prompt) + 1))[:length]
