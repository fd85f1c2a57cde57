"""Read the folders where ML benchmarks write. `load` is the public API; all else is internal."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from os import PathLike

    from benchtui.api import Loaded

__all__ = ["load"]


def load(*paths: str | PathLike[str]) -> Loaded:
    """Read folders or files once, and give `runs`, `results`, `checks` and `problems` as DataFrames.

    `NAME=PATH` labels a path's runs with a source. With no path, lemonade's cache is read.
    Raises `FileNotFoundError` for a path that does not exist.
    """
    # Imported here so that the app and the commands start without pandas.
    from benchtui.api import load_frames

    return load_frames(paths)
