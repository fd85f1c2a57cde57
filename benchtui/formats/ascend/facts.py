"""What an operator shows when it is opened."""

from collections.abc import Mapping
from dataclasses import dataclass

from benchtui.formats.ascend import schema
from benchtui.formats.ascend.containers import read_header
from benchtui.formats.ascend.folders import DumpPlace
from benchtui.formats.ascend.header import Header, text
from benchtui.formats.ascend.names import DumpName, is_known_id, pairing_name
from benchtui.formats.base import UnreadableError
from benchtui.tensors.storage.handles import TensorError
from benchtui.tensors.storage.sources import ListedFile, read_bytes

_LOG_WORKSPACE = 0
_LOG_BYTES = 64 * 1024
_ATTRIBUTE_CHARACTERS = 2000


@dataclass(slots=True)
class Facts:
    """Reads the header again when called, so that a listing keeps none."""

    source: ListedFile
    name: DumpName
    place: DumpPlace

    def __call__(self) -> Mapping[str, str]:
        facts = {"model": self.place.model}
        ids = {"stream": self.name.stream, "task": self.name.task, "thread": self.name.thread}
        facts |= {title: str(number) for title, number in ids.items() if is_known_id(number)}
        try:
            facts |= _header_facts(read_header(self.source.location, self.source.size), self.source)
        except (OSError, UnreadableError, TensorError) as error:
            facts["header"] = f"cannot be read again: {error}"
        return {title: value for title, value in facts.items() if value}


def _header_facts(header: Header, source: ListedFile) -> dict[str, str]:
    facts, message = {"container": header.container}, header.message
    if message is None:
        origins = header.origins or {}
        return facts | {f"output {number} before fusion": origin for number, origin in origins.items()}
    facts["version"] = text(message.version)
    if pairing_name(full_name := text(message.op_name)) != full_name:
        facts["full name"] = full_name
    for number, output in enumerate(message.output):
        origin = schema.parse("OriginalOp", output.original_op)
        if origin.name:
            facts[f"output {number} before fusion"] = f"{text(origin.name)}:{origin.output_index}"
    facts |= {text(attr.name): text(attr.value[:_ATTRIBUTE_CHARACTERS]) for attr in message.attr}
    facts["diagnostic"] = text(message.dfx_message)
    return facts | _logs(header, source)


def _logs(header: Header, source: ListedFile) -> dict[str, str]:
    logs = {}
    for entry, offset in zip(header.entries, header.offsets, strict=True):
        is_log = entry.role == "workspace" and header.message.space[entry.number].type == _LOG_WORKSPACE
        if is_log and offset is not None and offset + entry.spec.size <= source.size:
            log = read_bytes(source, offset, min(entry.spec.size, _LOG_BYTES))
            logs[f"workspace {entry.number} log"] = text(log.replace(b"\0", b"")).rstrip()
    return logs
