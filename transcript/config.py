"""Reading policies: a file, the files that it extends, and the environment."""

import difflib
import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import yaml
from pydantic import TypeAdapter, ValidationError
from pydantic_core import ErrorDetails

from transcript.errors import ConfigError
from transcript.paths import shipped
from transcript.policy import Policy
from transcript.providers.settings import PriceOverride
from transcript.rules.agents import Agent

DEFAULT = "hybrid"
MAX_POLICY_BYTES = 100_000
MAX_POLICY_DEPTH = 8  # of nesting in a file, and of files that extend each other

_ENVIRONMENT = {
    "TRANSCRIPT_PROVIDER": "provider",
    "TRANSCRIPT_MODEL": "model",
    "TRANSCRIPT_BASE_URL": "base_url",
    "TRANSCRIPT_EXPLICIT_CACHE": "explicit_cache",
    "TRANSCRIPT_EXPERIMENT": "experiment",
}
# A verbatim call sends only what was asked for, so these replace the default policy's values.
_VERBATIM_DEFAULTS = {"whole_frames": 1, "cap_tokens": 2_000_000}
# Each layer adds to these lists, so that none can undo what another keeps private.
SAFEGUARDS = ("redact_patterns", "exclude_sessions", "exclude_commands")
_MAY_BE_BLANK = (*SAFEGUARDS, "keep", "agents", "prices")
_SHAPES = {
    "base_url": "write a URL that starts with http:// or https://",
    "experiment": "use up to 63 lowercase letters, digits, _ and -",
}

_WHERE_KEYS_ARE = "docs/reference.md lists the keys, and CHANGELOG.md those that have gone"
_NESTED_KEYS = {"prices": PriceOverride.model_fields, "agents": Agent.model_fields}


class _Layer(NamedTuple):
    """Later layers win."""

    source: str
    values: dict[str, Any]
    document: yaml.Node | None = None  # it has the line of each key


class _Loader(yaml.SafeLoader):
    """Leaves numbers and dates as written, for pydantic: YAML reads 010 as 8, and 1:30 as 90."""


for _kind in ("int", "float", "timestamp"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_kind}", lambda _, node: node.value)


def load_policy(source: str | os.PathLike[str] = DEFAULT, /, **overrides: Any) -> Policy:
    """A shipped policy or a YAML file, under the `TRANSCRIPT_*` variables, under `overrides`.

    Among those, `extends` names the parent of a file that names none.
    """
    layers = _layers(source, overrides.pop("extends", DEFAULT))
    variables = [(name, {key: os.environ.get(name)}) for name, key in _ENVIRONMENT.items()]
    environment = [_Layer(name, values) for name, values in variables if any(values.values())]
    return _validate([*layers, *environment, _Layer("policy", overrides)])


def policy_as_written(source: str | os.PathLike[str], /, **overrides: Any) -> Policy:
    """The same with no regard to the environment, for comparing policies with each other."""
    layers = _layers(source, overrides.pop("extends", DEFAULT))
    return _validate([*layers, _Layer("policy", overrides)])


def shipped_policies() -> list[str]:
    return sorted(path.stem for path in shipped("policies").glob("*.yaml"))


def _layers(
    source: str | os.PathLike[str], default: str, chain: tuple[Path, ...] = ()
) -> list[_Layer]:
    path = _locate(source, chain[-1] if chain else None)
    if path in chain or len(chain) >= MAX_POLICY_DEPTH:
        raise ConfigError(f"{chain[-1]}: extends: the files form a circle, or too long a chain")
    layer = _read(path)
    values = dict(layer.values)
    if path == _locate(DEFAULT, None):
        return [layer]
    parent = values.pop("extends", default)
    if not isinstance(parent, str):
        raise ConfigError(f"{path}: extends: name one policy, such as {DEFAULT}")
    return [*_layers(parent, default, (*chain, path)), layer._replace(values=values)]


def _locate(source: str | os.PathLike[str], child: Path | None) -> Path:
    names = shipped_policies()
    if isinstance(source, str) and source.lower() in names:
        return shipped("policies") / f"{source.lower()}.yaml"
    path = (child.parent if child else Path()) / Path(source).expanduser()
    if not path.exists():
        where = f"{child}: extends: " if child else ""
        raise ConfigError(
            f"{where}no policy or file named {str(source)!r};{_guess(str(source), names)}"
            f" the shipped ones are {', '.join(names)}"
        )
    return path


def _read(path: Path) -> _Layer:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_POLICY_BYTES + 1)
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}") from None
    if len(data) > MAX_POLICY_BYTES:
        raise ConfigError(f"{path}: a policy may have at most {MAX_POLICY_BYTES:,} bytes")
    return _parsed(path, data)


@lru_cache(maxsize=32)  # parsing the default policy takes longer than all else in loading one
def _parsed(path: Path, data: bytes) -> _Layer:
    try:
        _refuse_bombs(path, data)
        document = yaml.compose(data, yaml.SafeLoader)
        if document is None:
            return _Layer(str(path), {})
        if not isinstance(document, yaml.MappingNode):
            raise ConfigError(f"{path}: write one `key: value` a line, such as `cap_tokens: 20000`")
        _refuse_silent_mistakes(path, document)
        values = _respelled(yaml.load(data, _Loader))
        if isinstance(agents := values.get("agents"), dict):
            values["agents"] = {str(name).lower(): _respelled(agents[name]) for name in agents}
        return _Layer(str(path), values, document)
    except yaml.MarkedYAMLError as error:
        line = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        raise ConfigError(f"{path}: {line}not valid YAML: {error.problem}") from None
    except yaml.YAMLError:
        raise ConfigError(f"{path}: not readable as text; save it as UTF-8") from None


def _refuse_bombs(path: Path, data: bytes) -> None:
    depth = 0
    for event in yaml.parse(data, yaml.SafeLoader):
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        if isinstance(event, yaml.AliasEvent):
            raise ConfigError(f"{path}: YAML aliases are not allowed; write the value out")
        if depth > MAX_POLICY_DEPTH:
            raise ConfigError(f"{path}: nested more than {MAX_POLICY_DEPTH} levels deep")


def _refuse_silent_mistakes(path: Path, mapping: yaml.MappingNode, *, nested: bool = False) -> None:
    """YAML keeps the last of two values, and reads a blank as null, which would lift a limit."""
    seen = set()
    for key, value in mapping.value:
        name = _spelling(key.value)
        where = f"{path}: line {key.start_mark.line + 1}: {name}"
        if name in seen:
            raise ConfigError(f"{where}: set twice; remove one")
        seen.add(name)
        if isinstance(value, yaml.MappingNode):
            _refuse_silent_mistakes(path, value, nested=True)
        elif name in SAFEGUARDS and _is_folded(value):
            raise ConfigError(f"{where}: YAML joins these lines into one; put `- ` before each")
        elif value.tag.endswith(":null") and not (value.value or nested or name in _MAY_BE_BLANK):
            raise ConfigError(f"{where}: it is blank; write a value, or null")


def _is_folded(node: yaml.Node) -> bool:
    lines = node.end_mark.line - node.start_mark.line
    if not isinstance(node, yaml.ScalarNode) or len(node.value.split()) < 2:
        return False
    return lines > (2 if node.style in ("|", ">") else 0)


def _spelling(key: object) -> str:
    return str(key).strip().lower().replace("-", "_").replace(" ", "_")


def _respelled(keys: Any) -> Any:
    return {_spelling(key): keys[key] for key in keys} if isinstance(keys, dict) else keys


def _validate(layers: list[_Layer]) -> Policy:
    merged: dict[str, Any] = {}
    for layer in layers:
        for key, value in layer.values.items():
            if key in SAFEGUARDS:
                value = _added(merged.get(key, []), value)
            merged[key] = _over(merged.get(key), value, {"prices": 1, "agents": 2}.get(key, 0))
    with suppress(ValidationError):  # it is reported below
        if TypeAdapter(bool).validate_python(merged["verbatim"]):
            named = {key for layer in layers[1:] for key in layer.values}
            merged |= {key: value for key, value in _VERBATIM_DEFAULTS.items() if key not in named}
    try:
        return Policy.model_validate(merged)
    except ValidationError as error:
        problem = error.errors()[0]
        raise ConfigError(f"{_origin(problem, layers)}: {_explain(problem)}") from None


def _origin(problem: ErrorDetails, layers: list[_Layer]) -> str:
    """The last file or variable that sets the key, and the line on which it does."""
    keys = problem["loc"]
    named = keys[:1] or problem["msg"].replace(":", "").split()
    setters = [layer for layer in reversed(layers) if layer.values.keys() & named]
    if keys and keys[0] in SAFEGUARDS:
        written = repr(problem["input"])
        setters.sort(key=lambda layer: written not in repr(layer.values[str(keys[0])]))
    elif keys[1:]:  # several layers may add to one mapping
        setters.sort(key=lambda layer: -len(_lines(layer.document, keys)))
    source, _, document = setters[0]
    return f"{source}: line {lines[-1]}" if (lines := _lines(document, keys)) else source


def _over(inherited: object, value: object, depth: int) -> object:
    """To that depth, a mapping adds to the one that it inherits."""
    if not (depth and isinstance(inherited, dict) and isinstance(value, dict)):
        return value
    return inherited | {key: _over(inherited.get(key), value[key], depth - 1) for key in value}


def _added(inherited: object, value: object) -> object:
    more = [value] if isinstance(value, str) else value or []
    if not (isinstance(inherited, list) and isinstance(more, list | tuple)):
        return value if isinstance(inherited, list) else inherited  # validation names the mistake
    return inherited + [each for each in more if each not in inherited]


def _lines(node: yaml.Node | None, keys: Sequence[object]) -> list[int]:
    """The line of each of these nested keys, as far as the document has them."""
    for key, value in node.value if keys and isinstance(node, yaml.MappingNode) else ():
        if _spelling(key.value) == _spelling(keys[0]):
            return [key.start_mark.line + 1, *_lines(value, keys[1:])]
    return []


def _explain(problem: ErrorDetails) -> str:
    key = ".".join(map(str, problem["loc"]))
    message = problem["msg"].removeprefix("Value error, ").removeprefix("Input ")
    if not key:
        return message
    if problem["type"] == "extra_forbidden":
        outer, *inner = map(str, problem["loc"])
        known = _NESTED_KEYS[outer] if inner else [*Policy.model_fields, "extends"]
        guess = _guess(str(problem["loc"][-1]), known) or " remove it;"
        listed = f"the keys are {', '.join(known)}" if inner else _WHERE_KEYS_ARE
        return f"{key}: unknown key;{guess} {listed}"
    if problem["type"] in ("dict_type", "model_type"):
        message = "write one `key: value` a line under it, indented"
    elif problem["type"] == "string_pattern_mismatch":
        message = _SHAPES[key]
    elif problem["type"] in ("int_parsing", "float_parsing"):
        message = "write a plain number, with no unit or separator, and a point for decimals"
    return f"{key}: {message} (it is {repr(problem['input'])[:60]})"


def _guess(word: str, known: Iterable[str]) -> str:
    close = difflib.get_close_matches(word, list(known), n=1)
    return f" did you mean {close[0]}?" if close else ""
