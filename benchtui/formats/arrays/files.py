"""Lists an array file by its ending."""

import os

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
    return ListedFile(file.path, file.stamp.size, file.stamp.mtime, file.stamp.inode)


def listed_now(path: str) -> ListedFile:
    status = os.stat(path)
    return ListedFile(path, status.st_size, status.st_mtime, status.st_ino)


def list_arrays(file: ListedFile, ending: str) -> Contents:
    """Raises `UnreadableError` or `OSError`."""
    try:
        return LISTERS[ending](file)
    except TensorError as error:
        raise UnreadableError(str(error)) from error
