"""What the name of a dump file says."""

import re
from typing import NamedTuple

_N = r"[0-9]{1,20}"
_DUMP = re.compile(
    rf"([^.]+)\.([^.]+)\.(?:{_N}\.(?={_N}\.{_N}\.{_N}(?:$|\.FFTSPLUS)))?({_N})\.(?:({_N})\.)?({_N})"
    rf"(?:\.(?:{_N}|FFTSPLUS)\.{_N}\.({_N})\.({_N}))?"
)
_REFERENCE = re.compile(r"(.+)\.([0-9]{1,6})\.([0-9]{13,20})\.(?:npy|pb|quant)")
_CONVERTED = re.compile(r"(.+?)\.(input|output|buffer|space|workspace)\.([0-9]{1,6})(?:\.(.+))?\.npy")
_SUBGRAPH = re.compile(r".*sgt_graph_[0-9]+_(?=.)", re.DOTALL)
_NOT_IN_FILE_NAMES = str.maketrans("./\\ ", "____")
_UNKNOWN_ID = 65535

OVERFLOW_PREFIX = "Opdebug."


class DumpName(NamedTuple):
    type: str = ""
    operator: str = ""
    timestamp: int = 0
    """Microseconds since 1970."""
    task: int | None = None
    stream: int | None = None
    thread: int | None = None
    device: int | None = None
    output_index: int | None = None
    """Of reference data, which holds one output."""


class Converted(NamedTuple):
    dump: str
    """The name of the dump that it was converted from."""
    role: str
    position: int
    variant: str
    """A format, type or shape."""


def parse_dump_name(name: str) -> DumpName | None:
    match = _DUMP.fullmatch(name)
    if match is None:
        return None
    kind, operator, task, stream, timestamp, thread, device = match.groups()
    if thread is None:
        return DumpName(kind, operator, int(timestamp), int(task), int(stream) if stream else None)
    return DumpName(
        kind, operator, int(timestamp), int(task), int(stream) if stream else None, int(thread), int(device)
    )


def parse_reference_name(name: str) -> DumpName | None:
    match = _REFERENCE.fullmatch(name)
    return DumpName("", match[1], int(match[3]), output_index=int(match[2])) if match else None


def parse_converted_name(name: str) -> Converted | None:
    match = _CONVERTED.fullmatch(name)
    if match is None or parse_dump_name(match[1]) is None:
        return None
    return Converted(
        match[1], "workspace" if match[2] == "space" else match[2], int(match[3]), match[4] or ""
    )


def is_known_id(number: int | None) -> bool:
    return number is not None and number != _UNKNOWN_ID


def as_in_file_name(name: str) -> str:
    return name.translate(_NOT_IN_FILE_NAMES)


def pairing_name(name: str) -> str:
    """As files spell it, since some have no other, and without its subgraph's number, which varies."""
    match = _SUBGRAPH.match(name) if "sgt_graph_" in name else None
    return as_in_file_name(name[match.end() :] if match else name)
