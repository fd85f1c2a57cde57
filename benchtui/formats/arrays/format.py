"""Names the arrays of a folder so that they pair with those of another, or with operator dumps."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from benchtui.formats.arrays import archives, npy
from benchtui.formats.arrays.files import LISTERS, ending_of, list_arrays, listed_file
from benchtui.formats.arrays.torch import BARE_PICKLE
from benchtui.formats.ascend.folders import Place, locate
from benchtui.formats.ascend.names import (
    Converted,
    DumpName,
    pairing_name,
    parse_converted_name,
    parse_dump_name,
    parse_reference_name,
)
from benchtui.formats.base import File, Format, Part, Reader, Update
from benchtui.model import Dump, Run, Status
from benchtui.tensors.handles import Operator, Tensor

_SHARD = re.compile(r"-[0-9]{5}-of-[0-9]{5}$")
_ROLE_ORDER = ("input", "output", "buffer", "workspace")


class _ConvertedTensor(NamedTuple):
    name: Converted
    dump: Dump


class Arrays(Format):
    name = "arrays"
    tables = ()
    looks_for = ".npy, .npz, .safetensors and .pt files"

    def claim(self, file: File) -> Reader | None:
        ending = ending_of(file.name)
        # Python's own path files end in `.pth` too.
        if ending == ".pth" and not _start(file).startswith((archives.MAGIC, BARE_PICKLE)):
            return None
        if ending in LISTERS:
            return _ArrayReader(ending)
        return _ArrayReader(".npy") if file.named and _start(file) == npy.MAGIC else None

    def assemble(self, parts: Sequence[Part]) -> list[Dump]:
        """Joins the files that one operator dump was converted to."""
        converted: list[_ConvertedTensor] = [part.data for part in parts]
        converted.sort(key=lambda c: (_ROLE_ORDER.index(c.name.role), c.name.position, c.name.variant))
        tensors: dict[str, Tensor] = {}
        for name, dump in converted:
            tensor = dump.operators[0].tensors[0]
            if tensor.slot in tensors:
                tensor = replace(tensor, slot=f"{tensor.slot}:{name.variant}")
            tensors[tensor.slot] = tensor
        run, operators = converted[0].dump
        return [Dump(replace(run), [replace(operators[0], tensors=[*tensors.values()])])]


def _start(file: File) -> bytes:
    with open(file.path, "rb", buffering=0) as stream:
        return stream.read(len(npy.MAGIC))


class _ArrayReader(Reader):
    def __init__(self, ending: str) -> None:
        self._ending = ending

    def still_owns(self, file: File) -> bool:
        return True

    def read(self, file: File) -> Iterator[Update]:
        arrays, problem = list_arrays(listed_file(file), self._ending)
        piece: Dump | Part
        if converted := parse_converted_name(file.name):
            dump_name = parse_dump_name(converted.dump) or DumpName()
            dump = _of_operator(file, arrays[0][1], dump_name, converted.role, converted.position)
            piece = Part(os.path.join(file.folder.path, converted.dump), _ConvertedTensor(converted, dump))
        elif self._ending == ".npy" and (reference := parse_reference_name(file.name)):
            piece = _of_operator(file, arrays[0][1], reference, "output", reference.output_index or 0)
        else:
            piece = _plain(file, arrays, self._ending)
        yield Update({"": piece}, problem=problem)


def _of_operator(file: File, tensor: Tensor, name: DumpName, role: str, index: int) -> Dump:
    place = locate(file.folder.path)
    tensor.slot, tensor.role = f":{role}:{index}", role
    operator = Operator(
        pairing_name(name.operator), name.type, name.timestamp, [tensor], place.step, place.rank
    )
    return Dump(_run(file, place), [operator])


def _plain(file: File, arrays: list[tuple[str, Tensor]], ending: str) -> Dump:
    stem = _SHARD.sub("", os.path.splitext(file.name)[0])
    # Two named archives pair by their keys. In a folder, the file's name keeps equal keys apart.
    prefix = "" if file.named else f"{stem}/"
    written = file.stamp.mtime * 1e6
    operators = [
        Operator(prefix + key if key else stem, ending[1:], written + position, (tensor,))
        for position, (key, tensor) in enumerate(arrays)
    ]
    folder = file.folder.path
    return Dump(_run(file, Place(folder, os.path.basename(folder) or folder)), operators)


def _run(file: File, place: Place) -> Run:
    # Two files of one folder can be compared with each other.
    path, name = (file.path, file.name) if file.named else (place.root, place.name)
    return Run(f"{path}#{Arrays.name}", Arrays.name, name, path, file.stamp.mtime, Status.FINISHED)
