"""The real daemon over a tmux that is only a dict, on a clock of the test's own."""

import asyncio
from dataclasses import replace

from tests.screens import NOW
from transcript.tmux.pane_info import PaneInfo
from transcript.tmux.server import Keyboard, TmuxServer
from transcript.watch.watcher import Watcher

INFO = PaneInfo("%1", "/s", "1.2", "work", "work:0.0", "make", 80, 24, False, 0, 0, False, 0)
POLL_S = 1.5


class FakeTmux(TmuxServer):
    socket, before_cursor = INFO.socket, ""

    def __init__(self):
        self.infos, self.texts = {}, {}
        self.trouble = None  # an error to raise in place of answering
        self.jumps, self.sent, self.options = [], [], {}
        self.on_input = lambda pane, sent: None  # a test's stand-in for the pane's program

    def show(self, text, at, pane="%1", **info):
        self.infos[pane] = replace(self.infos.get(pane, INFO), id=pane, **info)
        if text != self.texts.get(pane):
            self.infos[pane], self.texts[pane] = replace(self.infos[pane], active_at=int(at)), text

    async def panes(self):
        if self.trouble:
            raise self.trouble
        return list(self.infos.values())

    async def capture(self, panes, scrollback, unless=lambda pane: False):
        return {pane.key: self.texts[pane.id] for pane in panes if not unless(pane)}

    async def all_text(self, pane, scrollback):
        return self.texts[pane.id]

    async def screen(self, pane_id):
        return self.texts.get(pane_id, "")

    async def jump(self, pane):
        self.jumps.append(pane.id)
        self.infos = {id: replace(info, looked_at=id == pane.id) for id, info in self.infos.items()}
        return True

    async def keyboard(self, pane):
        return Keyboard(self.before_cursor)

    async def press(self, pane, key):
        await self.type(pane, f"<{key}>")

    async def type(self, pane, text, as_paste=False):
        self.sent.append((pane.id, text))
        self.on_input(pane.id, text)

    async def set_options(self, changes):
        self.options |= {(target, name): value for target, name, value in changes}
        self.options = {where: value for where, value in self.options.items() if value is not None}


class WatchedFake:
    def __init__(self, classifier):
        self.classifier, self.tmux, self.events, self.now = classifier, FakeTmux(), [], NOW
        self.database = classifier._database
        self.watcher = Watcher(
            classifier,
            self.database,
            self.tmux,
            [self.events.append],
            lambda: self.now,
        )

    def poll(self, text=None, **info):
        """Show `text`, and let one poll's work finish. Returns how many verdicts were asked for."""
        if text is not None:
            self.tmux.show(text, self.now + POLL_S, **info)
        before = self.classifier.stats()["calls"]
        asyncio.run(self.apoll())
        return self.classifier.stats()["calls"] - before

    async def apoll(self):
        self.now += POLL_S
        async with asyncio.TaskGroup() as group:
            await self.watcher.poll(group)

    def row(self):
        return self.watcher.status()["panes"][0]
