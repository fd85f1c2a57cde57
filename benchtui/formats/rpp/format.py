"""Which files are RPP's."""

import re
from collections.abc import Sequence

from benchtui.formats.base import File, Format, Part, Reader
from benchtui.formats.rpp import rocprof
from benchtui.formats.rpp.columns import KERNELS, TIMINGS
from benchtui.model import Run
from benchtui.watch.portable.tree import Folder, Skip

_SIGNATURES = (
    " times (each time with a batch size of ",
    " of QA Test - Tensor",
    "including all subvariants REQUESTED",
    " - Returned non-zero exit status :",
    " functionality variants requested by ",
    "max,min,avg wall times",
    "| BatchPD_Augmentation_Type",
    "outputs are matching with reference",
)
_DRIVERS = tuple(
    f"./Tensor_{suite}{backend} "
    for suite in ("", "image_", "single_image_", "voxel_", "audio_", "misc_")
    for backend in ("host", "hip")
)
_LAYOUTS = ("_Tensor_PKD3", "_Tensor_PLN")
_VERDICT_LINE = re.compile(r"(?<!\w)(\w{1,250}): (?:PASSED|FAILED)\b")


class Rpp(Format):
    name = "rpp"
    tables = (TIMINGS, KERNELS)
    looks_for = "RPP's QA_results.txt, performance logs and console or ctest logs, and rocprof's statistics"
    run_labels = ("suite", "backend", "kind")
    matrix = ("augmentation", "layout")
    phrases = (*_SIGNATURES, "Tensor_", *_DRIVERS, *_LAYOUTS)
    skipped_folders = (Skip(r"OUTPUT_(?:IMAGES|VOXEL)_(?:HOST|HIP)_\d{4}-.*", "holds RPP's output pictures"),)
    # The lookahead for the extension rejects other names before the slow search.
    skipped_files = (Skip(f"(?=.*csv$).*{rocprof.NOT_KERNELS_NAME.pattern}", rocprof.NOT_KERNELS),)

    def claim(self, file: File) -> Reader | None:
        from benchtui.formats.rpp import places
        from benchtui.formats.rpp.readers import QA_FILE, StatisticsReader, TextReader
        from benchtui.formats.rpp.transcript import FileKind

        if file.name == QA_FILE:
            return TextReader(FileKind.QA_FILE)
        if places.is_raw_log(file.name):
            return TextReader(FileKind.RAW_LOG)
        if _is_statistics(file):
            return StatisticsReader()
        return TextReader(FileKind.CONSOLE) if _is_console(file) else None

    def folder_part(self, folder: Folder) -> Part | None:
        if "QA_RESULTS" not in folder.path:
            return None
        from benchtui.formats.rpp.readers import empty_folder_part

        return empty_folder_part(folder)

    def assemble(self, parts: Sequence[Part]) -> list[Run]:
        from benchtui.formats.rpp import runs

        return [runs.assemble(self.name, parts)]


def _is_statistics(file: File) -> bool:
    is_table = file.named or file.name.lower().endswith((".csv", ".tsv"))
    return is_table and rocprof.has_header(file.head)


def _is_console(file: File) -> bool:
    if file.mentions(*_SIGNATURES):
        return True
    if file.mentions("Tensor_") and (file.mentions(*_DRIVERS) or _lists_image_verdicts(file)):
        return True
    if ": PASSED" not in file.head and ": FAILED" not in file.head:
        return False
    from benchtui.formats.rpp import names

    # Audio and misc names are plain words, so one alone, such as `log: PASSED`, proves nothing.
    return sum(bool(names.suite_of([name])) for name in set(_VERDICT_LINE.findall(file.head))) > 1


def _lists_image_verdicts(file: File) -> bool:
    return file.mentions(*_LAYOUTS) and file.mentions(": PASSED", ": FAILED", "PASSED!")
