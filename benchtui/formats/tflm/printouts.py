"""Classifies one line of a log, without context."""

import re
import sys
from enum import IntEnum, auto
from functools import lru_cache
from typing import NamedTuple

from benchtui.formats.tflm import failures

WRAP = 2**32
"""The tick counter has 32 bits."""
NEVER_ENDED = WRAP - 1
"""The ticks printed for an event that was begun and never ended."""


class Form(IntEnum):
    FOREIGN = auto()  # not printed by TFLM
    JUNK = auto()
    BLANK = auto()
    BANNER = auto()
    GET_MODEL = auto()
    RUNNER = auto()
    STARTUP_ROW = auto()
    INPUT_CRC = auto()
    OUTPUT_CRC = auto()
    TOTAL = auto()
    EVENT = auto()
    DAMAGED_EVENT = auto()
    UNREAD_EVENT = auto()
    CSV_HEADER = auto()
    CSV_ROW = auto()
    TAG_HEADER = auto()
    TAG_ROW = auto()
    TAG_FOOTER = auto()
    TABLE_TITLE = auto()
    TABLE_ROW = auto()
    DAMAGED_ROW = auto()
    ARENA_LINE = auto()
    ALLOCATION_LINE = auto()
    ERROR = auto()
    TESTS_PASSED = auto()


class Printout(NamedTuple):
    form: Form
    text: str = ""
    """The tag, step, row name or error that it gives."""
    numbers: tuple[int, ...] = ()
    """In the order printed."""


_FOREIGN = Printout(Form.FOREIGN)
_N = "[0-9]{1,18}"
_JUNK = re.compile("[\x00-\x08\x0b-\x1f\x7f\ufeff\ufffd]+")
_EVENT = re.compile(rf"(-?{_N}) ticks \(-?[0-9]+ ms\)")
PLAIN_EVENT = re.compile(rf"([A-Z][A-Z0-9_]*) took ({_N}) ticks \([0-9]+ ms\)\.?$")
_TOTAL = re.compile(rf"([A-Za-z]+?)N?It?erations\(({_N})\)$")
_RUNNER = re.compile(r"Initialize\w*Runner(?:\(\))?$")
_OPERATOR = re.compile(r"[A-Z][A-Z0-9_]+")
_MICROSECONDS = re.compile(r"[0-9]+ us\.?")
_TAG_ROW = re.compile(rf"(.+), (-?{_N})")
_CSV_ROW = re.compile(rf"({_N}),(.*[^-0-9.,].*),(-?{_N})")
_CRC = re.compile(r"(In|Out)put CRC32: 0x([0-9A-Fa-f]{1,8})$")
_BANNER = re.compile(rf"Configured arena size = ({_N})$")
_TITLE = re.compile(r"\[\[ (Table|TABLE|CSV) \]\]: (Arena|Allocations)$")
_TABLE_ROW = re.compile(rf"([A-Za-z][A-Za-z ]*?)((?: +\| +{_N})+) +\| +[0-9]+\.[0-9]+(?: +\|)?")
_CSV_TABLE_ROW = re.compile(rf'"?([A-Za-z][A-Za-z ]*)"?((?:,{_N})+),[0-9]+\.[0-9]+')
_DAMAGED_ROW = re.compile(r"(Total|Head|Tail|[A-Z][a-z ]+ (?:data|array))[^|]*\|")
_ARENA_LINE = re.compile(rf"\[RecordingMicroAllocator\] Arena allocation (total|head|tail) ({_N}) bytes")
_ALLOCATION_LINE = re.compile(
    rf"\[RecordingMicroAllocator\] '(.+)' used ({_N}) bytes"
    rf"(?: with alignment overhead \(requested ({_N}) bytes for ({_N}) )?"
)
_STARTUP_STEPS = (
    "::GetModel",
    "::CreateOpResolver",
    "Allocator::Create",
    "MicroInterpreter instantiation",
    "MicroInterpreter::AllocateTensors",
)
_DIGITS = re.compile(_N)
_WHOLE_ENDINGS: dict[Form, str | tuple[str, ...]] = {
    Form.ALLOCATION_LINE: ")",
    Form.TABLE_ROW: tuple("0123456789|"),  # Only its percentage can be cut, and that is not used.
}
_ENDS_IN_A_NUMBER = frozenset(
    {Form.BANNER, Form.STARTUP_ROW, Form.INPUT_CRC, Form.OUTPUT_CRC, Form.CSV_ROW, Form.TAG_ROW}
    | {Form.TAG_FOOTER}
)
_WITHOUT_DATA = frozenset({Form.FOREIGN, Form.JUNK, Form.BLANK, Form.DAMAGED_EVENT, Form.DAMAGED_ROW})


def unsigned(ticks: int) -> int:
    return ticks % WRAP if ticks < 0 else ticks


# Most lines of a capture repeat with every boot.
@lru_cache(maxsize=4096)
def classify(raw: str) -> Printout:
    text = raw.strip()
    if not text:
        return Printout(Form.BLANK)
    if text.isascii() and text.isprintable():
        return _classify(text)
    *before, last = _JUNK.split(text)
    if not before:
        return _classify(text)
    if row := _DAMAGED_ROW.match(text):
        return Printout(Form.DAMAGED_ROW, row[1])
    line = _classify(last.strip())
    return Printout(Form.JUNK) if line is _FOREIGN else line


def is_whole(raw: str) -> bool:
    """Whether a line is complete although its newline has not been written yet."""
    line = classify(raw)
    if line.form is Form.ERROR and (short := failures.shortfall_in(line.text)):
        return short.requested - short.available == short.missing
    if line.form in _ENDS_IN_A_NUMBER or line.form in _WITHOUT_DATA or "\r" in raw:
        return False
    return raw.rstrip().endswith(_WHOLE_ENDINGS.get(line.form, ""))


def _classify(text: str) -> Printout:
    tag, took, rest = text.rpartition(" took ")
    if took:
        return _timed(tag, rest)
    if error := failures.error_in(text):
        return Printout(Form.ERROR, error)
    if "[RecordingMicroAllocator]" in text:
        return _allocator_line(text)
    if "|" in text:
        if row := _TABLE_ROW.fullmatch(text):
            return _table_row(row)
        row = _DAMAGED_ROW.match(text)
        return Printout(Form.DAMAGED_ROW, row[1]) if row else _FOREIGN
    if "," in text and (line := _comma_separated(text)):
        return line
    if found := _CRC.search(text):
        form = Form.INPUT_CRC if found[1] == "In" else Form.OUTPUT_CRC
        return Printout(form, numbers=(int(found[2], 16),))
    if found := _BANNER.search(text):
        return Printout(Form.BANNER, numbers=(int(found[1]),))
    if found := _TITLE.search(text):
        return Printout(Form.TABLE_TITLE, f"{found[1]} {found[2]}")
    return Printout(Form.TESTS_PASSED) if text.endswith("~~~ALL TESTS PASSED~~~") else _FOREIGN


def _timed(tag: str, rest: str) -> Printout:
    event = _EVENT.match(rest)
    if event is None:
        return _without_ticks(tag, rest)
    ticks = int(event[1])
    if tag.isupper():
        return Printout(Form.EVENT, sys.intern(tag), (unsigned(ticks),))
    if total := _TOTAL.search(tag):
        return Printout(Form.TOTAL, total[1], (int(total[2]), ticks))
    if runner := _RUNNER.search(tag):
        return Printout(Form.RUNNER, runner[0], (unsigned(ticks),))
    if tag.endswith("TfliteGetModel"):
        return Printout(Form.GET_MODEL, "TfliteGetModel", (unsigned(ticks),))
    if " took " in tag:  # The line before was cut short, and this one runs on from it.
        tag = re.sub(r".* took (?:[0-9]+(?: ticks \(\d+ ms\)\.?)?)?", "", tag).strip()
    return Printout(Form.EVENT, sys.intern(tag), (unsigned(ticks),))


def _without_ticks(tag: str, rest: str) -> Printout:
    if error := failures.error_in(rest):  # A crash may cut a line short.
        return Printout(Form.ERROR, error)
    if rest.startswith("lu ticks ("):
        return Printout(
            Form.UNREAD_EVENT, "says 'lu ticks': the build's printf is broken, and its ms are the ticks"
        )
    if not _OPERATOR.fullmatch(tag):
        return _FOREIGN
    if _MICROSECONDS.fullmatch(rest):
        return Printout(Form.UNREAD_EVENT, "gives microseconds, a vendor's variant that is not read")
    return Printout(Form.DAMAGED_EVENT)


def _comma_separated(text: str) -> Printout | None:
    if row := _TAG_ROW.fullmatch(text):
        tag, numbers = sys.intern(row[1]), (int(row[2]),)
        if "total number of ticks" in tag:
            return Printout(Form.TAG_FOOTER, numbers=numbers)
        is_startup = "::" in tag and tag.endswith(_STARTUP_STEPS)
        return Printout(Form.STARTUP_ROW if is_startup else Form.TAG_ROW, tag, numbers)
    if row := _CSV_ROW.fullmatch(text):
        index, tag, ticks = row.groups()
        return Printout(Form.CSV_ROW, sys.intern(tag), (int(index), unsigned(int(ticks))))
    if row := _CSV_TABLE_ROW.fullmatch(text):
        return _table_row(row)
    if text.endswith('"Event","Tag","Ticks"'):
        return Printout(Form.CSV_HEADER)
    return Printout(Form.TAG_HEADER) if '"Unique Tag","Total ticks' in text else None


def _table_row(row: re.Match[str]) -> Printout:
    return Printout(Form.TABLE_ROW, row[1], tuple(map(int, _DIGITS.findall(row[2]))))


def _allocator_line(text: str) -> Printout:
    if found := _ARENA_LINE.search(text):
        return Printout(Form.ARENA_LINE, found[1], (int(found[2]),))
    if found := _ALLOCATION_LINE.search(text):
        return Printout(
            Form.ALLOCATION_LINE, found[1], tuple(int(size) for size in found.groups()[1:] if size)
        )
    return _FOREIGN
