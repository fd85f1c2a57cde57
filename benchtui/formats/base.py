"""What a format must provide, and what it is given."""

from __future__ import annotations

import bisect
import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from datetime import tzinfo
from functools import cached_property
from typing import Any, ClassVar, Protocol, runtime_checkable

from benchtui.files import FileSystem, Location, Searched, Stamp
from benchtui.model import Column, Dump, Label, Run, Table
from benchtui.text import decode, plural
from benchtui.watch.portable.content import (
    HEAD_BYTES,
    SEARCH_BYTES,
    START_BYTES,
    TABLE_ENDINGS,
    TextSearch,
    is_table,
    is_text,
)
from benchtui.watch.portable.tree import Folder, Skip

_MEBIBYTE = 1024 * 1024
_NON_RESULT_EXTENSIONS = sorted(
    extension
    for group in (
        "png jpg jpeg gif svg bmp tif tiff webp heic ico eps nii dcm",
        "mp4 m4v mkv mov avi webm mpg mpeg wmv flv wav mp3 m4a aac flac ogg opus",
        "pdf doc docx ppt pptx xls xlsx odt ods odp epub rst tex bib html htm css ipynb ttf otf woff woff2",
        "zip gz tgz bz2 xz zst 7z rar tar whl jar deb rpm iso img sif",
        "gguf onnx tflite h5 hdf5 parquet arrow feather tfrecord sqlite db",
        "so o a dll dylib exe elf pyc class wasm patch diff swp",
        "py pyi pyx c cc cpp cxx h hh hpp cu cuh hip cl rs go java kt scala swift cs m f90 jl r lua pl rb php",
        "js mjs jsx ts tsx vue sql proto sh bash zsh fish sbatch slurm bat ps1 cmake mk gradle lock",
        "tcl sv vhd vhdl mojo zig nim hs ml ex erl dart asm j2 jinja gin bzl nix tf",
    )
    for extension in group.split()
)
_BACKUP = r"(?:\.bak|\.orig|~)?"
NEVER_OPENED = Skip(rf"(?i:.*\.(?:{'|'.join(_NON_RESULT_EXTENSIONS)}){_BACKUP})", "")
"""Code, documents and media. Only a definition that names them has them opened."""
_NEVER_OPENED_NAME = re.compile(NEVER_OPENED[0])
_LOG_NAME = re.compile(r"[^.]*|.*\.(?:log|out|err|txt|jsonl)(?:\.\d+)?", re.IGNORECASE)
WRITERS_ZONE: ContextVar[tzinfo | None] = ContextVar("zone", default=None)
"""The time zone of the machine whose file is being read. None is this machine's."""


class UnreadableError(Exception):
    """Says why a file cannot be read. What it gave before stays on show."""


class NotResultsError(Exception):
    """Says why the last format, which guesses, passes over a file that it could read."""


def not_understood(count: int, noun: str, first_line: int) -> str:
    return f"{plural(count, noun)} not understood, the first at line {first_line}"


class File:
    """A file to claim or to read, with the listing of its folder."""

    def __init__(
        self, system: FileSystem, folder: Folder, name: str, *, named: bool = False, searched: int = 0
    ) -> None:
        self.folder = folder
        self.name = name
        self.path = folder.path_of(name)
        self.location = Location(system, self.path)
        self.stamp: Stamp = folder.stamp(name)
        self.named = named
        """The user gave this very file as a root."""
        self._searched = searched

    @cached_property
    def head(self) -> str:
        """The start of a text file. Empty for binary files, and for code, documents and media."""
        is_left_alone = self.name.lower().endswith(".md") or _NEVER_OPENED_NAME.fullmatch(self.name)
        return "" if is_left_alone and not self.named else self.text_head

    @cached_property
    def text_head(self) -> str:
        """The start of a text file, whatever its name ends in."""
        data = self.location.read(self._hole, HEAD_BYTES) if self._hole else self.head_bytes
        return text if is_text(text := decode(data)) else ""

    @cached_property
    def head_bytes(self) -> bytes:
        return self.location.read(0, HEAD_BYTES) if self.stamp.size else b""

    @cached_property
    def start(self) -> str:
        """More of a text file than its head."""
        if self.stamp.size <= HEAD_BYTES or not self.text_head:
            return self.text_head
        return decode(self.location.read(self._hole, START_BYTES))

    def mentions(self, *phrases: str, in_tables_too: bool = False) -> bool:
        """Whether a text file holds any of these, at its start or where no earlier claim has searched."""
        if not self.head:
            return False
        if any(phrase in self.head for phrase in phrases):
            return True
        is_searched = self._goes_on and (in_tables_too or not self._is_table)
        if (self._searched or not is_searched) and any(phrase in self.start for phrase in phrases):
            return True
        return is_searched and any(map(self._rest.holds, phrases))

    def lines_with_pairs(self) -> Sequence[str]:
        """A sample of its `key=value` lines."""
        if self._goes_on and not self._searched:
            return self._rest.lines_with_pairs()
        at_start = TextSearch(self.start.encode()).lines_with_pairs()
        return [*at_start, *self._rest.lines_with_pairs()] if self._goes_on else at_start

    def read_text(self, limit: int) -> str:
        return read_text(self.location, limit)

    @property
    def _goes_on(self) -> bool:
        return self.stamp.size > START_BYTES and self._searched < SEARCH_BYTES

    @cached_property
    def _is_table(self) -> bool:
        return self.name.lower().endswith(TABLE_ENDINGS) and is_table(self.name, self.start)

    @cached_property
    def _rest(self) -> Searched:
        return self.location.system.search(self.path, self._searched)

    @cached_property
    def _hole(self) -> int:
        """How many zero bytes come first. logrotate's `copytruncate` leaves them, if the writer does not append."""
        if not self.head_bytes.startswith(bytes(2)) or not _LOG_NAME.fullmatch(self.name):
            return 0
        starts, read = range(0, self.stamp.size, HEAD_BYTES), self.location.read
        if not read(self.stamp.size - 1, 1).strip(b"\0") or self.head_bytes.strip(b"\0").count(0):
            return 0
        first = bisect.bisect(starts, False, hi=len(starts) - 1, key=lambda at: any(read(at, HEAD_BYTES)))
        block = read(starts[first], HEAD_BYTES)
        return starts[first] + len(block) - len(block.lstrip(b"\0"))


def read_text(location: Location, limit: int) -> str:
    with location.open() as stream:
        if (size := stream.stamp().size) > limit:
            raise UnreadableError(f"larger than the limit of {limit // _MEBIBYTE} MiB for this kind of file")
        return decode(stream.read(size))


@dataclass(slots=True)
class Part:
    """One file's share of a unit that several files make up. `JoinsFiles.assemble` joins a unit's parts."""

    unit: str
    """The unit that it belongs to, unless it finds what it seeks."""
    data: Any
    offers: tuple[str, ...] = ()
    """Keys by which other parts can find this part's unit."""
    seeks: tuple[str, ...] = ()
    """It joins the unit behind the first of these keys that exactly one unit offers."""


@dataclass(slots=True)
class Update:
    pieces: Mapping[str, Run | Dump | Part | None] = field(default_factory=dict)
    """What changed, under keys of the reader's choosing. Only parts are joined; None withdraws a piece."""
    whole: bool = False
    """The file gives nothing but these: earlier pieces are withdrawn."""
    problem: str | None = None
    """Why the file could be read only in part. It stands until an update without it."""
    remark: str | None = None
    """Said of the file in Files. Unlike a problem, it holds up no gate."""


class Reader(ABC):
    """Reads one file, each time it changes."""

    keeps_last_good: ClassVar[bool] = True
    """When the file no longer looks like this format, keep what it gave and name it as a problem."""
    is_unasked = False
    """Nothing but a guess says that the file holds results, so what is wrong with it is no problem."""

    @abstractmethod
    def read(self, file: File) -> Iterator[Update]:
        """May raise `UnreadableError` or `OSError`. A long read yields as it goes."""

    def still_owns(self, file: File) -> bool:
        """False to have the formats asked again, since the content may be something else now."""
        return False

    @property
    def has_unverified_bytes(self) -> bool:
        """It has taken on trust that what it read before is unchanged."""
        return False

    def verify_some(self, location: Location) -> bool:
        """Checks a little of that. False if it has changed, and the file must be read again."""
        return True

    def depends_on(self, sibling: str) -> bool:
        """Whether a change to this other file, one of its format's `siblings`, calls for another read."""
        return False


@dataclass(frozen=True, slots=True)
class Options:
    """What a user can tell the formats."""

    tick_rate: float | None = None
    """Ticks a second, for logs that count ticks."""
    checks: bool = True
    """False where nothing will look at the checks, so that a format may spare itself making them."""
    raw: tuple[str, tuple[int, ...]] | None = None
    """The type and shape of tensor files that hold nothing but values."""
    seeks_tensors: bool = False
    """The user has asked for the tensors under these paths, as `diff` and `tensor` do."""
    config_files: tuple[str, ...] = ()
    """TOML files on this machine that may define formats. A later one overrides an earlier one."""
    folder_definitions: bool = True
    """Whether a `benchtui.toml` at the top of a watched folder is obeyed."""


class Format(ABC):
    """Recognises one producer's files. What only some formats do is in the protocols below."""

    name: str
    tables: tuple[Table, ...] = ()
    looks_for: str
    """Names its files, for the screen that has found nothing."""
    made_by = ""
    """A command that gives a newcomer a first result, with `{stem}` for a path without its ending."""
    holds_tensors = False
    brings_tables = False
    """Its tables depend on its files, so they and their columns are unknown until one is read."""
    is_fallback = False
    """Its claims are weak: the formats before it are asked again whenever the file grows."""
    run_labels: tuple[str, ...] = ()
    """The labels of its runs, so that filters can name them before a run is read."""
    retried_by: tuple[str, ...] | None = None
    """An unfinished run stops counting once a run with these labels, or else all, has ended in its place."""
    repeats_its_checks = True
    """A run is expected to check what its predecessor did, so a check that it lacks has vanished."""
    matrix = ("model", "check")
    """The labels that its checks are first laid out by: down, and across."""
    skipped_folders: tuple[Skip, ...] = ()
    skipped_files: tuple[Skip, ...] = ()
    """No format is offered these."""
    claimed_names: tuple[str, ...] = ()
    """The hidden entries and settings files that it needs, as shell patterns. No others are opened."""
    phrases: tuple[str, ...] = ()
    """What `claim` looks for in any long text. One that is missing here costs a round trip for each far file."""
    siblings: re.Pattern[str] | None = None
    """Matches the names of the other files that its readers may depend on."""

    def __init__(self, options: Options) -> None:
        self.options = options

    @abstractmethod
    def claim(self, file: File) -> Reader | None: ...


@runtime_checkable
class JoinsFiles(Protocol):
    def assemble(self, parts: Sequence[Part]) -> Sequence[Run | Dump]:
        """Makes new runs of one unit's parts, which come in order of path. It reads no file."""


@runtime_checkable
class ReadsFolderNames(Protocol):
    def folder_part(self, folder: Folder) -> Part | None:
        """The part for a folder that is a run by its name alone, before it holds any file."""


@runtime_checkable
class TakesDefinitions(Protocol):
    """The last format, which guesses. Those that TOML defines are asked just before it."""

    def bundled(self) -> Sequence[Format]: ...

    def defined_by(self, text: str, path: str, taken: Collection[str]) -> tuple[list[Format], list[str]]:
        """The formats of one TOML file, and what is wrong with the others. None may have a `taken` name."""


@runtime_checkable
class AddsColumns(Protocol):
    def added_column(self, name: str) -> Column | None:
        """A column that its rows may bring, so that a filter can name it before any has."""


@runtime_checkable
class FindsProcesses(Protocol):
    def process_token(self, pid: int, create_time: float) -> str:
        """What `Run.owner` would be, were this process the owner."""


@runtime_checkable
class RepeatsRuns(Protocol):
    def repeated_by(self, run: Run) -> Sequence[Mapping[str, Label]]:
        """The labels that a later run may have, if it does again all that this one set out to do."""


@runtime_checkable
class GivesAdvice(Protocol):
    def advice(self, folder: Folder) -> str | None:
        """What to tell a user whose root is this folder, and gave no results."""
