"""Each row's verdict against its baseline. Only the pairs of runs that an update touched are judged again."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from benchtui.analysis.compare.baselines import Baseline, BaselinePairs
from benchtui.analysis.compare.environment import changed_versions
from benchtui.analysis.statistics.verdicts import (
    LARGE_LOSS,
    MINIMUM_EFFECT,
    ChangeVerdict,
    Judgement,
    Judgements,
    judge,
    judged_metrics,
)
from benchtui.fields import Field
from benchtui.frames.frame import Frame, Ids, Indices
from benchtui.frames.keys import look_up
from benchtui.model import Label

_BATCH_ROWS = 20_000


_LEADING = np.dtype(
    [
        ("metric", np.int16),
        ("is_main", bool),
        ("verdict", np.int8),
        ("base", float),
        ("new", float),
        ("gain", float),
    ]
)


class Changes:
    """A pair is a point that has a base. Only each pair's leading change is kept; the rest is judged on request."""

    def __init__(
        self,
        frame: Frame,
        baseline: Baseline,
        threshold: float | None = None,
        earlier: "Changes | None" = None,
    ) -> None:
        pairs = self.pairs = BaselinePairs(frame, baseline)
        self.metrics, self._threshold = judged_metrics(frame), threshold
        self._cache_keys: Ids = pairs.cache_keys()
        self.leading: NDArray[np.void] = np.zeros(len(pairs.points), _LEADING)
        """By pair: the change to show. Its `metric` is a position in `metrics`, or -1 if it has none."""
        self.reused_from: Indices = np.full(len(self.leading), -1)
        """By pair: its position in `earlier`, or -1 if it was judged anew."""
        has_same_rules = earlier and (earlier.metrics, earlier._threshold) == (self.metrics, threshold)
        if earlier and has_same_rules and Field.DIGEST in frame.arrays:
            found = self.reused_from = look_up(self._cache_keys, earlier._cache_keys)
            self.leading[found >= 0] = earlier.leading[found[found >= 0]]
        for chosen, judged in self.judgements(np.flatnonzero(self.reused_from < 0)):
            self._keep_leading(chosen, judged)
        self.rows, self.owners = pairs.series.members(pairs.points)
        """The rows that have a base, and the pair of each."""
        self.row_ids = frame.ids[self.rows]

    def judgements(self, chosen: Indices) -> Iterator[tuple[Indices, list[Judgements]]]:
        """In batches of whole families, so that memory stays bounded. `chosen` must hold whole families too."""
        families = self.pairs.families
        chosen = chosen[np.argsort(families[chosen], kind="stable")]
        cuts = np.unique(families[chosen].searchsorted(families[chosen][_BATCH_ROWS::_BATCH_ROWS]))
        for batch in filter(len, np.split(chosen, cuts)):
            yield batch, judge([self.pairs.sides(batch)], self._threshold)[0]

    def judgements_of(self, pair: int) -> list[Judgement]:
        """One for each of `metrics`."""
        families = self.pairs.families
        ((family, judged),) = self.judgements(np.flatnonzero(families == families[pair]))
        return [found.at(int(family.searchsorted(pair))) for found in judged]

    def pairs_of(self, frame: Frame, rows: Indices) -> tuple[Indices, Indices]:
        """Those of these rows that have a base, and their pairs. `frame` may be a later one."""
        found = look_up(frame.ids[rows], self.row_ids)
        return rows[found >= 0], self.owners[found[found >= 0]]

    def base_rows(self, pairs: Indices) -> Indices:
        return self.pairs.series.heads[self.pairs.bases[pairs]]

    def versions(self, pair: int) -> dict[str, tuple[Label, Label]]:
        series, base, point = self.pairs.series, self.pairs.bases[pair], self.pairs.points[pair]
        return changed_versions(series.frame, *series.heads[[base, point]])

    def _keep_leading(self, chosen: Indices, judged: Sequence[Judgements]) -> None:
        """The main metric leads, unless another is or may be worse, or is better while that one did not change."""
        self.leading[chosen] = -1, False, ChangeVerdict.ABSENT, 0, 0, 0
        if not judged:
            return
        verdicts = np.array([each.verdict for each in judged])
        gains = np.array([each.gain for each in judged])
        is_judged = ~np.isnan(gains) | (verdicts == ChangeVerdict.UNSURE)
        is_unknown = (verdicts == ChangeVerdict.NOT_JUDGED) & (np.abs(gains) >= MINIMUM_EFFECT)
        is_better = verdicts == ChangeVerdict.BETTER
        # One metric's gain must not hide what may be another's loss.
        is_loss = (verdicts == ChangeVerdict.UNSURE) & ~(gains > -MINIMUM_EFFECT)
        hides_loss = is_loss & ((gains >= MINIMUM_EFFECT).any(axis=0) | ~(gains > -LARGE_LOSS))
        urgency = np.select(
            [verdicts == ChangeVerdict.WORSE, hides_loss, is_better, is_unknown, is_judged], [5, 4, 3, 2, 1]
        )
        picks, main = urgency.argmax(axis=0), (urgency > 0).argmax(axis=0)
        for position, found in enumerate(judged):
            own = np.flatnonzero((picks == position) & (urgency[position] > 0))
            arrays = picks, main == position, found.verdict, found.base, found.new, gains[position]
            for name, values in zip(_LEADING.names or (), arrays, strict=True):
                self.leading[name][chosen[own]] = values[own]
