"""Overflow records: which task overflowed, and in which unit. The status bits are shown, not explained."""

import struct
from typing import NamedTuple

RECORD_BYTES = 2048

_NEW_MAGIC = b"\x5a" * 4
_COMMON = ("model", "stream", "task", "task type")
_CORE = ("context", "thread", "pc start", "parameter base", "core", "block", "status")
_NEW_UNITS = {
    0: ("AI Core", _CORE),
    1: ("AI Vector", _CORE),
    2: ("AI CPU", ("context", "cpu", "thread", "status")),
    3: ("SDMA", ("context", "thread", "source", "destination", "channel", "status")),
}
# Where each unit's record and its status are.
_OLD_UNITS = {"DHA atomic add": (0, 512), "L2 atomic add": (128, 768), "AI Core": (256, 1040)}
_OLD_CORE_EXTRAS = 1024
_IN_HEX = ("pc start", "parameter base", "source", "destination", "kernel code", "status")


class Overflow(NamedTuple):
    unit: str
    fields: dict[str, int]

    @property
    def ids(self) -> tuple[int, int]:
        return self.fields["stream"], self.fields["task"]

    def describe(self) -> str:
        return ", ".join(
            f"{name} {value:#x}" if name.startswith(_IN_HEX) else f"{name} {value}"
            for name, value in self.fields.items()
        )


def parse_record(record: bytes) -> list[Overflow]:
    record = record.ljust(RECORD_BYTES, b"\0")
    if record.startswith(_NEW_MAGIC):
        version, valid, unit = struct.unpack_from("<3I", record, 4)
        name, fields = _NEW_UNITS.get(unit, (f"unit {unit}", ("context",)))
        if version == 1 and fields is _CORE:
            fields = (*fields, "status 2", "status 3", "status 4")
        return [Overflow(name, _words(record, 24, *_COMMON, *fields))] if valid else []
    found = []
    for name, (start, status) in _OLD_UNITS.items():
        words = _words(record, start, *_COMMON, "pc start", "parameter base")
        if any(words.values()) or any(_words(record, status, "status").values()):
            if name == "AI Core":
                words |= _words(record, _OLD_CORE_EXTRAS, "kernel code", "block")
            found.append(Overflow(name, words | _words(record, status, "status")))
    return [overflow for overflow in found if overflow.fields["status"]] or found


def _words(record: bytes, start: int, *names: str) -> dict[str, int]:
    return dict(zip(names, struct.unpack_from(f"<{len(names)}Q", record, start), strict=True))
