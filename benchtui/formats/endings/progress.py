"""How far a log says that it has come."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

_COUNT = r"(\d[\d,]{0,14})"
_OF_TOTAL = re.compile(
    rf"\b(epoch|step|iter|batch)(?:ation|s)?(?:\(train\))?[ :=#]*[\[(]? *{_COUNT} *(?:/|of) *{_COUNT}(?![\d./])",
    re.I,
)
_BAR = re.compile(rf"()\d+%\|[^|]*\| *{_COUNT}/{_COUNT}")
_STEP = re.compile(rf"\b(?:global_)?(epoch|step|iter)(?:ation)?['\"]?[ :=#]+\[? *{_COUNT}", re.I)
_LAST_LINES = 8


class Progress(NamedTuple):
    name: str
    done: int
    total: int
    interval: int
    """How many steps lie between two of its lines."""
    position: int

    @property
    def is_short(self) -> bool:
        """A count that starts at 0, or is logged only now and then, never shows its total."""
        return self.total - self.done > self.interval


def stated_progress(lines: Sequence[str]) -> list[Progress]:
    """The latest count of each kind that states its total, if the log stops at one of them."""
    counts: defaultdict[tuple[str, int], list[tuple[int, int]]] = defaultdict(list)
    for at, line in enumerate(lines):
        if "%|" in line or (("/" in line or " of " in line) and _has_counter(line, "batch")):
            for name, done, total in (*_OF_TOTAL.findall(line), *_BAR.findall(line)):
                counts[name.lower(), _whole(total)].append((at, _whole(done)))
    latest: dict[str, Progress] = {}
    for (name, total), seen in sorted(counts.items(), key=lambda item: item[1][-1]):
        gaps = [after - before for (_, before), (_, after) in pairwise(seen) if after > before]
        position, done = seen[-1]
        # A bar is redrawn at its end, whatever its interval.
        interval = (gaps[-1] if gaps else 1) if name else 0
        if done <= total:
            latest[name] = Progress(name or "bar", done, total, interval, position)
    # A bar that is left behind may have been of a loop that ended early.
    recent = [
        own for name, own in latest.items() if len(lines) - own.position <= (_LAST_LINES if name else 1)
    ]
    return [found for found in latest.values() if found in recent or (recent and found.name == "epoch")]


def last_step(lines: Sequence[str]) -> tuple[float, ...]:
    """The last epoch and step that it names. Of two runs of one job, the greater got further."""
    for line in reversed(lines):
        if _has_counter(line) and (found := _STEP.findall(line)):
            return tuple(
                _whole(count) for _, count in sorted(found, key=lambda own: own[0].lower() != "epoch")
            )
    return ()


def _has_counter(line: str, *others: str) -> bool:
    """Much quicker than the patterns, which ignore case."""
    return any(map(line.lower().__contains__, ("epoch", "step", "iter", *others)))


def _whole(text: str) -> int:
    return int(text.replace(",", ""))
