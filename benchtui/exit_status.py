"""What the answer of `qa`, `compare` or `diff` comes to, for a script."""

from enum import IntEnum


class ExitStatus(IntEnum):
    FINE = 0
    BAD = 1
    NO_ANSWER = 2

    @classmethod
    def of(cls, *, is_bad: bool, is_whole: bool) -> "ExitStatus":
        """A bad answer stands even if it is not the whole one."""
        return cls.BAD if is_bad else cls.FINE if is_whole else cls.NO_ANSWER
