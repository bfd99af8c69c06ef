"""The names by which a user may call a pane. Every command goes by these."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from socket import gethostname

from transcript.errors import ConfigError
from transcript.tmux.pane_info import PaneInfo

_KEY = re.compile(r"(?P<host>[^:]+):(?P<socket>.+):(?P<short>\d+\.\d+:(?P<tmux_id>%\d+))")
_TMUX_ID = re.compile(r"%\d+")
_SPINNER = re.compile(r"^\W+ ")  # agents put one before the title
_MOST_LISTED = 12


class NoSuchPaneError(ConfigError):
    """No pane has that name."""


@dataclass(frozen=True, slots=True)
class NamedPane:
    id: str  # as it is stored
    places: tuple[str, ...] = ()  # one for each session that its window is in
    window: str = ""
    title: str = ""  # known only while it is open

    @property
    def server(self) -> tuple[str, str] | None:
        """The host and socket, for a pane of tmux's."""
        key = _KEY.fullmatch(self.id)
        return (key["host"], key["socket"]) if key else None

    @property
    def short_id(self) -> str:
        """Without the host and socket."""
        key = _KEY.fullmatch(self.id)
        return key["short"] if key else self.id

    @property
    def label(self) -> str:
        """Such as `api:1.0 (editor)`."""
        place = self.places[0] if self.places else self.short_id
        return f"{place} ({self.window})" if self.window else place

    def is_called(self, name: str) -> bool:
        names = {self.id, f"={self.id}", self.window}
        if not _TMUX_ID.fullmatch(name):  # any program can set a title
            names |= {self.title, _SPINNER.sub("", self.title)}
        for place in self.places:
            names |= {place, place.rpartition(".")[0], f"{place.rpartition(':')[0]}:{self.window}"}
        return bool(name) and (name in names or self.id.endswith(f":{name}"))


def named(listed: Iterable[PaneInfo]) -> list[NamedPane]:
    """Each pane once, though tmux lists it for every grouped or linked session."""
    panes: dict[str, NamedPane] = {}
    for info in listed:
        pane = panes.get(info.key, NamedPane(info.key, (), info.window_name, info.title or ""))
        panes[info.key] = replace(pane, places=(*pane.places, info.place))
    return list(panes.values())


def at_socket(ids: Iterable[str], path: str, listed: Iterable[str] = ()) -> set[str]:
    """The ids of this host's panes at that socket, whichever server had it. `listed` are open."""
    servers = {key.rpartition(":")[0] for key in listed}

    def is_there(id: str) -> bool:
        host, spelled = NamedPane(id).server or ("", "")
        # A relative path may have been another socket's, from another folder.
        same_socket = spelled.startswith("/") and os.path.realpath(spelled) == path
        return id.rpartition(":")[0] in servers or (host == gethostname() and same_socket)

    return set(filter(is_there, ids))


def open_pane(name: str, listed: Iterable[PaneInfo]) -> str:
    """The key of the one listed pane that has this name."""
    panes = named(listed)
    if found := [pane for pane in panes if pane.is_called(name)]:
        return only(name, found, panes)
    raise NoSuchPaneError(f"no pane {name!r} is open; there are {choices(panes, panes)}")


def only(name: str, found: Sequence[NamedPane], among: Sequence[NamedPane]) -> str:
    if len(found) > 1:
        raise ConfigError(f"{name!r} is ambiguous; name one of {choices(found, among)}")
    return found[0].id


def choices(panes: Sequence[NamedPane], among: Sequence[NamedPane]) -> str:
    """For a message: each pane by a name that no other has."""
    listed = [_choice(pane, among) for pane in panes[:_MOST_LISTED]]
    more = f", and {len(panes) - len(listed)} more" if len(panes) > len(listed) else ""
    return ", ".join(listed) + more


def _choice(pane: NamedPane, among: Sequence[NamedPane]) -> str:
    names = [pane.id.rpartition(":")[2], pane.short_id, pane.id] if pane.server else [pane.id]
    own = (name for name in names if sum(other.is_called(name) for other in among) == 1)
    name = next(own, f"={pane.id}")
    return f"{name} at {pane.label}" if pane.places else name
