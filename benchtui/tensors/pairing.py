"""The diff of two runs: which tensors belong together, and where the candidate first goes wrong."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from benchtui.tensors.difference import Difference, Rule, compare_values
from benchtui.tensors.handles import Recorded, Tensor, TensorError, Values
from benchtui.tensors.naming import Entry, Scope, full_names
from benchtui.tensors.recorded import as_recorded, compare_recorded, nonfinite_in, widest_gap
from benchtui.tensors.statistics import measure
from benchtui.tensors.windows import Progress, ignore_progress

SCRATCH = ("buffer", "workspace")


class PairVerdict(StrEnum):
    MATCH = "match"
    DIVERGED = "diverged"
    ADDED = "added"
    REMOVED = "removed"
    UNCHECKED = "unchecked"


@dataclass(slots=True, eq=False)
class Pair:
    name: str
    golden: Entry | None
    candidate: Entry | None
    verdict: PairVerdict | None = None
    """None until it is judged."""
    difference: Difference = field(default_factory=Difference)
    note: str = ""
    error: float | None = None
    """For plotting: the relative distance, or the widest gap between statistics."""
    statistics_only: bool = False
    nonfinite: str = ""
    """`NaN` or `Inf`, if the candidate holds one."""
    nonfinite_is_new: bool = False
    origin: str = ""
    """For a divergence: `introduced` by its operator, `inherited` from an input, or `untraced`: from no dumped one."""
    unreadable: str | None = None
    """The path of a file that kept it from being judged."""

    @property
    def is_undecoded(self) -> bool:
        """It holds bytes that could not be turned into values."""
        tensors = [entry.tensor for entry in (self.golden, self.candidate) if entry]
        is_left = (
            self.verdict is PairVerdict.UNCHECKED and not self.unreadable and tensors[-1].role not in SCRATCH
        )
        return is_left and any(tensor.values is None and (tensor.stored or tensor.size) for tensor in tensors)

    @property
    def entry(self) -> Entry:
        entry = self.candidate or self.golden
        assert entry is not None
        return entry


def pair_up(golden: Sequence[Entry], candidate: Sequence[Entry]) -> list[Pair]:
    """Both sides are in execution order, and so are the pairs."""
    scope = Scope.of(golden, candidate)
    golden_names, names = full_names(golden, scope), full_names(candidate, scope)
    single_files = all(len({entry.tensor.path for entry in side}) == 1 for side in (golden, candidate))
    if single_files and not {*golden_names} & {*names}:
        golden_names = _renamed_to_pair(golden, golden_names, candidate, names)
    by_name = dict(zip(golden_names, golden, strict=True))
    known = {*names}
    # What only the golden run has stays after the tensor that it followed there.
    followers: defaultdict[str | None, list[Pair]] = defaultdict(list)
    leader = None
    for name, entry in by_name.items():
        if name in known:
            leader = name
        else:
            followers[leader].append(Pair(name, entry, None))
    pairs = [*followers[None]]
    for name, entry in zip(names, candidate, strict=True):
        pairs += [Pair(name, by_name.get(name), entry), *followers.get(name, ())]
    return pairs


def judge(pair: Pair, rule: Rule, progress: Progress = ignore_progress) -> None:
    golden, candidate = (entry.tensor if entry else None for entry in (pair.golden, pair.candidate))
    try:
        if golden is not None and candidate is not None:
            verdict = _judge_both(pair, golden, candidate, rule, progress)
        else:
            verdict = PairVerdict.ADDED if golden is None else PairVerdict.REMOVED
            if candidate is not None and candidate.role not in SCRATCH:
                pair.nonfinite = nonfinite_in(_summary(candidate, progress))
    except TensorError as error:
        verdict, pair.note = PairVerdict.UNCHECKED, str(error)
        pair.unreadable = error.path or pair.entry.tensor.path
    pair.verdict = verdict


def trace_origins(pairs: Sequence[Pair]) -> None:
    """An operator introduced an error if what it was given still matched."""
    by_operator = defaultdict(list)
    for pair in pairs:
        by_operator[pair.entry.operator].append(pair)
    first = first_divergence(pairs)
    for own in by_operator.values():
        given = {pair.verdict for pair in own if pair.entry.tensor.role == "input"}
        for pair in own:
            if pair.verdict is PairVerdict.DIVERGED:
                pair.origin = _origin(pair.entry.tensor.role, given, is_first=pair is first)


def first_divergence(pairs: Sequence[Pair]) -> Pair | None:
    return next((pair for pair in pairs if pair.verdict is PairVerdict.DIVERGED), None)


def first_nonfinite(pairs: Sequence[Pair], kind: str = "") -> Pair | None:
    """Values that the golden run has too, as in a mask, count only if there are no others."""
    found = [pair for pair in pairs if pair.nonfinite and kind in ("", pair.nonfinite)]
    new = [pair for pair in found if pair.nonfinite_is_new or pair.golden is None]
    return next(iter(new or found), None)


def _origin(role: str, inputs: set[PairVerdict | None], *, is_first: bool) -> str:
    if role == "input":
        return "untraced" if is_first else "inherited"
    if PairVerdict.DIVERGED in inputs and role != "parameter":
        return "inherited"
    return "introduced" if inputs == {PairVerdict.MATCH} or (is_first and role) else ""


def _renamed_to_pair(
    golden: Sequence[Entry], own: list[str], candidate: Sequence[Entry], names: list[str]
) -> list[str]:
    """Two files are paired whatever they are called: by slot, and else outputs first."""

    def positions(side: Sequence[Entry]) -> list[int]:
        return sorted(range(len(side)), key=lambda at: side[at].tensor.role != "output")

    by_slot = {entry.tensor.slot: name for entry, name in zip(candidate, names, strict=True)}
    slots = {entry.tensor.slot for entry in golden}
    if len(by_slot) == len(candidate) and len(slots) == len(golden) and slots & by_slot.keys():
        return [by_slot.get(entry.tensor.slot, name) for entry, name in zip(golden, own, strict=True)]
    renamed = {at: names[other] for at, other in zip(positions(golden), positions(candidate), strict=False)}
    return [renamed.get(at, name) for at, name in enumerate(own)]


def _judge_both(pair: Pair, golden: Tensor, candidate: Tensor, rule: Rule, progress: Progress) -> PairVerdict:
    if candidate.role in SCRATCH:
        pair.note = "scratch memory is not compared"
        return PairVerdict.UNCHECKED
    if broken := next((tensor for tensor in (candidate, golden) if tensor.incomplete), None):
        pair.note, pair.unreadable = broken.note, broken.path
        return PairVerdict.UNCHECKED
    if golden.values is not None and candidate.values is not None:
        return _judge_values(pair, golden.values(), candidate.values(), rule, progress)
    return _judge_statistics(pair, golden, candidate, rule, progress)


def _judge_values(
    pair: Pair, golden: Values, candidate: Values, rule: Rule, progress: Progress
) -> PairVerdict:
    found = pair.difference = compare_values(golden, candidate, rule, progress)
    # Nothing is measured where the shapes differ.
    was_measured = found.candidate.count > 0
    pair.note = found.reason
    pair.nonfinite = nonfinite_in(as_recorded(found.candidate if was_measured else measure(candidate)))
    pair.nonfinite_is_new = found.unlike_nonfinite > 0 or not was_measured
    is_beyond_measure = found.reason and pair.nonfinite_is_new
    pair.error = math.inf if is_beyond_measure else found.metrics.get("relative_distance")
    return PairVerdict.DIVERGED if found.reason else PairVerdict.MATCH


def _judge_statistics(
    pair: Pair, golden: Tensor, candidate: Tensor, rule: Rule, progress: Progress
) -> PairVerdict:
    if golden.recorded is not None and candidate.recorded is not None:
        # These are alike in rounding and in what they leave out, as measured ones would not be.
        theirs, ours = golden.recorded, candidate.recorded
    else:
        theirs, ours = _summary(golden, progress), _summary(candidate, progress)
    reason = compare_recorded(theirs, ours, rule.statistics_tolerance)
    if golden.shape != candidate.shape:
        reason = f"the shapes differ: {golden.shape} and {candidate.shape}"
    pair.nonfinite = nonfinite_in(ours)
    pair.nonfinite_is_new = pair.nonfinite != nonfinite_in(theirs)
    if reason is None:
        pair.note = candidate.note or golden.note or "there are no values or statistics to compare"
        return PairVerdict.UNCHECKED
    pair.error, pair.statistics_only = widest_gap(theirs, ours), True
    pair.note = f"on statistics only: {reason}" if reason else "on statistics only"
    return PairVerdict.DIVERGED if reason else PairVerdict.MATCH


def _summary(tensor: Tensor, progress: Progress) -> Recorded:
    if tensor.values is None:
        return tensor.recorded or Recorded()
    return as_recorded(measure(tensor.values(), progress))
