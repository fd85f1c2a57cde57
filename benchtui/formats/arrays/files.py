"""Lists an array file of any kind."""

from benchtui.files import Location
from benchtui.formats.arrays.contents import Contents, lone_array
from benchtui.formats.arrays.npy import list_npy, list_npz
from benchtui.formats.arrays.number_lists import list_numbers
from benchtui.formats.arrays.onnx import list_pb
from benchtui.formats.arrays.safetensors import list_safetensors
from benchtui.formats.arrays.torch import list_pt
from benchtui.formats.base import File, UnreadableError
from benchtui.tensors.storage.handles import TensorError
from benchtui.tensors.storage.raw import typed_tensor, untyped_tensor
from benchtui.tensors.storage.sources import ListedFile
from benchtui.tensors.storage.strided import Shape

RAW = ".raw"

_LISTERS = {
    ".npy": list_npy,
    ".npz": list_npz,
    ".safetensors": list_safetensors,
    ".pt": list_pt,
    ".pth": list_pt,
    ".bin": list_pt,
    ".pb": list_pb,
}


def ending_of(name: str) -> str:
    return name[name.rfind(".") :].lower()


def listed_file(file: File) -> ListedFile:
    return ListedFile(file.location, file.stamp)


def listed_now(location: Location) -> ListedFile:
    with location.open() as stream:
        return ListedFile(location, stream.stamp())


def list_arrays(file: ListedFile, kind: str, raw: tuple[str, Shape] | None = None) -> Contents:
    """`kind` is the usual ending of such files. Raises `UnreadableError` or `OSError`."""
    try:
        if kind == RAW:
            return lone_array(typed_tensor(file, *raw) if raw else untyped_tensor(file))
        if kind == ".csv":
            return list_numbers(file, raw[1] if raw else None)
        return _LISTERS[kind](file)
    except TensorError as error:
        raise UnreadableError(str(error)) from error
