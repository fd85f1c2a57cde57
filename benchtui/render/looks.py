"""How each `Look` of text is shortened when its column is narrow."""

import os
from collections import Counter
from collections.abc import Callable, Sequence

from benchtui.model import Look
from benchtui.render.shortening import cut_middle, shorten_name, shorten_path
from benchtui.text import common_start

SHORTENERS: dict[Look, Callable[[str, int], str]] = {
    Look.NAME: shorten_name,
    Look.WHOLE_NAME: cut_middle,
    Look.RUN_NAME: cut_middle,
    Look.PATH: shorten_path,
}
"""The other looks are cut at the end."""


def abbreviator(look: Look, words: Sequence[str]) -> Callable[[str], str]:
    """A function that drops from one of a column's words what is not needed to tell it from the others."""
    if look is Look.PATH:
        # Unlike commonpath, it is quick on a home folder's files, and takes paths on two drives.
        shared = common_start(filter(None, words)).rstrip(os.sep)
        folder = shared[: shared.rfind(os.sep) + 1]
        return lambda path: path.removeprefix(folder)
    firsts = Counter(word.partition(" ")[0] for word in words)
    return lambda name: first if firsts[first := name.partition(" ")[0]] == 1 else name
