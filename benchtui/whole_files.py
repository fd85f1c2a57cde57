"""Writing a file so that it appears whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO


@contextmanager
def creating(path: str) -> Iterator[BinaryIO]:
    unfinished = os.path.join(os.path.dirname(path), f".benchtui-{os.urandom(4).hex()}.tmp")
    try:
        with open(unfinished, "xb") as file:
            yield file
        os.replace(unfinished, path)
    finally:
        with suppress(OSError):
            os.remove(unfinished)


def write_whole(path: str, text: str) -> None:
    with creating(path) as file:
        file.write(text.encode("utf-8", "backslashreplace"))
