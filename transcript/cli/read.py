import asyncio
import math

import click

from transcript.act import agent_turn
from transcript.act.control import PaneControl
from transcript.cli import acting, options


@click.command("read")
@click.option(
    "--timeout",
    type=click.FloatRange(0),
    help="Wait so many seconds for an agent that is working; 0 waits for ever.",
)
@options.as_json
@acting.on_a_pane
def command(control: PaneControl, timeout: float | None, as_json: bool) -> None:
    """Print the last reply of the agent in PANE.

    \b
    Exit codes: 0    it has finished its turn
                1    there is no agent there
                6    it has opened a dialog
                7    it has failed
                9    its turn was interrupted
                10   it has stopped, but was not seen to finish
                124  it is still working
    """
    turn = asyncio.run(agent_turn.last_turn(control, 0 if timeout is None else timeout or math.inf))
    acting.report(turn, control.pane.place, as_json=as_json)
