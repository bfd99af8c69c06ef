"""What every request of a classifier starts with."""

import json
from typing import Generic

from transcript.core.history import Prefix, digest
from transcript.core.policy import Policy
from transcript.core.replies import Model
from transcript.core.request import wire_schema


class Prompt(Generic[Model]):
    """The system prompt and the reply's schema, and the prefix by which an epoch knows them."""

    def __init__(
        self, system: str, schema: type[Model], provider: str, model: str, policy: Policy
    ) -> None:
        json_schema = schema.model_json_schema()
        settings: list[object] = [policy.history, policy.max_output_tokens, policy.thinking]
        if policy.temperature is not None:  # so that epochs stored with none stay open
            settings.append(policy.temperature)
        self.system, self.schema, self.wire_schema = system, schema, wire_schema(schema)
        self.prefix = Prefix(provider, model, *map(digest, (system, json_schema, settings)))
        self.text = system + json.dumps(self.wire_schema)  # all of it that counts toward the cap
