import asyncio
import math
import sys
import time

import click

from transcript.act import agent_turn, sending
from transcript.act.control import PaneControl
from transcript.cli import acting, options


@click.command("send")
@click.option("--wait", is_flag=True, help="Wait for that turn to end, and print the reply.")
@click.option("--when-idle", is_flag=True, help="If the agent is working, wait for it first.")
@options.timeout
@options.as_json
@acting.on_a_pane
@click.argument("prompt", required=False)
def command(
    control: PaneControl,
    prompt: str | None,
    wait: bool,
    when_idle: bool,
    timeout: float,
    as_json: bool,
) -> None:
    """Give the idle agent in PANE its next PROMPT, which may also come on standard input.

    \b
    Exit codes: 0    it was submitted; with --wait, the agent has finished its turn
                1    nothing was sent
                3    it was pasted, but was not seen to be submitted
                6    the agent has opened a dialog
                7    the agent has failed or exited
                8    the agent did not start
                9    the turn was interrupted
                10   the agent has stopped, but was not seen to finish
                124  the time ran out
    """
    if prompt is None and sys.stdin.isatty():
        raise click.UsageError("give a PROMPT, or pipe one in")
    if prompt is None or prompt == "-":
        prompt = acting.piped("PROMPT", sending.MAX_PROMPT_BYTES)
    began, timeout = time.monotonic(), timeout or math.inf
    if when_idle:
        earlier = asyncio.run(sending.send_when_idle(control, prompt, timeout))
        timeout -= time.monotonic() - began
    else:
        earlier = asyncio.run(sending.send(control, prompt))
    if wait:
        turn = asyncio.run(agent_turn.turn_after(control, prompt, earlier, timeout))
    else:
        turn = agent_turn.turn(control, "sent")
    acting.report(turn, control.pane.place, as_json=as_json)
