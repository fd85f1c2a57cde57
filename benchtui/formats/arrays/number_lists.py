"""Numbers as text with no header, all on one line or one on each, as RPP's test suite dumps its outputs."""

import codecs
import math
import re
from collections.abc import Iterator
from functools import partial

import numpy as np

from benchtui.formats.arrays.contents import Contents, lone_array
from benchtui.formats.base import UnreadableError
from benchtui.tensors.storage.number_types import NUMBER_TYPES, Array, NumberType
from benchtui.tensors.storage.payloads import checked_form, make_tensor
from benchtui.tensors.storage.sources import ListedFile, read_bytes
from benchtui.tensors.storage.streams import streamed
from benchtui.tensors.storage.strided import Shape
from benchtui.tensors.storage.transcoded import PIECE_BYTES, Transcoded

_MAX_BYTES = 1024 * 1024 * 1024
_NUMBER = r"[-+]?(?:(?:[0-9]++\.?+[0-9]*+|\.[0-9]++)(?:e[-+]?[0-9]++)?|nan|inf)"
# The head of a file may end within a number.
_CUT_NUMBER = r"[-+.0-9einaf]*+"
_SINGLE_ROW = re.compile(rf"\s*+{_NUMBER}([,;\t]) *+(?:{_NUMBER}\1 *+)*+{_CUT_NUMBER}[\s,;]*+", re.IGNORECASE)
_SINGLE_COLUMN = re.compile(rf"\s*+(?:{_NUMBER}[ ,;]*+[\r\n][\s,;]*+)++{_CUT_NUMBER}", re.IGNORECASE)
_TO_SPACES = bytes.maketrans(b",;\t\r\n", b"     ")
_DIGITS_AND_SPACE = b"0123456789 "


def is_single_row(head: str) -> bool:
    return _SINGLE_ROW.fullmatch(head) is not None


def is_single_column(head: str) -> bool:
    return _SINGLE_COLUMN.fullmatch(head) is not None


def list_numbers(file: ListedFile, shape: Shape | None = None) -> Contents:
    """Reads the whole file to count the numbers. The array is 1-D, unless the count fits `shape`."""
    if file.size > _MAX_BYTES:
        raise UnreadableError("larger than the limit of 1 GiB for numbers as text")
    head = read_bytes(file, 0, min(file.size, len(codecs.BOM_UTF8)))
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise UnreadableError("its numbers are in UTF-16: save it as UTF-8")
    start = len(head) if head == codecs.BOM_UTF8 else 0
    count, are_bytes, piece = 0, True, b""
    for piece in _pieces(file, start):
        in_number = np.frombuffer(b" " + piece, np.uint8) != ord(" ")
        count += int(np.count_nonzero(in_number[1:] > in_number[:-1]))
        are_bytes = are_bytes and _are_bytes(piece)
    number = NUMBER_TYPES["uint8" if are_bytes else "float64"]
    size = number.bytes_for(count)
    form = checked_form(number.name, number, shape if shape and math.prod(shape) == count else (count,), size)
    if not piece.endswith(b" "):
        form = form._replace(note="nothing follows its last number, which may be cut short")
    source = Transcoded(file, start, file.size - start, partial(_transcode, number))
    tensor = make_tensor("", "", form, source, 0, size)
    tensor.size = file.size
    return lone_array(tensor)


def _pieces(file: ListedFile, start: int) -> Iterator[bytes]:
    with streamed(file, file.size) as stream:
        stream.seek(start)
        rest = b""
        while read := stream.read(PIECE_BYTES):
            text = rest + read
            if not (piece := _complete_numbers(text, is_last=stream.tell() == file.size)):
                raise UnreadableError("not a list of numbers: it goes on without a separator")
            rest = text[len(piece) :]
            yield piece


def _complete_numbers(text: bytes, *, is_last: bool) -> bytes:
    """Separated by spaces, and without a last number that may continue in the next piece."""
    spaced = text.translate(_TO_SPACES)
    return spaced if is_last else spaced[: spaced.rfind(b" ") + 1]


def _parse(piece: bytes) -> Array:
    return np.fromiter(map(float, piece.split()), np.float64)


def _are_bytes(piece: bytes) -> bool:
    return not piece.translate(None, _DIGITS_AND_SPACE) and bool((_parse(piece) <= 0xFF).all())


def _transcode(number: NumberType, text: bytes, is_last: bool) -> tuple[int, bytes]:
    piece = _complete_numbers(text, is_last=is_last)
    return len(piece), _parse(piece).astype(number.stored).tobytes()
