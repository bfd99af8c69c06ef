"""The commands of the tutorial, run in one shell, print what it shows."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests.generated_docs import ROOT

MARK = "-- the next command --"


def steps():
    blocks = re.findall(r"```console\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(), re.DOTALL)
    return [step.partition("\n")[::2] for step in re.split(r"(?m)^\$ ", "".join(blocks))[1:]]


def pattern(shown):
    """`...` is any text within a line, and as a line of its own it is any number of lines."""
    lines = (
        r"(?:.*\n)*?" if line == "..." else ".*".join(map(re.escape, line.split("..."))) + r"\n"
        for line in shown.splitlines()
    )
    return "".join(lines)


@pytest.mark.skipif(not shutil.which("tmux"), reason="tmux is not installed")
def test_each_command_prints_what_the_tutorial_shows():
    script = "".join(f"{command}\necho '{MARK}'\n" for command, _ in steps())
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    with tempfile.TemporaryDirectory() as folder:  # pytest's own are too long for a socket
        ran = subprocess.run(
            ["bash", "-e", "-o", "pipefail", "-c", script],
            cwd=folder,
            env=os.environ | {"PATH": path},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        socket = Path(folder, "tutorial/tmux.sock")
        subprocess.run(["tmux", "-S", socket, "kill-server"], capture_output=True)
    assert ran.returncode == 0, ran.stderr
    for (command, shown), printed in zip(steps(), ran.stdout.split(f"{MARK}\n"), strict=False):
        assert re.fullmatch(pattern(shown), printed), f"{command}\n{printed}"
    paced, more_often = map(float, re.findall(r"which is ([\d.]+)%", ran.stdout))
    assert paced < more_often
