"""The policy's keys that a pane reads, beside those of the engine."""

import re
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from transcript.engine.limits import Limits
from transcript.keys import AnyCase, Number, Seconds, SecondsOrZero
from transcript.rules.agents import Agent, Agents, completed, with_shipped
from transcript.screen.line_cleaning import Detail, LineCleaning

Pacing = Literal["none", "full", "lean"]


def _compiles(pattern: str) -> str:
    try:
        re.compile(pattern)
    except (re.error, RecursionError, OverflowError) as error:
        raise ValueError(f"not a regular expression: {error}") from None
    return pattern


_OneOrMore = BeforeValidator(lambda v: [v] if isinstance(v, str) else () if v is None else v)
_Words = BeforeValidator(lambda v: v.replace(",", " ").split() if isinstance(v, str) else v or ())


class PaneSettings(Limits):
    pacing: Annotated[Pacing, AnyCase]
    settle_s: Seconds
    throttle_s: SecondsOrZero
    sample_s: Seconds
    max_calls_a_minute: Annotated[int, Field(ge=1, le=600), Number]
    second_look: bool
    counters_are_changes: bool
    send_schema: bool

    keep: Annotated[tuple[Annotated[Detail, AnyCase], ...], _Words]
    redact: bool
    redact_patterns: Annotated[tuple[Annotated[str, AfterValidator(_compiles)], ...], _OneOrMore]
    agents: Annotated[dict[str, Agent], BeforeValidator(completed)]

    @property
    def is_paced(self) -> bool:
        return self.pacing != "none"

    @property
    def known_agents(self) -> Agents:
        return with_shipped(self.agents)

    @property
    def cleaning(self) -> LineCleaning:
        patterns = tuple(map(re.compile, self.redact_patterns))
        return LineCleaning(keep=frozenset(self.keep), redact=self.redact, redact_patterns=patterns)
