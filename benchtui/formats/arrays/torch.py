"""PyTorch's `.pt`: a zip archive with a pickle that describes tensors, and their storages."""

import math
import posixpath
import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from benchtui.formats.arrays.archives import list_members
from benchtui.formats.arrays.contents import Contents, check_array_count, first_problem, unreadable_array
from benchtui.formats.arrays.pickles import Call, Global, Persistent, interpret, is_plain
from benchtui.formats.base import UnreadableError
from benchtui.tensors.handles import Tensor
from benchtui.tensors.number_types import NUMBER_TYPES, NumberType, big_endian
from benchtui.tensors.payloads import (
    MAX_AXES,
    MAX_BYTES,
    MAX_ELEMENTS,
    Form,
    as_shape,
    checked_form,
    make_tensor,
    shape_fault,
)
from benchtui.tensors.sources import ListedFile, read_bytes
from benchtui.tensors.strided import Shape, row_major_strides
from benchtui.tensors.zip_members import ZipMember

BARE_PICKLE = b"\x80"

_MAX_PICKLE_BYTES = 16 * 1024 * 1024
_SMALL_PICKLE_BYTES = 256
_MAX_OPCODES = 1_000_000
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


class _View(NamedTuple):
    """A tensor as its pickle describes it. Offset and strides are in elements."""

    storage_key: str
    dtype: str
    offset: int
    shape: Shape
    strides: Shape

    @property
    def reach(self) -> int:
        """How many elements its storage must have."""
        last = sum((length - 1) * stride for length, stride in zip(self.shape, self.strides, strict=True))
        return self.offset + last + 1


def dtype_name(spelling: str) -> str:
    name = spelling.removeprefix("torch.")
    return _DTYPE_SYNONYMS.get(name, name)


def list_pt(file: ListedFile) -> Contents:
    if file.size and read_bytes(file, 0, 1) == BARE_PICKLE:
        raise UnreadableError("refused: a bare pickle, as torch wrote before version 1.6, is never loaded")
    members = list_members(file)
    pickle_name = next((name for name in members if posixpath.basename(name) == "data.pkl"), None)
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
    return [*_Search().tensors_in(interpret(pickle, _MAX_OPCODES, _is_allowed), ())]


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
        elif isinstance(value, dict | list):
            self._steps += len(value)
            if self._steps > _MAX_OPCODES:
                raise UnreadableError("refused: its pickle repeats its own parts too often")
            for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
                if isinstance(inner, Call | dict | list):
                    yield from self.tensors_in(inner, (*keys, key))


def _key_text(key: object) -> str:
    return str(key)[:_MAX_KEY_CHARACTERS] if key is not None and is_plain(key) else "?"


def _tensor(call: Call, storages: Mapping[str, ZipMember], path: str, *, swapped: bool) -> Tensor:
    try:
        view = _view(call)
    except UnreadableError as error:
        return unreadable_array(path, str(error))
    if (storage := storages.get(view.storage_key)) is None:
        return unreadable_array(path, "its storage is not in the archive")
    number = NUMBER_TYPES.get(view.dtype)
    if number is None or number.bits < 8:
        as_bytes = checked_form(view.dtype, None, view.shape, storage.size)
        return make_tensor("", "", as_bytes, storage, 0, storage.size)
    form = _form(view, big_endian(number) if swapped else number, storage.size)
    start = number.bytes_for(view.offset)
    # An expanded tensor is larger than its storage, so `_form` checks what it reaches instead.
    return make_tensor("", "", form, storage, start, available=start + form.size)


def _view(call: Call) -> _View:
    """Raises `UnreadableError`."""
    match call.arguments[:_MOST_ARGUMENTS]:
        case [
            Persistent(["storage", Global(kind), str(key), *_]),
            int(offset),
            list(sizes),
            list(steps),
            *rest,
        ]:
            pass
        case _:
            raise UnreadableError("its pickle does not describe a tensor as torch does")
    shape, strides = as_shape(sizes[: MAX_AXES + 1]), as_shape(steps[: MAX_AXES + 1])
    if shape is not None and (fault := shape_fault(shape)):
        raise UnreadableError(fault)
    if len(steps) != len(sizes):
        raise UnreadableError("its pickle gives it more or fewer strides than axes")
    if shape is None or strides is None or not all(0 <= n <= MAX_ELEMENTS for n in (offset, *strides)):
        raise UnreadableError("its pickle gives it no valid shape, strides and offset")
    match rest:
        case [_requires_grad, _hooks, Global(own_type), *_]:
            dtype = own_type
        case _:
            dtype = _STORAGES.get(kind, kind)
    return _View(key, dtype_name(dtype), offset, shape, strides)


def _form(view: _View, number: NumberType, storage_size: int) -> Form:
    count, reach = math.prod(view.shape), view.reach
    form = checked_form(view.dtype, number, view.shape, min(number.bytes_for(count), MAX_BYTES))
    if count and (needed := number.bytes_for(reach)) > storage_size:
        return form._replace(
            fault=f"its shape and strides need {needed:,} bytes, and its storage has {storage_size:,}"
        )
    if count > max(reach, _MAX_EXPANDED_ELEMENTS):
        return form._replace(
            fault=f"absurd shape: {count:,} elements from a storage of {storage_size:,} bytes"
        )
    if count > 1 and view.strides != row_major_strides(view.shape):
        return form._replace(strides=view.strides)
    return form
