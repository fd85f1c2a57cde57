"""PyTorch's `.pt`: a zip archive with a pickle that describes tensors, and their storages."""

import math
import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

from benchtui.formats.arrays.archives import list_members
from benchtui.formats.arrays.contents import Contents, check_array_count, first_problem
from benchtui.formats.arrays.pickles import MAX_OPCODES, Call, Global, Pairs, Persistent, interpret
from benchtui.formats.base import UnreadableError
from benchtui.tensors.handles import Tensor
from benchtui.tensors.number_types import NUMBER_TYPES, big_endian
from benchtui.tensors.payloads import (
    MAX_AXES,
    MAX_BYTES,
    MAX_ELEMENTS,
    as_shape,
    checked_form,
    make_tensor,
    shape_fault,
)
from benchtui.tensors.sources import ListedFile, read_bytes
from benchtui.tensors.strided import row_major_strides
from benchtui.tensors.zip_members import ZipMember

BARE_PICKLE = b"\x80"

_MAX_PICKLE_BYTES = 16 * 1024 * 1024
_SMALL_PICKLE_BYTES = 256
_MAX_DEPTH = 32
_MOST_ARGUMENTS = 7
_MAX_KEY_CHARACTERS = 500
_MAX_EXPANDED_ELEMENTS = 2**28

_TENSORS = ("torch._utils._rebuild_tensor_v2", "torch._utils._rebuild_tensor_v3")
_PARAMETERS = ("torch._utils._rebuild_parameter", "torch._utils._rebuild_parameter_with_state")
_STORAGES = {
    "torch.storage.UntypedStorage": "uint8",
    "torch.FloatStorage": "float32",
    "torch.HalfStorage": "float16",
    "torch.BFloat16Storage": "bfloat16",
    "torch.DoubleStorage": "float64",
    "torch.LongStorage": "int64",
    "torch.IntStorage": "int32",
    "torch.ShortStorage": "int16",
    "torch.CharStorage": "int8",
    "torch.ByteStorage": "uint8",
    "torch.BoolStorage": "bool",
    "torch.ComplexFloatStorage": "complex64",
    "torch.ComplexDoubleStorage": "complex128",
}
_KNOWN = frozenset(
    {*_TENSORS, *_PARAMETERS, *_STORAGES, "collections.OrderedDict", "torch.Size", "torch.device"}
)
_DTYPE = re.compile(r"torch\.(?:bool|(?:b?float|q?u?int|complex|bits)[0-9][0-9a-z_]{0,20})")
_DTYPE_SYNONYMS = {"float8_e8m0fnu": "float8_e8m0"}


def dtype_name(spelling: str) -> str:
    name = spelling.removeprefix("torch.")
    return _DTYPE_SYNONYMS.get(name, name)


def list_pt(file: ListedFile) -> Contents:
    if file.size and read_bytes(file, 0, 1) == BARE_PICKLE:
        raise UnreadableError("refused: a bare pickle, as torch wrote before version 1.6, is never loaded")
    members = list_members(file)
    pickle_name = next((name for name in members if name.rpartition("/")[2] == "data.pkl"), None)
    if pickle_name is None:
        raise UnreadableError("not a PyTorch archive: it has no data.pkl")
    folder, pickle = pickle_name.removesuffix("data.pkl"), members[pickle_name]
    if pickle.size > _MAX_PICKLE_BYTES:
        raise UnreadableError(f"refused: its pickle takes {pickle.size:,} bytes, and the limit is 16 MiB")
    search = _search_small if pickle.size <= _SMALL_PICKLE_BYTES else _search
    calls = search(read_bytes(pickle, 0, pickle.size))
    order = members.get(f"{folder}byteorder")
    swapped = order is not None and order.size == 3 and read_bytes(order, 0, 3) == b"big"
    storages = {name.removeprefix(f"{folder}data/"): member for name, member in members.items()}
    arrays = [(key, _tensor(call, storages, file.path, swapped=swapped)) for key, call in calls]
    return Contents(arrays, first_problem(arrays) if arrays else "it holds no tensor")


def _search(pickle: bytes) -> list[tuple[str, Call]]:
    return [*_Search().tensors_in(interpret(pickle, _is_allowed), ())]


# A dump has thousands of files of one tensor, whose pickles differ only by type and shape.
_search_small = lru_cache(maxsize=256)(_search)


def _is_allowed(name: str) -> bool:
    return name in _KNOWN or _DTYPE.fullmatch(name) is not None


class _Search:
    """A pickle can hold itself, or the same list a billion times over."""

    def __init__(self) -> None:
        self._steps = 0
        self._found = 0

    def tensors_in(self, value: Any, keys: tuple[Any, ...]) -> Iterator[tuple[str, Call]]:
        if len(keys) > _MAX_DEPTH:
            raise UnreadableError(f"refused: its pickle is nested more than {_MAX_DEPTH} deep")
        if isinstance(value, Call) and value.name in _PARAMETERS and value.arguments:
            value = value.arguments[0]
        if isinstance(value, Call) and value.name in _TENSORS:
            self._found += 1
            check_array_count(self._found)
            yield ".".join(map(_key_text, keys))[-_MAX_KEY_CHARACTERS:], value
        elif isinstance(value, Pairs | list | tuple):
            flat = value.flat if isinstance(value, Pairs) else value
            self._steps += len(flat)
            if self._steps > MAX_OPCODES:
                raise UnreadableError("refused: its pickle repeats its own parts too often")
            pairs = zip(flat[::2], flat[1::2], strict=False) if flat is not value else enumerate(flat)
            for key, inner in pairs:
                if isinstance(inner, Call | Pairs | list | tuple):
                    yield from self.tensors_in(inner, (*keys, key))


def _key_text(key: object) -> str:
    if isinstance(key, str):
        return key[:_MAX_KEY_CHARACTERS]
    return str(key) if isinstance(key, int | float) and abs(key) < 2**63 else "?"


def _tensor(call: Call, storages: Mapping[str, ZipMember], path: str, *, swapped: bool) -> Tensor:
    def refused(why: str) -> Tensor:
        return Tensor("", "", "", (), path, note=why, incomplete=True)

    match call.arguments[:_MOST_ARGUMENTS]:
        case (
            Persistent(("storage", Global(kind), str(key), *_)),
            int(first),
            tuple(sizes),
            tuple(steps),
            *rest,
        ):
            pass
        case _:
            return refused("its pickle does not describe a tensor as torch does")
    shape, strides = as_shape(sizes[: MAX_AXES + 1]), as_shape(steps[: MAX_AXES + 1])
    if shape is not None and (fault := shape_fault(shape)):
        return refused(fault)
    if len(steps) != len(sizes):
        return refused("its pickle gives it more or fewer strides than axes")
    if shape is None or strides is None or not all(0 <= n <= MAX_ELEMENTS for n in (first, *strides)):
        return refused("its pickle gives it no valid shape, strides and offset")
    if (storage := storages.get(key)) is None:
        return refused("its storage is not in the archive")
    own_type = next((item.name for item in rest[2:3] if isinstance(item, Global)), None)
    dtype = dtype_name(own_type or _STORAGES.get(kind, kind))
    number = NUMBER_TYPES.get(dtype)
    if number is None or number.bits < 8:
        return make_tensor("", "", checked_form(dtype, None, shape, storage.size), storage, 0, storage.size)

    count = math.prod(shape)
    reach = first + 1 + sum((length - 1) * stride for length, stride in zip(shape, strides, strict=True))
    form = checked_form(
        dtype, big_endian(number) if swapped else number, shape, min(number.bytes_for(count), MAX_BYTES)
    )
    if count and (needed := number.bytes_for(reach)) > storage.size:
        form = form._replace(
            fault=f"its shape and strides need {needed:,} bytes, and its storage has {storage.size:,}"
        )
    elif count > max(reach, _MAX_EXPANDED_ELEMENTS):
        form = form._replace(
            fault=f"absurd shape: {count:,} elements from a storage of {storage.size:,} bytes"
        )
    elif count > 1 and strides != row_major_strides(shape):
        form = form._replace(strides=strides)
    # What it reaches of its storage is checked above; an expanded tensor is larger than that.
    offset = number.bytes_for(first)
    return make_tensor("", "", form, storage, offset, offset + form.size)
