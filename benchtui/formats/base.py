"""What a format must provide, and what it is given."""

from __future__ import annotations

import os
import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from datetime import tzinfo
from functools import cached_property
from typing import Any, ClassVar, Protocol, runtime_checkable

from benchtui.files import FileSystem, Location, Stamp
from benchtui.model import Column, Dump, Label, Run, Table
from benchtui.text import decode, plural
from benchtui.watch.tree import Folder, Skip

HEAD_BYTES = 8 * 1024
SEARCH_BYTES = 16 * 1024 * 1024
"""How far into a text file a telling line is looked for."""
_MEBIBYTE = 1024 * 1024
_NEVER_RESULTS = frozenset(
    {".png", ".jpg", ".jpeg", ".gif", ".svg", ".pdf", ".xlsx", ".zip", ".gz", ".xz", ".zst", ".tar", ".whl"}
    | {".gguf", ".onnx", ".tflite", ".nii", ".wav", ".so", ".o", ".a", ".dll", ".exe", ".elf", ".pyc"}
    | {".py", ".c", ".cc", ".cpp", ".h", ".hpp", ".hip", ".rs", ".js", ".ts", ".sh", ".cmake"}
    | {".md", ".rst", ".html", ".ipynb", ".patch", ".diff", ".swp"}
)
_SETTINGS = re.compile(
    r"\..*|id_[a-z\d]+|(?:credentials|secrets?|token)(?:\.\w+)?|(?:config|settings)\.json"
    r"|.*\.(?:env|ini|cfg|conf|config|toml|ya?ml|properties|pem|key)",
    re.IGNORECASE,
)
NOT_SENT_AHEAD = Skip(
    rf"(?i:(?!.*\.ya?ml$)(?:{_SETTINGS.pattern})|.*(?:{'|'.join(map(re.escape, sorted(_NEVER_RESULTS)))}))",
    "",
)
"""What another machine sends only if a reader asks. YAML is left out, since lemonade's results are in it."""
WRITERS_ZONE: ContextVar[tzinfo | None] = ContextVar("zone", default=None)
"""The time zone of the machine whose file is being read. None is this machine's."""


class UnreadableError(Exception):
    """Says why a file cannot be read. What it gave before stays on show."""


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
        is_excluded = not self.named and os.path.splitext(self.name)[1].lower() in _NEVER_RESULTS
        return "" if is_excluded else self.text_head

    @cached_property
    def text_head(self) -> str:
        """The start of a text file, whatever its name ends in."""
        text = decode(self.head_bytes) if self.stamp.size else ""
        # A serial capture may open with some junk, but not with this much.
        return "" if text.count("\ufffd") + text.count("\0") > max(len(text) // 4, 256) else text

    @property
    def may_be_settings(self) -> bool:
        """Settings may hold keys, so they are neither read nor shown unless the user names them."""
        return not self.named and bool(_SETTINGS.fullmatch(self.name))

    def mentions(self, *phrases: str) -> bool:
        """Whether a text file holds any of these, in the part that no earlier claim has searched."""
        return any(phrase in self.unsearched for phrase in phrases)

    def read_text(self, limit: int) -> str:
        return read_text(self.location, limit)

    @cached_property
    def head_bytes(self) -> bytes:
        return self.location.read(0, HEAD_BYTES)

    @cached_property
    def unsearched(self) -> str:
        """The head, and the text after it that no earlier claim has searched."""
        if self.stamp.size <= HEAD_BYTES or not self.head or self._searched >= SEARCH_BYTES:
            return self.head
        # Step back over a phrase cut in two, to an even offset in case the head says UTF-16.
        start = max(self._searched - 1024, HEAD_BYTES) & ~1
        return decode(self.head_bytes + self.location.read(start, min(self.stamp.size, SEARCH_BYTES) - start))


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
    gives_way = False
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
