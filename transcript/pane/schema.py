"""The shape of a verdict: ours, or a caller's pydantic model, JSON Schema or `dict`."""

import json
import re
from collections.abc import Callable, Mapping
from copy import deepcopy
from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import from_json, to_json

from transcript.engine.carry_over import field
from transcript.errors import ConfigError
from transcript.providers.request import CallError, Failure, JsonSchema
from transcript.verdict import Activity, Verdict, wire_schema

_REFERENCE = re.compile(r'"\$ref": ("(?:[^"\\]|\\.)*")')
_SELECTED = {"question": {"selected"}}


class ReplySchema:
    """`from_rules` and `activity_of` are a caller's translations from our verdict, and back."""

    def __init__(
        self,
        schema: object,
        from_rules: Callable[[Verdict, Any], Any] | None = None,
        activity_of: Callable[[Any], str | None] | None = None,
    ) -> None:
        self._from_rules, self._activity_of = from_rules, activity_of
        self.is_ours = schema is Verdict
        self.rules_can_fill = self.is_ours or from_rules is not None
        self._parse: Callable[[str], Any]
        self.declared: JsonSchema | None
        self.wire: JsonSchema | None
        if isinstance(schema, type) and issubclass(schema, BaseModel):
            self.declared, self.wire = schema.model_json_schema(), wire_schema(schema)
            self._parse = _model_parser(schema)
        elif isinstance(schema, Mapping):
            self.declared = self.wire = dict(schema) or None
            self._parse = _json_schema_parser(dict(schema))
        elif schema is dict:
            self.declared = self.wire = None
            self._parse = _loads
        else:
            raise ConfigError(
                f"schema must be a pydantic model class, a JSON Schema or dict, not {schema!r}"
            )
        if from_rules:
            self._try_translations(schema if isinstance(schema, type) else dict)

    def _try_translations(self, kind: type) -> None:
        """A mistake in them would otherwise show only on the day that the provider is down."""
        for activity in get_args(Activity):
            question = {"prompt": "Go on?", "options": ["Yes"]} if activity == "waiting" else None
            fields = {"activity": activity, "headline": "A trial", "question": question}
            try:
                verdict = self.from_rules(fields)
            except ConfigError:
                raise
            except Exception as error:
                raise ConfigError(
                    f"from_rules raised {error!r:.60} for a pane that is {activity}; it must take"
                    " two arguments, the rules' verdict and the model's last reply, and"
                    f" each of {', '.join(get_args(Activity))}"
                ) from error
            if not isinstance(verdict, kind):
                raise ConfigError(f"from_rules must return a {kind.__name__}, not {verdict!r:.60}")
            if kind is dict:
                try:
                    self.parse(to_json(verdict, serialize_unknown=True).decode())
                except CallError as error:
                    raise ConfigError(
                        f"from_rules, for a pane that is {activity}: {error}"
                    ) from None
            found = self._activity_of(verdict) if self._activity_of else None
            if found not in (*get_args(Activity), None):
                words = ", ".join(get_args(Activity))
                raise ConfigError(f"activity_of must return {words} or None, not {found!r:.60}")

    def parse(self, text: str) -> Any:
        """Errors never quote the reply, since they are logged and it may quote the screen."""
        try:
            return self._parse(text)
        except CallError:
            raise
        except Exception as error:  # a caller's validator may raise anything
            problem = f"validating the reply raised {type(error).__name__}"
            raise CallError(Failure.INVALID, problem) from None

    def from_rules(self, fields: dict[str, Any], last: Any = None) -> Any:
        """The rules' verdict in this schema, or as a `Verdict` if its fields cannot fill this."""
        ours = Verdict.model_validate(fields)
        if self._from_rules:
            return self._from_rules(ours, deepcopy(last))
        if self.rules_can_fill:
            return ours
        try:  # a caller's own question may forbid `selected`
            return self.parse(ours.model_dump_json(exclude_unset=True, exclude=_SELECTED))
        except CallError:
            return ours

    def activity(self, verdict: object) -> str | None:
        found = self._activity_of(verdict) if self._activity_of else field(verdict, "activity")
        return str(found) if found in get_args(Activity) else None


def _model_parser(model: type[BaseModel]) -> Callable[[str], BaseModel]:
    def parse(text: str) -> BaseModel:
        try:
            return model.model_validate_json(text)
        except ValidationError as error:
            first = error.errors()[0]
            where = next((name for name in first["loc"][:1] if name in model.model_fields), "reply")
            problem = f"the reply is no {model.__name__} ({where}: {first['type']})"
            raise CallError(Failure.INVALID, problem) from None

    return parse


def _json_schema_parser(schema: JsonSchema) -> Callable[[str], Any]:
    # Imported here, since they are slow to load and few callers need them.
    from jsonschema import Draft202012Validator, SchemaError, validators
    from referencing import Registry, Resource
    from referencing.exceptions import Unresolvable
    from referencing.jsonschema import DRAFT202012

    kind = validators.validator_for(schema, Draft202012Validator)
    try:
        kind.check_schema(json.loads(json.dumps(schema)))
    except SchemaError as error:
        raise ConfigError(
            f"schema: not a JSON Schema: {error.json_path}: {error.message}"
        ) from None
    except (TypeError, ValueError, RecursionError) as error:
        raise ConfigError(f"schema: not a JSON Schema: {error}") from None
    if "object" not in schema.get("type", "object"):
        raise ConfigError("schema: a reply is one JSON object, so its type must be `object`")
    validator = kind(schema, registry=Registry())  # an empty registry fetches no $ref
    resolver = Registry().resolver_with_root(Resource.from_contents(schema, DRAFT202012))
    for reference in map(json.loads, _REFERENCE.findall(json.dumps(schema))):
        try:
            resolver.lookup(reference)
        except Unresolvable:
            raise ConfigError(f"schema: the $ref {reference!r} points outside it") from None

    def parse(text: str) -> Any:
        if error := next(validator.iter_errors(value := _loads(text)), None):
            rule = "/".join(map(str, error.absolute_schema_path))
            raise CallError(Failure.INVALID, f"the reply breaks the schema at {rule}")
        return value

    return parse


def _loads(text: str) -> Any:
    """Pydantic's parser, since it refuses what could not be stored, such as half a surrogate."""
    return from_json(text, allow_inf_nan=False)
