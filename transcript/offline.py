"""A provider that needs no key. It sees only the request, which proves that the turns suffice."""

import json
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from itertools import chain, pairwise
from typing import Any

from transcript.policy import Policy
from transcript.prompt_files import shipped_prompt
from transcript.providers.base import Adapter
from transcript.providers.request import Reply, Request
from transcript.providers.simulation import BEHAVIOURS, LIFETIME_S, Behaviour, SimulatedCaches
from transcript.rules import cues, prompts
from transcript.rules.reader import read_marked
from transcript.screen import tokens, turns
from transcript.screen.clean import Cleaner
from transcript.screen.frame import Frame, Screen
from transcript.screen.line_cleaning import LineCleaning
from transcript.verdict import Summary, Verdict, wire_schema

_PRICED_AS = "gemini-3.1-flash-lite"
_ASKED_CHARS = 120
_SUMMARY, _VERDICT = wire_schema(Summary), wire_schema(Verdict)


class Offline(Adapter):
    name = "offline"
    model = "rules"
    price_list = "google", _PRICED_AS
    cache_lifetime_s = LIFETIME_S
    simulated = True

    def __init__(
        self, policy: Policy, behaviour: Behaviour = BEHAVIOURS["probed"], seed: int = 0
    ) -> None:
        self.caches = self._simulation = SimulatedCaches(behaviour, seed)
        self._agents, self._verbatim = policy.known_agents, policy.verbatim
        # From the rules' fields and the pane's id to a reply in a caller's schema.
        self.translate: Callable[[dict[str, Any], str], object] = lambda fields, _: fields

    def generate(self, request: Request) -> Reply:
        before, screen = deque(chain([Screen()], self._screens(request)), maxlen=2)
        verdict = read_marked(screen, before, self._agents).fields()
        if request.schema != _VERDICT:  # a caller's own question may forbid it
            verdict.get("question", {}).pop("selected", None)
        if request.schema == _SUMMARY:
            reply: object = {"summary": _summary(screen, verdict)}
        else:
            reply = self.translate(verdict, request.pane)
        text = json.dumps(reply, ensure_ascii=False, separators=(",", ":"))
        return Reply(text, self._simulation.usage(request, text))

    def _screens(self, request: Request) -> list[Screen]:
        """The last two that the request shows, or its only one."""
        if self._verbatim and not request.system.endswith(shipped_prompt("legend")):
            return [Cleaner(LineCleaning(redact=False)).screen(Frame(request.content))]
        sent = [*(turn.content for turn in request.history), request.content]
        return list(map(_cleaned, deque(turns.rebuild(sent), maxlen=2)))

    def count_tokens(self, text: str) -> int:
        return tokens.estimate(text)


def _cleaned(screen: Screen) -> Screen:
    """The rules cannot read the details that a caller may keep for the model."""
    return replace(
        screen, lines=tuple(filter(None, map(LineCleaning(redact=False).line, screen.lines)))
    )


def _summary(screen: Screen, verdict: dict[str, Any]) -> str:
    """Rules cannot tell a story, but they can say what was last asked for and how it ended."""
    ending = f"Last output: {verdict['headline']}"
    lines = [line[:_ASKED_CHARS] for line in screen.everything]
    for line, below in reversed(list(pairwise(lines))):
        if cues.BORDER.match(below) or cues.is_footer(below):
            continue  # an input box, which holds a hint or something not yet sent
        for shape, saying in (
            (cues.INPUT_PROMPT, 'Asked "{}".'),
            (prompts.SHELL_PROMPT, "Ran `{}`."),
        ):
            if (prompt := shape.match(line)) and prompt["typed"]:
                return f"{saying.format(prompt['typed'])} {ending}"
    return ending
