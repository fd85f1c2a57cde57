"""NumPy's `.npy`, alone or as the members of an `.npz`."""

import io
import math
import tokenize
from functools import lru_cache

import numpy as np

from benchtui.formats.arrays.archives import list_members
from benchtui.formats.arrays.contents import Contents, check_array_count, first_problem
from benchtui.formats.base import UnreadableError
from benchtui.tensors.handles import Tensor, TensorError
from benchtui.tensors.number_types import NUMBER_TYPES, big_endian
from benchtui.tensors.payloads import Form, checked_form, make_tensor, shape_fault, shortfall
from benchtui.tensors.sources import ListedFile, Source, read_bytes
from benchtui.tensors.strided import row_major_strides

MAGIC = b"\x93NUMPY"

_MAX_HEADER_BYTES = 10_000
_USUAL_HEADER_BYTES = 128


def list_npy(file: ListedFile) -> Contents:
    form, start = _read_header(file, file.size)
    arrays = [("", make_tensor("", "", form, file, start, file.size))]
    short = not form.fault and start + form.size > file.size
    return Contents(arrays, shortfall(file.size, start + form.size) if short else first_problem(arrays))


def list_npz(file: ListedFile) -> Contents:
    members = {name: member for name, member in list_members(file).items() if name.endswith(".npy")}
    check_array_count(len(members))
    arrays = []
    for name, member in members.items():
        try:
            form, start = _read_header(member, member.size)
            if not form.fault and start + form.size > member.size:
                lack = (
                    f"its shape needs {form.size:,} bytes, and the archive gives it {member.size - start:,}"
                )
                form = form._replace(fault=lack)
            tensor = make_tensor("", "", form, member, start, member.size)
        except (UnreadableError, TensorError) as error:
            tensor = Tensor("", "", "", (), file.path, note=str(error), incomplete=True)
        arrays.append((name.removesuffix(".npy"), tensor))
    return Contents(arrays, first_problem(arrays))


def _read_header(source: Source, size: int) -> tuple[Form, int]:
    head = read_bytes(source, 0, min(size, _USUAL_HEADER_BYTES))
    if not MAGIC.startswith(head[: len(MAGIC)]):
        raise UnreadableError("not a NumPy array: it does not start as one")
    prefix = 10 if head[6:7] == b"\1" else 12
    length = int.from_bytes(head[8:prefix], "little")
    if length > _MAX_HEADER_BYTES:
        raise UnreadableError(
            f"it claims a header of {length:,} bytes, and the limit is {_MAX_HEADER_BYTES:,}"
        )
    start = prefix + length
    if start > size:
        raise UnreadableError(f"waiting for its header: it has {size:,} bytes")
    return _parse_header(head[:start] if start <= len(head) else read_bytes(source, 0, start)), start


@lru_cache(maxsize=256)
def _parse_header(header: bytes) -> Form:
    parse = np.lib.format.read_array_header_1_0 if header[6] == 1 else np.lib.format.read_array_header_2_0
    try:
        shape, fortran_order, dtype = parse(io.BytesIO(header[8:]))
    except (
        ValueError,
        TypeError,
        LookupError,
        SyntaxError,
        MemoryError,
        RecursionError,
        tokenize.TokenError,
    ) as error:
        raise UnreadableError(f"damaged: its NumPy header does not parse ({str(error)[:100]})") from error
    shape = tuple(map(int, shape))
    if dtype.hasobject:
        refusal = "it holds pickled Python objects, which are never loaded"
        return checked_form("object", None, shape, 0)._replace(fault=refusal)
    number = NUMBER_TYPES.get(dtype.name)
    if number is not None and dtype.str.startswith(">"):
        number = big_endian(number)
    form = checked_form(
        dtype.name, number, shape, 0 if shape_fault(shape) else math.prod(shape) * dtype.itemsize
    )
    if fortran_order:
        return form._replace(layout="Fortran", strides=row_major_strides(form.shape[::-1])[::-1])
    return form
