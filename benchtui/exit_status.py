"""What the answer of `qa`, `compare` or `diff` comes to, for a script."""

from enum import IntEnum


class ExitStatus(IntEnum):
    FINE = 0
    BAD = 1
    NO_ANSWER = 2
