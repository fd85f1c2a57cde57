"""One dump file as an operator."""

from benchtui.formats.ascend.facts import Facts
from benchtui.formats.ascend.folders import DumpPlace
from benchtui.formats.ascend.header import Header, text
from benchtui.formats.ascend.names import DumpName, as_in_file_name, pairing_name, slot_of
from benchtui.formats.base import File
from benchtui.tensors.storage.handles import Operator, Tensor
from benchtui.tensors.storage.payloads import make_tensor, shortfall
from benchtui.tensors.storage.sources import ListedFile

_LEFT_OUT = "the writer left out its bytes, as it does for a null address"


def build_operator(
    file: File, header: Header, name: DumpName, place: DumpPlace
) -> tuple[Operator, str | None]:
    """The operator, and what is wrong with its file."""
    stamp, message = file.stamp, header.message
    is_short = header.announced > stamp.size
    growing = is_short or header.problem is not None
    source = ListedFile(file.location, stamp, growing)
    tensors, fault = _tensors(header, source, name.output_index or 0)
    problem = header.problem or fault or (shortfall(stamp.size, header.announced) if is_short else None)

    true_name, dump_time = ("", 0) if message is None else (text(message.op_name), message.dump_time)
    # Some single-operator dumps have the name first and the type second.
    is_swapped = true_name and true_name != name.operator and as_in_file_name(true_name) == name.type
    kind = name.operator if is_swapped else name.type
    title = pairing_name(true_name or name.operator or file.name)
    order = name.timestamp or dump_time or stamp.mtime * 1e6
    rank = name.device if place.rank is None else place.rank
    return Operator(title, kind, order, tensors, place.step, rank, facts=Facts(source, name, place)), problem


def _tensors(header: Header, source: ListedFile, first_output: int) -> tuple[list[Tensor], str | None]:
    """With the first fault that the header has."""
    tensors, fault, size = [], None, source.size
    for (role, number, _, form), offset in zip(header.entries, header.offsets, strict=True):
        slot = slot_of(role, number + first_output if role == "output" else number)
        if offset is None and 0 not in form.shape:
            tensors.append(
                Tensor(slot, role, form.dtype, form.original_shape, source.path, form.layout, note=_LEFT_OUT)
            )
            continue
        tensors.append(make_tensor(slot, role, form, source, offset or 0, size))
        if form.fault:
            fault = fault or f"{role} {number}: {form.fault}"
    return tensors, fault
