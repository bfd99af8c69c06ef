"""The entry point: configuration in, panes out."""

import os
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any, Generic, Self, TypeVar, overload
from weakref import WeakSet

from pydantic import BaseModel

from transcript.calls.cache_monitor import CacheMonitor
from transcript.calls.caller import Caller
from transcript.calls.commit import Committer
from transcript.calls.gateway import Gateway
from transcript.calls.io_mode import ASYNC
from transcript.calls.pane_store import PaneStore
from transcript.calls.prompt_cache import PromptCache
from transcript.calls.summaries import Summarizer
from transcript.config import DEFAULT, load_policy
from transcript.connect import ProviderChoice, connect
from transcript.cost.ledger import LedgerWriter
from transcript.engine.cap import TokenCap
from transcript.engine.forecast import UNPRICED
from transcript.engine.hit_rates import HitRates
from transcript.engine.planner import Planner
from transcript.engine.prompt import Prompt
from transcript.errors import ConfigError, StoreError
from transcript.offline import Offline
from transcript.pane.model_record import ModelRecord
from transcript.pane.pane import Pane
from transcript.pane.result import Model_co, Rules_co
from transcript.pane.results import ResultMaker
from transcript.pane.schema import ReplySchema
from transcript.policy import Policy, without_rules
from transcript.prompt_files import shipped_prompt, with_legend
from transcript.store import retention
from transcript.store.database import Database, Location
from transcript.store.ledger import recent_verdicts
from transcript.store.transcripts import Transcripts
from transcript.verdict import Verdict

_ID_CHARS = 500
_CALLS_RECALLED = 2000  # enough to fill the window of every prompt size many times over


_Source = str | os.PathLike[str] | Policy | None
_Json = dict[str, Any]
_Model = TypeVar("_Model", bound=BaseModel)


class Classifier(Generic[Model_co, Rules_co]):
    """Classifies panes. Bad configuration raises here, and provider trouble never does."""

    @overload
    def __init__(
        self: "Classifier[Verdict]",
        db: Location | Database = None,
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
        db: Location | Database = None,
        policy: _Source = None,
        provider: ProviderChoice = None,
        system_prompt: str | None = None,
        *,
        schema: type[_Model],
        from_rules: Callable[[Verdict], _Model] | Callable[[Verdict, _Model | None], _Model],
        activity_of: Callable[[_Model], str | None] | None = None,
        count_tokens: Callable[[str], int] | None = None,
    ) -> None: ...

    @overload
    def __init__(
        self: "Classifier[_Model]",
        db: Location | Database = None,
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
        db: Location | Database = None,
        policy: _Source = None,
        provider: ProviderChoice = None,
        system_prompt: str | None = None,
        *,
        schema: Mapping[str, Any] | type[dict[Any, Any]],
        from_rules: Callable[[Verdict], _Json] | Callable[[Verdict, _Json | None], _Json],
        activity_of: Callable[[_Json], str | None] | None = None,
        count_tokens: Callable[[str], int] | None = None,
    ) -> None: ...

    @overload
    def __init__(
        self: "Classifier[_Json]",
        db: Location | Database = None,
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
        db: Location | Database = None,
        policy: _Source = None,
        provider: ProviderChoice = None,
        system_prompt: str | None = None,
        schema: Any = None,
        *,
        from_rules: Callable[..., Any] | None = None,
        activity_of: Callable[[Any], str | None] | None = None,
        count_tokens: Callable[[str], int] | None = None,
    ) -> None:
        replies = ReplySchema(Verdict if schema is None else schema, from_rules, activity_of)
        self.policy = policy if isinstance(policy, Policy) else load_policy(policy or DEFAULT)
        system = shipped_prompt("classifier") if system_prompt is None else system_prompt
        system = system if self.policy.verbatim else with_legend(system)
        with ExitStack() as stack:
            self._provider = provider = connect(provider, self.policy)
            stack.callback(provider.close)
            self.provider, self.model = provider.name, provider.model
            if from_rules and isinstance(provider, Offline):
                provider.translate = partial(self._simulated_reply, replies)
            self._database = db if isinstance(db, Database) else stack.enter_context(Database(db))
            self._ledger = LedgerWriter(self._database, provider, self.policy)
            stack.callback(self._ledger.close)
            unnamed = schema is None and system_prompt is not None
            prompt = Prompt(system, replies, self.provider, self.model, self.policy, unnamed)
            self._wire(prompt, count_tokens, own_prompt=system_prompt is not None)
            self._resources = stack.pop_all()
        self._panes: dict[str, Pane[Model_co, Rules_co]] = {}
        self._released = WeakSet[Pane[Model_co, Rules_co]]()  # a caller may still use them
        self._lock = threading.Lock()

    def _wire(
        self, prompt: Prompt, count_tokens: Callable[[str], int] | None, *, own_prompt: bool
    ) -> None:
        """Build the parts that all panes share."""
        provider, ledger, idle_s, schema = self._provider, self._ledger, self.idle_s, prompt.schema
        policy = self.policy if schema.rules_can_fill else without_rules(self.policy)
        window = {"context_tokens": policy.context_tokens or provider.context_tokens}
        self._cap = cap = TokenCap(policy.model_copy(update=window), prompt.text, count_tokens)
        self._store = store = Transcripts(self._database)
        recent = recent_verdicts(self._database, provider.name, provider.model, _CALLS_RECALLED)
        record = ModelRecord(recent, policy, own_prompt=own_prompt, own_schema=not schema.is_ours)
        hit_rates = HitRates(policy)
        monitor = CacheMonitor(policy, hit_rates, ledger.rates_at, idle_s)
        monitor.recall(recent)
        cache = PromptCache(provider, prompt.system, self.policy, ledger)
        cache.recall(row.at for row in recent)
        gateway = Gateway(provider, policy, ledger, cache)
        today = ledger.rates_at(time.time())  # planning needs only their ratios
        planner = Planner(
            policy, prompt, cap, hit_rates, today if today and today.input else UNPRICED, idle_s
        )
        pane_store = PaneStore(self._database, store, prompt, policy)
        committer = Committer(pane_store, ledger, monitor, record, cap)
        self._new_pane = partial(
            Pane[Any, Any],
            store=pane_store,
            caller=Caller(planner, gateway, store, ledger, committer),
            results=ResultMaker(policy, schema, provider.model, idle_s, provider.simulated),
            summarizer=Summarizer(gateway, store, ledger, cap, policy),
        )

    def _simulated_reply(self, replies: ReplySchema, fields: _Json, id: str) -> Any:
        answer = pane._holder.state.answer if (pane := self._panes.get(id)) else None
        return replies.json_from_rules(fields, answer.verdict if answer else None)

    @property
    def cap_tokens(self) -> int:
        """The policy's cap, or less if the model's context window is smaller."""
        return self._cap.cap

    @property
    def idle_s(self) -> float:
        """How long a pane stays warm without a call."""
        return self.policy.idle_s or self._provider.cache_lifetime_s

    def pane(self, id: str) -> Pane[Model_co, Rules_co]:
        """The same object for the same id. It resumes from the database."""
        with self._lock:
            if id not in self._panes:
                if not (isinstance(id, str) and id.isprintable() and 0 < len(id) <= _ID_CHARS):
                    raise ConfigError(f"a pane's id must be 1 to {_ID_CHARS} printable characters")
                self._panes[id] = self._new_pane(id)
            return self._panes[id]

    def panes(self) -> dict[str, float]:
        """The id of every stored pane, and when it last had a new verdict or note."""
        return self._store.last_calls()

    def stats(self) -> dict[str, Any]:
        """What this classifier has used and spent, with the fields of `transcript stats --json`."""
        return self._ledger.totals()

    def release(self, id: str) -> None:
        """Free the memory of a pane that has closed. What is stored stays."""
        with self._lock:
            if last := self._panes.pop(id, None):
                self._released.add(last)
            panes = [pane for pane in self._released if pane.id == id]
        for pane in panes:
            pane._release()

    def forget(self, id: str) -> bool:
        """Remove a pane's text for good. False if nothing was stored."""
        self.release(id)
        return retention.forget(self._database, id)

    def drop_forgotten(self) -> list[str]:
        """Drop from memory the open panes that another process has forgotten, and name them."""
        with self._lock:
            panes = dict(self._panes)
        counts = retention.times_forgotten(self._database, panes.keys())
        return [id for id, times in counts.items() if panes[id]._holder.drop_if_forgotten(times)]

    def prune(self) -> int:
        """Remove the closed epochs that are past the policy's retention. Returns how many."""
        days = self.policy.retention_days
        return 0 if days is None else retention.prune(self._database, time.time() - days * 86_400)

    def close(self) -> None:
        """The explicit cache is left to expire, so that a restart can use it."""
        for id in list(self._panes):
            self.release(id)
        self._resources.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._provider.aclose()
        with suppress(StoreError):
            await ASYNC.database(self.close)
