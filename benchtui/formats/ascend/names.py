"""What the name of a dump file says."""

import re
from functools import lru_cache
from typing import NamedTuple

_N = r"[0-9]{1,20}"
_DUMP = re.compile(
    rf"""
    (?P<type>[^.]+) \. (?P<operator>[^.]+) \.
    (?: {_N} \. (?= {_N} \. {_N} \. {_N} (?: $ | \.FFTSPLUS ) ) )?  # an id that some forms put first
    (?P<task>{_N}) \. (?: (?P<stream>{_N}) \. )? (?P<timestamp>{_N})
    (?: \. (?: {_N} | FFTSPLUS ) \. {_N} \. (?P<thread>{_N}) \. (?P<device>{_N}) )?  # of an FFTS+ slice
    """,
    re.VERBOSE,
)
_REFERENCE = re.compile(
    r"(?P<operator>.+)\.(?P<index>[0-9]{1,6})\.(?P<timestamp>[0-9]{13,20})\.(?:npy|pb|quant)"
)
_CONVERTED = re.compile(
    r"(?P<dump>.+?)\.(?P<role>input|output|buffer|space|workspace)\.(?P<index>[0-9]{1,6})"
    r"(?:\.(?P<variant>.+))?\.npy"
)
_SUBGRAPH = re.compile(r".*sgt_graph_[0-9]+_(?=.)", re.DOTALL)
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
    dump_file: str
    """The name of the file that it was converted from."""
    dump_name: DumpName
    role: str
    position: int
    variant: str
    """A format, type or shape."""


def parse_dump_name(name: str) -> DumpName | None:
    match = _DUMP.fullmatch(name)
    if match is None:
        return None
    kind, operator, task, stream, timestamp, thread, device = match.groups()
    name_of_whole = DumpName(kind, operator, int(timestamp), int(task), int(stream) if stream else None)
    return name_of_whole if thread is None else name_of_whole._replace(thread=int(thread), device=int(device))


def parse_reference_name(name: str) -> DumpName | None:
    match = _REFERENCE.fullmatch(name)
    if match is None:
        return None
    return DumpName("", match["operator"], int(match["timestamp"]), output_index=int(match["index"]))


def parse_converted_name(name: str) -> Converted | None:
    match = _CONVERTED.fullmatch(name)
    if match is None or (dump_name := parse_dump_name(match["dump"])) is None:
        return None
    role = "workspace" if match["role"] == "space" else match["role"]
    return Converted(match["dump"], dump_name, role, int(match["index"]), match["variant"] or "")


@lru_cache(maxsize=1024)
def slot_of(role: str, index: int) -> str:
    """Cached, so that the tensors of a large dump share a few strings."""
    return f":{role}:{index}"


def is_known_id(number: int | None) -> bool:
    return number is not None and number != _UNKNOWN_ID


def as_in_file_name(name: str) -> str:
    # Several times quicker than `translate`.
    return name.replace(".", "_").replace("/", "_").replace("\\", "_").replace(" ", "_")


def pairing_name(name: str) -> str:
    """Spelled as in file names, which is all that some dumps have. The subgraph number varies, and is cut."""
    match = _SUBGRAPH.match(name) if "sgt_graph_" in name else None
    return as_in_file_name(name[match.end() :] if match else name)
