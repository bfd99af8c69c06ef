"""How `log --digest` prints panes: a paragraph for a person, or one JSON object on each line."""

import time
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import asdict

from rich.text import Text

from transcript.cli.log_lines import span
from transcript.cli.output import COLOURS, console, counts, plain, say, say_json
from transcript.cli.view import words
from transcript.store import names
from transcript.store.database import Database
from transcript.store.timeline_digest import Digest, Item
from transcript.watch.stored_panes import labels

_ITEMS_SHOWN = 4
_LEAST_ROOM = 20
_STYLES = COLOURS | {"finished": "bold cyan"}
_ENDINGS = {"closed": "closed at", "excluded": "excluded at", "stopped": "not watched since"}


def print_json(digests: Sequence[Digest], database: Database) -> None:
    known = names.load(database)
    for digest in digests:
        name, ending = known.get(digest.pane), digest.ending
        say_json(
            {
                "id": digest.pane,
                "place": name and name.place,
                "window": name and name.window,
                "state": digest.state and asdict(digest.state),
                "ending": ending and {"at": ending.at, "kind": ending.kind},
                "history": list(map(asdict, digest.history)),
            }
        )


def print_paragraphs(
    digests: Sequence[Digest], database: Database, watched: Collection[str], *, whole: bool
) -> None:
    called, width = labels(database, (digest.pane for digest in digests)), console().width
    lines: list[Text] = []
    for digest in digests:
        lines.append(plain(called[digest.pane], "bold") + "  " + _standing(digest, watched))
        if digest.state:
            wrapped = words.wrapped(_words(digest.state), width - 2)
            lines += (Text("  ") + line for line in wrapped if line)
        lines += _history(digest.history, width, whole=whole)
        lines.append(Text())
    if lines:
        say(Text("\n").join(lines[:-1]))


def _standing(digest: Digest, watched: Collection[str]) -> Text:
    parts = []
    if state := digest.state:
        word, ago = ("at", " ago") if state.kind == "finished" else ("since", "")
        when = f" {word} {_clock(state.at)}"
        if digest.pane in watched:
            when += f" ({span(time.time() - state.at)}{ago})"
        style = "" if digest.is_gone else _STYLES.get(state.kind, "")
        parts.append(Text.assemble(plain(state.kind, style), when))
    if ending := digest.ending:
        parts.append(Text(f"{_ENDINGS[ending.kind]} {_clock(ending.at)}", "dim"))
    return Text("; ").join(parts)


def _history(items: Sequence[Item], width: int, *, whole: bool) -> Iterator[Text]:
    """The newest first. Unless it is wanted whole, only the last few, each cut to one line."""
    count = len(items) if whole else _ITEMS_SHOWN
    for item in reversed(items[-count:]):
        lead = f"  {_clock(item.at)} {_verb(item):8} "
        answer = plain("" if item.answer is None else f" -> {item.answer}")
        text = plain(item.text)
        if not whole:
            room = max(_LEAST_ROOM, width - len(lead) - answer.cell_len)
            text.truncate(room, overflow="ellipsis")
        yield Text.assemble((lead, "dim"), text, answer)
    if earlier := Counter(map(_verb, items[:-count])):
        yield Text(f"  Earlier: {counts(earlier)}", "dim")


def _verb(item: Item) -> str:
    return {"waiting": "asked", "error": "failed"}.get(item.kind, item.kind)


def _words(state: Item) -> str:
    if state.answer is not None:
        return f"{state.text} -> {state.answer}"
    return words.question({"prompt": state.text, "options": list(state.options)})


def _clock(at: float) -> str:
    moment = time.localtime(at)
    return time.strftime("%H:%M" if moment[:3] == time.localtime()[:3] else "%b %d %H:%M", moment)
