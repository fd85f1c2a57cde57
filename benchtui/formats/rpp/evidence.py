"""The files of one run, and the suite, backend and RPP version inferred from them."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import TypeVar

from benchtui.formats.rpp import echoes, names
from benchtui.formats.rpp.cases import HIP, IMAGE, MISC, Generation, existing_cases, introduction
from benchtui.formats.rpp.names import Variant
from benchtui.formats.rpp.places import Purpose
from benchtui.formats.rpp.statistics import RppStatistics
from benchtui.formats.rpp.transcript import Attempt, FileKind, Transcript

T = TypeVar("T")


def first(values: Iterable[T | None]) -> T | None:
    return next((value for value in values if value is not None), None)


class RunEvidence:
    def __init__(self, transcripts: Sequence[Transcript], statistics: Sequence[RppStatistics] = ()) -> None:
        self.statistics = statistics
        self.qa_files = [each for each in transcripts if each.file_kind is FileKind.QA_FILE]
        self.raw_logs = [each for each in transcripts if each.file_kind is FileKind.RAW_LOG]
        # One run may be captured twice, as by `ctest -V` and in ctest's own log. The fullest comes first.
        self.consoles = sorted(
            (each for each in transcripts if each.file_kind is FileKind.CONSOLE),
            key=lambda console: (-len(console.attempts), -console.stage),
        )
        self.transcripts = known = [*self.qa_files, *self.raw_logs, *self.consoles]
        self.folder = first([*(each.folder for each in statistics), *(each.folder for each in known)])
        self.suite = (
            first(each.suite for each in known)
            or first(each.suite for each in statistics)
            or names.suite_of(self._names())
        )
        self.backend = (
            first(each.backend for each in known)
            or first(names.parse(name).backend for name in self._names())
            or (HIP if statistics else None)
        )
        self.single_image = any(each.single_image for each in known)
        self.purpose = first(each.purpose for each in known) or self._likely_purpose()
        self.ended = any(each.ended for each in known) or any(each.consolidated for each in statistics)

    def attempts(self, transcript: Transcript) -> Iterator[tuple[Attempt, Variant]]:
        return zip(transcript.attempts, echoes.variants(transcript, self.suite), strict=True)

    @cached_property
    def generation(self) -> Generation:
        """The oldest RPP version that is consistent with the files."""
        signs = [each.generation for each in self.transcripts if each.generation is not None]
        if self.suite == IMAGE and not signs and any("_to_P" in name for name in self._names()):
            signs.append(Generation.OF_2025)
        if self.suite == MISC:
            if any(names.parse(name).depth for name in self._driver_names()):
                signs.append(Generation.OF_2026)
            signs.append(introduction(MISC, {names.parse(name).augmentation for name in self._names()}))
        if self.suite and (supported := first(each.footer.supported for each in self.transcripts)):
            fitting = (
                each for each in Generation if len(existing_cases(self.suite, None, each)) >= supported
            )
            signs.append(next(fitting, Generation.OF_2026))
        return max(signs, default=Generation.ROCM_6_3)

    def _names(self) -> Iterator[str]:
        for transcript in self.transcripts:
            yield from transcript.names()

    def _driver_names(self) -> set[str]:
        """The runner's own names, in the list of what did not run, always have a depth."""
        return set(self._names()) - {entry.name for each in self.consoles for entry in each.bad_exits}

    def _likely_purpose(self) -> Purpose:
        running = first(attempt.running for each in self.consoles for attempt in each.attempts)
        return Purpose.PERFORMANCE if self.statistics or (running and running.runs > 1) else Purpose.QA
