"""Comparing replies field by field: the policy's with a whole frame's, and that with another."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any

from pydantic_core import to_jsonable_python

from transcript import ConfigError, Reply, Result, Usage
from transcript.engine.prompt import json_object_in
from transcript.lab.runner import Step, is_answer
from transcript.pane.schema import ReplySchema

_PAIRS_KEPT = 2  # for each field
# With any of these, a schema's `properties` may not be all of its fields.
_MORE_FIELDS = ("additionalProperties", "patternProperties", "allOf", "anyOf", "oneOf", "$ref")


class Fields:
    def __init__(self, replies: ReplySchema) -> None:
        self._replies = replies
        self._repeated, self._varied = 0, Counter[str]()
        # By whether the call extended its epoch. Only those that did can show what deltas lose.
        self._compared, self._usable = Counter[bool](), Counter[bool]()
        self._differed = Counter[tuple[str, bool]]()
        self._pairs = defaultdict[str, list[dict[str, Any]]](list)

    def compare(self, step: Step) -> None:
        """A field that is left out counts as null."""
        reply = self._fields(step.result)
        wholes = [each for each in map(self._fields, step.wholes) if each is not None]
        if not wholes:
            return
        extends = step.extends
        self._compared[extends] += 1
        self._repeated += len(wholes) > 1
        # A reply that has lost a required field is refused whole, so it differs in every field.
        self._usable[extends] += reply is not None
        for name in wholes[0] | wholes[-1] | (reply or {}):
            whole, again = wholes[0].get(name), wholes[-1].get(name)
            self._varied[name] += whole != again
            if reply is not None and reply.get(name) != whole:
                self._differed[name, extends] += 1
                pair = {"pane": step.tick.pane, "t": step.tick.t, "policy": reply.get(name)}
                pairs = self._pairs[name]
                pairs.append(pair | {"whole": whole, "wholes_agree": whole == again})
                # Where both whole frames say the same, chance does not explain the difference.
                pairs.sort(key=lambda each: not each["wholes_agree"])
                del pairs[_PAIRS_KEPT:]

    def _fields(self, result: Result[Any, Any]) -> dict[str, Any] | None:
        """From the model's own text, since the verdict may be the rules'."""
        if not is_answer(result):
            return None
        text = json_object_in(Reply(result.raw_reply or "", Usage()))
        reply = to_jsonable_python(self._replies.parse(text), by_alias=True)
        return reply if isinstance(reply, dict) else None

    def as_json(self) -> dict[str, Any]:
        compared, repeated = self._compared.total(), self._repeated
        fields = {
            name: {
                "agreement": self._agreement(name, False, True),
                "delta_agreement": self._agreement(name, True),
                "baseline": (repeated - varied) / repeated if repeated else None,
                "pairs": self._pairs[name],
            }
            for name, varied in self._varied.items()
        }
        counts = {"compared": compared, "deltas": self._compared[True]}
        return counts | {"unusable": compared - self._usable.total(), "fields": fields}

    def _agreement(self, name: str, *kinds: bool) -> float | None:
        same = sum(self._usable[each] - self._differed[name, each] for each in kinds)
        compared = sum(self._compared[each] for each in kinds)
        return same / compared if compared else None


def require_fields(names: Iterable[str], replies: ReplySchema) -> None:
    """Where the schema cannot tell, a name that no reply has fails after the run."""
    schema = replies.declared or {}
    if (known := schema.get("properties")) and not any(map(schema.get, _MORE_FIELDS)):
        for name in names:
            if name not in known:
                raise ConfigError(f"--field {name}: the top-level fields are {', '.join(known)}")
