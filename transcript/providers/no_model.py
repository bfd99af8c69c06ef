"""The provider named `rules`: there is no model, so no call is due and nothing is sent."""

from transcript.providers.base import Adapter
from transcript.providers.request import CallError, Failure, Reply, Request
from transcript.providers.settings import ModelSettings


class NoModel(Adapter):
    name = model = "rules"

    def __init__(self, settings: ModelSettings) -> None:
        pass

    def generate(self, request: Request) -> Reply:
        raise CallError(Failure.REJECTED, "there is no model", fix="Name another provider.")
