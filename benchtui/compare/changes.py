"""The Change column. Only the pairs of runs that an update touched are judged again."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from benchtui.catalog.frame import Frame, Ids, Indices, Numbers, Vocabulary
from benchtui.compare import identity
from benchtui.compare.baselines import Baseline, Lineage
from benchtui.compare.reasons import percent, reason
from benchtui.compare.verdicts import Judgement, Outcome, Verdicts, judge
from benchtui.model import Column, Look, Role
from benchtui.tables import wording
from benchtui.tables.cells import value_text, with_unit
from benchtui.tables.export import finite
from benchtui.text import printable

CHANGE = Column("change", "Change", Role.INFO, importance=87, look=Look.CHANGE)
# A column that holds only noise gives way to others.
_UNSURE_IMPORTANCE, _QUIET_IMPORTANCE = 66, 55
_BATCH_ROWS = 20_000


class Changes:
    """Keeps one text for each row. The verdicts behind it are worked out again when they are asked for."""

    def __init__(
        self,
        frame: Frame,
        baseline: Baseline,
        threshold: float | None = None,
        earlier: "Changes | None" = None,
    ) -> None:
        lineage = self.lineage = Lineage(frame, baseline)
        self._threshold = threshold
        self._signatures: Ids = lineage.signatures()
        size = len(lineage.rows)
        self._codes = np.zeros(size, np.int32)
        self._gains = np.zeros(size)
        self._outcomes = np.zeros(size, np.int8)
        self._vocabulary: Vocabulary = earlier._vocabulary if earlier else Vocabulary()
        stale = np.arange(size)
        if earlier is not None and "_digest" in frame.arrays:
            at = identity.look_up(self._signatures, earlier._signatures)
            kept, stale = at >= 0, np.flatnonzero(at < 0)
            self._codes[kept], self._gains[kept] = earlier._codes[at[kept]], earlier._gains[at[kept]]
            self._outcomes[kept] = earlier._outcomes[at[kept]]
        for chosen, verdicts in self.verdicts(stale):
            self._word(chosen, verdicts)
        self.frame = self._with_column(frame, lineage.rows, np.arange(size))

    def verdicts(self, chosen: Indices) -> Iterator[tuple[Indices, list[Verdicts]]]:
        """In batches of whole families, so that memory stays bounded. `chosen` must hold whole families too."""
        families = self.lineage.families
        chosen = chosen[np.argsort(families[chosen], kind="stable")]
        cuts = np.unique(families[chosen].searchsorted(families[chosen][_BATCH_ROWS::_BATCH_ROWS]))
        for batch in filter(len, np.split(chosen, cuts)):
            yield batch, judge([self.lineage.comparisons(batch)], self._threshold)[0]

    def carried_to(self, frame: Frame) -> Frame:
        """These verdicts on the rows of a later frame, until its own are in."""
        own = self.lineage.frame
        rows = self.lineage.rows
        # Stored rows keep their place until the store is compacted.
        if len(own.ids) <= len(frame.ids) and np.array_equal(frame.ids[rows], own.ids[rows]):
            return self._with_column(frame, rows, np.arange(len(rows)))
        at = identity.look_up(frame.ids[frame.rows], own.ids[rows])
        return self._with_column(frame, frame.rows[at >= 0], at[at >= 0])

    def explain(self, row_id: int) -> str:
        """Which run a row is compared with, then a line for each of its metrics."""
        lineage, frame = self.lineage, self.lineage.frame
        own = np.flatnonzero(frame.ids[lineage.rows] == row_id)
        if not len(own):
            return ""
        ((family, verdicts),) = self.verdicts(np.flatnonzero(lineage.families == lineage.families[own[0]]))
        base = lineage.base_rows[own[0]]
        said = [f"Against {frame.text('name', base)} ({wording.moment(frame.number('started', base) or 0)}):"]
        unchanged = []
        for found in verdicts:
            judgement = found.at(int(family.searchsorted(own[0])))
            if judgement.outcome is Outcome.SAME and len(said) > 1:
                unchanged.append(found.column.title)
            elif judgement.outcome not in (Outcome.ABSENT, Outcome.ADDED, Outcome.REMOVED):
                said.append(_sentence(found.column, judgement))
        if unchanged:
            said.append(f"Unchanged: {', '.join(unchanged)}.")
        return "\n".join(map(printable, said))

    def records(self, rows: Indices) -> list[dict[str, object] | None]:
        """For JSON: each row's baseline and verdicts."""
        lineage = self.lineage
        records: dict[int, dict[str, object]] = {}
        for batch, verdicts in self.verdicts(np.arange(len(lineage.rows))):
            for at, (row, base) in enumerate(
                zip(lineage.rows[batch].tolist(), lineage.base_rows[batch], strict=True)
            ):
                judgements = {found.column.name: found.at(at) for found in verdicts}
                metrics = {
                    name: {"ratio": finite(found.ratio), "p": finite(found.p), "verdict": str(found.outcome)}
                    for name, found in judgements.items()
                    if found.outcome is not Outcome.ABSENT
                }
                records[row] = {"run": lineage.frame.text("run", base), "metrics": metrics}
        return [*map(records.get, rows.tolist())]

    def _word(self, chosen: Indices, verdicts: Sequence[Verdicts]) -> None:
        """Each row shows its main metric, unless another is worse, or is better while that one did not change."""
        self._outcomes[chosen] = Outcome.ABSENT
        if not verdicts:
            return
        outcomes = np.array([found.outcome for found in verdicts])
        gains = np.array([found.gain for found in verdicts])
        is_judged = ~np.isnan(gains) | (outcomes == Outcome.UNSURE)
        urgency = np.select([outcomes == Outcome.WORSE, outcomes == Outcome.BETTER, is_judged], [3, 2, 1], 0)
        picks, main = urgency.argmax(axis=0), (urgency > 0).argmax(axis=0)
        words = {int(outcome): str(outcome) for outcome in Outcome}
        for position, found in enumerate(verdicts):
            own = np.flatnonzero((picks == position) & (urgency[position] > 0))
            columns = (array[own].tolist() for array in (found.base, found.new, found.outcome, main))
            texts = [
                f"{'' if usual == position else found.column.title} {percent(base, new)} {words[outcome]}".strip()
                for base, new, outcome, usual in zip(*columns, strict=True)
            ]
            self._codes[chosen[own]] = self._vocabulary.encode(texts)
            self._gains[chosen[own]] = rank_of(gains[position, own])
            self._outcomes[chosen[own]] = found.outcome[own]

    def _with_column(self, frame: Frame, rows: Indices, own: Indices) -> Frame:
        outcomes = self._outcomes[own]
        decisive = ((outcomes == Outcome.WORSE) | (outcomes == Outcome.BETTER)).any()
        quiet = _UNSURE_IMPORTANCE if (outcomes == Outcome.UNSURE).any() else _QUIET_IMPORTANCE
        column = CHANGE if decisive else replace(CHANGE, importance=quiet)
        frame = frame.with_codes(column, rows, self._codes[own], self._vocabulary, after=_main_metric(frame))
        frame = frame.with_numbers("change.rank", rows, self._gains[own])
        return frame.with_numbers("_worse", rows[outcomes == Outcome.WORSE], np.ones(1))


def rank_of(gain: ArrayLike) -> Numbers:
    """What a change is sorted by. It is finite, since sorting keeps infinity for blanks."""
    return np.asarray(np.clip(np.asarray(gain), -1e300, 1e300))


def without_changes(frame: Frame) -> Frame:
    """The column, empty, so that filters can name it before the verdicts are in."""
    return frame.with_texts(CHANGE, frame.rows[:0], [], after=_main_metric(frame))


def _sentence(column: Column, judgement: Judgement) -> str:
    was = with_unit(column, value_text(column, judgement.base))
    change = "" if math.isnan(judgement.base) else f" {percent(judgement.base, judgement.new)} from {was}"
    return f"{column.title}{change}: {judgement.outcome!s}. {reason(judgement)}"


def _main_metric(frame: Frame) -> str:
    judged = (column for column in frame.metrics if column.better)
    return max(judged, key=lambda column: column.importance, default=CHANGE).name
