"""A stand-in for a coding agent. It writes down each prompt, and then does as the prompt says.

python agent.py LOG [STYLE]

A prompt's first word may be `slow`, `quick`, `long`, `ask`, `fail`, `quit`, `never`, `work`,
`busy`, `tick`, `hang`, `quote`, `stop` or `odd`.
STYLE `full` uses the alternate screen, and scrolls by PageUp; `deaf` ignores Enter.
"""

import json
import os
import re
import select
import sys
import time
import tty
from pathlib import Path

log, style = Path(sys.argv[1]), " ".join(sys.argv[2:])
COLUMNS, ROWS = os.get_terminal_size()
KEY = re.compile(r"\x1b\[200~.*?\x1b\[201~|\x1b\[[56]~|\x1b\[[A-D]|[^\x1b]", re.DOTALL)
history, pending, scrolled = ["Claude Code v0 (a stand-in)"], "", 0


def draw(*below):
    rows = [*history, "", *below]
    if "full" in style:
        room = ROWS - len(below) - 1
        rows = [*history[: len(history) - scrolled][-room:], "", *below]
    sys.stdout.write("\x1b[H\x1b[2J\x1b[3J" + "\r\n".join(rows))
    sys.stdout.flush()


def box(draft=""):
    first, *rest = draft.split("\n")
    if len(rest) > 5 or len(draft) > COLUMNS - 2:
        first, rest = f"[Pasted text #1 +{len(rest)} lines]", []
    rule = "─" * COLUMNS
    return [rule, f"❯ {first}", *(f"  {line}" for line in rest), rule, "  ? for shortcuts"]


def key():
    global pending
    while not (found := KEY.match(pending)):
        pending += os.read(0, 1 << 20).decode()
    pending = pending[found.end() :]
    return found[0]


def prompt():
    global scrolled
    draft, typed_at = "", 0
    while True:
        draw(*box(draft))
        pressed = key()
        if pressed in ("\x1b[5~", "\x1b[6~"):
            page = ROWS // 2 * (1 if pressed == "\x1b[5~" else -1)
            scrolled = max(0, min(scrolled + page, len(history) - (ROWS - 5)))
        elif pressed != "\r":
            draft, typed_at = draft + re.sub(r"\x1b\[20[01]~", "", pressed), time.time()
        elif time.time() - typed_at < 0.12:
            draft += "\n"
        elif "deaf" not in style:
            return draft


def say(mark, text):
    first, *rest = text.split("\n")
    history.extend(["", f"{mark} {first}", *(f"  {line}" for line in rest)])


def work(seconds):
    for tick in range(int(seconds * 10)):
        draw(f"{'✢✳✶✻'[tick % 4]} Thinking… (esc to interrupt)", *box())
        select.select([], [], [], 0.1)


def ask():
    draw(
        "─" * COLUMNS,
        " Bash command",
        "   rm -r build",
        " Do you want to proceed?",
        " ❯ 1. Yes",
        "   2. No",
    )
    while key() != "\r":
        pass


tty.setraw(0)
sys.stdout.write("\x1b[?2004h" + "\x1b[?1049h" * ("full" in style))
while True:
    text = prompt()
    with log.open("a") as file:
        print(json.dumps(text), file=file)
    say("❯", text[:200])
    word = text.split()[0]
    if word == "slow":  # as OpenCode starts
        sys.stdout.write("\x1b[H\x1b[2J")
        sys.stdout.flush()
        time.sleep(0.1)
    draw(*box())
    select.select([], [], [], {"slow": 1, "never": 600}.get(word, 0))
    work({"quick": 0, "busy": 2, "work": 600}.get(word, 0.3))
    for tick in range(6000 * (word in ("tick", "hang"))):
        still = "✻ Thinking… (esc to interrupt)"
        draw(still if word == "hang" else f"  zorp {tick} blee", *box())
        time.sleep(0.1)
    if word == "quit":
        break
    if word == "ask":
        ask()
    if word == "fail":
        history.append("  ⎿  API Error: 500 Internal server error")
    elif word in ("stop", "odd"):
        say("⏺", "Half of it is done.")
        history.append("  ⎿  Interrupted" if word == "stop" else "⊘ The rest is withheld")
    elif word == "quote":
        say("⏺", "It showed:\n\n⠋ Working... (esc to interrupt)")
    elif word == "long":
        say("⏺", "\n\n".join(f"Paragraph {n}." for n in range(1, 151)))
    else:
        say("⏺", f"I read {len(text.splitlines())} lines.\n\n    indented\n\nShall I go on?")
