"""A verdict: what the rules give, and what the model is asked for."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, Field
from pydantic.json_schema import SkipJsonSchema

Activity = Literal["running", "waiting", "idle", "error"]
STOPPED = ("idle", "error")

# Models write null for "nothing", and that is no reason to throw a verdict away.
_Text = Annotated[str, BeforeValidator(lambda value: "" if value is None else value)]
_Texts = Annotated[list[str], BeforeValidator(lambda value: [] if value is None else value)]
_Index = Annotated[int | None, BeforeValidator(lambda value: value if type(value) is int else None)]


# These have no docstrings, because pydantic would put them in the schema of every request.
class Question(BaseModel):
    prompt: str
    options: _Texts = Field(default_factory=list)
    # An index into `options`. The rules know it, so the model is not asked.
    selected: SkipJsonSchema[_Index] = None


class Verdict(BaseModel):
    activity: Activity
    headline: _Text = Field(default_factory=str)  # some strict schemas may not have a default
    events: _Texts = Field(default_factory=list)
    tool: str | None = None
    question: Question | None = None


class Summary(BaseModel):
    summary: str


def wire_schema(model: type[BaseModel]) -> dict[str, Any]:
    """The schema to send. `Verdict` is lenient when read, but a model skips what is optional."""
    schema = model.model_json_schema()
    return schema | {"required": ["activity", "headline", "events"]} if model is Verdict else schema
