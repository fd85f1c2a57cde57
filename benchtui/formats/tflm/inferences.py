"""Joins a boot's events, summaries and totals into inferences, so that each is counted once."""

from __future__ import annotations

from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial

from benchtui.formats.tflm.printouts import NEVER_ENDED, WRAP

MAX_EVENTS = 4096
"""The profiler holds no more, so no single printout is longer."""
_MAX_FRAGMENTS = 64

EVENT_LINES, EVENT_CSV, SUMMARY = 1, 2, 4
"""The bits of `Inference.views`. They are plain numbers, since `IntFlag` is slow."""

Tagged = tuple[str, int]


@dataclass(slots=True)
class Inference:
    """One inference, or the total of several. Only a boot's last one is ever changed in place."""

    line: int
    views: int = 0
    """Bit mask of the printouts that described it."""
    tags: list[str] = field(default_factory=list)
    ticks: array[int] = field(default_factory=partial(array, "q"))
    reprinted: int = 0
    """How many of the first events belong to earlier inferences."""
    summary: tuple[Tagged, ...] = ()
    printed_total: int | None = None
    case: str | None = None
    """The name of the benchmark's total that it is, such as `NoPersonData`."""
    iterations: int = 1
    input_crcs: tuple[int, ...] = ()
    output_crcs: tuple[int, ...] = ()
    decompression: tuple[Tagged, ...] = ()
    lost_events: bool = False
    overflowed: bool = False
    """It was split off a stream of events with no separators, at the profiler's limit."""
    settled: bool = False
    """Its events are complete, and `settle` has run on it."""

    def copy(self) -> Inference:
        return replace(self, tags=[*self.tags], ticks=self.ticks[:])

    @property
    def own_tags(self) -> list[str]:
        return self.tags[self.reprinted :]

    @property
    def own_ticks(self) -> array[int]:
        return self.ticks[self.reprinted :]

    def own_events(self) -> Iterator[Tagged]:
        return zip(self.own_tags, self.own_ticks, strict=True)

    @property
    def adds_up(self) -> bool:
        return self.printed_total is not None and (sum(self.ticks) - self.printed_total) % WRAP == 0

    @property
    def is_bare(self) -> bool:
        """Only event lines, with no marker for where the inference begins or ends."""
        return self.views == EVENT_LINES and self.case is None and not self.input_crcs


def ticks_by_tag(events: Iterable[Tagged]) -> dict[str, int]:
    """Events that never ended are left out."""
    sums: dict[str, int] = {}
    for tag, ticks in events:
        if ticks != NEVER_ENDED:
            sums[tag] = sums.get(tag, 0) + ticks
    return sums


def crc_text(crcs: Sequence[int]) -> str | None:
    return " ".join(f"0x{crc:08X}" for crc in crcs) or None


def continues(inferences: list[Inference], tag: str) -> bool:
    """Whether an event after an unrelated line continues the last inference, judging by the one before."""
    if len(inferences) < 2:
        return False
    usual, tags = inferences[-2].tags, inferences[-1].tags
    count = len(tags)
    if count >= len(usual) or usual[count] != tag or usual[:count] != tags:
        return False
    return not _are_repeated_inferences(tags, usual[count : 2 * count])


def settle(inferences: list[Inference]) -> None:
    """Once the last inference is complete, merges duplicates and fragments among it and those before it."""
    if not inferences or inferences[-1].settled or not inferences[-1].tags:
        return
    last = inferences[-1]
    last.settled = True
    if len(inferences) > 1 and last.case is None and not last.input_crcs:
        _merge_views(inferences)
        _find_reprints(inferences)
        _join_split_inference(inferences)
    inferences[-1].tags = _shared(tuple(inferences[-1].tags))


def close_summary(inferences: list[Inference], total: int) -> None:
    """Uses the footer's total to join earlier fragments to the inference, or drop a cut first line."""
    last = inferences[-1]
    last.printed_total = total
    if not last.tags or last.adds_up:
        return
    ticks = sum(last.ticks)
    for count, earlier in enumerate(reversed(inferences[-_MAX_FRAGMENTS:-1]), 2):
        if not earlier.is_bare or (earlier.tags == last.tags and len(last.tags) > 1):
            break
        ticks += sum(earlier.ticks)
        if (ticks - total) % WRAP == 0:
            inferences[-count:] = [_joined(inferences[-count:])]
            return
    first, known = last.tags[0], [tag for tag, _ in last.summary]
    if first not in known and any(tag.endswith(first) for tag in known):
        last.tags, last.ticks = last.tags[1:], last.ticks[1:]


@lru_cache(maxsize=64)
def _shared(tags: tuple[str, ...]) -> list[str]:
    """Interns the list, to save memory. Nothing is added to a settled inference."""
    return [*tags]


def _merge_views(inferences: list[Inference]) -> None:
    """Merges the last inference with those before it that are other printouts of the same events."""
    last = inferences[-1]
    view, unmatched = last.views, len(last.tags)
    while len(inferences) > 1 and not inferences[-2].views & view:
        earlier = inferences[-2]
        if unmatched < len(last.tags) and len(earlier.tags) > unmatched:
            return
        if not _same_events(earlier, last):
            return
        fuller = last if len(last.tags) > len(earlier.tags) else earlier
        last = replace(earlier, views=earlier.views | last.views, tags=fuller.tags, ticks=fuller.ticks)
        last.settled, last.lost_events = True, fuller.lost_events
        inferences[-2:] = [last]
        unmatched -= len(earlier.tags) or unmatched
        if unmatched <= 0:
            return


def _same_events(earlier: Inference, later: Inference) -> bool:
    """Either printout may have lost lines."""
    if not earlier.tags:
        return earlier.printed_total is not None and (sum(later.ticks) - earlier.printed_total) % WRAP == 0
    if earlier.ticks == later.ticks:
        return earlier.tags == later.tags
    shorter, longer = sorted((earlier, later), key=lambda inference: len(inference.tags))
    # A subsequence test: `in` consumes the iterator.
    remaining = zip(longer.tags, longer.ticks, strict=True)
    return all(event in remaining for event in zip(shorter.tags, shorter.ticks, strict=True))


def _find_reprints(inferences: list[Inference]) -> None:
    """A profiler that is never cleared prints all earlier events again."""
    if len(inferences) > 1:
        earlier, last = inferences[-2:]
        count = len(earlier.ticks)
        repeats = count < len(last.ticks) and last.ticks[:count] == earlier.ticks and any(earlier.ticks)
        if repeats and last.tags[:count] == earlier.tags:
            last.reprinted = count


def _join_split_inference(inferences: list[Inference]) -> None:
    """Joins two earlier fragments that together match this inference: an unrelated line had split them."""
    if len(inferences) < 3:
        return
    first, second, last = inferences[-3:]
    if len(first.tags) + len(second.tags) != len(last.tags) or last.reprinted:
        return
    are_halves = first.tags + second.tags == last.tags and not _are_repeated_inferences(
        first.tags, second.tags
    )
    if are_halves and first.is_bare and second.is_bare:
        inferences[-3:-1] = [_joined([first, second])]


def _are_repeated_inferences(first: list[str], second: list[str]) -> bool:
    """Two inferences of one model, more likely than two halves of one."""
    return first == second and len(set(first)) > 1


def _joined(fragments: list[Inference]) -> Inference:
    tags = [tag for fragment in fragments for tag in fragment.tags]
    ticks = array("q", [ticks for fragment in fragments for ticks in fragment.ticks])
    return replace(fragments[-1], line=fragments[0].line, tags=tags, ticks=ticks, reprinted=0)
