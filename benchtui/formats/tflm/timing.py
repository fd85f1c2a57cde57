"""How long an inference took, and what is wrong with the figure."""

from collections import Counter
from functools import lru_cache
from typing import NamedTuple

from benchtui.formats.tflm.boot import Boot, Program
from benchtui.formats.tflm.inferences import EVENT_CSV, MAX_EVENTS, SUMMARY, Inference
from benchtui.formats.tflm.printouts import NEVER_ENDED, WRAP, unsigned
from benchtui.text import plural

_NO_TIMER = "no timer: every tick count is 0"
_TOO_SHORT = "shorter than one tick of the timer"
_WRAPPED = "the 32-bit tick counter wrapped in the printed total"
_NEVER_ENDED_ROW = -1
"""A summary prints signed numbers, and its total adds this one too."""


class Timing(NamedTuple):
    ticks: int | None
    suspect: str | None
    """Why the ticks are not those of one whole inference."""
    warnings: list[str]
    """All warnings, `suspect` first."""


def timings(boot: Boot) -> list[Timing]:
    found = [_timing(boot, position) for position in range(len(boot.inferences))]
    if all(timing.ticks != 0 for timing in found):
        return found
    has_timer = any(timing.ticks for timing in found) or any(ticks for _, ticks in boot.startup)
    why = _TOO_SHORT if has_timer else _NO_TIMER
    return [Timing(None, None, [why, *timing.warnings]) if timing.ticks == 0 else timing for timing in found]


def warnings_of(boot: Boot, measured: list[Timing]) -> list[str]:
    """All of a boot's warnings, without duplicates."""
    warnings = (boot.memory_warning, *(warning for timing in measured for warning in timing.warnings))
    return [warning for warning in dict.fromkeys(warnings) if warning]


def _timing(boot: Boot, position: int) -> Timing:
    inference = boot.inferences[position]
    warnings: list[str] = []
    ticks: int | None = None
    suspect = None
    if inference.tags:
        ticks = _sum_events(inference, warnings)
        suspect = _missing_events(boot, position) or _enclosing_event(inference)
        if boot.program is Program.APPLICATION and inference.is_bare and not suspect:
            warnings += _repetition(tuple(inference.own_tags))
    elif inference.summary:
        ticks = _sum_summary(inference, warnings)
        if inference.printed_total is None:
            suspect = "the tag summary is cut short"
    elif inference.printed_total is not None:
        ticks = unsigned(inference.printed_total)
        suspect = _hidden_wrap(boot, inference, ticks)
        if inference.printed_total < 0:
            warnings.append(_WRAPPED)
    return Timing(ticks, suspect, [suspect, *warnings] if suspect else warnings)


def _sum_events(inference: Inference, warnings: list[str]) -> int:
    own = inference.own_ticks
    ticks = sum(own)
    if ticks >= NEVER_ENDED and NEVER_ENDED in own:
        ticks -= NEVER_ENDED * own.count(NEVER_ENDED)
        tag = inference.own_tags[own.index(NEVER_ENDED)]
        warnings.append(_never_ended(tag))
    if inference.reprinted:
        reprinted = plural(inference.reprinted, "reprinted event")
        warnings.append(f"the profiler is never cleared: {reprinted} left out")
    if inference.adds_up:
        if ticks >= WRAP // 2:
            warnings.append(f"{_WRAPPED}; the events are summed instead")
        if not inference.reprinted and _is_stale(inference):
            warnings.append(
                "stale tag summary: its rows include earlier ticks; the events are summed instead"
            )
    return ticks


def _never_ended(tag: str) -> str:
    return f"'{tag}' was begun and never ended, and is left out"


def _is_stale(inference: Inference) -> bool:
    rows = [ticks for tag, ticks in inference.summary if tag in inference.tags]
    if (sum(rows) - sum(inference.ticks)) % WRAP == 0:
        return False
    # A row may just have been lost.
    sums: Counter[str] = Counter()
    for tag, ticks in zip(inference.tags, inference.ticks, strict=True):
        sums[tag] += ticks
    return any((ticks - sums[tag]) % WRAP for tag, ticks in inference.summary if tag in sums)


def _sum_summary(inference: Inference, warnings: list[str]) -> int:
    rows, footer = inference.summary, inference.printed_total
    never_ended = [tag for tag, ticks in rows if ticks == _NEVER_ENDED_ROW]
    warnings += map(_never_ended, never_ended)
    ticks = sum(unsigned(ticks) for _, ticks in rows if ticks != _NEVER_ENDED_ROW)
    if footer is not None and (ticks - len(never_ended) - footer) % WRAP:
        ticks_in_all = unsigned(footer + len(never_ended))
        kind = "stale" if ticks > ticks_in_all else "incomplete"
        warnings.append(f"{kind} tag summary: its rows add up to {ticks:,}, and only its total is used")
        return ticks_in_all
    if ticks >= WRAP // 2:
        warnings.append(f"{_WRAPPED}; the rows are summed instead")
    return ticks


def _missing_events(boot: Boot, position: int) -> str | None:
    inference = boot.inferences[position]
    if inference.printed_total is not None:
        if inference.adds_up:
            return None
        listed, printed = sum(inference.ticks), unsigned(inference.printed_total)
        lead = "events are missing: they" if listed < printed else "the events"
        return f"{lead} add up to {listed:,} ticks, and the printed total is {printed:,}"
    if inference.overflowed:
        return f"nothing divides the inferences: events are cut into blocks of {MAX_EVENTS:,}"
    if inference.lost_events:
        return "an event line is damaged, and its ticks are missing"
    if inference.views & SUMMARY:
        return None
    if boot.program is Program.GENERIC and not inference.views & EVENT_CSV:
        closed = inference.output_crcs or boot.table
        return None if closed else f"the log ends after {plural(len(inference.tags), 'event')}"
    return _part_of_neighbour(inference.tags, boot.inferences[max(position - 1, 0) : position + 2])


def _part_of_neighbour(tags: list[str], neighbours: list[Inference]) -> str | None:
    count = len(tags)
    for other in neighbours:
        is_longer = count < len(other.tags) and not other.reprinted
        if is_longer and tags in (other.tags[:count], other.tags[-count:]):
            return f"only {count:,} of the {len(other.tags):,} events of the inference beside it"
    return None


def _enclosing_event(inference: Inference) -> str | None:
    """Nesting is not printed. The sign is a first event that is no operator and outlasts all the rest."""
    tag = inference.tags[inference.reprinted]
    if tag.isupper() and tag not in ("WHILE", "IF"):
        return None
    first, *rest = inference.own_ticks
    if first not in (0, NEVER_ENDED) and first * 0.8 <= sum(rest) <= first:
        return f"'{tag}' seems to enclose the other events, so their ticks are counted twice"
    return None


@lru_cache(maxsize=64)
def _repetition(tags: tuple[str, ...]) -> tuple[str, ...]:
    for period in range(2, len(tags) // 2 + 1):
        if len(tags) % period == 0 and tags[period:] == tags[:-period] and len(set(tags)) > 1:
            times = len(tags) // period
            return (f"the same {period} events come {times:,} times: this may be {times:,} inferences",)
    return ()


def _hidden_wrap(boot: Boot, total: Inference, ticks: int) -> str | None:
    """A total that wrapped past 2^32 looks plausible, until it is compared with the single inference."""
    if not boot.is_fixed_benchmark or total.iterations <= 1:
        return None
    for single in boot.inferences:
        if single.case == total.case and single.iterations == 1:
            expected = (sum(single.ticks) or unsigned(single.printed_total or 0)) * total.iterations
            if expected - ticks > WRAP // 2:
                return f"the 32-bit tick counter probably wrapped: about {expected:,} ticks are expected"
    return None
