"""Parses the console of pytest-sugar, by putting its lines into pytest's own words."""

import re

from benchtui.formats.junit import pytest_lines as lines
from benchtui.formats.junit.pytest_console import PROGRESS, PytestSession
from benchtui.formats.junit.pytest_tests import Marks, Mention

_HEADER = r"Test session starts \(platform: .*pytest-sugar"
OPENING = re.compile(rf"{_HEADER}| \S+\.py(?:::.+)? [✓⨯]+ +\d+% [█▉▊▋▌▍▎▏ ]")
_DRAWN = re.compile(r" (?:(?P<id>\S+?\.\w+(?:::.+?)?) | *+)(?P<marks>[✓⨯ₓsxXR]*+) *+\d+% [█▉▊▋▌▍▎▏ ]?")
_LETTERS = str.maketrans("✓⨯ₓ", ".FE")
_HEADING = re.compile(r"―+ (.+) ―+\s*$")
_RESULTS = re.compile(r"Results \((\d+\.\d+)s.*\):")
_COUNT = re.compile(r" {3,}(\d+ [a-z]+)\s*$")
_LISTED = re.compile(r" {9}- (\S+?):(?:\d+|\?) (.+)")


class SugarSession(PytestSession):
    """It prints each traceback at once, and redraws a file's line of marks after each test."""

    def __init__(self) -> None:
        super().__init__()
        self._drawn: dict[str, str] = {}
        self._took = self._counts = ""
        self._has_summary = False

    def is_whole(self, tail: str) -> bool:
        return not self._took and super().is_whole(tail)

    def is_test_output(self, opening: str) -> bool:
        if OPENING.match(opening) and not (self.has_ended or self._in_capture):
            return not re.match(_HEADER, opening)
        return super().is_test_output(opening)

    def feed(self, line: str, number: int) -> None:
        self._last_line = number
        if heading := _HEADING.match(line):
            self._part, self._drawn = "FAILURES", {}
            super().feed(f"___ {heading[1]} ___", number)
        elif "% " in line and (drawn := [*filter(None, map(_DRAWN.match, line.split("\r")))]):
            self._close_printout(number)
            self._part = PROGRESS
            for each in drawn:
                self._redraw(each["id"] or self._file, each["marks"].translate(_LETTERS), number)
            self._detect_crash(line, number)
        elif results := _RESULTS.match(line):
            self._took, self._counts, self._has_summary = results[1], "", bool(self._summary)
            self._close_printout(number)
            self.has_ended = not (self._marks or self._results)  # Or else its counts follow.
        elif self._took and (count := _COUNT.match(line)):
            self._counts += f"{count[1]}, "
            super().feed(f"= {self._counts[:-2]} in {self._took}s =", number)
        elif self._took and not self._has_summary and (listed := _LISTED.match(line)):
            self._summary.append(Mention(_node_id(f"{listed[1]}::{listed[2].rstrip()}"), "FAILED", number))
        else:
            # It calls every error a failure, and pytest's summary has no failure of a whole module.
            super().feed(line if "::" in line else re.sub("^FAILED ", "ERROR ", line), number)

    def _redraw(self, place: str, letters: str, number: int) -> None:
        if not letters:
            return
        new = letters.removeprefix(self._drawn.get(place, ""))
        self._drawn[place], self._file = letters, place.partition("::")[0]
        self._resume()
        self._has_failure |= "F" in new
        if "::" in place:
            self._results += (
                Mention(_node_id(place), lines.LETTERS.get(each, "RERUN"), number) for each in new
            )
        elif new:
            self._marks.append(Marks(place, new, number))


def _node_id(shown: str) -> str:
    """It joins a class and its method with a dot."""
    path, _, test = shown.partition("::")
    name, bracket, parameters = test.partition("[")
    return f"{path}::{name.replace('.', '::')}{bracket}{parameters}"
