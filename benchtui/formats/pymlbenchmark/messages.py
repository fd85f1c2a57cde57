"""The text of a failed validation, which a CSV holds with spaces in place of its commas."""

import re
from typing import NamedTuple

from benchtui.text import joined

_DISCREPANCY = re.compile(
    r"discrep[ae]ncies between '(?P<baseline>[^']*)' and '(?P<lib>[^']*)'"
    r"(?: for '\((?P<dataset>\d{1,9})[, ]+'(?P<method>[^']*)'\)')?"
)
_SHAPES = re.compile(
    r"Dim \((?P<baseline_shape>[\d, ]*)\)-\((?P<shape>[\d, ]*)\)"
    r"(?: \((?P<baseline_dtype>\w+)-(?P<dtype>\w+)\))?"
)


class Discrepancy(NamedTuple):
    baseline: str
    lib: str
    dataset: int | None
    method: str | None


def discrepancy(message: str) -> Discrepancy | None:
    found = _DISCREPANCY.search(message)
    if found is None:
        return None
    dataset = int(found["dataset"]) if found["dataset"] else None
    return Discrepancy(found["baseline"], found["lib"], dataset, found["method"])


def flattened(message: str) -> str:
    """The same for a message in a dump and in a CSV."""
    return " ".join(message.replace(",", " ").split())


def explained(message: str) -> str:
    """Starts with the runtime and the method, where the message names them."""
    found = discrepancy(message)
    if found is None:
        return " ".join(message.split())
    text = joined(" ", found.lib, found.method, "differs from", found.baseline)
    if found.dataset is not None:
        text += f" on dataset {found.dataset}"
    if shapes := _SHAPES.search(message):
        own = _array_text(shapes["dtype"], shapes["shape"])
        text += f" ({own} against {_array_text(shapes['baseline_dtype'], shapes['baseline_shape'])})"
    return text


def _array_text(dtype: str | None, shape: str) -> str:
    return joined(" ", dtype, "×".join(flattened(shape).split()))
