"""Reads each file into parts: one for each run in it."""

import copy
import os
from collections.abc import Iterator
from typing import Self

from benchtui.formats.base import File, Part, Reader, UnreadableError, Update, not_understood
from benchtui.formats.parsing.lines import LineParser, Tail
from benchtui.formats.parsing.logs import LogReader
from benchtui.formats.rpp import joining, patterns, places, rocprof
from benchtui.formats.rpp.parser import TranscriptParser
from benchtui.formats.rpp.places import Purpose
from benchtui.formats.rpp.statistics import locate
from benchtui.formats.rpp.transcript import FileKind, Transcript
from benchtui.watch.portable.tree import Folder

MAX_CSV_BYTES = 64 * 1024 * 1024
QA_FILE = "QA_results.txt"
_ENDING_CHARACTERS = 100


class StatisticsReader(Reader):
    def read(self, file: File) -> Iterator[Update]:
        if rocprof.NOT_KERNELS_NAME.search(file.name):
            raise UnreadableError(rocprof.NOT_KERNELS)
        kernels, problem = rocprof.read_kernels(file.read_text(MAX_CSV_BYTES))
        statistics = locate(file.path, file.stamp.mtime, kernels)
        # The image runner always leaves its consolidated files with the header alone.
        if not kernels and not statistics.consolidated:
            problem = problem or "has a header and no kernels"
        yield Update({"": joining.statistics_part(statistics)}, whole=True, problem=problem)


class TextReader(LogReader):
    def __init__(self, file_kind: FileKind) -> None:
        super().__init__()
        self._medium = file_kind

    def new_parser(self, file: File) -> LineParser:
        return _PartsParser(_blank_transcript(file.folder, file.name, self._medium))


def empty_folder_part(folder: Folder) -> Part | None:
    """A QA folder stays empty while the drivers compile, and for ever if no verdict is reached."""
    if not os.path.basename(folder.path).startswith("QA_RESULTS") or QA_FILE in folder.files:
        return None
    transcript = _blank_transcript(folder, QA_FILE, FileKind.QA_FILE)
    if transcript.folder is None or transcript.folder.started is None:
        return None
    transcript.written = folder.made or 0
    return joining.folder_part(transcript, folder.path)


def _blank_transcript(parent: Folder, name: str, file_kind: FileKind) -> Transcript:
    """Holds what the names of the file and its folder say."""
    transcript = Transcript(parent.path_of(name), file_kind)
    if file_kind is FileKind.CONSOLE:
        return transcript
    if file_kind is FileKind.RAW_LOG:
        transcript.purpose = Purpose.PERFORMANCE
        if driver := places.driver(name):
            transcript.suite, transcript.backend, transcript.generation, transcript.single_image = driver
    if folder := places.result_folder(os.path.basename(parent.path)):
        transcript.folder, transcript.purpose = folder, transcript.purpose or folder.purpose
        transcript.suite = transcript.suite or folder.suite
        transcript.backend = transcript.backend or folder.backend
    return transcript


class _PartsParser:
    def __init__(self, first: Transcript) -> None:
        self._parser = TranscriptParser(first)
        self._sought: set[str] = set()
        self._had_results = False
        self._first_run: Transcript | None = None

    def feed(self, lines: list[str], first_number: int) -> None:
        self._parser.feed(lines, first_number)

    def take_settled(self, file: File) -> dict[str, Part]:
        parts = {}
        for transcript in self._parser.complete:
            part = parts[str(transcript.sequence)] = self._part(transcript, file)
            self._sought.update(part.seeks)
            self._had_results |= transcript.has_results
            self._first_run = self._first_run or transcript
        self._parser.complete.clear()
        return parts

    def is_whole(self, tail: str) -> bool:
        return bool(patterns.PLAINLY_WHOLE.search(tail.rstrip()[-_ENDING_CHARACTERS:]))

    def fork(self) -> Self:
        other = copy.copy(self)
        other._parser = self._parser.fork()
        return other

    def finish(self, tail: Tail, file: File) -> Update:
        self._parser.current.is_cut = tail.is_cut
        problem = self._problem()
        parts = {
            str(transcript.sequence): self._part(transcript, file)
            for transcript in (*self._parser.complete, self._parser.current)
            if transcript.first_line or transcript.file_kind is FileKind.QA_FILE
        }
        return Update(parts, problem=problem)

    def _problem(self) -> str | None:
        parser = self._parser
        run, verdicts = parser.current, len(parser.current.listed)
        requested, is_qa_file = run.footer.requested, run.file_kind is FileKind.QA_FILE
        if parser.damaged_count and not (is_qa_file and requested == verdicts):
            return not_understood(parser.damaged_count, "line", parser.first_damaged)
        if is_qa_file and requested is not None:
            # The QA file of a performance run has a footer but no verdicts.
            lost = 0 < verdicts < requested
            return f"its footer counts {requested:,} verdicts, but it holds {verdicts:,}" if lost else None
        latest = (*parser.complete, run)
        if self._had_results or any(each.has_results for each in latest):
            return None
        if (self._first_run or latest[0]).footer.requested is not None:
            return "holds RPP's summary, but none of the verdicts that it counts"
        return "holds no RPP verdict or timing so far"

    def _part(self, transcript: Transcript, file: File) -> Part:
        transcript.written = file.stamp.mtime
        if transcript.file_kind is not FileKind.CONSOLE:
            return joining.folder_part(transcript, file.folder.path)
        return joining.console_part(transcript, self._sought)
