"""Bytes to text, and text from files made safe for a terminal."""

import os
import re
from collections.abc import Iterable

import webencodings

_ESCAPE_SEQUENCE = re.compile(
    r"\x1b(?:\[[0-?]*[ -/]*[@-~]|[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)|[ -/]+[0-~]|[0-9=>c])"
)
_COLOUR = re.compile(r"(\x1b\[[0-9;]{0,60}m)")
# Controls, line separators, direction overrides, and the surrogates of names that are not UTF-8.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def decode(data: bytes) -> str:
    """Honours a BOM, and replaces bad bytes."""
    return webencodings.decode(data, webencodings.UTF8)[0]


def strip_escapes(text: str) -> str:
    return _ESCAPE_SEQUENCE.sub("", text) if "\x1b" in text else text


def printable(text: str) -> str:
    """One line with nothing that a terminal would act on: controls are spelled out."""
    return text if text.isprintable() else _UNSAFE.sub(_spell, text)


def printable_lines(text: str) -> str:
    if text.isprintable():
        return text
    return "\n".join(map(printable, text.replace("\r\n", "\n").split("\n")))


def printable_with_colours(line: str) -> str:
    """A log line as a terminal would leave it, with colours as its only escapes."""
    last_drawn = line.rstrip("\r").rpartition("\r")[2]
    pieces = _COLOUR.split(last_drawn.expandtabs())
    pieces[::2] = [printable(strip_escapes(piece)) for piece in pieces[::2]]
    return "".join(pieces)


def joined(separator: str, *parts: object) -> str:
    """The parts that are not empty, zero or None."""
    return separator.join(str(part) for part in parts if part)


def unused_names(names: Iterable[str], taken: Iterable[str]) -> dict[str, str]:
    """Maps each name to a free one: itself or, if that is taken, itself with underscores appended."""
    chosen, taken = {name: name for name in names}, {*taken}
    used = {*taken, *chosen}
    for name in (name for name in chosen if name in taken):
        while chosen[name] in used:
            chosen[name] += "_"
        used.add(chosen[name])
    return chosen


def common_start(texts: Iterable[str]) -> str:
    ordered = [*texts] or [""]
    first, last = min(ordered), max(ordered)
    for at, character in enumerate(first):
        if character != last[at]:
            return first[:at]
    return first


def label_text(label: object) -> str:
    """A number with all its digits."""
    return str(label).removesuffix(".0") if isinstance(label, float) else str(label)


def short_path(path: str) -> str:
    home = os.path.expanduser("~")
    return "~" + path[len(home) :] if len(home) > 1 and (path + os.sep).startswith(home + os.sep) else path


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def _spell(match: re.Match[str]) -> str:
    character = match[0]
    return " " if character in "\t\n\r" else ascii(character)[1:-1]
