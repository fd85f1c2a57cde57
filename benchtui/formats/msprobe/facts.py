"""What is shown when an entry is opened: its parent module, its stack, and its plain arguments."""

import json
import os
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from benchtui.formats.arrays.files import listed_now
from benchtui.formats.base import UnreadableError, read_text
from benchtui.formats.msprobe.entries import Item, is_tensor
from benchtui.formats.values import items, mapping
from benchtui.tensors.sources import ListedFile

CONSTRUCT, STACK = "construct.json", "stack.json"

_MAX_BYTES = 512 * 1024 * 1024
_VALUE_CHARACTERS = 200


def load_json(path: str) -> Mapping[str, Any]:
    text = read_text(path, _MAX_BYTES)
    try:
        return mapping(json.loads(text))
    except ValueError as error:
        raise UnreadableError(f"not valid JSON: {error}" if text.strip() else "empty") from error


def detail_of(item: Item) -> str | None:
    """What the item says that its row does not show."""
    if is_tensor(item):
        return f"CRC-32 {item['md5']}" if item.get("md5") else None
    return str(item.get("value", item.get("type")))[:_VALUE_CHARACTERS]


def entry_facts(folder: str, name: str, details: Mapping[str, str]) -> Mapping[str, str]:
    facts = {}
    for title, file_name in (("parent module", CONSTRUCT), ("stack", STACK)):
        try:
            found = _by_entry(listed_now(os.path.join(folder, file_name))).get(name)
        except FileNotFoundError:
            continue
        except (OSError, UnreadableError, RecursionError) as error:
            found = f"{file_name} cannot be read: {error}"
        # Where a pipeline splits a step, the parent comes with the number of the micro step.
        lines = items(found) if file_name == STACK else items(found)[:1]
        facts[title] = "\n".join(" ".join(str(line).split()) for line in lines if line)
    parent, stack = facts.get("parent module"), facts.get("stack")
    return {
        title: text for title, text in {"parent module": parent, **details, "stack": stack}.items() if text
    }


@lru_cache(maxsize=4)
def _by_entry(file: ListedFile) -> Mapping[str, object]:
    found: dict[str, object] = {}
    for key, value in load_json(file.path).items():
        match value:
            case [list(names), list(frames)]:
                found |= dict.fromkeys(map(str, names), frames)
            case _:
                found[key] = value
    return found
