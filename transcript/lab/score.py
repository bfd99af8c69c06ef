"""Scoring verdicts: against labels, and against whole-frame calls on the same tick."""

from collections import Counter, defaultdict
from typing import Any

from transcript.lab.fields import Fields
from transcript.lab.recordings import Tick
from transcript.lab.runner import REFUSALS, Step
from transcript.lab.task import NEEDS_ACTIVITY_OF, Task
from transcript.lab.timeliness import Timeliness
from transcript.rules.finding import Grade

NO_VERDICT = "none"  # the rules' fallback is not the candidate's work, and earns it nothing
_DEPTHS = {"1": 1, "2-4": 4, "5-9": 9, "10-19": 19}
_DEEPEST = "20+"
_Kind = tuple[Grade, str, tuple[str, ...]]  # of reading: its grade, activity and evidence


class Score:
    def __init__(self, task: Task, *, rules_label: bool = False) -> None:
        """With `rules_label`, a tick with no label takes the rules' reading, if they are sure."""
        self._task, self._rules_label = task, rules_label
        self._turns = Counter[str]()  # by pane, in its epoch
        self.timeliness, self.fields = Timeliness(), Fields(task.replies())
        self.confusion = defaultdict[str, Counter[str]](Counter)  # by label: what was said
        self.compared, self.agreed = Counter[str](), Counter[str]()  # by depth into the epoch
        self.disagreements: list[dict[str, Any]] = []
        self.fallbacks = self.readings = self.sure_readings = 0
        self.sure_labelled = Counter[bool]()  # by whether the reading was right
        self.by_evidence = defaultdict[_Kind, Counter[bool]](Counter)  # likewise
        self.last_error: str | None = None
        self.unscored: str | None = None  # why the verdicts cannot be scored

    def add(self, step: Step) -> None:
        tick, result = step.tick, step.result
        if result.failure in REFUSALS:  # that says nothing of the model
            return
        said = NO_VERDICT if result.source == "fallback" else self._said(step.activity)
        label = self._label(step) if step.recorded else None
        self.fallbacks += step.recorded and result.source == "fallback"
        self.last_error = result.error or self.last_error
        self.timeliness.add(step, label, said)
        if step.answered:
            self._turns[tick.pane] = 1 if result.reset_reason else self._turns[tick.pane] + 1
        if label:
            self.confusion[label][said] += 1
            self._check(tick, said, "label", label)
        if step.wholes:
            self._compare(step)

    def _compare(self, step: Step) -> None:
        """The model's two answers, even where the rules' verdict stood in the first one's place."""
        self.fields.compare(step)
        if (whole := step.wholes[0]).source == "model":
            said = self._said(step.result.model_activity) if step.answered else NO_VERDICT
            expected = self._said(whole.model_activity)
            turn = self._turns[step.tick.pane]
            depth = next((name for name, most in _DEPTHS.items() if turn <= most), _DEEPEST)
            self.compared[depth] += 1
            self.agreed[depth] += self._check(step.tick, said, "whole frame", expected)

    def _said(self, activity: str | None) -> str:
        if activity is None and not self._task.activity_of:
            self.unscored = NEEDS_ACTIVITY_OF
        return activity or NO_VERDICT

    def _label(self, step: Step) -> str | None:
        """This also scores the rules alone, whatever the candidate said."""
        label, reading = step.tick.label, step.result.reading
        self.readings += 1
        self.sure_readings += reading.sure
        if label:
            right = reading.activity == label
            self.sure_labelled[right] += reading.sure
            self.by_evidence[reading.grade, reading.activity, reading.evidence][right] += 1
        return label or (reading.activity if self._rules_label and reading.sure else None)

    def _check(self, tick: Tick, said: str, against: str, expected: str) -> bool:
        if said != expected:
            where = {"pane": tick.pane, "t": tick.t}
            self.disagreements.append(
                where | {"said": said, "against": against, "expected": expected}
            )
        return said == expected

    def _of_verdicts(self) -> dict[str, Any]:
        right = sum(said[label] for label, said in self.confusion.items())
        labelled = sum(said.total() for said in self.confusion.values())
        waiting = self.confusion.get("waiting", Counter())
        return {
            "labelled_ticks": labelled,
            "accuracy": _ratio(right, labelled),
            "waiting_recall": _ratio(waiting["waiting"], waiting.total()),
            "confusion": self.confusion,
            "agreement": _ratio(self.agreed.total(), self.compared.total()),
            "agreement_by_depth": {
                depth: {"calls": calls, "agreement": self.agreed[depth] / calls}
                for depth in (*_DEPTHS, _DEEPEST)
                if (calls := self.compared[depth])
            },
            "disagreements": self.disagreements,
            **self.timeliness.as_json(),
        }

    def as_json(self) -> dict[str, Any]:
        verdicts = self._of_verdicts()
        return (dict.fromkeys(verdicts) if self.unscored else verdicts) | {
            "unscored": self.unscored,
            **self.fields.as_json(),
            "sure_share": _ratio(self.sure_readings, self.readings),
            "sure_accuracy": _ratio(self.sure_labelled[True], self.sure_labelled.total()),
            "by_evidence": [
                {
                    "grade": grade.name.lower(),
                    "activity": activity,
                    "evidence": list(evidence),
                    "readings": counts.total(),
                    "accuracy": counts[True] / counts.total(),
                }
                for (grade, activity, evidence), counts in sorted(
                    self.by_evidence.items(), key=lambda kind: (-kind[0][0], -kind[1].total())
                )
            ],
            "fallbacks": self.fallbacks,
            "last_error": self.last_error,
        }


def _ratio(part: int, whole: int) -> float | None:
    return part / whole if whole else None
