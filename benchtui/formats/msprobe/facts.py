"""What is shown when an entry is opened: its parent module, its stack, and its plain arguments."""

from collections.abc import Mapping
from functools import lru_cache

from benchtui.files import Location
from benchtui.formats.arrays.files import listed_now
from benchtui.formats.base import UnreadableError
from benchtui.formats.msprobe.entries import Item, checksum_of, is_tensor
from benchtui.formats.msprobe.folders import CONSTRUCT, STACK, load_json
from benchtui.formats.parsing.values import items
from benchtui.tensors.storage.sources import ListedFile

_VALUE_CHARACTERS = 200


def detail_of(item: Item) -> str | None:
    """What its row does not show: a tensor's checksum, or a plain argument's value."""
    if is_tensor(item):
        return f"CRC-32 {checksum}" if (checksum := checksum_of(item)) else None
    return str(item.get("value", item.get("type")))[:_VALUE_CHARACTERS]


def entry_facts(folder: Location, name: str, details: Mapping[str, str]) -> Mapping[str, str]:
    facts = {
        # Where a pipeline splits a step, the parent comes with the number of the micro step.
        "parent module": _as_lines(_look_up(folder, CONSTRUCT, name)[:1]),
        **details,
        "stack": _as_lines(_look_up(folder, STACK, name)),
    }
    return {title: text for title, text in facts.items() if text}


def _look_up(folder: Location, file_name: str, entry_name: str) -> list[object]:
    try:
        return items(_by_entry(listed_now(folder.child(file_name))).get(entry_name))
    except FileNotFoundError:
        return []
    except (OSError, UnreadableError, RecursionError) as error:
        return [f"{file_name} cannot be read: {error}"]


def _as_lines(lines: list[object]) -> str:
    return "\n".join(" ".join(str(line).split()) for line in lines if line)


@lru_cache(maxsize=4)
def _by_entry(file: ListedFile) -> Mapping[str, object]:
    """A file may give a stack once, with the names of all the entries that share it."""
    found: dict[str, object] = {}
    for key, value in load_json(file.location).items():
        match value:
            case [list(names), list(frames)]:
                found |= dict.fromkeys(map(str, names), frames)
            case _:
                found[key] = value
    return found
