"""A program that shows a dialog twice, and writes down each answer that it gets.

python menu.py STYLE LOG OPTION...

STYLE is words: `numbers` shows them; `confirms` or `moves` is what a digit does; `slow` takes its
time over an answer; `stuck` ignores arrows; `shifts` asks something else at the first arrow.
"""

import os
import sys
import time
import tty
from pathlib import Path

style, log, *options = sys.argv[1:]


def draw(subject, cursor):
    numbers = [f"{n + 1}. " if "numbers" in style else "" for n in range(len(options))]
    rows = [
        f"{'❯' if n == cursor else ' '} {numbers[n]}{option}" for n, option in enumerate(options)
    ]
    lines = [f"Do you want to {subject}?", *rows, "Enter to select · Esc to cancel"]
    os.write(1, ("\x1b[2J\x1b[H" + "\r\n".join(lines)).encode())


def ask(subject):
    cursor = 0
    while True:
        draw(subject, cursor)
        key = os.read(0, 1)
        if key == b"\r":
            return cursor
        if key == b"\x1b":
            step = 1 if os.read(0, 2).endswith(b"B") else -1
            cursor = cursor if "stuck" in style else (cursor + step) % len(options)
            subject = "drop the database" if "shifts" in style else subject
        elif key.isdigit() and ("confirms" in style or "moves" in style):
            cursor = int(key) - 1
            if "confirms" in style:
                draw(subject, cursor)
                return cursor


tty.setraw(0)
for subject in ("deploy", "delete the backups"):
    picked = options[ask(subject)]
    with Path(log).open("a", encoding="utf-8") as file:
        print(f"{subject}: {picked}", file=file)
    time.sleep(2 if "slow" in style else 0)
