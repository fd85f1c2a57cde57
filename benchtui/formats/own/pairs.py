"""`key=value` lines, among whatever else a log holds."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache

from benchtui.credentials import masked
from benchtui.formats.own import headings
from benchtui.formats.own.definition import Definition
from benchtui.formats.own.guess import Use
from benchtui.formats.own.syntax import LEAD, Syntax
from benchtui.formats.parsing.delimited import TextRow
from benchtui.model import Run, Status
from benchtui.units import UNIT, rough_quantity

_KEY_START = r"(?<![^\s,;|(\[{:])"
_KEY = _KEY_START + r"[A-Za-z_][\w./%@-]*+(?:\([\w/%]++\))?"
_VALUE = (
    rf"[-+]?[\d.]++(?:,\d[\d.]*+)*+(?: ?± ?[\d.]++)?(?: {UNIT}(?! ?=))?(?![^\s,;|)\]}}])"
    r"""|"[^"]*+"|'[^']*+'|\([^()]*+\)|\[[^][]*+\]|[^\s,;|)\]}]*+"""
)
_PAIR = re.compile(rf"({_KEY})(?:=| = )({_VALUE})")
_TIME = re.compile(r"\[?(\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d(?:[.,]\d+)?)?(?:Z|[+-]\d\d:?\d\d)?)")
_WARMUP = re.compile(r"(?<![^\s(\[])warm[-_ ]?up(?![^\s:)\]])(?! =)", re.IGNORECASE)
_LEAD_WORD = re.compile(r"(?<![\w./+-])[^\W\d][\w./+-]*+(?!\[\d+\]|:\d)")
_LOGGER_WORD = re.compile(
    r"(?i:info|debug|warn|warning|trace|notice|error|warm[-_]?up)|[DIWE]\d*"
    r"|Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec|Mon|Tue|Wed|Thu|Fri|Sat|Sun|[AP]M"
)
_ENCLOSED = re.compile(r"""= ?["']""")
_REMEMBERED_SHAPES = 10_000
_TEMPLATES = 16


def has_pair(text: str) -> bool:
    return bool(_PAIR.search(text))


class KeyValues(Syntax):
    """A line with a measurement is a row. On other lines, pairs like `model=…` carry over to later rows."""

    def __init__(self, definition: Definition) -> None:
        super().__init__()
        self._definition = definition
        self._shapes: set[tuple[str, ...]] = set()
        """The key sequences of earlier rows. A line with the same keys is a row even if its value is `timeout`."""
        self._last_shape: tuple[str, ...] = ()
        self._template: re.Pattern[str] | None = None
        self._carried: dict[str, str] = {}

    def rows(self, lines: Sequence[str], first_number: int) -> Iterator[TextRow]:
        for number, line in enumerate(lines, first_number):
            if (equals := line.find("=")) < 0:
                continue
            shape = self._last_shape
            if self._template and (plain := self._template.fullmatch(line, equals - len(shape[0]))):
                cells = dict(zip(shape, plain.groups(), strict=True))
            elif self._is_row(cells := _pairs(line)):
                shape = self._last_shape
            else:
                self._carried |= {key: text for key, text in cells.items() if self._is_carried(key)}
                continue
            if self._carried:
                cells = self._carried | cells
            if time := _TIME.match(line):
                cells.setdefault("timestamp", time[1])
            if lead := _lead(line[time.end() if time else 0 : equals], shape[0]):
                cells[LEAD] = lead
            if "warm" in line.lower() and _WARMUP.search(line):
                cells["warmup"] = "True"
            yield TextRow(number, cells, 0)

    def _is_row(self, cells: Mapping[str, str]) -> bool:
        shape = tuple(cells)
        if shape not in self._shapes and not self._has_measurement(cells):
            return False
        if len(self._shapes) < _REMEMBERED_SHAPES:
            self._shapes.add(shape)
        self._template = _template(shape) if len(self._shapes) <= _TEMPLATES else None
        self._last_shape = shape
        return True

    def last_rows(self, tail: str, number: int) -> Iterable[TextRow]:
        shape = tuple(cells := _pairs(tail))
        is_short = shape not in self._shapes and shape == self._last_shape[: len(shape)]
        self.sheet.is_cut = bool(cells) and (is_short or tail.endswith("="))
        return () if self.sheet.is_cut else self.rows([tail], number)

    def conclude(self, run: Run) -> None:
        run.status, run.may_continue = Status.FAILED if run.failed_in else Status.ENDED, True

    def _has_measurement(self, cells: Mapping[str, str]) -> bool:
        for key, text in cells.items():
            if not (found := rough_quantity(text)):
                continue
            if rule := self._definition.rule(key):
                if rule.use is Use.METRIC:
                    return True
            elif headings.is_plainly_metric(key, found.unit) or (
                "." in text and len(cells) > 1 and headings.may_be_metric(key)
            ):
                return True
        return False

    def _is_carried(self, key: str) -> bool:
        if rule := self._definition.rule(key):
            return rule.use is not Use.METRIC
        return headings.names_setup(key)


@lru_cache(maxsize=1024)
def _lead(before_equals: str, first_key: str) -> str:
    """The row's name, as in `resnet50: latency=4.2`, without log levels, counters and process ids."""
    words = _LEAD_WORD.findall(masked(before_equals.rstrip().removesuffix(first_key)[-500:])[-200:])
    return " ".join(word for word in words if not _LOGGER_WORD.fullmatch(word))


@lru_cache(maxsize=256)
def _template(shape: tuple[str, ...]) -> re.Pattern[str]:
    """A fast path: a regex that matches as `_pairs` would, for a plain line with exactly these keys."""
    return re.compile(_KEY_START + "[ ,]++".join(rf"{re.escape(key)}=([\w.+/:-]++)" for key in shape))


def _pairs(line: str) -> dict[str, str]:
    cells = dict(_PAIR.findall(line))
    if ('"' in line or "'" in line) and _ENCLOSED.search(line):
        return {
            key: text[1:-1] if text[:1] in "\"'" and text[:1] == text[-1:] else text
            for key, text in cells.items()
        }
    return cells
