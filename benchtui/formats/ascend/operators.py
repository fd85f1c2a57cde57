"""One dump file as an operator."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

from benchtui.formats.ascend import schema
from benchtui.formats.ascend.containers import read_header
from benchtui.formats.ascend.folders import Place
from benchtui.formats.ascend.header import Header, text
from benchtui.formats.ascend.names import DumpName, as_in_file_name, is_known_id, pairing_name
from benchtui.formats.base import File, UnreadableError
from benchtui.tensors.handles import Operator, Tensor, TensorError
from benchtui.tensors.payloads import Payload, make_tensor, shortfall
from benchtui.tensors.sources import ListedFile, read_bytes

_LOG_BYTES = 64 * 1024
_ATTRIBUTE_CHARACTERS = 2000


def build_operator(file: File, header: Header, name: DumpName, place: Place) -> tuple[Operator, str | None]:
    """The operator, and what is wrong with its file."""
    stamp, message = file.stamp, header.message
    announced = header.start
    if header.offsets is None:
        for entry in header.entries:
            announced += entry[2].size
    short = announced > stamp.size or (header.offsets is not None and stamp.size in header.offsets)
    source = ListedFile(file.path, stamp.size, stamp.mtime, stamp.inode, short or header.problem is not None)
    tensors, problem = _tensors(header, source, name.output_index or 0)
    if short and problem is None:
        announced = header.start + sum(claim.size for _, _, claim, _ in header.entries)
        problem = shortfall(stamp.size, announced)

    kind, title = name.type, name.operator
    true_name = text(message.op_name) if message is not None else ""
    # Some single-operator dumps have the name first and the type second.
    if true_name and true_name != title and as_in_file_name(true_name) == kind:
        kind = title
    order = name.timestamp or (message.dump_time if message is not None else 0) or stamp.mtime * 1e6
    title = pairing_name(true_name or title or file.name)
    rank = name.device if place.rank is None else place.rank
    return Operator(title, kind, order, tensors, place.step, rank, "", _Facts(source, name, place)), problem


def _tensors(header: Header, source: ListedFile, first_output: int) -> tuple[list[Tensor], str | None]:
    tensors, problem = [], header.problem
    offsets, position, size = header.offsets, header.start, source.size
    for place, (role, index, claim, form) in enumerate(header.entries):
        slot = _slot(role, index + first_output if role == "output" else index)
        offset = position if offsets is None else offsets[place]
        position += claim.size
        if offset is None and 0 not in form.shape:
            note = "the writer left out its bytes, as it does for a null address"
            tensors.append(
                Tensor(slot, role, form.dtype, form.original_shape, source.path, form.layout, note=note)
            )
            continue
        tensors.append(make_tensor(slot, role, form, source, offset or 0, size))
        if form.fault:
            problem = problem or f"{role} {index}: {form.fault}"
    return tensors, problem


@lru_cache(maxsize=1024)
def _slot(role: str, index: int) -> str:
    return f":{role}:{index}"


@dataclass(slots=True)
class _Facts:
    """Reads the header again when asked, so that a listing keeps none."""

    source: ListedFile
    name: DumpName
    place: Place

    def __call__(self) -> Mapping[str, str]:
        name = self.name
        facts = {"model": self.place.model}
        ids = {"stream": name.stream, "task": name.task, "thread": name.thread}
        facts |= {title: str(number) for title, number in ids.items() if is_known_id(number)}
        try:
            facts |= self._from_header(read_header(self.source.path, self.source.size))
        except (OSError, UnreadableError, TensorError) as error:
            facts["header"] = f"cannot be read again: {error}"
        return {title: value for title, value in facts.items() if value}

    def _from_header(self, header: Header) -> dict[str, str]:
        message = header.message
        if message is None:
            origins = header.origins or {}
            return {"container": "Nano"} | {f"output {i} before fusion": was for i, was in origins.items()}
        facts = {"container": "big dump" if header.start else "legacy", "version": text(message.version)}
        if pairing_name(full_name := text(message.op_name)) != full_name:
            facts["full name"] = full_name
        for index, output in enumerate(message.output):
            origin = schema.parse("OriginalOp", output.original_op)
            if origin.name:
                facts[f"output {index} before fusion"] = f"{text(origin.name)}:{origin.output_index}"
        facts |= {text(attr.name): text(attr.value[:_ATTRIBUTE_CHARACTERS]) for attr in message.attr}
        facts["diagnostic"] = text(message.dfx_message)
        spaces = [tensor for tensor in _tensors(header, self.source, 0)[0] if tensor.role == "workspace"]
        for index, (space, tensor) in enumerate(zip(message.space, spaces, strict=True)):
            if space.type == 0 and isinstance(payload := tensor.values, Payload):
                log = read_bytes(self.source, payload.offset, min(payload.form.size, _LOG_BYTES))
                facts[f"workspace {index} log"] = text(log.replace(b"\0", b"")).rstrip()
        return facts
