"""The entry point: configuration in, panes out."""

import os
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import replace
from typing import Any, Generic, Self, TypeVar, overload
from weakref import WeakSet

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from transcript.config import DEFAULT, load_policy
from transcript.connect import ProviderChoice, connect
from transcript.engine.engine import Engine
from transcript.engine.prompt import Prompt
from transcript.errors import ConfigError
from transcript.offline import Offline
from transcript.pane import fence
from transcript.pane.model_record import ModelRecord
from transcript.pane.pane import Pane
from transcript.pane.result import Model_co, Rules_co
from transcript.pane.schema import ReplySchema
from transcript.pane.shared import Shared
from transcript.policy import Policy
from transcript.prompt_files import shipped_prompt, with_legend
from transcript.providers.sdk import thinking_level
from transcript.providers.settings import VERDICT_TOKENS
from transcript.store import fences, retention
from transcript.store.database import Database, Location
from transcript.threads import off_loop
from transcript.verdict import Verdict

_ID_CHARS = 500
_Store = Location | Database  # one that is open stays the caller's to close
_Source = str | os.PathLike[str] | Policy | None
_Json = dict[str, Any]
_Model = TypeVar("_Model", bound=BaseModel)


class Classifier(Generic[Model_co, Rules_co]):
    """Classifies panes. Bad configuration raises here, and provider trouble never does."""

    @overload
    def __init__(
        self: "Classifier[Verdict]",
        db: _Store = None,
        policy: _Source = None,
        provider: ProviderChoice = None,
        system_prompt: str | None = None,
        schema: None = None,
        *,
        count_tokens: Callable[[str], int] | None = None,
    ) -> None: ...

    @overload
    def __init__(
        self: "Classifier[_Model, _Model]",
        db: _Store = None,
        policy: _Source = None,
        provider: ProviderChoice = None,
        system_prompt: str | None = None,
        *,
        schema: type[_Model],
        from_rules: Callable[[Verdict, _Model | None], _Model],
        activity_of: Callable[[_Model], str | None] | None = None,
        count_tokens: Callable[[str], int] | None = None,
    ) -> None: ...

    @overload
    def __init__(
        self: "Classifier[_Model]",
        db: _Store = None,
        policy: _Source = None,
        provider: ProviderChoice = None,
        system_prompt: str | None = None,
        *,
        schema: type[_Model],
        activity_of: Callable[[_Model], str | None] | None = None,
        count_tokens: Callable[[str], int] | None = None,
    ) -> None: ...

    @overload
    def __init__(
        self: "Classifier[_Json, _Json]",
        db: _Store = None,
        policy: _Source = None,
        provider: ProviderChoice = None,
        system_prompt: str | None = None,
        *,
        schema: Mapping[str, Any] | type[dict[Any, Any]],
        from_rules: Callable[[Verdict, _Json | None], _Json],
        activity_of: Callable[[_Json], str | None] | None = None,
        count_tokens: Callable[[str], int] | None = None,
    ) -> None: ...

    @overload
    def __init__(
        self: "Classifier[_Json]",
        db: _Store = None,
        policy: _Source = None,
        provider: ProviderChoice = None,
        system_prompt: str | None = None,
        *,
        schema: Mapping[str, Any] | type[dict[Any, Any]],
        activity_of: Callable[[_Json], str | None] | None = None,
        count_tokens: Callable[[str], int] | None = None,
    ) -> None: ...

    def __init__(
        self,
        db: _Store = None,
        policy: _Source = None,
        provider: ProviderChoice = None,
        system_prompt: str | None = None,
        schema: Any = None,
        *,
        from_rules: Callable[[Verdict, Any], Any] | None = None,
        activity_of: Callable[[Any], str | None] | None = None,
        count_tokens: Callable[[str], int] | None = None,
    ) -> None:
        replies = ReplySchema(Verdict if schema is None else schema, from_rules, activity_of)
        policy = policy if isinstance(policy, Policy) else load_policy(policy or DEFAULT)
        self.policy = _in_force(policy, provider, replies)
        prompt = _prompt(system_prompt, replies, self.policy, schema_is_named=schema is not None)
        with ExitStack() as stack:
            adapter = connect(
                provider, self.policy, own_task=(system_prompt, schema) != (None, None)
            )
            stack.callback(adapter.close)
            self.provider, self.model = adapter.name, adapter.model
            if from_rules and isinstance(adapter, Offline):
                adapter.translate = self._simulated_reply
            database = db if isinstance(db, Database) else stack.enter_context(Database(db))
            self._engine = engine = Engine(
                database,
                adapter,
                self.policy,
                prompt,
                count_tokens=count_tokens,
                calls_are_rare=self.policy.is_paced,
            )
            own = {"own_prompt": system_prompt is not None, "own_schema": not replies.is_ours}
            record = ModelRecord(engine.recent_calls(), self.policy, **own)
            self._shared = Shared(engine, self.policy, replies, record)
            self._resources = stack.pop_all()
        self._database = database
        self._panes: dict[str, Pane[Model_co, Rules_co]] = {}
        self._released = WeakSet[Pane[Model_co, Rules_co]]()  # a caller may still use them
        self._lock = threading.Lock()

    def _simulated_reply(self, fields: _Json, id: str) -> Any:
        last = answer.value if (answer := self.pane(id)._last_answer()) else None
        return to_jsonable_python(self._shared.schema.from_rules(fields, last), by_alias=True)

    @property
    def cap_tokens(self) -> int:
        """The policy's cap, or less if the model's context window is smaller."""
        return self._engine.cap.cap

    @property
    def idle_s(self) -> float:
        """How long a pane stays warm without a call."""
        return self._engine.idle_s

    def pane(self, id: str) -> Pane[Model_co, Rules_co]:
        """The same object for the same id. It resumes from the database."""
        self._shared.refuse_if_inherited()
        with self._lock:
            if id not in self._panes:
                if not (isinstance(id, str) and id.isprintable() and 0 < len(id) <= _ID_CHARS):
                    raise ConfigError(f"a pane's id must be 1 to {_ID_CHARS} printable characters")
                self._panes[id] = Pane(id, self._shared)
            return self._panes[id]

    def panes(self) -> dict[str, float]:
        """The id of every stored pane, and when it last had a new verdict or note."""
        return self._engine.store.last_calls()

    def stats(self) -> dict[str, Any]:
        """What this classifier has used and spent, with the fields of `transcript stats --json`."""
        return self._engine.ledger.totals()

    def release(self, id: str, *, resumable: bool = False) -> None:
        """Free the memory of a pane that has closed. Its turns and its log stay, to be read.

        tmux uses ids again, so the next pane with this one starts afresh, unless `resumable`.
        """
        self._close_pane(id)
        if not resumable:
            retention.release(self._database, key := self._engine.store.key(id))
            fences.remove(self._database, key)

    def forget(self, id: str) -> bool:
        """Remove a pane's text for good, and never send it again. False if nothing was stored."""
        lines, key = self._close_pane(id), self._engine.store.key(id)
        if any(lines):
            fence.add(self._database, key, lines, self.policy.cleaning)
        return fence.forget(self._database, key, is_fenced=any(lines))

    def drop_forgotten(self) -> list[str]:
        """Drop from memory the open panes that another process has forgotten, and name them."""
        with self._lock:
            panes = list(self._panes.values())
        keys = [opened.transcript.pane for pane in panes if (opened := pane._open)]
        counts = retention.times_forgotten(self._database, keys)
        return [pane.id for pane in panes if pane._was_forgotten(counts)]

    def prune(self) -> int:
        """Remove what is past its retention now, and not within the hour. Returns the epochs.

        What an earlier release stored gets this policy's retention.
        """
        days = self.policy.retention_days
        return retention.prune(self._database, time.time(), days, whole_panes=False).epochs

    def prune_if_due(self, now: float) -> None:
        """Start the hourly pruning that a frame would, for a caller whose panes are all quiet."""
        self._shared.prune_if_due(now)

    def close(self) -> None:
        """Its panes can be resumed. The explicit cache is left to expire, for a restart to use."""
        if self._shared.is_inherited:
            return  # the parent still uses all of it
        self._engine.finish_calls()
        for id in list(self._panes):
            self._close_pane(id)
        self._engine.ledger.close()
        self._resources.close()

    def _close_pane(self, id: str) -> list[str]:
        self._shared.refuse_if_inherited()
        with self._lock:
            if last := self._panes.pop(id, None):
                self._released.add(last)
            panes = [pane for pane in self._released if pane.id == id]
        return [line for pane in panes for line in pane._close()]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await off_loop(self.close)


def _in_force(policy: Policy, provider: ProviderChoice, replies: ReplySchema) -> Policy:
    """The policy with the values that follow from the other arguments."""
    changed: dict[str, object] = {}
    if provider is not None:
        changed["provider"] = provider.lower() if isinstance(provider, str) else None
    is_short = replies.is_ours and not policy.verbatim and thinking_level(policy) is None
    if is_short and policy.max_output_tokens is None:
        changed["max_output_tokens"] = VERDICT_TOKENS
    return policy.model_copy(update=changed)


def _prompt(
    own: str | None, replies: ReplySchema, policy: Policy, *, schema_is_named: bool
) -> Prompt[Any]:
    system = shipped_prompt("classifier") if own is None else own
    system = system if policy.verbatim else with_legend(system)
    prompt = Prompt(system, replies.parse, carries_reply=not replies.is_ours)
    # A verbatim call has only what its caller named, so a prompt alone does not get our schema.
    if not policy.send_schema or (policy.verbatim and own is not None and not schema_is_named):
        return prompt
    return replace(prompt, schema=replies.wire, declared=replies.declared)
