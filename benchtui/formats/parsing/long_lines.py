"""Shortening a line that holds an image, a tensor or an hour of progress bars, so that the rest of it is read."""

import json
import re

_LONGEST_VALUE = 4096
_KEPT_OF_VALUE = 100
_MARK = "…"
# A quoted text, or a run without a separator, such as base64. A run is matched once, from its start.
_LONG_VALUE = re.compile(
    rf'(?<![^\s,;|=:(])"[^"\r]{{{_LONGEST_VALUE},}}+"|(?<![^\s,;|"])[^\s,;|"]{{{_LONGEST_VALUE},}}+'
)


def abridged(line: str, limit: int) -> str:
    """Shortens to `limit` characters: first by truncating long values, then by cutting out the middle."""
    if len(line) <= limit:
        return line
    try:
        line = json.dumps(_pruned(json.loads(line)), ensure_ascii=False)
    except (ValueError, RecursionError):
        line = _LONG_VALUE.sub(_shortened, line)
    return both_ends(line, limit)


def both_ends(line: str, limit: int) -> str:
    half = (limit - 3) // 2
    return line if len(line) <= limit else f"{line[:half]} {_MARK} {line[-half:]}"


def _pruned(value: object) -> object:
    if isinstance(value, dict):
        return {key: _pruned(inner) for key, inner in value.items()}
    if isinstance(value, list) and len(json.dumps(value)) > _LONGEST_VALUE:
        return f"{len(value):,} items"
    if isinstance(value, str) and len(value) > _LONGEST_VALUE:
        return value[:_KEPT_OF_VALUE] + _MARK
    return value


def _shortened(found: re.Match[str]) -> str:
    value = found[0]
    return value[:_KEPT_OF_VALUE] + _MARK + ('"' if value[0] == '"' else "")
