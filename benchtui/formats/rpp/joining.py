"""Join keys for the files of one run. Result folders offer them, and other files look them up."""

import os
from collections.abc import Collection

from benchtui.formats.base import Part
from benchtui.formats.rpp import places
from benchtui.formats.rpp.cases import BACKENDS, VOXEL
from benchtui.formats.rpp.checks import JUDGED, Checklist
from benchtui.formats.rpp.evidence import RunEvidence
from benchtui.formats.rpp.places import Purpose
from benchtui.formats.rpp.statistics import RppStatistics
from benchtui.formats.rpp.transcript import FileKind, Transcript


def statistics_part(statistics: RppStatistics) -> Part:
    if statistics.folder:
        return Part(statistics.home, statistics, offers=(statistics.folder.name,))
    return Part(f"{statistics.home}#kernels", statistics, seeks=(_logs_key(statistics.home),))


def console_part(transcript: Transcript, sought_before: Collection[str]) -> Part:
    keys = [transcript.folder.name] if transcript.folder else []
    if transcript.purpose is Purpose.PERFORMANCE:
        keys += _timing_keys(transcript)
    elif verdicts := _verdicts(transcript):
        keys.append(_verdicts_key(verdicts, transcript.backend))
    # Two runs of one console are never the same run, so only the first of them may join a folder.
    seeks = tuple(key for key in keys if key not in sought_before)
    return Part(f"{transcript.path}#{transcript.sequence + 1}", transcript, seeks=seeks)


def folder_part(transcript: Transcript, path: str) -> Part:
    """For a QA file or a raw log in the folder at `path`."""
    offers = [transcript.folder.name] if transcript.folder else []
    offers += _timing_keys(transcript)
    if verdicts := _verdicts(transcript):
        backends = (transcript.backend,) if transcript.backend else BACKENDS
        offers += [_verdicts_key(verdicts, backend) for backend in (*backends, None)]
    if places.result_folder(os.path.basename(path)):
        return Part(path, transcript, tuple(offers))
    # A folder that RPP did not name may hold the files of several suites.
    if transcript.file_kind is FileKind.RAW_LOG:
        driver = f"{transcript.suite}-{transcript.backend}{'-single' if transcript.single_image else ''}"
        return Part(f"{path}#{driver}", transcript, (*offers, _logs_key(path)))
    footer_only = transcript.ended and not verdicts
    return Part(path, transcript, tuple(offers), (_logs_key(path),) if footer_only else ())


def _verdicts(transcript: Transcript) -> list[tuple[object, ...]]:
    """The verdict list at the end of a console, or the variants' own verdicts if there are more of those."""
    judged = [attempt for attempt in transcript.attempts if attempt.verdict in JUDGED]
    if len(transcript.listed) >= len(judged):
        return [(entry.name, entry.verdict) for entry in transcript.listed]
    if transcript.suite != VOXEL:
        return [(attempt.result_name, attempt.verdict) for attempt in judged]
    return [(c.name, c.verdict) for c in Checklist(RunEvidence([transcript])).checks if c.verdict in JUDGED]


def _verdicts_key(verdicts: list[tuple[object, ...]], backend: str | None) -> str:
    return f"verdicts {backend} {hash(tuple(verdicts))}"


def _timing_keys(transcript: Transcript) -> list[str]:
    """A performance console names its folder late or never, but its first timing identifies the run."""
    timed = next((attempt for attempt in transcript.attempts if attempt.timing), None)
    return [f"timing {timed.running} {timed.timing}"] if timed else []


def _logs_key(folder: str) -> str:
    return f"logs in {folder}"
