"""What the model is asked: a caller's prompt and schema, as the command line names them."""

import json
import sys
import zlib
from collections.abc import Callable
from contextlib import redirect_stdout
from dataclasses import dataclass, replace
from functools import cache
from importlib import import_module
from importlib.machinery import SourceFileLoader
from operator import attrgetter
from pathlib import Path
from types import ModuleType
from typing import Any, get_args

from pydantic_core import to_json

from transcript.classifier import Classifier
from transcript.connect import ProviderChoice
from transcript.errors import ConfigError
from transcript.offline import Offline
from transcript.pane.schema import ReplySchema
from transcript.policy import Policy
from transcript.providers.request import CallError
from transcript.screen.frame import Frame
from transcript.store.database import Location
from transcript.verdict import Activity, Verdict

MAX_SCHEMA_BYTES = 1_000_000
_NEEDS_FROM_RULES = (
    "a simulation cannot write a reply in your schema, or count its tokens, without --from-rules:"
    " name a function that turns the rules' Verdict, and the last reply or None, into your reply"
)
NEEDS_ACTIVITY_OF = (
    "your replies have no `activity` of running, waiting, idle or error:"
    " pass --activity-of, a function that returns one of those for a reply"
)


@dataclass(frozen=True, slots=True)
class Task:
    """Code is held by its name, so that a worker process can load it for itself."""

    prompt: str | None = None
    schema: str | dict[str, Any] | None = None
    from_rules: str | None = None
    activity_of: str | None = None
    prepare: str | None = None

    @classmethod
    def of(
        cls,
        schema: str | None,
        from_rules: str | None,
        activity_of: str | None,
        prepare: str | None,
    ) -> "Task":
        """From the flags. Everything is loaded once here, so that a mistake costs nothing."""
        if prepare:
            _function("--prepare", prepare)
        if schema is None:
            if from_rules or activity_of:
                raise ConfigError("--from-rules and --activity-of need --schema")
            return cls(prepare=prepare)
        is_file = schema != "dict" and (Path(schema).exists() or not _is_reference(schema))
        shape = _read_schema(Path(schema)) if is_file else schema
        task = cls(None, shape, from_rules, activity_of, prepare)
        try:
            task.replies()
        except ConfigError as error:
            if str(error).startswith("--"):  # it names its flag already
                raise
            raise ConfigError(f"--schema {schema}: {str(error).removeprefix('schema: ')}") from None
        return task

    @property
    def can_be_simulated(self) -> bool:
        return self.schema is None or self.from_rules is not None

    def classifier(
        self, db: Location, policy: str | Policy, provider: ProviderChoice = None
    ) -> Classifier[Any, Any]:
        made: Classifier[Any, Any] = Classifier(
            db, policy, provider, self.prompt, **self._arguments()
        )
        if made.provider == Offline.name and not self.can_be_simulated:
            made.close()
            raise ConfigError(_NEEDS_FROM_RULES)
        return made

    def prepared(self, frame: Frame) -> Frame:
        if self.prepare is None:
            return frame
        if not isinstance(text := _function("--prepare", self.prepare)(frame.text), str):
            raise ConfigError(f"--prepare {self.prepare}: it must return a str")
        return replace(frame, prepared=text)

    def replies(self) -> ReplySchema:
        return ReplySchema(**self._arguments()) if self.schema is not None else ReplySchema(Verdict)

    def _arguments(self) -> dict[str, Any]:
        schema: Any = self.schema
        if isinstance(schema, str):
            schema = dict if schema == "dict" else _load("--schema", schema)
        return {
            "schema": schema,
            "from_rules": self.from_rules and _reply_function(self.from_rules, schema),
            "activity_of": self.activity_of and _activity_function(self.activity_of),
        }


def activity_in(verdict: object, replies: ReplySchema) -> str | None:
    """A fallback's verdict can be ours, whatever the schema."""
    return verdict.activity if isinstance(verdict, Verdict) else replies.activity(verdict)


def _read_schema(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_SCHEMA_BYTES + 1)
        if len(data) > MAX_SCHEMA_BYTES:
            problem = f"a schema may have at most {MAX_SCHEMA_BYTES:,} bytes"
        elif isinstance(schema := json.loads(data), dict):
            return schema
        else:
            problem = "a JSON Schema is one JSON object"
    except OSError as error:
        problem = f"{error.strerror}; give a JSON Schema file, dict, module:Name or file.py:Name"
    except json.JSONDecodeError as error:
        problem = f"line {error.lineno}: not valid JSON: {error.msg}"
        if path.suffix == ".py":
            problem = f"also name the class, as in {path}:Reply"
    except ValueError:
        problem = "not readable as JSON text; save it as UTF-8"
    except RecursionError:
        problem = "nested too deeply"
    raise ConfigError(f"--schema {path}: {problem}")


def _is_reference(text: str) -> bool:
    where, _, name = text.rpartition(":")
    return bool(where) and all(part.isidentifier() for part in name.split("."))


def _load(flag: str, reference: str) -> Any:
    if not _is_reference(reference):
        raise ConfigError(f"{flag} {reference}: write module:name or file.py:name")
    where, _, name = reference.rpartition(":")
    is_file = where.endswith(".py")
    path = Path(where).expanduser().resolve()
    if (folder := str(path.parent if is_file else Path.cwd())) not in sys.path:
        sys.path.append(folder)
    try:
        with redirect_stdout(sys.stderr):  # what it prints must not end up in --json
            return attrgetter(name)(_module_at(path) if is_file else import_module(where))
    except (Exception, SystemExit) as error:
        raise ConfigError(f"{flag} {reference}: {type(error).__name__}: {error}") from None


@cache
def _module_at(path: Path) -> ModuleType:
    """Under a name of its own, since the file may be called `types.py`."""
    name = f"{path.stem}_{zlib.crc32(bytes(path)):x}"
    module = sys.modules[name] = ModuleType(name)  # pydantic looks annotations up there
    module.__file__ = str(path)
    exec(SourceFileLoader(name, str(path)).source_to_code(path.read_bytes(), path), vars(module))
    return module


def _function(flag: str, reference: str) -> Callable[..., Any]:
    if not callable(function := _load(flag, reference)):
        raise ConfigError(f"{flag} {reference}: it is not a function")

    def call(*arguments: Any) -> Any:
        try:
            return function(*arguments)
        except (Exception, SystemExit) as error:
            raise ConfigError(f"{flag} {reference}: {type(error).__name__}: {error}") from None

    return call


def _reply_function(reference: str, schema: object) -> Callable[..., Any]:
    """Through JSON, since a file that is named twice, or also imported, has its classes twice."""
    function, replies = _function("--from-rules", reference), ReplySchema(schema)

    def call(verdict: Verdict, last: Any) -> Any:
        reply = to_json(function(verdict, last), by_alias=True, serialize_unknown=True)
        try:
            return replies.parse(reply.decode())
        except CallError as error:
            raise ConfigError(f"--from-rules: the reply that {reference} made is {error}") from None

    return call


def _activity_function(reference: str) -> Callable[[Any], Any]:
    function, activities = _function("--activity-of", reference), get_args(Activity)

    def call(reply: Any) -> Any:
        if (found := function(reply)) not in (*activities, None):
            raise ConfigError(
                f"--activity-of {reference}: it returned {repr(found)[:60]},"
                f" and must return {', '.join(activities)} or None"
            )
        return found

    return call
