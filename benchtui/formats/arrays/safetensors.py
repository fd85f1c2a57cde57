"""`.safetensors`: a length, a JSON header, and the bytes."""

import json
import math

from benchtui.formats.arrays.contents import Contents, check_array_count, first_problem
from benchtui.formats.base import UnreadableError
from benchtui.formats.values import mapping
from benchtui.tensors.number_types import NUMBER_TYPES
from benchtui.tensors.payloads import Form, as_shape, checked_form, make_tensor, shortfall
from benchtui.tensors.sources import ListedFile, read_bytes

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


def list_safetensors(file: ListedFile) -> Contents:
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

    described = sorted(
        ((*_describe(entry), key) for key, entry in header.items()), key=lambda found: found[0]
    )
    announced = start + max((begin + form.size for begin, form, _ in described if not form.fault), default=0)
    file = file._replace(growing=announced > file.size)
    arrays, taken = [], 0
    for begin, form, key in described:
        if form.size and not form.fault:
            if begin < taken:
                form = form._replace(fault="its bytes overlap those of another tensor")
            taken = max(taken, begin + form.size)
        arrays.append((key, make_tensor("", "", form, file, start + begin, file.size)))
    return Contents(arrays, shortfall(file.size, announced) if file.growing else first_problem(arrays))


def _describe(value: object) -> tuple[int, Form]:
    entry = mapping(value)
    dtype = _TYPES.get(name := str(entry.get("dtype"))[:40], name.lower())
    shape, offsets = as_shape(entry.get("shape")), as_shape(entry.get("data_offsets"))
    if shape is None or offsets is None or len(offsets) != 2 or not 0 <= offsets[0] <= offsets[1] < 2**63:
        return 0, Form(dtype, None, (), 0, fault="the header gives it no valid shape and offsets")
    form = checked_form(dtype, NUMBER_TYPES.get(dtype), shape, offsets[1] - offsets[0])
    if form.number and not form.fault and (needed := form.number.bytes_for(math.prod(shape))) != form.size:
        form = form._replace(fault=f"its shape needs {needed:,} bytes, and the header gives it {form.size:,}")
    return offsets[0], form
