"""Questions about a file's content that are answered where the file lies, so that it need not cross a link."""

import re
import zlib
from collections.abc import Iterator
from itertools import islice
from typing import Protocol

from benchtui.files import Digest

HEAD_BYTES = 8 * 1024
START_BYTES = 64 * 1024
"""How much of a text comes with a far listing, and how much its syntax is told from."""
SEARCH_BYTES = 16 * 1024 * 1024
"""How far into a text file a telling line is looked for."""
TABLE_ENDINGS = (".csv", ".tsv", ".jsonl", ".ndjson")

_BLOCK = 256 * 1024
_OVERLAP = 1024
"""Of two blocks that are searched, so that no phrase falls between them."""
_FIGURE = re.compile(r"= ?(?:\x1b\[[\d;]*m)*[-+.]?\d")
_DIGITS = re.compile(r"\d+")
_SEARCHED_LINES = 2000
_LONGEST_SAMPLE = 2000


class _Stream(Protocol):
    def read(self, count: int, /) -> bytes: ...

    def seek(self, position: int, /) -> int: ...


def digest(stream: _Stream, start: int, count: int) -> Digest:
    stream.seek(start)
    checksum = lines = 0
    while count > 0:
        block = stream.read(min(count, _BLOCK))
        if not block:
            break
        checksum, lines, count = zlib.crc32(block, checksum), lines + block.count(b"\n"), count - len(block)
    return Digest(checksum, lines)


def is_text(decoded: str) -> bool:
    """A serial capture may open with some junk, but not with more than a quarter."""
    return decoded.count("\ufffd") + decoded.count("\0") <= max(len(decoded) // 4, 256)


def is_table(name: str, start: str) -> bool:
    """Its first rows say what it is, so a search of the rest would only slow down a folder of data sets."""
    return name.lower().endswith(TABLE_ENDINGS) and "\n" in start


class TextSearch:
    """A text that is searched for one phrase after another."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._blocks_with: dict[str, set[int]] = {}

    @classmethod
    def of_file(cls, stream: _Stream, start: int, size: int) -> "TextSearch":
        start = max(start - _OVERLAP, 0)  # The last search may have ended in the middle of a phrase.
        stream.seek(start)
        data = stream.read(max(min(size, SEARCH_BYTES) - start, 0))
        # Without its zero bytes, UTF-16 can be searched too.
        return cls(data.replace(b"\0", b"").decode(errors="replace"))

    def holds(self, phrase: str) -> bool:
        """Looking for one character is many times quicker than for a phrase, and rules out most blocks."""
        text = self._text
        if len(text) <= _BLOCK or len(phrase) > _OVERLAP:
            return phrase in text
        blocks = set(range(0, len(text), _BLOCK))
        for character in phrase:
            if character not in self._blocks_with:
                every = range(0, len(text), _BLOCK)
                self._blocks_with[character] = {at for at in every if self._is_in_block(character, at)}
            blocks &= self._blocks_with[character]
            if not blocks:
                return False
        return any(self._is_in_block(phrase, at) for at in sorted(blocks))

    def _is_in_block(self, wanted: str, start: int) -> bool:
        return self._text.find(wanted, start, start + _BLOCK + _OVERLAP) >= 0

    def lines_with_pairs(self) -> list[str]:
        """One of each shape, among the first lines that have a number after an equals sign."""
        shapes: dict[str, str] = {}
        for line in islice(self._lines_with_pairs(), _SEARCHED_LINES):
            shapes.setdefault(_DIGITS.sub("0", line), line)
        return [*shapes.values()]

    def _lines_with_pairs(self) -> Iterator[str]:
        text, end = self._text, 0
        while True:
            equals = text.find("=", end)
            found = _FIGURE.search(text, equals) if equals >= 0 else None
            if not found:
                return
            start = text.rfind("\n", 0, found.start()) + 1
            end = text.find("\n", found.end()) + 1 or len(text)
            line = text[start:end].rstrip()
            is_short = len(line) <= 2 * _LONGEST_SAMPLE
            yield line if is_short else f"{line[:_LONGEST_SAMPLE]} {line[-_LONGEST_SAMPLE:]}"
