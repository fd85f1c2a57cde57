"""What `torch.save` writes: a pickle that describes tensors, and their storages.

They are the members of a zip archive. Before version 1.6, in which many published models were saved,
they follow each other in one file.
"""

import posixpath
from collections.abc import Mapping
from functools import lru_cache
from io import BytesIO
from typing import Any, NamedTuple

from benchtui.formats.arrays.archives import list_members
from benchtui.formats.arrays.contents import Contents, first_problem, unreadable_array
from benchtui.formats.arrays.pickled_numpy import array_tensor, is_array
from benchtui.formats.arrays.pickles import Global, Pickle, PickledCall, read_pickle
from benchtui.formats.arrays.torch_search import Found, find_tensors
from benchtui.formats.arrays.torch_tensors import Storage, storage_bytes, torch_tensor
from benchtui.formats.base import UnreadableError
from benchtui.tensors.storage.handles import Tensor
from benchtui.tensors.storage.payloads import shortfall
from benchtui.tensors.storage.sources import ListedFile, read_bytes
from benchtui.tensors.storage.streams import streamed

BARE_PICKLE = b"\x80"
NO_TENSOR = "it holds no tensor"

_LEGACY_MAGIC = (0x1950A86A20F9469CFC6C).to_bytes(10, "little")
_LEGACY_MAGIC_WITHIN = 32
_LEGACY_COUNT_BYTES = 8
_SMALL_PICKLE_BYTES = 256
_MAX_OPCODES = 1_000_000


class _Searched(NamedTuple):
    found: list[Found]
    why_none: str


def looks_like_torch(head: bytes) -> bool:
    return _is_legacy(head) or (head.startswith(b"PK\3\4") and b"/data.pkl" in head[:512])


def list_pt(file: ListedFile) -> Contents:
    head = read_bytes(file, 0, min(file.size, _LEGACY_MAGIC_WITHIN))
    if _is_legacy(head):
        return _list_legacy(file)
    if head.startswith(BARE_PICKLE):
        raise UnreadableError("refused: a bare pickle, which torch.save did not write, is never loaded")
    members = list_members(file)
    pickle_name = next((name for name in members if posixpath.basename(name) == "data.pkl"), None)
    if pickle_name is None:
        raise UnreadableError("not a PyTorch archive: it has no data.pkl")
    folder, pickle = pickle_name.removesuffix("data.pkl"), members[pickle_name]
    if pickle.size <= _SMALL_PICKLE_BYTES:
        searched = _search_small(read_bytes(pickle, 0, pickle.size))
    else:
        with streamed(pickle, pickle.size) as stream:
            searched = _search(read_pickle(stream, _MAX_OPCODES).content)
    order = members.get(f"{folder}byteorder")
    swapped = order is not None and order.size == 3 and read_bytes(order, 0, 3) == b"big"
    storages = {
        name.removeprefix(f"{folder}data/"): Storage(member, 0, member.size, swapped)
        for name, member in members.items()
    }
    return _contents(searched, Storage(pickle, 0, pickle.size), storages)


def _is_legacy(head: bytes) -> bool:
    return head.startswith(BARE_PICKLE) and _LEGACY_MAGIC in head[:_LEGACY_MAGIC_WITHIN]


def _list_legacy(file: ListedFile) -> Contents:
    with streamed(file, file.size) as stream:
        _magic, _version, _machine, saved, keys = (read_pickle(stream, _MAX_OPCODES) for _ in range(5))
        end = stream.tell()
    sizes, storages = _storage_sizes(saved), {}
    for key in keys.content if isinstance(keys.content, list) else ():
        if not isinstance(key, str) or key not in sizes:
            break  # Without its size, the storages behind it cannot be found.
        start = end + _LEGACY_COUNT_BYTES
        end = start + sizes[key]
        if end <= file.size:
            storages[key] = Storage(file, start, sizes[key])
    contents = _contents(_search(saved.content), Storage(file, 0, file.size), storages)
    return contents._replace(problem=shortfall(file.size, end)) if end > file.size else contents


def _storage_sizes(saved: Pickle) -> dict[str, int]:
    sizes = {}
    for reference in saved.references:
        match reference.id:
            case ["storage", Global(kind), str(key), _, int(count), *_] if 0 <= count < 2**63:
                if (size := storage_bytes(kind, count)) is not None:
                    sizes[key] = size
    return sizes


def _search(content: Any) -> _Searched:
    why_none = NO_TENSOR
    if isinstance(content, PickledCall):
        why_none += f": its pickle calls {content.name[:100]}, and nothing in a file is executed"
    return _Searched(find_tensors(content), why_none)


@lru_cache(maxsize=256)
def _search_small(pickle: bytes) -> _Searched:
    """A dump has thousands of files of one tensor, whose pickles differ only by type and shape."""
    return _search(read_pickle(BytesIO(pickle), _MAX_OPCODES).content)


def _contents(searched: _Searched, pickle: Storage, storages: Mapping[str, Storage]) -> Contents:
    arrays = [(key, _tensor(found, pickle, storages)) for key, found in searched.found]
    return Contents(arrays, first_problem(arrays) if arrays else searched.why_none)


def _tensor(found: PickledCall | str, pickle: Storage, storages: Mapping[str, Storage]) -> Tensor:
    path = pickle.source.path
    if isinstance(found, str):
        return unreadable_array(path, found)
    try:
        if is_array(found):
            return array_tensor(found, pickle.source, pickle.size)
        return torch_tensor(found, storages, path)
    except UnreadableError as error:
        return unreadable_array(path, str(error))
