import pytest
from transitions import MachineError

from transcript.core.machine import Event, ResetReason, State, step


@pytest.mark.parametrize("state", State)
def test_an_answer_always_leaves_a_pane_warm(state):
    assert step(state, Event.ANSWER) is State.WARM


@pytest.mark.parametrize("event", [Event.EXTEND, Event.EXPIRE, Event.COMPACT])
def test_nothing_but_an_answer_ends_compacting(event):
    with pytest.raises(MachineError):
        step(State.COMPACTING, event)
    assert step(State.COMPACTING, Event.ANSWER) is State.WARM


def test_deliberate_resets_compact_and_the_others_go_cold():
    deliberate = {r for r in ResetReason if step(State.WARM, r.event) is State.COMPACTING}
    assert deliberate == {"cap", "cost", "repetition", "failures", "manual"}
