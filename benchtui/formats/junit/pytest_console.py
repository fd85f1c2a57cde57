"""Parses pytest's console output line by line."""

import os
import re
from collections import Counter

from benchtui.formats.base import UnreadableError
from benchtui.formats.junit import pytest_lines as lines
from benchtui.formats.junit.pytest_tests import Marks, Mention, Printout, gather
from benchtui.formats.junit.sessions import ENVIRONMENT, MAX_TESTS, TOO_MANY, Session, Test
from benchtui.model import Verdict

PROGRESS = ""
_CAUSE_CHARACTERS = 4000


class PytestSession(Session):
    tool = "pytest"

    def __init__(self) -> None:
        super().__init__()
        self._part = PROGRESS
        """The title of the part of the console that is being read."""
        self._results: list[Mention] = []
        self._marks: list[Marks] = []
        self._summary: list[Mention] = []
        self._printouts: list[Printout] = []
        self._totals: Counter[Verdict] | None = None
        self._has_header = self._has_workers = self._has_failure = False
        self._root = self._file = ""
        self._started: str | None = None
        self._is_tentative = False
        """The last result may be a word that the test itself printed."""
        self._crash: tuple[str, int] | None = None
        self._crashed_in: tuple[str, str] | None = None
        self._in_printout = self._in_capture = self._in_cause = False
        self._inner_sessions = self._collected = 0
        self._last_line = 0
        self._is_through = False
        """No test is left to run."""

    @property
    def has_reached_end(self) -> bool:
        return self.has_ended or (self._is_through and not self._has_header and not self._crash)

    def is_whole(self, tail: str) -> bool:
        """A line of progress marks grows with each test, and gets its newline much later."""
        if tail.startswith("[gw"):
            return tail.endswith(" ") and tail.count("[") == tail.count("]")
        return self._part == PROGRESS or bool(lines.TOTALS.match(tail))

    def is_test_output(self, opening: str) -> bool:
        if self.has_ended or self._crash:
            return False
        if self._in_capture:
            return True
        if self.has_reached_end and not (self._in_printout or (self._summary and self._has_failure)):
            return False
        is_next = self.has_reached_end and lines.QUIET_OPENING.match(opening)
        return not (is_next or lines.OPENING_AFTER_KILL.match(opening) or ENVIRONMENT.match(opening))

    def feed(self, line: str, number: int) -> None:
        self._last_line = number
        if not self._in_capture and not self._in_printout:
            self._about_the_run(line)
        if "session starts" in line and lines.OPENING_AFTER_KILL.match(line):
            self._inner_sessions += self._in_capture
            self._has_header |= not self._in_capture
        elif self._inner_sessions:
            self._inner_sessions -= bool(lines.TOTALS.match(line))
        elif totals := lines.TOTALS.match(line):
            self._end(totals, number)
        elif line.startswith(("=", "-", "!", "INTERNALERROR>")) and self._divider(line, number):
            pass
        elif self._part == PROGRESS:
            self._progress(line, number)
        elif self._part in ("ERRORS", "FAILURES"):
            self._traceback(line, number)
        elif self._part.endswith("summary info") and (found := lines.SUMMARY.match(line)):
            self._summary.append(Mention(found["id"], found["word"], number, found["reason"] or ""))
            self._has_failure |= lines.WORDS.get(found["word"]) is Verdict.FAILED

    def tests(self) -> list[Test]:
        printouts = [*self._printouts]
        if self._in_printout:
            printouts[-1] = printouts[-1]._replace(end=self._last_line + 1)
        results, folder = [*self._results], ""
        if self._crash:
            results += self._crashed_test(*self._crash)
            folder = self._working_folder()
        return gather(results, self._summary, self._marks, printouts, self._totals, folder, self._last_line)

    def running(self) -> list[str]:
        is_known = self._started and not self._has_workers and not self._is_tentative
        return lines.split_id(self._started or "")[1][-1:] if is_known else []

    def running_suite(self) -> str | None:
        return lines.module(lines.split_id(self._started or self._file)[0]) or None

    def _about_the_run(self, line: str) -> None:
        if lines.LOW_COVERAGE.match(line):
            self.failure = self.failure or line.removeprefix("ERROR: ").strip()
        elif self._results or self._marks or self._started:
            return
        elif python := lines.PYTHON.match(line):
            self.python, self._has_header = python[1], True
        elif lines.SELECTION.match(line):
            self.is_selection = True
        elif lines.NO_START.match(line):
            self.failure, self._is_through = "usage error" if line[0] == "E" else line.rstrip(". "), True
        elif (error := lines.USAGE_ERROR.match(line)) and (error[1] or self.failure == "usage error"):
            self.failure = f"usage error: {(error[1] or error[2]).strip()}"

    def _end(self, totals: re.Match[str], number: int) -> None:
        """A test may print what looks like the totals. Later ones replace it."""
        counts: Counter[Verdict] = Counter()
        for count, word in lines.COUNT.findall(totals["counts"]):
            counts[lines.COUNTED[word]] += int(count)
        if (self._has_header and not totals["frame"]) or (self._has_failure and not counts[Verdict.FAILED]):
            return
        if counts.total() > MAX_TESTS:
            raise UnreadableError(TOO_MANY)
        self._close_printout(number)
        self._resume()
        self.is_selection |= " deselected" in totals["counts"]
        self.has_ended, self._totals, self.seconds = True, counts, float(totals["seconds"])

    def _divider(self, line: str, number: int) -> bool:
        if part := lines.PART.match(line):
            self._part = part[1]
        elif report := lines.REPORT.match(line):
            self.report = report[1]
        elif lines.MAXFAIL.match(line):
            self.is_selection = self._is_through = True
        elif stop := lines.STOP.match(line):
            self._is_through = True
            self.stopped = re.sub("^(?:KeyboardInterrupt|Interrupted)", "interrupted", stop[1])
        elif line.startswith("INTERNALERROR>") and not self._in_capture:
            self.failure, self._is_through = "pytest had an internal error", True
        else:
            self._in_capture |= self._part != PROGRESS and bool(lines.CAPTURED.match(line))
            return False
        self._close_printout(number)
        return True

    def _progress(self, line: str, number: int) -> None:
        if self.has_ended and (not self._totals or self._totals.total() >= self._collected):
            return
        if "::" in line and (found := lines.RESULT.match(line) or lines.WORKER_RESULT.match(line)):
            self._result(found["id"], found, number)
        elif "::" in line and (found := lines.START.match(line)):
            self._resume()
            self._started, self._is_tentative = found["id"], False
            self._late_result(line, number)
        elif self._started:
            self._late_result(line, number)
        elif not self._results and (found := lines.MARKS.match(line)):
            self._mark(found, number)
        elif found := lines.ROOT.match(line):
            self._root = found[1].rstrip("/\\")
        elif found := lines.COLLECTED.match(line):
            self._collected = int(found[1])
        self._has_workers |= line.startswith(("[gw", "created: ", "gw0 ", "bringing up nodes"))
        self._detect_crash(line, number)

    def _result(self, node_id: str, found: re.Match[str], number: int) -> None:
        self._resume()
        self._results.append(Mention(node_id, found["word"], number, found.groupdict().get("reason") or ""))
        self._is_tentative = not self._has_workers and not found.string.rstrip().endswith("]")
        self._started = node_id if self._is_tentative else None
        self._has_failure |= not self._is_tentative and lines.WORDS.get(found["word"]) is Verdict.FAILED

    def _late_result(self, line: str, number: int) -> None:
        if self._started and not self._has_workers and (found := lines.LATE_RESULT.search(line)):
            if self._is_tentative:
                self._results.pop()
            self._result(self._started, found, number)

    def _mark(self, found: re.Match[str], number: int) -> None:
        self._file, letters = found["file"] or self._file, found["marks"]
        if letters.strip("-,") and (not self.has_ended or found["file"] or found["progress"]):
            self._resume()
            self._marks.append(Marks(self._file, letters, number))
            self._has_failure |= bool(found["progress"]) and ("F" in letters or "E" in letters)
        if found["progress"] and not self._file:
            self._is_through = bool(lines.LAST_PROGRESS.search(found["progress"]))

    def _detect_crash(self, line: str, number: int) -> None:
        """pytest outlives a worker of xdist, and reports its test as failed."""
        if self._crash:
            if frame := lines.TEST_FRAME.match(line):
                self._crashed_in = frame[1], frame[2]
            elif not self._has_header and lines.UNITTEST_FRAME.match(line):
                self.tool = "unittest"  # Its marks look like those of pytest -q.
        elif not self._has_workers and (crash := lines.CRASH.search(line)):
            self._resume()
            self._crash = crash[1] or crash[2] or crash[3], number
            self.stopped = f"crashed: {self._crash[0]}"
        elif not (self._has_header or self._marks) and lines.OWN_FRAME.match(line):
            self._crash, self.stopped = ("", number), "crashed"

    def _resume(self) -> None:
        """pytest is still running, so any totals or crash seen so far came from a test's subprocess."""
        self.has_ended, self._totals, self.seconds = False, None, None
        if self._crash:
            self._crash, self._crashed_in, self.stopped = None, None, ""

    def _crashed_test(self, cause: str, line: int) -> list[Mention]:
        """Without -v only the stack names the test, and leaves out its class and parameters."""
        node_id = self._started if self.running() else None
        if self._crashed_in and not self._results and not node_id:
            path, function = self._crashed_in
            node_id = f"{self._file or os.path.basename(path)}::{function}"
        if not node_id:
            return []
        return [Mention(node_id, "CRASHED", line, cause, range(line, self._last_line + 1))]

    def _working_folder(self) -> str:
        """The path from pytest's rootdir to its working directory, which only a stack dump reveals."""
        shown = lines.split_id(self._started or self._file)[0]
        path = self._crashed_in[0] if self._crashed_in else ""
        if not (self._root and shown and path.startswith(self._root) and path.endswith("/" + shown)):
            return ""
        return path[len(self._root) + 1 : -len(shown)]

    def _traceback(self, line: str, number: int) -> None:
        is_cause = line == "E" or line.startswith("E ")
        if line.startswith("_") and (heading := lines.HEADING.match(line)):
            self._close_printout(number)
            self._printouts.append(Printout(heading[1] or heading[2] or "call", heading[3], number))
            self._in_printout = True
        elif is_cause and self._in_printout and not self._in_capture:
            cause = self._printouts[-1].cause if self._in_cause else ""
            if len(cause) < _CAUSE_CHARACTERS:
                cause += line[1:_CAUSE_CHARACTERS] + "\n"
                self._printouts[-1] = self._printouts[-1]._replace(cause=cause)
        self._in_cause = is_cause

    def _close_printout(self, number: int) -> None:
        if self._in_printout:
            self._printouts[-1] = self._printouts[-1]._replace(end=number)
        self._in_printout = self._in_capture = False
