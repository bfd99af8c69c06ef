"""The policy's keys that a pane reads, beside those of the engine."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from transcript.engine.limits import Limits
from transcript.keys import AnyCase, Number, Seconds, SecondsOrZero
from transcript.rules.agents import Agent, Agents, completed, with_shipped

Pacing = Literal["none", "full", "lean"]


class PaneSettings(Limits):
    pacing: Annotated[Pacing, AnyCase]
    settle_s: Seconds
    throttle_s: SecondsOrZero
    sample_s: Seconds
    max_calls_a_minute: Annotated[int, Field(ge=1, le=600), Number]
    second_look: bool
    counters_are_changes: bool
    send_schema: bool

    agents: Annotated[dict[str, Agent], BeforeValidator(completed)]

    @property
    def is_paced(self) -> bool:
        return self.pacing != "none"

    @property
    def has_model(self) -> bool:
        return self.provider != "rules"

    @property
    def known_agents(self) -> Agents:
        return with_shipped(self.agents)
