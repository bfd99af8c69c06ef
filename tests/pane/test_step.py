"""Properties of `step`, over any order of frames, calls, answers, failures and forgetting."""

from dataclasses import replace
from itertools import groupby

from hypothesis import given
from hypothesis import strategies as st

from tests.screens import NOW
from transcript import CallError, Failure, Frame, Verdict, load_policy
from transcript.pane import pacing
from transcript.pane.state import PaneState, from_stored, to_stored
from transcript.pane.step import Answered, CallBegun, Failed, Forgotten, Requested, Seen, step
from transcript.policy import Reason
from transcript.rules.reader import read
from transcript.screen.clean import Cleaner
from transcript.screen.difference import Difference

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
POLICIES = st.sampled_from(
    [load_policy("paced", pacing=name) for name in ("none", "throttle", "full", "lean")]
)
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
                given_input = Seen(reading, reading.screen, 10_000)
            case ("ask",) if not in_flight and (reason := pacing.due_now(state, policy)):
                given_input = CallBegun()
            case "answer", activity, wins if in_flight:
                activity = activity or in_flight.reading.activity
                verdict = Verdict(
                    activity=activity, headline=f"Said {number}", events=[f"{number}"]
                )
                given_input, in_flight = Answered(in_flight, reason, verdict, activity, wins), None
            case ("fail",) if in_flight:
                given_input, in_flight = Failed(in_flight, CallError(Failure.TIMEOUT, "slow")), None
            case ("note",):
                given_input = Requested()
            case ("forget",):
                given_input = Forgotten(state.times_forgotten + 1)
            case _:
                continue
        before, (state, changes) = state, step(state, given_input, policy)
        in_flight = state if isinstance(given_input, CallBegun) else in_flight
        yield move, given_input, before, state, changes


@given(scripts(ANSWERS, st.just(("forget",))), POLICIES)
def test_the_same_inputs_give_the_same_changes_and_leave_the_old_state_alone(script, policy):
    for _, given_input, before, state, changes in play(script, policy):
        stored = to_stored(before)
        assert step(before, given_input, policy) == (state, changes)
        assert to_stored(before) == stored == to_stored(from_stored(stored))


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


@given(scripts(ANSWERS), st.one_of(ANSWERS, st.just(("fail",))), POLICIES)
def test_nothing_survives_a_forget_not_even_a_call_in_flight(script, outcome, policy):
    moves = [*script, ("note",), ("ask",), ("forget",), outcome]
    *_, (_, _, _, state, changes) = play(moves, policy)
    assert state == PaneState(times_forgotten=1)
    assert [(change.headline, change.events) for change in changes] in ([], [("", ())])


@given(scripts(ANSWERS), POLICIES)
def test_an_answer_that_comes_late_never_replaces_a_newer_reading(script, policy):
    for move, given_input, before, state, changes in play(script, policy):
        if move[0] == "answer" and before.stretch != given_input.about.stretch:
            assert state.reported.activity == before.reading.activity
            assert replace(state.reported, events=()) == replace(before.reported, events=())
            assert state.standing_answer is None
            assert [change.kind for change in changes] == ["words"], "its events are still news"


@given(scripts(ANSWERS), POLICIES)
def test_a_line_stays_unsent_until_a_call_that_had_it_is_answered(script, policy):
    owed, sent = set(), set()
    for move, given_input, _, state, _ in play(script, policy):
        if move[0] == "frame" and state.difference is Difference.WORDS:
            owed |= set(state.screen.lines)
        if move[0] == "answer":
            sent |= {*given_input.about.screen.lines, *given_input.about.vanished_lines}
        assert owed - sent <= set(state.unsent.lines)


def test_the_table_has_one_row_for_each_reason_in_their_order():
    assert [row.reason for row in pacing.TABLE] == list(Reason)
