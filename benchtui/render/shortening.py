"""Truncating text to a width, dropping its least informative part."""

import os
import re
from collections.abc import Sequence

from rich.cells import cell_len, set_cell_size

from benchtui.text import common_start

ELLIPSIS = "…"
_TOO_NARROW_FOR_TWO_ENDS = 8
# As in org/model-7b, and unlike a benchmark's arguments, as in BM_Copy/4096 or BM_Copy/real_time.
_PUBLISHED = re.compile(r"[^\s/]+/([A-Za-z][^\s/:]*[\d-][^/]*)")
_LAST_WORD = re.compile(r"[^-_/ ]*$")


def pad(text: str, width: int, *, right: bool = False) -> str:
    spaces = " " * (width - (len(text) if text.isascii() else cell_len(text)))
    return spaces + text if right else text + spaces


def cut_end(text: str, width: int) -> str:
    return text if _fits(text, width) else set_cell_size(text[: 4 * width], max(width - 1, 0)) + ELLIPSIS


def cut_middle(text: str, width: int) -> str:
    if _fits(text, width) or width < _TOO_NARROW_FOR_TWO_ENDS:
        return cut_end(text, width)
    backwards = text[: -4 * width : -1]
    end = set_cell_size(backwards, (width - 1) * 2 // 5).rstrip()[::-1]
    return set_cell_size(text[: 4 * width], width - 1 - cell_len(end)) + ELLIPSIS + end


def shorten_name(text: str, width: int) -> str:
    """A name loses its publisher, then its middle, since both ends tell names apart."""
    if not _fits(text, width) and (published := _PUBLISHED.fullmatch(text[:1000])):
        marked = f"{ELLIPSIS}/{published[1]}"
        return marked if _fits(marked, width) else cut_middle(published[1], width)
    return cut_middle(text, width)


def shorten_path(path: str, width: int) -> str:
    """A path loses its outer folders. Its last folder stays if it can, as a file's own name often says less."""
    *folders, name = path.split(os.sep)
    if _fits(path, width) or not folders:
        return cut_middle(path, width)
    for first in range(1, len(folders)):
        tail = os.sep.join([ELLIPSIS, *folders[first:], name])
        if _fits(tail, width):
            return tail
    room = width - cell_len(name) - 1
    if room >= _TOO_NARROW_FOR_TWO_ENDS:
        return cut_middle(folders[-1], room) + os.sep + name
    return ELLIPSIS + os.sep + name if room > 0 else cut_middle(name, width)


def shared_start(names: Sequence[str]) -> str:
    """The words that several names all begin with."""
    distinct = {*names} - {""}
    return _LAST_WORD.sub("", common_start(distinct)) if len(distinct) > 1 else ""


def without_shared_start(names: Sequence[str]) -> list[str]:
    """`llamacpp-rocm` beside `llamacpp-vulkan` is `rocm`."""
    shared = shared_start(names)
    return [name.removeprefix(shared) or name for name in names]


def _fits(text: str, width: int) -> bool:
    # A text may be megabytes long, and only its start need be measured.
    return cell_len(text[: 4 * width + 4]) <= width
