"""What every request of a classifier starts with."""

import json

from transcript.engine.history import Prefix, digest
from transcript.pane.schema import ReplySchema
from transcript.policy import Policy


class Prompt:
    """The system prompt and the reply's schema, and the prefix by which an epoch knows them."""

    def __init__(
        self,
        system: str,
        schema: ReplySchema,
        provider: str,
        model: str,
        policy: Policy,
        schema_is_unnamed: bool = False,
    ) -> None:
        """`schema_is_unnamed`: the caller gave a prompt alone, so the schema is our default."""
        settings: list[object] = [policy.history, policy.max_output_tokens, policy.thinking]
        if policy.temperature is not None:  # so that epochs stored with none stay open
            settings.append(policy.temperature)
        is_sent = policy.send_schema and not (policy.verbatim and schema_is_unnamed)
        declared, wire = (schema.declared, schema.wire) if is_sent else (None, None)
        self.system, self.schema, self.wire_schema = system, schema, wire
        self.events_field = policy.events_field
        self.prefix = Prefix(provider, model, *map(digest, (system, declared, settings)))
        self.text = system + json.dumps(wire)  # all of it that counts toward the cap
        self.writer = digest(self.prefix, policy.model_dump())[:12]  # tells A/B arms apart
