"""Turns the lines of a QA file, a raw performance log or a console into transcripts, one for each run."""

import copy
import sys
from collections.abc import Callable
from itertools import compress
from typing import Self

from benchtui.formats.rpp import names, patterns, places
from benchtui.formats.rpp.cases import HIP, HOST, Generation
from benchtui.formats.rpp.places import Driver, Purpose, ResultFolder
from benchtui.formats.rpp.transcript import (
    Attempt,
    BadExit,
    FileKind,
    Listed,
    OutputPhase,
    Running,
    Transcript,
)
from benchtui.model import Verdict
from benchtui.text import joined

_KEY_LENGTH = 5
"""Length of the line prefix that selects a handler."""
_MESSAGE_CHARACTERS = 200
_RULE = "-" * 90
"""The runner prints it after a driver has ended."""


class TranscriptParser:
    """Only a console holds several runs, and nothing marks the start of one. The next has begun when a line
    belongs to an earlier stage, to another driver or folder, or to the first variant again.
    """

    def __init__(self, first: Transcript) -> None:
        self.current = first
        self.complete: list[Transcript] = []
        """Earlier runs of the file. The caller empties the list."""
        self.damaged_count = self.first_damaged = 0
        self._holds_many_runs = first.file_kind is FileKind.CONSOLE
        self._command: str | None = None
        self._first_variant: Running | None = None
        self._last_augmentation = ""

    def fork(self) -> Self:
        other = copy.copy(self)
        other.current, other.complete = self.current.copy(), []
        return other

    def feed(self, lines: list[str], first_number: int) -> None:
        handler_for, other = _HANDLERS.get, TranscriptParser._other
        # `compress` skips the many empty lines in C.
        for number, line in compress(enumerate(map(str.strip, lines), first_number), lines):
            if handler := handler_for(line[:_KEY_LENGTH], other):
                handler(self, line, number)

    def _next_run(self) -> None:
        run = self.current
        if not self._holds_many_runs:
            return
        if run.first_line:
            run.superseded, run.is_cut = True, False
            self.complete.append(run)
        sequence = run.sequence + 1 if run.first_line else run.sequence
        self.current = Transcript(run.path, run.file_kind, sequence)
        self._command = self._first_variant = None

    def _enter(self, stage: OutputPhase, number: int) -> Transcript:
        if self.current.stage > stage:
            self._next_run()
        run = self.current
        run.stage, run.in_variant = stage, False
        run.first_line = run.first_line or number
        run.ended = run.ended or stage >= OutputPhase.SUMMARY
        return run

    def _identify(self, driver: Driver | None, folder: ResultFolder | None = None) -> None:
        run = self.current
        other_driver = driver and (
            run.suite not in (None, driver.suite) or run.backend not in (None, driver.backend)
        )
        if other_driver or (folder and run.folder and folder != run.folder):
            self._next_run()
            run = self.current
        if driver:
            run.suite, run.backend = run.suite or driver.suite, run.backend or driver.backend
            run.generation = driver.generation if run.generation is None else run.generation
            # Never unset: a single-image run's list of variants not run is headed with the batch driver.
            run.single_image |= driver.single_image
        if folder and not run.folder:
            run.folder, run.purpose = folder, run.purpose or folder.purpose

    def _start(self, number: int, arguments: str | None = None) -> Attempt:
        run = self.current
        if run.stage or not run.first_line:
            run = self._enter(OutputPhase.VARIANTS, number)
        run.in_variant = True
        run.attempts.append(attempt := Attempt(number, arguments))
        return attempt

    def _damaged(self, number: int) -> None:
        self.damaged_count += 1
        self.first_damaged = self.first_damaged or number

    def _echo(self, line: str, number: int) -> None:
        # Most echoes differ from the one before in their numbers alone.
        if self._command is None or self.current.stage or not line.startswith(self._command):
            match = patterns.ECHO.match(line)
            driver = places.driver(match["driver"]) if match else None
            first_argument = patterns.FIRST_ARGUMENT.search(line)
            if not driver:
                return
            if not first_argument:
                self.current.in_variant = False  # It was cut short, and its folder's name may be too.
                return
            if self.current.stage:
                self._next_run()
            self._identify(driver, places.result_folder(line))
            self.current.echoes = True
            self._command = line[: first_argument.start()]
        self._start(number, sys.intern(line[len(self._command) :]))

    def _running(self, line: str, number: int) -> None:
        running = patterns.running(line)
        attempt = self.current.pending
        if running is None:
            if attempt and not attempt.running and " times (each" in line:
                self._damaged(number)
            return
        if attempt and attempt.running:
            if attempt.running == running and not attempt.computed:
                return  # ROCm 6.3 prints it twice in voxel logs.
            attempt = None
        variant = names.parse(running.name)
        began_again = running == self._first_variant and variant.augmentation != self._last_augmentation
        other_backend = variant.backend and self.current.backend not in (None, variant.backend)
        if self._holds_many_runs and (began_again or other_backend):
            attempt = self._restart_with(attempt)
        attempt = attempt or self._start(number)
        attempt.running, attempt.line = running, number
        self._last_augmentation = variant.augmentation
        if self._first_variant is None:
            self._first_variant = running
            self.current.backend = self.current.backend or variant.backend

    def _restart_with(self, echoed: Attempt | None) -> Attempt | None:
        """An interrupted run has no end marker, so its last command turns out to be the next run's first."""
        stopped = self.current
        self._next_run()
        if echoed is None:
            return None
        stopped.attempts.pop()
        run = self.current
        run.suite, run.generation, run.echoes = stopped.suite, stopped.generation, True
        run.backend, run.single_image = stopped.backend, stopped.single_image
        return self._start(echoed.line, echoed.arguments)

    def _timing(self, line: str, number: int) -> None:
        timing, attempt = patterns.timing(line), self.current.pending
        if attempt and attempt.running and timing:
            attempt.timing, attempt.line = timing, number
            self.current.purpose = Purpose.PERFORMANCE
        elif not (timing and self.current.in_variant and self.current.attempts[-1].timing == timing):
            self._damaged(number)
            if attempt:
                attempt.garbled = True

    def _wall_time(self, line: str, number: int) -> None:
        run = self.current
        if run.in_variant:
            run.attempts[-1].computed = True
            run.backend = run.backend or (HOST if line.startswith("CPU") else HIP)

    def _results_for(self, line: str, number: int) -> None:
        if name := patterns.judged_name(line):
            run = self.current
            attempt = run.attempts[-1] if run.in_variant else None
            if attempt is None or attempt.result_name or attempt.timing:
                attempt = self._start(number)
            attempt.result_name = name

    def _verdict(self, line: str, number: int) -> None:
        word, mark, message = line.partition("!")
        run, verdict = self.current, patterns.VERDICTS.get(word)
        if not (mark and verdict and run.in_variant):
            return
        attempt = run.attempts[-1]
        if attempt.verdict in (None, Verdict.UNCHECKED) and not attempt.timing:
            if word == "FAILED":
                attempt.message = joined("; ", message.strip()[:_MESSAGE_CHARACTERS], attempt.message)
            else:
                attempt.message = ""
            attempt.verdict, attempt.line = verdict, number

    def _mismatch(self, line: str, number: int) -> None:
        if (attempt := self.current.pending) and not attempt.message:
            attempt.message = "first " + " ".join(line[:_MESSAGE_CHARACTERS].split())

    def _set_verdict(self, verdict: Verdict, message: str, number: int) -> None:
        if attempt := self.current.pending:
            attempt.verdict, attempt.message, attempt.line = verdict, message, number

    def _unimplemented(self, line: str, number: int) -> None:
        if match := patterns.UNIMPLEMENTED.match(line):
            attempt = self.current.pending
            if match["name"] and not (attempt and attempt.running):
                (attempt or self._start(number)).result_name = match["name"]
            self._set_verdict(Verdict.SKIPPED, "not implemented in RPP", number)
        elif patterns.is_garbled(line) and (attempt := self.current.pending):
            attempt.garbled = True

    def _no_golden_file(self, line: str, number: int) -> None:
        if line.startswith(("unable to open file", "Could not open the reference")):
            file = line.partition(" : ")[2].rpartition("/")[2][:_MESSAGE_CHARACTERS]
            self._set_verdict(Verdict.UNCHECKED, sys.intern(f"no golden file {file}".rstrip()), number)

    def _qa_mode(self, line: str, number: int) -> None:
        if line == "qa mode - 0/1 = 0":
            self.current.purpose = self.current.purpose or Purpose.UNIT

    def _dashes(self, line: str, number: int) -> None:
        if line == _RULE:
            self.current.in_variant = False
        elif banner := patterns.BANNER.search(line):
            run, stage = self.current, patterns.BANNER_STAGES[banner["title"]]
            # The list's stage may have been entered with no verdict listed yet, as by a speed-up table.
            comes_again = run.stage == stage and (stage > OutputPhase.VERDICT_LIST or run.listed)
            if run.stage > stage or comes_again:
                self._next_run()
            self._identify(places.driver(banner["driver"]))
            self._enter(stage, number)

    def _speedup(self, line: str, number: int) -> None:
        if row := patterns.SPEEDUP.match(line):
            run = self._enter(OutputPhase.VERDICT_LIST, number)
            run.purpose = Purpose.PERFORMANCE
            name, percent, word = row.groups()
            message = f"speed-up {percent}% over the BatchPD API"
            run.speedups.append(Listed(name, patterns.VERDICTS[word], number, message))

    def _opened_log(self, line: str, number: int) -> None:
        if line.startswith("Opened log file") and "_raw_performance_log" in line:
            if self.current.stage > OutputPhase.VERDICT_LIST:
                self._next_run()
            self._identify(places.driver(line.rpartition("/")[2]), places.result_folder(line))
            run = self._enter(OutputPhase.VERDICT_LIST, number)
            run.purpose, run.ended = Purpose.PERFORMANCE, True

    def _footer(self, line: str, number: int) -> None:
        """A QA file may have a second footer, which counts the lines of the first."""
        if line.startswith("Final Results of Tests"):
            self._enter(OutputPhase.SUMMARY, number)
        elif line.startswith("General information on Tensor_"):
            self._identify(places.driver(line))
            self.current.generation = Generation.OF_2026
        elif match := patterns.FOOTER.search(line):
            run = self._enter(OutputPhase.SUMMARY, number)
            wording, count = match.groups()
            field = patterns.FOOTER_FIELDS[wording]
            if getattr(run.footer, field) is None:
                run.footer = run.footer._replace(**{field: int(count)})

    def _other(self, line: str, number: int) -> None:
        """Lines that have no fixed start."""
        run = self.current
        if line.endswith("ED") and (entry := patterns.listed_verdict(line)):
            name, verdict = entry
            if run.stage is OutputPhase.VERDICT_LIST:
                run.listed.append(Listed(name, verdict, number))
            elif not self._holds_many_runs or self._opens_list(name):
                self._enter(OutputPhase.VERDICT_LIST, number).listed.append(Listed(name, verdict, number))
        elif " - Returned" in line and (match := patterns.BAD_EXIT.match(line)):
            name, status = match.groups()
            bad_exit = BadExit(name, int(status), patterns.exit_reason(line), number)
            self._enter(OutputPhase.NOT_RUN_LIST, number).bad_exits.append(bad_exit)
        elif line[0] == "|":
            self._speedup(line, number)
        elif line[0].isdigit() or line.startswith(("Start ", "<end of output>")):
            self._count_or_ctest(line, number)
        elif run.in_variant:
            self._inside_variant(line, number)
        else:
            self._outside_variant(line, number)

    def _inside_variant(self, line: str, number: int) -> None:
        if "does not exist for P" in line or "don't have outputFormatToggle" in line:
            refusal, _, _ = line.partition("!")
            self._set_verdict(Verdict.SKIPPED, sys.intern(refusal[:_MESSAGE_CHARACTERS]), number)
        elif (attempt := self.current.pending) and attempt.running and patterns.is_garbled(line):
            attempt.garbled = True

    def _outside_variant(self, line: str, number: int) -> None:
        run = self.current
        if run.bad_exits and not run.bad_exits[-1].reason and (reason := patterns.exit_reason(line)):
            # What the driver wrote to stderr has pushed the reason to a later line.
            run.bad_exits[-1] = run.bad_exits[-1]._replace(reason=reason)
        elif run.file_kind is FileKind.QA_FILE and not run.ended:
            self._damaged(number)

    def _opens_list(self, name: str) -> bool:
        """Pastes and HOST voxel runs have no banner, but other programs print `name: PASSED` too."""
        return bool(names.parse(name).target or (not self.current.attempts and names.suite_of([name])))

    def _count_or_ctest(self, line: str, number: int) -> None:
        if match := patterns.NOT_EXECUTED.match(line):
            count, runner = match.groups()
            self._identify(places.driver(runner))
            self._enter(OutputPhase.NOT_RUN_LIST, number).not_executed = int(count)
        elif self._holds_many_runs:
            self._ctest(line)

    def _ctest(self, line: str) -> None:
        if match := patterns.CTEST_START.match(line):
            self._next_run()
            self._identify(places.driver(match["test"]))
        elif (match := patterns.CTEST_END.match(line)) or line.startswith("<end"):
            run = self.current
            if match and (driver := places.driver(match["test"])):
                run.suite, run.backend = run.suite or driver.suite, run.backend or driver.backend
            if " Passed " in line:
                run.ended, run.in_variant = True, False
            self._next_run()


# None skips the line.
_BY_START: dict[str, Callable[[TranscriptParser, str, int], None] | None] = {
    "": None,
    "NIFTI": None,
    "./Tensor_": TranscriptParser._echo,
    "rocprof": TranscriptParser._echo,
    "Running": TranscriptParser._running,
    "max,min,avg": TranscriptParser._timing,
    "CPU Backend": TranscriptParser._wall_time,
    "GPU Backend": TranscriptParser._wall_time,
    "Results for": TranscriptParser._results_for,
    "PASSED!": TranscriptParser._verdict,
    "FAILED!": TranscriptParser._verdict,
    "mismatch": TranscriptParser._mismatch,
    "The functionality": TranscriptParser._unimplemented,
    "unable to open file": TranscriptParser._no_golden_file,
    "Could not open the reference": TranscriptParser._no_golden_file,
    "qa mode": TranscriptParser._qa_mode,
    "-----": TranscriptParser._dashes,
    "Opened log file": TranscriptParser._opened_log,
    "Final Results": TranscriptParser._footer,
    "General information": TranscriptParser._footer,
    "- Total": TranscriptParser._footer,
}
_HANDLERS = {start[:_KEY_LENGTH]: handler for start, handler in _BY_START.items()}
