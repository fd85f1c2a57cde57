"""Loading the YAML files of a build, within limits."""

import re
from contextlib import suppress
from functools import lru_cache
from typing import Any

import ryaml

from benchtui.files import Location
from benchtui.formats.base import UnreadableError, read_text

MAX_BYTES = 8 * 1024 * 1024
MAX_DEPTH = 200
MAX_VALUES = 2_000_000

YamlDocument = dict[str, Any]

_TOO_DEEP = f"nested deeper than the limit of {MAX_DEPTH}"
_BRACKET = re.compile(r"[\[\]{}]")
_STACKED_BLOCKS = re.compile(rf"^ *(?:[-?:][ \t]+){{{MAX_DEPTH}}}", re.MULTILINE)
_TOP_LEVEL_KEY = re.compile(r"\n[^\s#-]")
_LARGEST_SHARED = 256 * 1024
_DEPTH_CHECK_MIN_LENGTH = 16 * 1024
_PYTHON_TAG = re.compile(r"tag:yaml\.org,2002:(python/[^'\s]+)")


class Shared(dict[Any, Any]):
    """A mapping that many builds have in common. It hashes by identity, so work on it can be cached."""

    __hash__ = object.__hash__  # type: ignore[assignment]


def load_mapping(location: Location) -> YamlDocument:
    return _parse(read_text(location, MAX_BYTES))


def load_stats(location: Location) -> YamlDocument:
    """`system_info` is most of a stats file and the same in build after build, so it is parsed once."""
    text = read_text(location, MAX_BYTES)
    start = text.find("\nsystem_info:") + 1
    end = _TOP_LEVEL_KEY.search(text, start) if start else None
    if end is not None and len(text) < _LARGEST_SHARED:
        # An error is reported from the whole file, which gives the right line.
        with suppress(UnreadableError):
            stats = _parse(text[:start] + text[end.start() + 1 :])
            stats["system_info"] = _system_info(text[start : end.start() + 1])
            return stats
    return _parse(text)


@lru_cache(maxsize=32)
def _system_info(block: str) -> Shared:
    facts = _parse(block).get("system_info")
    return Shared(facts if isinstance(facts, dict) else {})


def _parse(text: str) -> YamlDocument:
    _refuse_deep_nesting(text)
    try:
        document = ryaml.loads(text)
    except ValueError as error:
        if tag := _PYTHON_TAG.search(str(error)):
            raise UnreadableError(f"holds the tag !!{tag[1]}; Python objects are never loaded") from error
        raise UnreadableError(f"not valid YAML: {error}") from error
    if document is None:
        raise UnreadableError("empty")
    if not isinstance(document, dict):
        raise UnreadableError("not a YAML mapping")
    if "*" in text and "&" in text:
        _refuse_alias_expansion(document)
    if {*map(type, document)} <= {str}:
        return document
    return {str(key): value for key, value in document.items()}


def _refuse_deep_nesting(text: str) -> None:
    """Checked before parsing, since the parser's time is quadratic in the depth."""
    if ("[" in text or "{" in text) and text.count("[") + text.count("{") > MAX_DEPTH:
        depth = 0
        for bracket in _BRACKET.finditer(text):
            depth = depth + 1 if bracket[0] in "[{" else max(depth - 1, 0)
            if depth > MAX_DEPTH:
                raise UnreadableError(_TOO_DEEP)
    if len(text) > _DEPTH_CHECK_MIN_LENGTH and _STACKED_BLOCKS.search(text):
        raise UnreadableError(_TOO_DEEP)


def _refuse_alias_expansion(document: object) -> None:
    """Guards against "billion laughs": aliases load as shared objects, but expand when printed."""
    budget = MAX_VALUES
    level = [document]
    for _ in range(MAX_DEPTH):
        inner: list[object] = []
        for value in level:
            if isinstance(value, dict | list):
                inner += value.values() if isinstance(value, dict) else value
                budget -= len(value)
            elif isinstance(value, str | bytes):
                budget -= len(value) // 8
            if budget < 0:
                raise UnreadableError(f"its aliases expand past the limit of {MAX_VALUES:,} values")
        if not inner:
            return
        level = inner
    raise UnreadableError(_TOO_DEEP)
