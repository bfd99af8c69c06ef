"""Properties of `step`, over any order of frames, calls, answers and failures."""

from dataclasses import replace
from itertools import groupby

from hypothesis import given
from hypothesis import strategies as st

from tests.screens import NOW
from transcript import CallError, Failure, Frame, Verdict, load_policy
from transcript.engine.transcript import Answer
from transcript.pane.state import PaneState
from transcript.pane.step import Answered, Failed, Requested, Seen, compare, step
from transcript.pane.storage import from_json, to_json
from transcript.rules.reader import read
from transcript.screen.clean import Cleaner

MENU = "Bash command\n  {}\nDo you want to proceed?\n❯ 1. Yes\n  2. No"
# Each screen, its command, and the wait that it shows.
SCREENS = [
    ("compiling the parser", "make", None),
    ("compiling the parser\ncompiling the lexer", "make", None),
    ("built\nme@host:~$", "bash", None),
    ("make: *** [all] Error 2\nme@host:~$", "bash", None),
    (MENU.format("ls"), "claude", "ls"),
    (MENU.format("ls").replace("❯ 1", "  1").replace("  2", "❯ 2"), "claude", "ls"),
    (MENU.format("rm -rf data"), "claude", "rm"),
    ("Restarting in {left}s. Continue? [y/N]", "make", "restart"),
]
POLICIES = st.sampled_from([load_policy("paced", pacing=name) for name in ("none", "full", "lean")])
FRAMES = st.tuples(st.just("frame"), st.sampled_from(SCREENS), st.sampled_from([1, 2, 70]))
ANSWERS = st.tuples(
    st.just("answer"), st.sampled_from(["running", "waiting", "idle", "error"]), st.booleans()
)
AGREEMENTS = st.just(("answer", None, True))
OTHERS = st.sampled_from([("ask",), ("ask",), ("fail",), ("note",)])


def scripts(*moves):
    return st.lists(st.one_of(FRAMES, FRAMES, OTHERS, *moves), max_size=40)


def play(script, policy, state=PaneState()):  # noqa: B008
    """Yields each move that applies, the state before it, the state after it, and its changes."""
    now, in_flight = NOW, None
    for number, move in enumerate(script):
        match move:
            case "frame", (text, command, _), after_s:
                now += after_s
                screen = Cleaner().screen(Frame(text.format(left=int(NOW + 9000 - now)), command))
                reading = read(screen, now, state.reading)
                given_input = Seen(
                    reading, reading.screen, *compare(state, reading, reading.screen, policy)
                )
            case ("ask",) if not in_flight and state.due_now:
                in_flight = state
                continue
            case "answer", activity, wins if in_flight:
                activity = activity or in_flight.reading.activity
                verdict = Verdict(
                    activity=activity, headline=f"Said {number}", events=[f"{number}"]
                )
                answer = Answer(verdict, in_flight.at, 0, 0, 0)
                given_input, in_flight = Answered(in_flight, answer, activity, wins), None
            case ("fail",) if in_flight:
                given_input, in_flight = Failed(in_flight, CallError(Failure.TIMEOUT, "slow")), None
            case ("note",):
                given_input = Requested()
            case _:
                continue
        before, (state, changes) = state, step(state, given_input, policy)
        yield move, given_input, before, state, changes


@given(scripts(ANSWERS), POLICIES)
def test_the_same_inputs_give_the_same_changes_and_leave_the_old_state_alone(script, policy):
    for _, given_input, before, state, changes in play(script, policy):
        stored = to_json(before)
        assert step(before, given_input, policy) == (state, changes)
        assert to_json(before) == stored == to_json(from_json(stored))


@given(scripts(AGREEMENTS), POLICIES)
def test_every_wait_gives_exactly_one_change(script, policy):
    played = list(play(script, policy))
    shown = [move[1][2] for move, *_ in played if move[0] == "frame"]
    waits = [wait for wait, _ in groupby(shown) if wait]
    asked = [change for *_, changes in played for change in changes if change.kind == "question"]
    assert len(asked) == len(waits)
    assert all(
        wait in each.question.prompt.lower() for wait, each in zip(waits, asked, strict=True)
    )


@given(scripts(ANSWERS), POLICIES)
def test_an_answer_that_comes_late_never_replaces_a_newer_reading(script, policy):
    for move, given_input, before, state, changes in play(script, policy):
        if move[0] == "answer" and before.stretch != given_input.about.stretch:
            assert state.reported.activity == before.reading.activity
            assert replace(state.reported, events=()) == replace(before.reported, events=())
            assert state.standing_answer is None
            assert [change.kind for change in changes] == ["words"], "its events are still news"
