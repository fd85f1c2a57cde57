"""Overflow records: which task overflowed, and in which unit. The status bits are shown, not explained."""

import struct
from typing import NamedTuple

from benchtui.tensors.storage.handles import Operator
from benchtui.tensors.storage.payloads import Payload
from benchtui.tensors.storage.sources import read_bytes

_RECORD_BYTES = 2048
_NEW_MAGIC = b"\x5a" * 4
_NEW_HEADER = struct.Struct("<4x3I8x")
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


def overflow_in(record: Operator) -> Overflow | None:
    """From the first output of an overflow record's dump."""
    payload = next((tensor.values for tensor in record.tensors if tensor.role == "output"), None)
    if not isinstance(payload, Payload):
        return None
    data = read_bytes(payload.source, payload.offset, min(payload.form.size, _RECORD_BYTES))
    data = data.ljust(_RECORD_BYTES, b"\0")
    return _parse_new(data) if data.startswith(_NEW_MAGIC) else _parse_old(data)


def _parse_new(record: bytes) -> Overflow | None:
    version, valid, unit = _NEW_HEADER.unpack_from(record)
    name, fields = _NEW_UNITS.get(unit, (f"unit {unit}", ("context",)))
    if version == 1 and fields is _CORE:
        fields = (*fields, "status 2", "status 3", "status 4")
    return Overflow(name, _words(record, _NEW_HEADER.size, *_COMMON, *fields)) if valid else None


def _parse_old(record: bytes) -> Overflow | None:
    """It has room for every unit. The last with a status is taken, or else the last that is filled in."""
    filled = []
    for name, (start, status_start) in _OLD_UNITS.items():
        words = _words(record, start, *_COMMON, "pc start", "parameter base")
        status = _words(record, status_start, "status")
        if any((words | status).values()):
            extras = _words(record, _OLD_CORE_EXTRAS, "kernel code", "block") if name == "AI Core" else {}
            filled.append(Overflow(name, words | extras | status))
    with_status = [overflow for overflow in filled if overflow.fields["status"]]
    return next(reversed(with_status or filled), None)


def _words(record: bytes, start: int, *names: str) -> dict[str, int]:
    return dict(zip(names, struct.unpack_from(f"<{len(names)}Q", record, start), strict=True))
