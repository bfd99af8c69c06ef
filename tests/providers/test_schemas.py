"""How a schema reaches each vendor."""

import copy
import json
from typing import Annotated, Any, Literal

import pytest
from pydantic import BaseModel, Field

from tests.providers.requests import asking
from transcript import Verdict
from transcript.providers.schemas import nodes


class Edit(BaseModel):
    kind: Literal["edit"]
    file_name: str


class Run(BaseModel):
    kind: Literal["run"]
    exit_code: int | None = None


class Nested(BaseModel):
    first_step: Edit = Field(description="Where it began")
    steps: list[Annotated[Edit | Run, Field(discriminator="kind")]] = Field(default_factory=list)
    note: str | None = None


class Tree(BaseModel):
    children: list["Tree"]


class FreeForm(BaseModel):
    details: dict[str, Any]


def holding(field, required=("it",), **more):
    return {"type": "object", "properties": {"it": field}, "required": list(required), **more}


WORD = {"type": "string"}
# Each schema, and whether OpenAI and Anthropic can enforce it.
SCHEMAS = {
    "nested": (Nested.model_json_schema(), True, True),
    "recursive": (
        holding({"$ref": "#/$defs/Tree"}) | {"$defs": Tree.model_json_schema()["$defs"]},
        True,
        False,
    ),
    "free-form": (FreeForm.model_json_schema(), False, False),
    "bare object": (holding({"type": "object"}), False, False),
    "map": (holding({"type": "object", "additionalProperties": WORD}), False, False),
    "any value": (holding({}), False, False),
    "true": (holding(True, required=()), False, False),
    "list of anything": (holding({"type": "array"}), False, False),
    "optional word": (holding(WORD, required=()), False, True),
    "nullable word": (holding({"type": ["string", "null"]}, required=()), True, True),
    "set": (holding({"type": "array", "items": WORD, "uniqueItems": True}), False, True),
    "merged": (holding({"allOf": [holding(WORD), Edit.model_json_schema()]}), False, False),
    "draft 7": (holding({"$ref": "#/definitions/w"}, definitions={"w": WORD}), True, False),
    "many optional": (
        {"type": "object", "properties": {f"f{n}": WORD for n in range(25)}},
        False,
        False,
    ),
}


def schema_in(body):
    if "generationConfig" in body:
        return body["generationConfig"].get("responseJsonSchema")
    if "response_format" in body:
        return body["response_format"].get("json_schema", {}).get("schema")
    return body.get("output_config", {}).get("format", {}).get("schema")


def test_headline_and_events_are_required_on_the_wire_but_not_in_a_reply(provider, start, server):
    result = start(provider=provider).pane("a").classify("one")
    sent = schema_in(server.calls[0].body)
    assert {"activity", "headline", "events"} <= set(sent["required"])
    assert "events" not in server.calls[0].reply and result.source == "model"
    assert "maxItems" not in str(sent) and "maxLength" not in str(sent)


def test_a_callers_schema_gains_no_required_fields_even_if_it_extends_ours(start, server):
    class Theirs(Verdict):
        pass

    start(schema=Theirs).pane("a").classify("one")
    assert schema_in(server.calls[0].body) == Theirs.model_json_schema()


@pytest.mark.parametrize("name", ["gemini", "local"])
def test_these_get_every_schema_as_it_was_written(adapter, server, name):
    opened = adapter(name)
    for schema, _, _ in SCHEMAS.values():
        opened.generate(asking(copy.deepcopy(schema)))
        assert json.dumps(schema_in(server.calls[-1].body)) == json.dumps(schema)


@pytest.mark.parametrize("shape", SCHEMAS)
def test_openai_is_strict_only_where_that_keeps_the_schemas_sense(adapter, server, shape):
    schema, strict, _ = SCHEMAS[shape]
    request = asking(copy.deepcopy(schema))
    adapter("openai").generate(request)
    sent = server.calls[0].body["response_format"]["json_schema"]
    assert (sent["strict"], request.schema) == (strict, schema)
    assert strict or sent["schema"] == schema
    for node in nodes(sent["schema"]) if strict else ():
        assert "oneOf" not in node and ("$ref" not in node or len(node) == 1)
        if "properties" in node:
            assert node["required"] == list(node["properties"])
            assert node["additionalProperties"] is False


@pytest.mark.parametrize("shape", SCHEMAS)
def test_anthropic_reads_in_the_prompt_a_schema_that_it_cannot_enforce(adapter, server, shape):
    schema, _, enforced = SCHEMAS[shape]
    request = asking(copy.deepcopy(schema))
    adapter("anthropic").generate(request)
    (call,) = server.calls
    assert request.schema == schema
    if enforced:
        assert schema_in(call.body)["properties"].keys() == schema["properties"].keys()
        assert call.texts[0] == request.system
    else:
        assert schema_in(call.body) is None
        assert json.loads(call.texts[0][call.texts[0].index("{") :]) == schema


def test_no_schema_means_json_mode(provider, adapter, server):
    for system in ("Describe the pane.", "Describe the pane in JSON."):
        adapter(provider).generate(asking(None, system=system))
    silent, explicit = server.calls
    assert schema_in(silent.body) is None and explicit.texts[0] == "Describe the pane in JSON."
    if provider == "gemini":
        assert silent.body["generationConfig"]["responseMimeType"] == "application/json"
    else:
        assert "JSON" in silent.texts[0]
        assert provider == "anthropic" or silent.body["response_format"] == {"type": "json_object"}
