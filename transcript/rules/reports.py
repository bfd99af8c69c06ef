"""What a program says of itself, weighed against its screen.

No program reports every change: a hook is silent when a dialog is answered, or work is interrupted.
So a report ends once the screen shows harder evidence against it.
"""

from dataclasses import replace
from typing import get_args

from transcript.rules import cues, questions
from transcript.rules.finding import ONLY_ITS_PROMPT, Finding, Grade, Question
from transcript.screen.frame import Screen
from transcript.verdict import Activity


def weigh(report: str, seen: Finding) -> Finding | None:
    """What the pane is doing. None if the report is junk, or what is `seen` has ended it."""
    first, _, words = report.partition(" ")
    activity = first.lower().removesuffix(":")
    if activity not in get_args(Activity) or _ends(activity, seen):
        return None
    if activity == "error" and seen.interrupted:  # a program that catches Ctrl-C may exit with 1
        activity, words = "idle", "Interrupted"
    evidence = ("the program's own report",)
    told = replace(seen, activity=activity, evidence=evidence, grade=Grade.TOLD)
    if seen.activity == activity == "error":
        return replace(told, line=": ".join(filter(None, (words, seen.line.strip()))))
    if words and activity == "waiting" and seen.question and not seen.extent:
        shown = seen.question  # it tells how to answer, and may tell what is asked
        if words in shown.prompt:
            return replace(told, line=shown.prompt)
        asks = shown.options or shown.prompt.endswith(("?", "？", ":"))
        beside = words if asks and shown.prompt not in words else ""
        line = f"{words} · {shown.prompt}" if beside else words
        return replace(told, line=line, question=replace(shown, prompt=line, reported=beside))
    if seen.activity == activity and (seen.question or seen.closing_question):
        return told
    told = replace(told, line=words or seen.line, question=None, extent=None, closing_question="")
    if activity == "waiting":
        return replace(told, question=Question(told.line, kind="menu"), extent=ONLY_ITS_PROMPT)
    # A shell reports `running` for as long as a command lasts, even while that asks a question.
    return replace(told, grade=Grade.GUESSED) if seen.question and activity == "running" else told


def has_moved_on(screen: Screen, before: Screen) -> bool:
    """Whether a program that was waiting has taken its answer, or printed again."""
    if before.reads in ("line", "password", "key") and screen.reads == "nothing":
        return True
    old, new = before.lines, screen.lines
    # An answer that is typed on the empty row adds a line too.
    is_typed = screen.reads == "line" and before.entered and not screen.entered
    is_typed = is_typed and not (new and questions.explicit(cues.live(new), entered=False))
    scrolled = old[:1] != new[:1] and old[-2:-1] != new[-2:-1]
    return not is_typed and (len(new) > len(old) or scrolled)


def _ends(activity: str, seen: Finding) -> bool:
    if seen.grade is Grade.TOLD or (seen.question and seen.grade):
        return not (activity == seen.activity == "waiting")
    if activity in ("running", "waiting") and seen.at_rest:
        return True
    if activity == "waiting":  # a spinner may go on above a dialog that has replaced the box
        return seen.at_work and seen.draft is not None
    return activity != "running" and seen.at_work
