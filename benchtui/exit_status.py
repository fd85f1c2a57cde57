"""What the answer of `qa`, `compare` or `diff` comes to, for a script."""

from collections.abc import Sized
from enum import IntEnum


class ExitStatus(IntEnum):
    FINE = 0
    BAD = 1
    NO_ANSWER = 2

    @classmethod
    def of(cls, *, is_bad: bool, has_judged: bool, gaps: Sized, partial: bool) -> "ExitStatus":
        """A bad answer stands even if it is not the whole one. With `partial`, what was not looked at is forgiven."""
        if is_bad:
            return cls.BAD
        return cls.FINE if has_judged and (partial or not len(gaps)) else cls.NO_ANSWER
