"""The first invariant, checked under every test, where requests leave for the provider."""

from collections import defaultdict

from transcript.offline import Offline
from transcript.providers.custom import Custom
from transcript.providers.sdk import SdkAdapter


class ExtensionCheck:
    """A request with history must be an answered request, plus its reply, plus one turn."""

    def __init__(self, monkeypatch):
        self.broken = []
        self._replies = defaultdict(lambda: defaultdict(list))  # by pane, then by request
        for adapter in (SdkAdapter, Custom, Offline):
            monkeypatch.setattr(adapter, "generate", self._checked(adapter.generate))

    def _checked(self, generate):
        def checked(adapter, request):
            self._check(request)
            return self._answered(request, generate(adapter, request))

        return checked

    def _check(self, request):
        # A pane that was answered only in another process has nothing here to be compared with.
        if request.history and (known := self._replies.get(request.pane)):
            *earlier, reply, _ = _sent(request)
            if not any(reply in text for text in known.get(tuple(earlier), ())):
                self.broken.append(request.pane)

    def _answered(self, request, reply):
        if request.pane:
            self._replies[request.pane][_sent(request)].append(reply.text)
        return reply


def _sent(request):
    return request.system, repr(request.schema), *(text for _, text in request.messages())
