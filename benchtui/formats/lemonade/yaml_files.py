"""Loading the YAML files of a build, within limits."""

import re
from typing import Any

import ryaml

from benchtui.formats.base import UnreadableError, read_text

MAX_BYTES = 8 * 1024 * 1024
MAX_DEPTH = 200
MAX_VALUES = 2_000_000

Document = dict[str, Any]

_TOO_DEEP = f"nested deeper than the limit of {MAX_DEPTH}"
_BRACKET = re.compile(r"[\[\]{}]")
_STACKED_BLOCKS = re.compile(rf"^ *(?:[-?:][ \t]+){{{MAX_DEPTH}}}", re.MULTILINE)
_PYTHON_TAG = re.compile(r"tag:yaml\.org,2002:(python/[^'\s]+)")


def load_mapping(path: str) -> Document:
    text = read_text(path, MAX_BYTES)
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
    if all(type(key) is str for key in document):
        return document
    return {str(key): value for key, value in document.items()}


def _refuse_deep_nesting(text: str) -> None:
    """Before parsing, since the parser's time grows with the square of the depth."""
    if text.count("[") + text.count("{") > MAX_DEPTH:
        depth = 0
        for bracket in _BRACKET.finditer(text):
            depth = depth + 1 if bracket[0] in "[{" else max(depth - 1, 0)
            if depth > MAX_DEPTH:
                raise UnreadableError(_TOO_DEEP)
    if len(text) > 16_384 and _STACKED_BLOCKS.search(text):
        raise UnreadableError(_TOO_DEEP)


def _refuse_alias_expansion(document: object) -> None:
    """Aliases load as shared objects, at no cost until something prints them."""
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
