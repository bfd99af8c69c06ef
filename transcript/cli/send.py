import asyncio
import math
import sys

import click

from transcript.act import agent_turn, sending
from transcript.act.control import PaneControl
from transcript.cli import acting, options


@click.command("send")
@click.option("--wait", is_flag=True, help="Wait for that turn to end, and print the reply.")
@options.timeout
@options.as_json
@acting.on_a_pane
@click.argument("prompt", required=False)
def command(
    control: PaneControl, prompt: str | None, wait: bool, timeout: float, as_json: bool
) -> None:
    """Give the idle agent in PANE its next PROMPT, which may also come on standard input.

    \b
    Exit codes: 0    it was submitted; with --wait, the turn has ended
                1    nothing was sent
                3    it was pasted, but was not seen to be submitted
                6    the agent has opened a dialog
                7    the agent has failed or exited
                8    the agent did not start
                124  the time ran out
    """
    if prompt is None and sys.stdin.isatty():
        raise click.UsageError("give a PROMPT, or pipe one in")
    if prompt is None or prompt == "-":
        prompt = acting.piped("PROMPT", sending.MAX_PROMPT_BYTES)
    earlier = asyncio.run(sending.send(control, prompt))
    if wait:
        turn = asyncio.run(agent_turn.turn_after(control, prompt, earlier, timeout or math.inf))
    else:
        turn = agent_turn.turn(control, "sent")
    acting.report(turn, control.pane.place, as_json=as_json)
