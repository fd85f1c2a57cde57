"""Loading the JSON files of a dump."""

import json
from collections.abc import Mapping
from typing import Any

from benchtui.files import Location
from benchtui.formats.base import UnreadableError, read_text
from benchtui.formats.parsing.values import mapping

DUMP, CONSTRUCT, STACK = "dump.json", "construct.json", "stack.json"

_MAX_BYTES = 512 * 1024 * 1024


def load_json(location: Location) -> Mapping[str, Any]:
    text = read_text(location, _MAX_BYTES)
    try:
        return mapping(json.loads(text))
    except ValueError as error:
        raise UnreadableError(f"not valid JSON: {error}" if text.strip() else "empty") from error
