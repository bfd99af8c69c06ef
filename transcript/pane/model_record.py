"""Whose word counts when the model and the rules disagree: that of the one with the better record.

Every call on a sure reading is a free exam of the model, and the ledger keeps the results.
"""

from collections import deque
from collections.abc import Iterable
from dataclasses import replace
from math import sqrt

from transcript.log import log
from transcript.pane.settings import PaneSettings
from transcript.rules.finding import Grade
from transcript.rules.reader import Reading
from transcript.store.ledger_row import LedgerRow
from transcript.verdict import STOPPED

_EXAMS_KEPT = 200
# Sure rules are wrong once in 100. A model that is wrong less often disagrees less than twice.
_BETTER_THAN_SURE = 0.98
_AS_GOOD_AS_A_GUESS = 0.95  # about how often the rules' guesses are right
POOR_SHARE, FEWEST_EXAMS = 0.8, 10
_POOR_MODEL = (
    "the model often disagrees with rules that are sure, so its verdicts are poor; see"
    " `transcript stats --disagreements`, and try another model with `transcript eval`"
)


class ModelRecord:
    """One model's record, which all panes share."""

    def __init__(
        self,
        rows: Iterable[LedgerRow],
        settings: PaneSettings,
        *,
        own_prompt: bool,
        own_schema: bool,
    ) -> None:
        self._own_prompt = own_prompt
        # With a prompt and a schema of the caller's, the activities mean what the caller says.
        self._is_examined = not (own_prompt and own_schema)
        self._goes_by_record = settings.second_look
        examined = (row for row in rows if row.rules_activity)
        self._agreed = deque(map(_agrees, examined), maxlen=_EXAMS_KEPT)
        self._warned = False

    def wins(self, reading: Reading, activity: str | None) -> bool:
        """Whether the model's `activity` counts, if it differs from that of the reading."""
        if not self._is_examined:
            return True
        if not self._goes_by_record:
            return reading.grade is not Grade.TOLD
        grade, exams = reading.grade, tuple(self._agreed)
        if self._differs_by_definition(reading, activity):
            grade = Grade.GUESSED
        elif reading.at_rest and activity not in STOPPED:
            grade = max(grade, Grade.RECOGNISED)
        share = _proven_share(sum(exams), len(exams))
        if grade is Grade.GUESSED:
            return all(exams) or share >= _AS_GOOD_AS_A_GUESS
        return grade is Grade.RECOGNISED and share > _BETTER_THAN_SURE

    def with_exam(self, row: LedgerRow, reading: Reading, activity: str | None) -> LedgerRow:
        is_fair = self._is_examined and not self._differs_by_definition(reading, activity)
        if activity and reading.sure and is_fair:
            return replace(row, rules_activity=reading.activity, model_activity=activity)
        return row

    def add(self, row: LedgerRow) -> None:
        if row.rules_activity:
            self._agreed.append(_agrees(row))
        exams = tuple(self._agreed)
        is_poor = len(exams) >= FEWEST_EXAMS and sum(exams) < POOR_SHARE * len(exams)
        if is_poor and not (self._warned or row.simulated):
            self._warned = True
            log.warning(_POOR_MODEL, model=row.model)

    def _differs_by_definition(self, reading: Reading, activity: str | None) -> bool:
        """A caller's prompt may count a question in prose as a wait, where the rules do not."""
        return self._own_prompt and activity == "waiting" and bool(reading.closing_question)


def _proven_share(right: int, exams: int) -> float:
    """Less one standard error (Wilson's bound), so that a short lucky run proves nothing."""
    return (right + 0.5 - sqrt(right * (exams - right) / max(1, exams) + 0.25)) / (exams + 1)


def _agrees(row: LedgerRow) -> bool:
    return row.rules_activity == row.model_activity
