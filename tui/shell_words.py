"""Quoting for a command line that is pasted into bash, zsh or fish."""

import os
import re
from collections.abc import Iterable
from itertools import groupby

_PLAIN = re.compile(r"[\w@+:,./-][\w@%+=:,./-]*", re.ASCII)
# In single quotes, fish takes a backslash as an escape and the others do not.
_QUOTE_OR_BACKSLASH = re.compile(r"(['\\])")


def shell_line(words: Iterable[str]) -> str:
    return " ".join(map(shell_word, words))


def shell_word(word: str) -> str:
    if _PLAIN.fullmatch(word):
        return word
    unsafe = {character for character in word if not character.isprintable()} - {"\n"}
    if unsafe:
        unsafe.add("$")  # After a command substitution, fish 3.6 takes even a quoted one for a variable.
    runs = groupby(word, unsafe.__contains__)
    return "".join((_printed if is_unsafe else _quoted)("".join(run)) for is_unsafe, run in runs) or "''"


def _quoted(text: str) -> str:
    pieces = _QUOTE_OR_BACKSLASH.split(text)
    return "".join(f"\\{piece}" if at % 2 else f"'{piece}'" for at, piece in enumerate(pieces) if piece)


def _printed(text: str) -> str:
    """Control characters, and the bytes of a name that is not UTF-8, would not survive a clipboard."""
    escapes = "".join(f"\\{byte:03o}" for byte in os.fsencode(text))
    return f"\"$(printf '{escapes}')\""
