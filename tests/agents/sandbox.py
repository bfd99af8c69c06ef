"""Where an agent runs: a private tmux and a scratch home, with no network but loopback."""

import shlex
import socket
import subprocess
import sys
import tempfile
from pathlib import Path
from string import Template

from tests.agents.catalog import PATH

_ROOT = Path(__file__).resolve().parents[2]
# With a PID namespace too, whatever an agent leaves running ends with the run.
_UNSHARE = ["unshare", "--map-root-user", "--net", "--pid", "--mount-proc", "--kill-child"]


def run_isolated(*arguments):
    """Run Python in new namespaces, with a cleared environment. Returns its exit code."""
    with tempfile.TemporaryDirectory() as home:
        environment = {
            "HOME": home,
            "TMPDIR": home,
            "PATH": PATH,
            "LANG": "C.UTF-8",
            "SHELL": "/bin/bash",
            "PYTHONPATH": str(_ROOT),
        }
        shell = ["sh", "-c", 'ip link set lo up && "$@"', "sh"]
        command = [*_UNSHARE, *shell, sys.executable, *arguments]
        return subprocess.run(command, env=environment, cwd=home).returncode


def require_isolation():
    """Outside `run_isolated`, a run would overwrite the user's own settings for the agent."""
    interfaces = [name for _, name in socket.if_nameindex()]
    if interfaces != ["lo"] or Path.home() != Path(tempfile.gettempdir()):
        sys.exit("an agent needs a scratch home and no network but loopback: use `make agents`")


def start(agent, tmux, model, work):
    """Start the agent from a shell in a new pane, and return the pane's id."""

    def filled(text):
        return Template(text).substitute(URL=model.url, WORK=work)

    work.mkdir()
    for name, text in agent.files.items():
        path = Path.home() / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(filled(text))
    settings = [f"{name}={filled(value)}" for name, value in agent.environment.items()]
    launcher = Path.home() / "start"
    launcher.write_text(shlex.join(["exec", "env", *settings, str(agent.executable)]))
    pane = tmux.open(session=agent.name)
    tmux("resize-window", "-t", pane, "-x", "100", "-y", "36")
    tmux("select-pane", "-t", pane, "-T", "host")  # in place of the machine's name
    tmux.type(pane, f"cd ~/{work.name}; clear; sh ~/start")
    return pane
