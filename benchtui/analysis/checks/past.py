"""What each check's earlier verdicts say of its present one."""

import re

import numpy as np

from benchtui.fields import Field
from benchtui.frames.frame import Frame, Ids, Indices, Mask
from benchtui.marks import MARKS
from benchtui.model import Column, Look, Phrase, Role, Tier, Tone, Verdict

BAD = (Verdict.FAILED, Verdict.CRASHED)
DECIDED = (Verdict.PASSED, *BAD)
RECENT_RUNS = 10
_FLAKY_FLIPS = 3
"""Two flips are a break and its fix."""
_VERDICTS = tuple(Verdict)
_BASE = len(_VERDICTS) + 1
_VARYING = re.compile(r"0x[0-9a-f]+|\d+(?:\.\d+)?(?:e[-+]?\d+)?")


def _word_strip(number: int) -> Phrase:
    marks = ""
    while number:
        number, digit = divmod(number, _BASE)
        marks = MARKS[_VERDICTS[digit - 1]].text + marks
    return Phrase(marks, Tone.DIM, tuple(marks[at:] for at in range(len(marks))))


STRIP = Column(
    "past",
    "Past",
    Role.INFO,
    importance=Tier.USEFUL,
    look=Look.TAG,
    right_aligned=True,
    exported=False,
    wording=_word_strip,
)


class Past:
    """The rows of a frame of checks, sorted by check and then newest first. Results are arrays by check."""

    def __init__(self, frame: Frame, newest: Indices, keys: Ids) -> None:
        order = np.argsort(keys, kind="stable")
        self.frame, self.rows = frame, newest[order]
        self.keys, self.starts, self._owners = np.unique(keys[order], return_index=True, return_inverse=True)
        self._ages = np.arange(len(order)) - self.starts[self._owners]
        self.is_bad = frame.has_word("verdict", self.rows, BAD)
        self.is_decided = frame.has_word("verdict", self.rows, DECIDED)

    @property
    def latest(self) -> Indices:
        return self.rows[self.starts]

    def first(self, wanted: Mask) -> Indices:
        """The newest of each check's rows that is wanted, or -1."""
        found = np.full(len(self.keys), -1)
        found[self._owners[wanted][::-1]] = self.rows[wanted][::-1]
        return found

    def older_than(self, chosen: Indices) -> Mask:
        """Which rows come before the one that is chosen for their check."""
        return np.asarray(self._ages > self._ages[self.rows == chosen[self._owners]][self._owners])

    def standing(self, *, all_runs: bool) -> Indices:
        """The row that counts: the latest, unless it would hide a failure in a run at the same time, or in any."""
        chosen, failures = self.latest, self.first(self.is_bad)
        hidden = np.flatnonzero((failures >= 0) & (failures != chosen))
        if not all_runs:
            ends = np.append(self.starts[1:], len(self.rows))
            overlaps = [self._overlaps(self.starts[at], ends[at]) for at in hidden.tolist()]
            hidden = hidden[np.array(overlaps, np.bool_)]
        chosen[hidden] = failures[hidden]
        return chosen

    def strips(self) -> list[int | None]:
        """The recent verdicts as the digits of a number, for `STRIP`. A check that ran once has none."""
        words = self.frame.vocabulary("verdict").words
        digits = np.array([_VERDICTS.index(Verdict(word)) + 1 if word else 0 for word in words])
        recent = self._ages < RECENT_RUNS
        shares = digits[self.frame.codes("verdict", self.rows[recent])] * _BASE ** self._ages[recent]
        numbers = np.bincount(self._owners[recent], shares, len(self.keys)).astype(np.int64).tolist()
        return [number if number >= _BASE else None for number in numbers]

    def flaky(self) -> Mask:
        """The checks that alternate between passing and failing, or have passed only on a rerun."""
        recent = np.flatnonzero(self.is_decided & (self._ages < RECENT_RUNS))
        owners, is_bad = self._owners[recent], self.is_bad[recent]
        flips = (owners[1:] == owners[:-1]) & (is_bad[1:] != is_bad[:-1])
        retried = ~is_bad & self.frame.filled(Field.RERUNS, self.rows[recent])
        alternates = np.bincount(owners[1:], flips, len(self.keys)) >= _FLAKY_FLIPS
        return alternates | (np.bincount(owners, retried, len(self.keys)) > 0)

    def failing_since(self) -> Indices:
        """The oldest failure since the last pass, or -1."""
        passes = np.cumsum(self.is_decided & ~self.is_bad)
        before = np.append(0, passes)[self.starts]
        streak = self.is_bad & (passes == before[self._owners])
        found = np.full(len(self.keys), -1)
        found[self._owners[streak]] = self.rows[streak]
        return found

    def skipped_after_failure(self) -> Mask:
        """A skip is no pass. One that is skipped twice has been switched off, as if it had been deleted."""
        was_bad = np.append(self.is_bad, False)[self.starts + 1] & (
            np.diff([*self.starts, len(self.rows)]) > 1
        )
        return np.asarray(was_bad & self.frame.has_word("verdict", self.latest, (Verdict.SKIPPED,)))

    def _overlaps(self, start: int, stop: int) -> bool:
        """Whether a failure lies in the runs that overlap the latest, or each other, as a test matrix does."""
        begun = None
        for at in range(start, stop):
            run = self.frame.run_of(self.rows[at])
            if run is None or run.started is None or run.is_roughly_dated:
                return False
            if begun is not None and run.started + (run.seconds or 0) <= begun and run.started != begun:
                return False
            if self.is_bad[at]:
                return True
            begun = run.started
        return False


def same_cause(message: str, other: str) -> bool:
    """Timings, addresses and counts differ from run to run, and a crash may leave no message."""
    return not (message and other) or _VARYING.sub("#", message) == _VARYING.sub("#", other)
