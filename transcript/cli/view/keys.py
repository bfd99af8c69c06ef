"""The view's keys: what each does, and how that is told to the user."""

from rich.text import Text
from textual.binding import Binding

from transcript.watch.rows import PaneRow

_ACTIONS = {
    "down,j": "move(1)",
    "up,k": "move(-1)",
    "pagedown": "page(1)",
    "pageup": "page(-1)",
    "home,g": "end(-1)",
    "end,G": "end(1)",
    "enter": "jump",
    **{key: f"pick('{key}')" for key in "0123456789yn"},
    "a": "type",
    "space": "zoom",
    "slash": "filter",
    "escape": "cancel",
    "question_mark": "help",
    "q": "quit",
    "ctrl+c": "interrupt",
}
# With priority, each key takes effect before the next is routed, however fast they are typed.
BINDINGS = [Binding(keys, action, priority=True) for keys, action in _ACTIONS.items()]

_EXPLAINED = {
    "↑ ↓, k j": "Select a pane; also PgUp, PgDn, Home and End",
    "Enter": "Jump to it",
    "1-9, y n": "Answer its question with that option",
    "a": "Type an answer, or an idle agent's next prompt",
    "Space": "Give it the whole view, or go back",
    "/": "Filter by name, folder, title, state or headline",
    "Esc": "Cancel, clear the filter, or close the popup",
    "q": "Quit",
    "": "",
    "*": "Finished, and you have not been there since",
    "~": "By the rules, since the model gave no verdict",
}


def explained() -> Text:
    lines = (Text.assemble((f"{key:10}", "bold"), what) for key, what in _EXPLAINED.items())
    return Text("\n").join(lines)


def takes_a_prompt(row: PaneRow) -> bool:
    return bool(row["agent"]) and not row["dialog"] and row["activity"] in ("idle", "error")


def hints(row: PaneRow | None) -> Text:
    keys = {"Enter": "jump"}
    if row and takes_a_prompt(row):
        keys["a"] = "prompt"
    elif row and row["dialog"] and not row["dialog"]["obstacle"]:
        numbers = [option["number"] for option in row["dialog"]["options"]]
        keys[f"{numbers[0]}-{numbers[-1]}" if len(numbers) > 1 and all(numbers) else "a"] = "answer"
    keys |= {"Space": "zoom", "/": "filter", "?": "keys", "q": "quit"}
    return Text("  ").join(Text.assemble((key, "bold"), f" {what}") for key, what in keys.items())
