"""How `log --digest` prints panes: a paragraph for a person, or one JSON object on each line."""

import time
from collections import Counter
from collections.abc import Collection, Iterator, Sequence

from rich.text import Text

from transcript.change import Change
from transcript.cli.log_lines import span
from transcript.cli.output import COLOURS, console, counts, plain, say, say_json
from transcript.cli.view import words
from transcript.store.database import Database
from transcript.store.timeline_digest import Digest, answer, text, word
from transcript.store.watched import load_names
from transcript.watch.stored_panes import labels

_CHANGES_SHOWN = 4
_LEAST_ROOM = 20
_ENDINGS = {"closed": "closed at", "excluded": "excluded at", "stopped": "not watched since"}


def print_json(digests: Sequence[Digest], database: Database) -> None:
    known = load_names(database)
    for digest in digests:
        name, ending = known.get(digest.pane), digest.ending
        say_json(
            {
                "id": digest.pane,
                "place": name and name.place,
                "window": name and name.window,
                "state": digest.state and _as_json(digest.state),
                "ending": ending and {"at": ending.at, "kind": ending.kind},
                "history": list(map(_as_json, digest.history)),
            }
        )


def _as_json(change: Change) -> dict[str, object]:
    said = {"text": text(change), "options": _options(change), "answer": answer(change)}
    return {"at": change.at, "kind": word(change), **said}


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
        since, ago = ("at", " ago") if state.kind == "finished" else ("since", "")
        when = f" {since} {_clock(state.at)}"
        if digest.pane in watched:
            when += f" ({span(time.time() - state.at)}{ago})"
        style = "" if digest.is_gone else COLOURS.get(word(state), "")
        parts.append(Text.assemble(plain(word(state), style), when))
    if ending := digest.ending:
        parts.append(Text(f"{_ENDINGS[ending.kind]} {_clock(ending.at)}", "dim"))
    return Text("; ").join(parts)


def _history(changes: Sequence[Change], width: int, *, whole: bool) -> Iterator[Text]:
    """The newest first. Unless it is wanted whole, only the last few, each cut to one line."""
    count = len(changes) if whole else _CHANGES_SHOWN
    for change in reversed(changes[-count:]):
        lead = f"  {_clock(change.at)} {_verb(change):8} "
        said, given = plain(text(change)), plain(_arrow(change))
        if not whole:
            said.truncate(max(_LEAST_ROOM, width - len(lead) - given.cell_len), overflow="ellipsis")
        yield Text.assemble((lead, "dim"), said, given)
    if earlier := Counter(map(_verb, changes[:-count])):
        yield Text(f"  Earlier: {counts(earlier)}", "dim")


def _verb(change: Change) -> str:
    return {"waiting": "asked", "error": "failed"}.get(word(change), word(change))


def _words(state: Change) -> str:
    if given := _arrow(state):
        return text(state) + given
    return words.question({"prompt": text(state), "options": _options(state)})


def _arrow(change: Change) -> str:
    return "" if answer(change) is None else f" -> {answer(change)}"


def _options(change: Change) -> list[str]:
    return change.question.options if change.question else []


def _clock(at: float) -> str:
    moment = time.localtime(at)
    return time.strftime("%H:%M" if moment[:3] == time.localtime()[:3] else "%b %d %H:%M", moment)
