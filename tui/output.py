"""Writing to stdout and stderr, which may be closed or full. It imports nothing heavy."""

import errno
import io
import os
import sys
from typing import TextIO

from benchtui.text import printable_lines


def tell(message: str, end: str = "\n") -> None:
    write(sys.stderr, printable_lines(message) + end)


def write(stream: TextIO | None, text: str) -> OSError | None:
    if stream is None:
        return OSError(errno.EBADF, "it is closed")
    try:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
        stream.write(text)
        stream.flush()
    except OSError as failure:
        # Python flushes once more at exit, and would fail again with a status of its own.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        return failure
    return None
