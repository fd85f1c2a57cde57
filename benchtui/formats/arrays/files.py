"""Lists an array file by its ending."""

from benchtui.files import Location
from benchtui.formats.arrays.contents import Contents
from benchtui.formats.arrays.npy import list_npy, list_npz
from benchtui.formats.arrays.safetensors import list_safetensors
from benchtui.formats.arrays.torch import list_pt
from benchtui.formats.base import File, UnreadableError
from benchtui.tensors.handles import TensorError
from benchtui.tensors.sources import ListedFile

LISTERS = {
    ".npy": list_npy,
    ".npz": list_npz,
    ".safetensors": list_safetensors,
    ".pt": list_pt,
    ".pth": list_pt,
}


def ending_of(name: str) -> str:
    return name[name.rfind(".") :].lower()


def listed_file(file: File) -> ListedFile:
    return ListedFile(file.location, file.stamp)


def listed_now(location: Location) -> ListedFile:
    with location.open() as stream:
        return ListedFile(location, stream.stamp())


def list_arrays(file: ListedFile, ending: str) -> Contents:
    """Raises `UnreadableError` or `OSError`."""
    try:
        return LISTERS[ending](file)
    except TensorError as error:
        raise UnreadableError(str(error)) from error
