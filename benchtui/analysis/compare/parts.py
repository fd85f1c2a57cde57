"""Where within two runs the change lies: operator by operator, and layer by layer."""

import math
from collections.abc import Collection, Iterator

from benchtui.analysis.compare.sides import MetricChange, changes_of, pair_frames
from benchtui.analysis.statistics.verdicts import DECISIVE, ChangeVerdict, Why
from benchtui.catalog.parts import part_frames, read_parts
from benchtui.frames.frame import Frame
from benchtui.model import PartTable, Run, Table

SMALLEST_SHARE = 0.01
"""A part that moves the whole by less is noise, however much it changed itself."""


def part_changes(
    base: Run, new: Run, threshold: float | None, of_whole: Collection[ChangeVerdict]
) -> Iterator[MetricChange]:
    """`of_whole` holds the verdicts on the runs themselves."""
    before, after = _typical_parts(base), _typical_parts(new)
    for name in (name for name in after if name in before):
        changes = changes_of([pair_frames(before[name], after[name])], threshold)
        total = sum(change.judgement.base for change in changes if math.isfinite(change.judgement.base))
        for change in changes:
            found = change.judgement
            if 0 < abs(found.new - found.base) < SMALLEST_SHARE * total:
                found = found._replace(verdict=ChangeVerdict.NOISE, why=Why.MINOR)
            elif threshold is None and found.verdict in DECISIVE and found.verdict not in of_whole:
                # One interrupt doubles a short layer, and a layer's samples all come from one boot.
                found = found._replace(verdict=ChangeVerdict.UNSURE, why=Why.PART_ALONE)
            yield change._replace(judgement=found, is_part=True)


def _typical_parts(run: Run) -> dict[str, Frame]:
    """Without their parents' labels, since the two runs are paired already."""
    firsts: dict[Table, PartTable] = {}
    for parts in read_parts(run):
        firsts.setdefault(parts.table, parts._replace(parent=None))
    return part_frames([(run, [*firsts.values()])])
