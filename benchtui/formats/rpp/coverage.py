"""Which augmentations exist for a run's backend, which of them ran, and which can get a verdict."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from benchtui.formats.rpp.cases import RANDOM, case_named, existing_cases, introduction
from benchtui.formats.rpp.evidence import RunEvidence
from benchtui.formats.rpp.places import Purpose
from benchtui.model import Check, Column, Grid, Kind, Label, Result, Role, Tier, Verdict

_TIMED = "timed"
_COUNTED = (*map(str, Verdict), _TIMED)
_COLUMNS = (
    Column("case", "Case", Role.INFO, Kind.NUMBER, exact=True),
    Column("augmentation", "Augmentation", Role.IDENTITY, importance=Tier.ALWAYS),
    Column("state", "State", Role.INFO, importance=Tier.LEADING),
    *(Column(name, name.capitalize(), Role.METRIC, Kind.NUMBER, exact=True) for name in _COUNTED),
)


class Coverage:
    def __init__(self, evidence: RunEvidence, checks: Sequence[Check], results: Sequence[Result]) -> None:
        self._evidence = evidence
        seen: Counter[tuple[Label, str]] = Counter([(c.labels["augmentation"], c.verdict) for c in checks])
        seen.update((row.labels["augmentation"], _TIMED) for row in results if "time" in row.metrics)
        suite = evidence.suite
        self._counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for (name, outcome), count in seen.items():
            case = case_named(suite, str(name))
            self._counts[case.augmentation if case else str(name)][outcome] += count
        self.generation = max(evidence.generation, introduction(suite, self._counts))
        existing = existing_cases(suite, evidence.backend, self.generation) if suite else ()
        self._augmentations = dict.fromkeys([*(case.augmentation for case in existing), *self._counts])

    def summary(self) -> str:
        if not self._counts or not self._evidence.suite:
            return ""
        ran = sum(map(_ran, self._counts.values()))
        line = f"{ran} of {len(self._augmentations)} augmentations ran"
        if self._evidence.purpose is not Purpose.QA:
            return line
        judged = {name for name, counts in self._counts.items() if _judged(counts)}
        checkable = (self._augmentations.keys() - RANDOM) | judged
        return f"{line}; {len(checkable)} can get a verdict, {len(judged)} got one"

    def grid(self) -> Grid:
        rows: list[list[Label]] = []
        for name in self._augmentations:
            case, counts = case_named(self._evidence.suite, name), self._counts.get(name, Counter())
            number = case.number if case else None
            rows.append([number, name, self._state(name, counts), *map(counts.get, _COUNTED)])
        return Grid("Coverage", _COLUMNS, rows)

    def _state(self, name: str, counts: dict[str, int]) -> str:
        if _judged(counts):
            return "judged"
        if self._evidence.purpose is Purpose.QA and name in RANDOM:
            return "unchecked: random"
        if _ran(counts):
            return "ran"
        return "skipped" if counts else "not seen"


def _ran(counts: dict[str, int]) -> bool:
    return any(outcome != Verdict.SKIPPED for outcome in counts)


def _judged(counts: dict[str, int]) -> bool:
    return Verdict.PASSED in counts or Verdict.FAILED in counts
