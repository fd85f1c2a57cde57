"""The Change column. Only the pairs of runs that an update touched are judged again."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from benchtui.analysis.compare.baselines import Baseline, Lineage
from benchtui.analysis.compare.environment import changed_versions, word_versions
from benchtui.analysis.statistics.verdicts import (
    MINIMUM_EFFECT,
    ChangeVerdict,
    Judgement,
    Judgements,
    judge,
    judged_metrics,
)
from benchtui.fields import Aspect, Field
from benchtui.frames.frame import Frame, Ids, Indices, Numbers, Vocabulary
from benchtui.frames.keys import look_up
from benchtui.frames.series import times
from benchtui.marks import MARKS
from benchtui.model import Column, Look, Phrase, Role, Tier, Tone
from benchtui.render import wording
from benchtui.render.cells import value_text, with_unit
from benchtui.render.export import finite
from benchtui.render.reasons import percent, reason
from benchtui.render.shortening import cut_end
from benchtui.text import joined, printable


def _word(change: tuple[str, str, int]) -> Phrase:
    """Narrow, it has a mark for the verdict. A name outlasts its figure, which would pass for the main metric's."""
    metric, figure, verdict = change[0], change[1], str(ChangeVerdict(change[2]))
    mark, tone = MARKS[verdict]
    briefer = (
        joined(" ", metric, figure),
        *(cut_end(metric, room) for room in range(len(metric), 1, -1)),
        "",
    )
    tone = tone if tone in (Tone.GOOD, Tone.BAD) else Tone.DIM
    return Phrase(
        joined(" ", metric, figure, verdict), tone, tuple(joined(" ", form, mark) for form in briefer)
    )


CHANGE = Column("change", "Change", Role.INFO, importance=87, look=Look.CHANGE, wording=_word)
BASE = Column("change.base", "Baseline", Role.INFO, importance=Tier.ON_REQUEST, right_aligned=True)
CHANGED_VERSIONS = Column(
    "change.versions", "Versions that differ", Role.INFO, importance=Tier.ON_REQUEST, look=Look.PROSE
)
# A column that holds only noise gives way to others.
_UNSURE_IMPORTANCE, _QUIET_IMPORTANCE = 66, 55
_BATCH_ROWS = 20_000
_ONE_SIDED = (ChangeVerdict.ABSENT, ChangeVerdict.ADDED, ChangeVerdict.REMOVED)
_KEPT = np.dtype(
    [("code", np.int32), ("gain", float), ("verdict", np.int8), ("metric", np.int16), ("base", float)]
)


class ChangeColumn:
    """Keeps what each point's cell shows. The judgements behind it are made again when they are asked for."""

    def __init__(
        self,
        frame: Frame,
        baseline: Baseline,
        threshold: float | None = None,
        earlier: "ChangeColumn | None" = None,
    ) -> None:
        lineage = self.lineage = Lineage(frame, baseline)
        self._threshold = threshold
        self._signatures: Ids = lineage.signatures()
        self._kept: NDArray[np.void] = np.zeros(len(lineage.points), _KEPT)
        self._vocabulary: Vocabulary = earlier._vocabulary if earlier else Vocabulary(CHANGE)
        at = np.full(len(self._kept), -1)
        if earlier is not None and Field.DIGEST in frame.arrays:
            at = look_up(self._signatures, earlier._signatures)
            self._kept[at >= 0] = earlier._kept[at[at >= 0]]
        for chosen, judged in self.judgements(np.flatnonzero(at < 0)):
            self._keep(chosen, judged)
        self._rows, self._owners = lineage.series.members(lineage.points)
        self._ids = frame.ids[self._rows]
        self.frame = self._with_column(frame, self._rows, self._owners)

    def judgements(self, chosen: Indices) -> Iterator[tuple[Indices, list[Judgements]]]:
        """In batches of whole families, so that memory stays bounded. `chosen` must hold whole families too."""
        families = self.lineage.families
        chosen = chosen[np.argsort(families[chosen], kind="stable")]
        cuts = np.unique(families[chosen].searchsorted(families[chosen][_BATCH_ROWS::_BATCH_ROWS]))
        for batch in filter(len, np.split(chosen, cuts)):
            yield batch, judge([self.lineage.pairs(batch)], self._threshold)[0]

    def carried_to(self, frame: Frame) -> Frame:
        """These verdicts on the rows of a later frame, until its own are in."""
        # Stored rows keep their place until the store is compacted.
        if len(self.frame.ids) <= len(frame.ids) and np.array_equal(frame.ids[self._rows], self._ids):
            return self._with_column(frame, self._rows, self._owners)
        at = look_up(frame.ids[frame.rows], self._ids)
        return self._with_column(frame, frame.rows[at >= 0], self._owners[at[at >= 0]])

    def explain(self, row_id: int, *, briefly: bool = False) -> str:
        """Which run a row is compared with, then a line for each metric. Briefly: the reason for its cell."""
        lineage, frame = self.lineage, self.frame
        if not len(own := self._owners[self._ids == row_id]):
            return ""
        ((family, judged),) = self.judgements(np.flatnonzero(lineage.families == lineage.families[own[0]]))
        judgements = [(found.column, found.at(int(family.searchsorted(own[0])))) for found in judged]
        versions = self._versions(own[0])
        versions = versions and f"{CHANGED_VERSIONS.title}: {versions}."
        if briefly:
            cell = self._kept[own[0]]
            return joined(" ", cell["code"] and reason(judgements[cell["metric"]][1]), versions)
        base = lineage.series.heads[lineage.bases[own]]
        said = [f"Against {frame.text('name', base[0])} ({wording.moment(times(frame, base)[0])}):"]
        unchanged = []
        for column, judgement in judgements:
            if judgement.verdict is ChangeVerdict.SAME and len(said) > 1:
                unchanged.append(column.title)
            elif judgement.verdict not in _ONE_SIDED:
                said.append(_sentence(column, judgement))
        if unchanged:
            said.append(f"Unchanged: {', '.join(unchanged)}.")
        if versions:
            said.append(versions)
        return "\n".join(map(printable, said))

    def with_bases(self, frame: Frame, rows: Indices) -> Frame:
        """For these rows: the figure that each one's change is from, and the versions that differ from then."""
        at = look_up(frame.ids[rows], self._ids)
        rows, pairs = rows[at >= 0], self._owners[at[at >= 0]]
        rows, pairs = (array[self._kept["code"][pairs] > 0] for array in (rows, pairs))
        metrics = judged_metrics(self.frame)
        figures = [value_text(metrics[kept["metric"]], kept["base"]) for kept in self._kept[pairs]]
        return frame.with_texts(BASE, rows, figures).with_texts(
            CHANGED_VERSIONS, rows, [*map(self._versions, pairs)]
        )

    def records(self, rows: Indices) -> list[dict[str, object] | None]:
        """For JSON: each row's baseline and verdicts."""
        lineage = self.lineage
        records: dict[int, dict[str, object]] = {}
        for batch, judged in self.judgements(np.arange(len(lineage.points))):
            runs = self.frame.values(Field.RUN, lineage.series.heads[lineage.bases[batch]])
            for at, (pair, run) in enumerate(zip(batch.tolist(), runs, strict=True)):
                metrics = {
                    each.column.name: {
                        "ratio": finite(found.ratio),
                        "p": finite(found.p),
                        "verdict": str(found.verdict),
                    }
                    for each in judged
                    if (found := each.at(at)).verdict is not ChangeVerdict.ABSENT
                }
                records[pair] = {"run": run, "metrics": metrics}
        owners = np.append(self._owners, -1)[look_up(rows, self._rows)]
        return [*map(records.get, owners.tolist())]

    def _versions(self, pair: int) -> str:
        old, new = self.lineage.series.heads[[self.lineage.bases[pair], self.lineage.points[pair]]]
        return word_versions(changed_versions(self.frame, old, new))

    def _keep(self, chosen: Indices, judged: Sequence[Judgements]) -> None:
        """Each row shows its main metric, unless another is worse, or is better while that one did not change."""
        self._kept["verdict"][chosen] = ChangeVerdict.ABSENT
        if not judged:
            return
        verdicts, gains = (
            np.array([found.verdict for found in judged]),
            np.array([found.gain for found in judged]),
        )
        is_judged = ~np.isnan(gains) | (verdicts == ChangeVerdict.UNSURE)
        is_unknown = (verdicts == ChangeVerdict.NOT_JUDGED) & (np.abs(gains) >= MINIMUM_EFFECT)
        urgency = np.select(
            [verdicts == ChangeVerdict.WORSE, verdicts == ChangeVerdict.BETTER, is_unknown, is_judged],
            [4, 3, 2, 1],
        )
        picks, main = urgency.argmax(axis=0), (urgency > 0).argmax(axis=0)
        for position, found in enumerate(judged):
            own = np.flatnonzero((picks == position) & (urgency[position] > 0))
            columns = (array[own].tolist() for array in (found.base, found.new, found.verdict, main))
            changes = [
                ("" if usual == position else found.column.title, percent(base, new), verdict)
                for base, new, verdict, usual in zip(*columns, strict=True)
            ]
            kept = (
                self._vocabulary.encode(changes),
                rank_of(gains[position, own]),
                found.verdict[own],
                position,
                found.base[own],
            )
            for name, values in zip(_KEPT.names or (), kept, strict=True):
                self._kept[name][chosen[own]] = values

    def _with_column(self, frame: Frame, rows: Indices, owners: Indices) -> Frame:
        kept = self._kept[owners]
        is_worse = kept["verdict"] == ChangeVerdict.WORSE
        decisive = (is_worse | (kept["verdict"] == ChangeVerdict.BETTER)).any()
        quiet = _UNSURE_IMPORTANCE if (kept["verdict"] == ChangeVerdict.UNSURE).any() else _QUIET_IMPORTANCE
        column = CHANGE if decisive else replace(CHANGE, importance=quiet)
        frame = frame.with_codes(column, rows, kept["code"], self._vocabulary, after=frame.main_metric)
        frame = frame.with_numbers(Aspect.RANK.of(CHANGE.name), rows, kept["gain"])
        return frame.with_numbers(Field.WORSE, rows[is_worse], np.ones(1))


def rank_of(gain: ArrayLike) -> Numbers:
    """What a change is sorted by. It is finite, since sorting keeps infinity for blanks."""
    return np.asarray(np.clip(np.asarray(gain), -1e300, 1e300))


def without_changes(frame: Frame) -> Frame:
    """The column, empty, so that filters can name it before the verdicts are in."""
    return frame.with_texts(CHANGE, frame.rows[:0], [], after=frame.main_metric)


def _sentence(column: Column, judgement: Judgement) -> str:
    was = with_unit(column, value_text(column, judgement.base))
    change = "" if math.isnan(judgement.base) else f" {percent(judgement.base, judgement.new)} from {was}"
    return f"{column.title}{change}: {judgement.verdict!s}. {reason(judgement)}"
