"""Recognises operator dumps by their names, and reads their headers."""

from collections.abc import Iterator
from weakref import WeakValueDictionary

from benchtui.formats.ascend import joining, slices
from benchtui.formats.ascend.containers import looks_like_dump, read_header
from benchtui.formats.ascend.folders import MAPPED_NAME, MAPPING, DumpFolder, finished_run, read_mapping
from benchtui.formats.ascend.names import OVERFLOW_PREFIX, DumpName, parse_dump_name, parse_reference_name
from benchtui.formats.ascend.operators import build_operator
from benchtui.formats.ascend.overflow import overflow_in
from benchtui.formats.ascend.statistics import has_statistics, read_statistics
from benchtui.formats.base import File, Part, Reader, Update
from benchtui.model import Dump, Run
from benchtui.tensors.storage.handles import Operator

_PLAUSIBLE_MICROSECONDS = range(10**15, 10**16)
_UNNAMED = DumpName()


class Claims:
    def __init__(self) -> None:
        # Readers keep these alive, and each keeps its `Folder` alive, so an id is never reused here.
        self._folders: WeakValueDictionary[int, DumpFolder] = WeakValueDictionary()

    def claim(self, file: File) -> Reader | None:
        name = file.name
        if parsed := parse_dump_name(name):
            sure = parsed.timestamp in _PLAUSIBLE_MICROSECONDS or looks_like_dump(file.location)
            return _DumpReader(self._shared(file), parsed) if sure else None
        if name.endswith((".pb", ".quant")) and (parsed := parse_reference_name(name)):
            return _DumpReader(self._shared(file), parsed)
        if name.endswith(".csv"):
            return self._claim_csv(file)
        if name.isdecimal():
            folder = self._shared(file)
            sure = _mapped_name(folder, name) is not None or looks_like_dump(file.location)
            return _RenamedReader(folder, _UNNAMED) if sure else None
        if file.named and looks_like_dump(file.location):
            return _DumpReader(self._shared(file), _UNNAMED)
        return None

    def _claim_csv(self, file: File) -> Reader | None:
        if file.name == MAPPING:
            return _MappingReader() if MAPPED_NAME.search(file.head) else None
        parsed = parse_dump_name(file.name.removesuffix(".csv"))
        if parsed or (file.name == "statistic.csv" and has_statistics(file.head)):
            return _StatisticsReader(self._shared(file), parsed or _UNNAMED)
        return None

    def _shared(self, file: File) -> DumpFolder:
        shared = self._folders.get(id(file.folder))
        if shared is None:
            shared = self._folders[id(file.folder)] = DumpFolder(file)
        return shared


def _mapped_name(folder: DumpFolder, digits: str) -> DumpName | None:
    real = folder.real_name(digits) or ""
    return parse_dump_name(real.removesuffix(".csv")) or parse_reference_name(real)


class _MappingReader(Reader):
    def read(self, file: File) -> Iterator[Update]:
        _, problem = read_mapping(file.location)
        yield Update(problem=problem)


class _FolderReader(Reader):
    def __init__(self, folder: DumpFolder, name: DumpName) -> None:
        self._folder = folder
        self._name = name

    def still_owns(self, file: File) -> bool:
        return True

    def _run(self, file: File, microseconds: float) -> Run:
        plausible = _PLAUSIBLE_MICROSECONDS.start <= microseconds < _PLAUSIBLE_MICROSECONDS.stop
        started = microseconds / 1e6 if plausible else file.stamp.mtime
        # Two files of one folder can be compared with each other.
        return finished_run(file.path, file.name, started) if file.named else self._folder.run(started)

    def _read_statistics(self, file: File) -> Update:
        operators, problem = read_statistics(file, self._name, self._folder.place)
        return Update({"": Dump(self._run(file, self._name.timestamp), operators)}, problem=problem)


class _StatisticsReader(_FolderReader):
    def read(self, file: File) -> Iterator[Update]:
        yield self._read_statistics(file)


class _DumpReader(_FolderReader):
    _gave_part = False
    """A `Part` costs more than a `Dump`, so it gives one only if another file may need to join it."""

    def depends_on(self, sibling: str) -> bool:
        return not self._gave_part and sibling.startswith(OVERFLOW_PREFIX)

    def read(self, file: File) -> Iterator[Update]:
        header, ffts_slice = read_header(file.location, file.stamp.size), None
        if header.message is not None and header.message.attr:
            header, ffts_slice = slices.read_slice(header, self._name)
        operator, problem = build_operator(file, header, self._name, self._folder.place)
        if ffts_slice:
            operator.name = slices.without_slice_number(operator.name)
            if file.named:
                operator.warning, ffts_slice = f"only slice {ffts_slice.position} of {ffts_slice.total}", None
        piece = self._piece(file, operator, ffts_slice)
        self._gave_part = isinstance(piece, Part)
        yield Update({"": piece}, problem=problem)

    def _piece(self, file: File, operator: Operator, ffts_slice: slices.Slice | None) -> Dump | Part:
        run = self._run(file, operator.order)
        if file.name.startswith(OVERFLOW_PREFIX) and (found := overflow_in(operator)):
            for tensor in operator.tensors:
                tensor.role = "buffer"  # It holds addresses and ids, which no two runs share.
            return joining.overflow_part(file.folder.path, run, operator, file.path, found)
        if ffts_slice or (self._folder.has_overflow_records() and not file.named):
            return joining.operator_part(file.folder.path, run, operator, self._name, ffts_slice)
        return Dump(run, (operator,))


class _RenamedReader(_DumpReader):
    """For a file renamed to digits, as its name was too long. Its `mapping.csv` row may come later."""

    _digits = ""

    def depends_on(self, sibling: str) -> bool:
        if sibling == MAPPING:
            return (_mapped_name(self._folder, self._digits) or _UNNAMED) != self._name
        return super().depends_on(sibling)

    def read(self, file: File) -> Iterator[Update]:
        self._digits = file.name
        self._name = _mapped_name(self._folder, file.name) or _UNNAMED
        if (self._folder.real_name(file.name) or "").endswith(".csv"):
            yield self._read_statistics(file)
        else:
            yield from super().read(file)
