"""The directory of a zip archive, checked before anything is unpacked."""

import io
import struct
import zipfile

from benchtui.formats.base import UnreadableError
from benchtui.tensors.storage.sources import ListedFile
from benchtui.tensors.storage.streams import SourceStream
from benchtui.tensors.storage.zip_members import ZipMember

MAGIC = b"PK"

_MAX_DIRECTORY_BYTES = 8 * 1024 * 1024
_HARMLESS_BYTES = 128 * 1024 * 1024
_BOMB_RATIO = 200
_BEST_DEFLATE_RATIO = 1032
_ENCRYPTED = 0x1


class _DirectoryOnly(io.BufferedReader):
    """Limits the size of a read, since `zipfile` loads a central directory of any size at once."""

    def read(self, size: int | None = -1, /) -> bytes:
        if size is not None and size > _MAX_DIRECTORY_BYTES:
            raise UnreadableError(f"its zip directory takes {size:,} bytes, and the limit is 8 MiB")
        return super().read(size)


def list_members(file: ListedFile) -> dict[str, ZipMember]:
    with file.opened() as read_into:
        stream = _DirectoryOnly(SourceStream(read_into, file.size))
        if not MAGIC.startswith(stream.read(len(MAGIC))):
            raise UnreadableError("not a zip archive, as a file of this kind is")
        try:
            with zipfile.ZipFile(stream) as archive:
                listed = archive.infolist()
        except (zipfile.BadZipFile, NotImplementedError, ValueError, OSError, struct.error) as error:
            raise UnreadableError(
                f"waiting for the end of the archive, or it is damaged: it has no zip directory ({error})"
            ) from error
    for info in listed:
        _check(info)
    if sum(info.compress_size for info in listed) > file.size:
        raise UnreadableError("refused as a zip bomb, or damaged: its members claim more bytes than it has")
    unpacked = sum(info.file_size for info in listed)
    if unpacked > max(_HARMLESS_BYTES, _BOMB_RATIO * file.size):
        raise UnreadableError(f"refused as a zip bomb: {file.size:,} bytes would unpack to {unpacked:,}")
    return {
        info.filename: ZipMember(
            file,
            info.header_offset,
            info.compress_size,
            info.file_size,
            info.compress_type == zipfile.ZIP_DEFLATED,
        )
        for info in listed
    }


def _check(info: zipfile.ZipInfo) -> None:
    name = info.filename[:100]
    if info.flag_bits & _ENCRYPTED:
        raise UnreadableError(f"{name} is encrypted")
    if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise UnreadableError(f"{name} is compressed by another method than deflate")
    ratio = _BEST_DEFLATE_RATIO if info.compress_type == zipfile.ZIP_DEFLATED else 1
    if info.file_size > info.compress_size * ratio:
        raise UnreadableError(
            f"refused as a zip bomb, or damaged: {name} claims {info.file_size:,} bytes in {info.compress_size:,}"
        )
