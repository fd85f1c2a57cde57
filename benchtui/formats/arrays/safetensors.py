"""`.safetensors`: a length, a JSON header, and the bytes."""

import json
import math
from typing import Any, NamedTuple

from benchtui.formats.arrays.contents import Contents, check_array_count, first_problem
from benchtui.formats.base import UnreadableError
from benchtui.formats.parsing.values import mapping
from benchtui.tensors.storage.number_types import NUMBER_TYPES
from benchtui.tensors.storage.payloads import Encoding, as_shape, checked_form, make_tensor, shortfall
from benchtui.tensors.storage.sources import ListedFile, read_bytes

_MAX_HEADER_BYTES = 16 * 1024 * 1024
_LENGTH_BYTES = 8
_TYPES = {
    **{f"I{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
    **{f"U{bits}": f"uint{bits}" for bits in (8, 16, 32, 64)},
    **{f"F{bits}": f"float{bits}" for bits in (16, 32, 64)},
    "BOOL": "bool",
    "BF16": "bfloat16",
    "C64": "complex64",
    "F4": "float4_e2m1",
    "F8_E4M3": "float8_e4m3fn",
    "F8_E4M3FNUZ": "float8_e4m3fnuz",
    "F8_E5M2": "float8_e5m2",
    "F8_E5M2FNUZ": "float8_e5m2fnuz",
    "F8_E8M0": "float8_e8m0",
}


class _Described(NamedTuple):
    key: str
    begin: int
    """Counted from the end of the header."""
    form: Encoding

    @property
    def end(self) -> int:
        return self.begin + self.form.size


def list_safetensors(file: ListedFile) -> Contents:
    header, start = _read_header(file)
    described = sorted(map(_describe, header, header.values()), key=lambda entry: entry.begin)
    announced = start + max((entry.end for entry in described if not entry.form.fault), default=0)
    file = file._replace(growing=announced > file.size)
    arrays, taken = [], 0
    for entry in described:
        form = entry.form
        if form.size and not form.fault:
            if entry.begin < taken:
                form = form._replace(fault="its bytes overlap those of another tensor")
            taken = max(taken, entry.end)
        arrays.append((entry.key, make_tensor("", "", form, file, start + entry.begin, file.size)))
    return Contents(arrays, shortfall(file.size, announced) if file.growing else first_problem(arrays))


def _read_header(file: ListedFile) -> tuple[dict[str, Any], int]:
    """The header's entry for each tensor, and the offset of the data."""
    length = int.from_bytes(read_bytes(file, 0, min(file.size, _LENGTH_BYTES)), "little")
    if length > _MAX_HEADER_BYTES:
        raise UnreadableError(
            f"not safetensors, or damaged: it claims a header of {length:,} bytes, and the limit is 16 MiB"
        )
    start = _LENGTH_BYTES + length
    if start > file.size:
        raise UnreadableError(
            f"waiting for its header: the file has {file.size:,} of the {start:,} bytes it needs"
        )
    try:
        header = json.loads(read_bytes(file, _LENGTH_BYTES, length))
    except (ValueError, RecursionError) as error:
        raise UnreadableError(f"damaged: its header is not valid JSON ({error})") from error
    if not isinstance(header, dict):
        raise UnreadableError("damaged: its header is not a JSON object")
    header.pop("__metadata__", None)
    check_array_count(len(header))
    return header, start


def _describe(key: str, value: object) -> _Described:
    entry = mapping(value)
    spelling = str(entry.get("dtype"))[:40]
    dtype = _TYPES.get(spelling, spelling.lower())
    match as_shape(entry.get("shape")), as_shape(entry.get("data_offsets")):
        case tuple(shape), (begin, end) if 0 <= begin <= end < 2**63:
            form = checked_form(dtype, NUMBER_TYPES.get(dtype), shape, end - begin)
        case _:
            return _Described(
                key, 0, Encoding(dtype, None, (), 0, fault="the header gives it no valid shape and offsets")
            )
    if form.number and not form.fault and (needed := form.number.bytes_for(math.prod(shape))) != form.size:
        form = form._replace(fault=f"its shape needs {needed:,} bytes, and the header gives it {form.size:,}")
    return _Described(key, begin, form)
