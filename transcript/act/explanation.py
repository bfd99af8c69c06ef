"""Why a live pane is said to be doing what it is: the rules' reading, the model's, and who won."""

from typing import Literal, TypedDict, cast

from transcript.act.control import PaneControl
from transcript.watch.rows import PaneRow, ReadingRow, Status, reading_row


class Explanation(TypedDict):
    """The fields of `explain --json`. Those that a row has too mean the same here."""

    pane: str
    id: str
    place: str
    watched: bool  # if not, the reading was made just now
    activity: str
    headline: str
    report: str | None
    reading: ReadingRow
    model_said: str | None
    winner: Literal["rules", "model", "both"]
    call_at: float | None
    due_for: str | None
    error: str | None
    simulated: bool


def explain(control: PaneControl, status: Status | None) -> Explanation:
    """What the daemon holds of the pane, or else what the rules read on it now."""
    pane, reading = control.pane, control.reading
    alone = Explanation(
        pane=pane.id,
        id=pane.key,
        place=pane.place,
        watched=False,
        activity=reading.activity,
        headline=reading.headline,
        report=reading.screen.report or None,
        reading=reading_row(reading),
        model_said=None,
        winner="rules",
        call_at=None,
        due_for=None,
        error=None,
        simulated=False,
    )
    rows = status["panes"] if status and not status["problem"] else []
    if not (row := next((row for row in rows if row["id"] == pane.key), None)):
        return alone
    shared = {name: value for name, value in row.items() if name in alone and name != "place"}
    return cast(Explanation, {**alone, **shared, "watched": True, "winner": _winner(row)})


def _winner(row: PaneRow) -> Literal["rules", "model", "both"]:
    if row["activity"] != row["reading"]["activity"]:
        return "model"
    return "both" if row["model_said"] == row["activity"] else "rules"
