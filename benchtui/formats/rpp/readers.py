"""Reads each file into parts, with the keys by which a console finds its result folder."""

import os
from collections.abc import Iterator, Mapping

from benchtui.formats.base import File, Part, Reader, UnreadableError, Update
from benchtui.formats.logs import LogReader
from benchtui.formats.rpp import patterns, places, rocprof
from benchtui.formats.rpp.cases import BACKENDS, VOXEL
from benchtui.formats.rpp.checks import JUDGED, Checklist
from benchtui.formats.rpp.evidence import Evidence
from benchtui.formats.rpp.parser import Parser
from benchtui.formats.rpp.places import Purpose
from benchtui.formats.rpp.statistics import locate
from benchtui.formats.rpp.transcript import Medium, Transcript
from benchtui.text import plural
from benchtui.watch.tree import Folder

MAX_CSV_BYTES = 64 * 1024 * 1024
QA_FILE = "QA_results.txt"


class StatisticsReader(Reader):
    def read(self, file: File) -> Iterator[Update]:
        if rocprof.NOT_KERNELS_NAME.search(file.name):
            raise UnreadableError(rocprof.NOT_KERNELS)
        kernels, problem = rocprof.read_kernels(file.read_text(MAX_CSV_BYTES))
        statistics = locate(file.path, file.stamp.mtime, kernels)
        if statistics.folder:
            part = Part(statistics.home, statistics, offers=(statistics.folder.name,))
        else:
            part = Part(f"{statistics.home}#kernels", statistics, seeks=(_logs_key(statistics.home),))
        # The image runner always leaves its consolidated files with the header alone.
        if not kernels and not statistics.consolidated:
            problem = problem or "has a header and no kernels"
        yield Update({"": part}, whole=True, problem=problem)


class TextReader(LogReader):
    def __init__(self, medium: Medium) -> None:
        super().__init__()
        self._medium = medium

    def new_parser(self, file: File) -> "_Parts":
        self._parts = _Parts(_blank_transcript(file, self._medium))
        return self._parts

    def read(self, file: File) -> Iterator[Update]:
        """The run still being read is given at the end only, or a long log would assemble it twice."""
        updates = super().read(file)
        last = next(updates)
        for update in updates:
            yield last
            last = update
        last.pieces = {**last.pieces, **self._parts.latest(file)}
        yield last


def waiting_folder(folder: Folder) -> Part | None:
    """A QA folder stays empty while the drivers compile, and for good if no verdict is reached."""
    name = os.path.basename(folder.path)
    named = (
        places.result_folder(name) if name.startswith("QA_RESULTS") and QA_FILE not in folder.files else None
    )
    if named is None or named.started is None:
        return None
    transcript = Transcript(os.path.join(folder.path, QA_FILE), Medium.QA_FILE, written=folder.made or 0)
    transcript.folder, transcript.purpose = named, named.purpose
    transcript.suite, transcript.backend = named.suite, named.backend
    return _folder_part(transcript, folder.path)


def _blank_transcript(file: File, medium: Medium) -> Transcript:
    transcript = Transcript(file.path, medium)
    if medium is Medium.CONSOLE:
        return transcript
    if medium is Medium.RAW_LOG:
        transcript.purpose = Purpose.PERFORMANCE
        if driver := places.driver(file.name):
            transcript.suite, transcript.backend, transcript.generation = driver
    folder = places.result_folder(os.path.basename(file.folder.path))
    if folder:
        transcript.folder, transcript.purpose = folder, transcript.purpose or folder.purpose
        transcript.suite, transcript.backend = (
            transcript.suite or folder.suite,
            transcript.backend or folder.backend,
        )
    return transcript


class _Parts:
    def __init__(self, first: Transcript) -> None:
        self._parser = self._with_tail = Parser(first)
        self._next_line = 1
        self._sought: set[str] = set()
        self._shown: set[str] = set()
        self._said_anything = False
        self._first_run: Transcript | None = None

    def feed(self, lines: list[str], first_number: int) -> None:
        self._parser.feed(lines, first_number)
        self._next_line = first_number + len(lines)

    def take_changes(self, tail: str, file: File) -> Mapping[str, Part]:
        """The runs that the file has moved on from."""
        parser = self._with_tail = self._parser
        parts = {}
        for transcript in parser.complete:
            part = parts[str(transcript.sequence)] = self._part(transcript, file)
            self._sought.update(part.seeks)
            self._said_anything |= transcript.says_anything
            self._first_run = self._first_run or transcript
        parser.complete.clear()
        self._shown -= parts.keys()
        if patterns.PLAINLY_WHOLE.search(tail.rstrip()[-100:]):
            self._with_tail = parser.fork()
            self._with_tail.feed([tail], self._next_line)
        return parts

    def latest(self, file: File) -> dict[str, Part | None]:
        """The run that the file ends in. Its last line, if that has no newline, may begin another."""
        parts = {
            str(transcript.sequence): self._part(transcript.copy(), file)
            for transcript in (*self._with_tail.complete, self._with_tail.current)
            if transcript.first_line or transcript.medium is Medium.QA_FILE
        }
        shown, self._shown = self._shown, set(parts)
        return {**dict.fromkeys(shown), **parts}

    def problem(self) -> str | None:
        parser = self._with_tail
        run, verdicts = parser.current, len(parser.current.listed)
        is_qa_file = run.medium is Medium.QA_FILE
        if parser.damaged_count and not (is_qa_file and run.requested == verdicts):
            count = plural(parser.damaged_count, "line")
            return f"{count} not understood, the first at line {parser.first_damaged}"
        if is_qa_file and run.requested is not None:
            # That of a performance QA run has a footer and never a verdict.
            lost = 0 < verdicts < run.requested
            return (
                f"its footer counts {run.requested:,} verdicts, but it holds {verdicts:,}" if lost else None
            )
        latest = (*parser.complete, run)
        if self._said_anything or any(each.says_anything for each in latest):
            return None
        if (self._first_run or latest[0]).requested is not None:
            return "holds RPP's summary, but none of the verdicts that it counts"
        return "holds no RPP verdict or timing so far"

    def _part(self, transcript: Transcript, file: File) -> Part:
        transcript.written = file.stamp.mtime
        if transcript.medium is not Medium.CONSOLE:
            return _folder_part(transcript, file.folder.path)
        keys = [transcript.folder.name] if transcript.folder else []
        if transcript.purpose is Purpose.PERFORMANCE:
            keys += _timing_keys(transcript)
        elif verdicts := _verdicts(transcript):
            keys.append(_verdicts_key(verdicts, transcript.backend))
        # Two runs of one console are never the same run, so only the first of them may join a folder.
        seeks = tuple(key for key in keys if key not in self._sought)
        return Part(f"{file.path}#{transcript.sequence + 1}", transcript, seeks=seeks)


def _folder_part(transcript: Transcript, path: str) -> Part:
    offers = [transcript.folder.name] if transcript.folder else []
    offers += _timing_keys(transcript)
    if verdicts := _verdicts(transcript):
        backends = (transcript.backend,) if transcript.backend else BACKENDS
        offers += [_verdicts_key(verdicts, backend) for backend in (*backends, None)]
    if places.result_folder(os.path.basename(path)):
        return Part(path, transcript, tuple(offers))
    # A folder that RPP did not name may hold the files of several suites.
    if transcript.medium is Medium.RAW_LOG:
        return Part(f"{path}#{transcript.suite}-{transcript.backend}", transcript, (*offers, _logs_key(path)))
    footer_only = transcript.ended and not verdicts
    return Part(path, transcript, tuple(offers), (_logs_key(path),) if footer_only else ())


def _verdicts(transcript: Transcript) -> list[tuple[object, ...]]:
    """A console's closing list, unless the variants themselves gave more."""
    judged = [attempt for attempt in transcript.attempts if attempt.verdict in JUDGED]
    if len(transcript.listed) >= len(judged):
        return [entry[:2] for entry in transcript.listed]
    if transcript.suite != VOXEL:
        return [(attempt.judged_as, attempt.verdict) for attempt in judged]
    return [(c.name, c.verdict) for c in Checklist(Evidence([transcript])).checks if c.verdict in JUDGED]


def _verdicts_key(verdicts: list[tuple[object, ...]], backend: str | None) -> str:
    return f"verdicts {backend} {hash(tuple(verdicts))}"


def _timing_keys(transcript: Transcript) -> list[str]:
    """A performance console names its folder late or never, but its first timing is in no other run."""
    timed = next((attempt for attempt in transcript.attempts if attempt.timing), None)
    return [f"timing {timed.running} {timed.timing}"] if timed else []


def _logs_key(folder: str) -> str:
    return f"logs in {folder}"
