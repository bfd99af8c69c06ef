"""The first invariant, checked under every test."""

from transcript.calls.commit import Committer
from transcript.calls.gateway import Gateway


class ExtensionCheck:
    def __init__(self, monkeypatch):
        self.broken = []
        self._answered = {}  # by pane and database: the last answered request, and its reply
        ask, commit = Gateway.verdict, Committer.commit

        def checked_ask(gateway, plan, *rest):
            self._check(plan)
            return ask(gateway, plan, *rest)

        def recorded_commit(committer, live, plan, answer):
            committed = commit(committer, live, plan, answer)
            database = committer.store._database
            where = id(database) if database.name == ":memory:" else database.name
            self._answered.setdefault(plan.request.pane, {})[where] = [*_sent(plan), answer.text]
            return committed

        monkeypatch.setattr(Gateway, "verdict", checked_ask)
        monkeypatch.setattr(Committer, "commit", recorded_commit)

    def _check(self, plan):
        # A pane that was last answered in another process has nothing here to be compared with.
        known = self._answered.get(plan.request.pane)
        if plan.state == "warm" and known and _sent(plan)[:-1] not in known.values():
            self.broken.append(plan.request.pane)


def _sent(plan):
    request = plan.request
    return [request.system, request.schema, *(text for _, text in request.messages())]
