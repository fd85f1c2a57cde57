"""A console log as runs, one for each time that a test tool was started."""

import copy
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Self

from benchtui.files import Location
from benchtui.formats.base import File, Part, Update, read_text
from benchtui.formats.junit import joining, names
from benchtui.formats.junit.document import MAX_BYTES, shortened
from benchtui.formats.junit.openings import opened_by
from benchtui.formats.junit.sessions import ENVIRONMENT, Session, Test
from benchtui.formats.junit.statuses import mark_failed, mark_stopped, summarise
from benchtui.formats.parsing.lines import LineParser, Tail
from benchtui.formats.parsing.logs import LogReader, strip_decoration
from benchtui.formats.runs import mark_unclosed, new_run
from benchtui.model import Check, Log, Prose, Run, Section, Verdict
from benchtui.text import joined, plural

_MAX_RUNNING_NAMED = 3


class ConsoleReader(LogReader):
    def __init__(self, is_other_format: Callable[[File], bool]) -> None:
        super().__init__()
        self._is_other_format = is_other_format
        self._searched = 0

    def new_parser(self, file: File) -> LineParser:
        return _Sessions()

    def prepare(self, text: str) -> str:
        """A log copied from a web page has non-breaking spaces."""
        return super().prepare(text).replace("\xa0", " ")

    def still_owns(self, file: File) -> bool:
        """Later test output may show that the log belongs to another format."""
        grown = File(file.location.system, file.folder, file.name, named=file.named, searched=self._searched)
        return super().still_owns(file) and not self._is_other_format(grown)

    def read(self, file: File) -> Iterator[Update]:
        self._searched = file.stamp.size
        return super().read(file)


class _Sessions:
    def __init__(self) -> None:
        self._current: Session | None = None
        self._closed: list[Session] = []
        self._sequence = 0
        self._environment = ""

    def feed(self, lines: list[str], first_number: int) -> None:
        current = self._current
        for number, line in enumerate(lines, first_number):
            kind = opened_by(line, current)
            command = ENVIRONMENT.match(line) if "commands[" in line else None
            if (kind or command) and not (current and current.is_test_output(line)):
                if current and current.is_run:
                    self._closed.append(current)
                self._environment = command[1] if command else self._environment
                current = self._current = kind() if kind else None
                if current:
                    current.environment = self._environment
            if current:
                current.feed(line, number)

    def take_settled(self, file: File) -> dict[str, Part]:
        closed, self._closed = self._closed, []
        first, self._sequence = self._sequence, self._sequence + len(closed)
        return {str(at): _part(each, file, at, is_last=False) for at, each in enumerate(closed, first)}

    def is_whole(self, tail: str) -> bool:
        session = self._current or _first_session(tail)
        return session is not None and session.is_whole(tail)

    def fork(self) -> Self:
        clone = copy.copy(self)
        clone._current = self._current.fork() if self._current else None
        clone._closed = []
        return clone

    def finish(self, tail: Tail, file: File) -> Update:
        if tail.is_whole_file:
            return Update(problem="holds no whole line")
        parts = self.take_settled(file)
        if (session := self._current or _first_session(tail.text)) and session.is_run:
            parts[str(self._sequence)] = _part(session, file, self._sequence, is_last=True)
        return Update(parts)


def _first_session(line: str) -> Session | None:
    kind = opened_by(line, None)
    return kind() if kind else None


def _part(session: Session, file: File, sequence: int, *, is_last: bool) -> Part:
    run, tests = new_run(names.FORMAT_NAME, file, sequence), session.tests()
    run.checks = [_check(test, session.tool, file) for test in tests]
    # With -q or xdist the suites of the failures are known, and say nothing of the others.
    has_suites = all(test.suite or test.is_named or test.verdict is not Verdict.PASSED for test in tests)
    suites = [test.suite for test in tests if has_suites and not test.is_nameless]
    run.labels = names.run_labels(session.tool, suites if tests else [session.running_suite()])
    run.seconds, run.is_selection = session.seconds, session.is_selection
    run.variant = joined(" ", session.environment, session.python)
    if program := session.program(tests):
        run.context = {names.PROGRAM: program}
    run.detail = [Log("Console", file.path)].copy
    if unnamed := sum(not test.is_named for test in tests):
        run.has_unnamed_checks = True
        run.coverage = f"the console does not name {plural(unnamed, 'test')}; a verbose one would"
    _set_status(run, session, is_last=is_last)
    return joining.console_part(run, session, tests)


def _set_status(run: Run, session: Session, *, is_last: bool) -> None:
    if run.checks or (session.has_reached_end and not session.stopped):
        summarise(run)
    running = ", ".join(session.running()[:_MAX_RUNNING_NAMED])
    if session.failure:
        mark_failed(run, session.failure, run.path)
    elif session.stopped:
        mark_stopped(run, joined(" in ", session.stopped, running))
    elif not session.has_reached_end:
        mark_unclosed(run)
        run.may_continue = is_last
        run.note = joined(", in ", run.note, running)


def _check(test: Test, tool: str, file: File) -> Check:
    labels = names.check_labels(tool, test.suite)
    check = Check(test.name, test.verdict, labels, test.message, file.path, test.line, reruns=test.reruns)
    check.is_nameless = test.is_nameless
    if test.printout:
        check.detail = partial(_test_detail, file.location, test.printout, test.name)
    return check


def _test_detail(location: Location, numbers: range, name: str) -> Sequence[Section]:
    lines = read_text(location, MAX_BYTES).split("\n", numbers.stop - 1)[numbers.start - 1 : numbers.stop - 1]
    text = strip_decoration("\n".join(lines)).replace("\r\n", "\n").rstrip()
    return [Prose("Console", shortened(text) or f"the file has changed, and no longer has {name}")]
