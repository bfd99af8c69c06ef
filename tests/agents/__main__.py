"""`python -m tests.agents [NAME...]` installs the agents, and runs the scenario on each in turn."""

import shutil
import sys

from tests.agents import sandbox
from tests.agents.catalog import AGENTS

TOOLS = ("tmux", "micromamba", "unshare", "ip")


def main(names):
    if unknown := [name for name in names if name not in AGENTS]:
        sys.exit(f"no agent is called {unknown[0]}; choose from {', '.join(AGENTS)}")
    if missing := [tool for tool in TOOLS if not shutil.which(tool)]:
        sys.exit(f"this needs Linux, with {', '.join(missing)} on the PATH")
    if sandbox.run_isolated("-c", ""):
        sys.exit("a network namespace could not be made, so no agent was run")
    failed = 0
    for name in names:
        AGENTS[name].install()
        print(name, AGENTS[name].version, flush=True)
        failed += bool(sandbox.run_isolated("-m", "tests.agents.scenario", name))
    print(f"{len(names) - failed} passed, {failed} failed")
    return bool(failed)


sys.exit(main(sys.argv[1:] or list(AGENTS)))
