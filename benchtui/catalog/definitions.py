"""The formats of one root: the built-in ones, and those that TOML files currently define."""

import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from benchtui.catalog.catalog import Catalog
from benchtui.catalog.listing import FileList
from benchtui.files import FileSystem, Location, Stamp
from benchtui.formats.base import (
    NEVER_OPENED,
    AlsoReads,
    Format,
    TakesDefinitions,
    UnreadableError,
    read_text,
)
from benchtui.rulings import rulings_in
from benchtui.watch.local import LOCAL
from benchtui.watch.portable.tree import Folder, Skip
from benchtui.watch.portable.watcher import Scope

FOLDER_FILE = "benchtui.toml"
_MAX_BYTES = 1024 * 1024
_NEVER_ENTERED = Skip(r"node_modules|site-packages|__pycache__|lost\+found", "holds no results")


class _Source(NamedTuple):
    stamp: Stamp
    formats: Sequence[Format]


class RootFormats:
    def __init__(self, catalog: Catalog, files: FileList) -> None:
        self._catalog, self._files = catalog, files
        self._built_in = [known for known in catalog.formats if not isinstance(known, TakesDefinitions)]
        self._guessing = next(
            (known for known in catalog.formats if isinstance(known, TakesDefinitions)), None
        )
        self._options = catalog.formats[0].options
        self._config = [*dict.fromkeys(map(os.path.realpath, reversed(self._options.config_files)))]
        self._sources: dict[str, _Source] = {}

    def in_order(self, folder: str) -> Iterator[Format]:
        """The first to claim a file has it. The bundled definitions are loaded only if the search gets to them."""
        yield from self._built_in
        if self._guessing is None:
            return
        users = self._of_user()
        yield from (users.pop(known.name, known) for known in self._guessing.bundled())
        yield from self._of_folder(folder)
        yield from users.values()
        if not self._options.seeks_tensors:
            yield self._guessing

    def second_readers(self, folder: str) -> list[Format]:
        every = (*self._built_in, *self._of_folder(folder), *self._of_user().values())
        return [known for known in every if hasattr(known, AlsoReads.second_reader.__name__)]

    def _of_user(self) -> dict[str, Format]:
        users: dict[str, Format] = {}
        for known in (known for path in self._config for known in self._defined_by(path)):
            users.setdefault(known.name, known)
        return users

    def _of_folder(self, folder: str) -> Iterator[Format]:
        """Its own definitions, then those of the folders above."""
        while self._sources:
            if (path := os.path.join(folder, FOLDER_FILE)) not in self._config:
                yield from self._defined_by(path)
            if folder == (folder := os.path.dirname(folder)):
                break

    def scope(self, *, is_remote: bool) -> Scope:
        defined = dict.fromkeys(known for source in self._sources.values() for known in source.formats)
        every = [*self._catalog.formats, *defined]
        # The folder's own phrases are left out, or finding its definitions would have it listed again.
        searching = [*self._built_in, *(known for path in self._config for known in self._defined_by(path))]
        if is_remote and self._guessing is not None:
            searching += self._guessing.bundled()
        return Scope(
            [_NEVER_ENTERED, *(rule for known in every for rule in known.skipped_folders)],
            [*(rule for known in every for rule in known.skipped_files), NEVER_OPENED],
            [FOLDER_FILE, *(name for known in every for name in known.claimed_names)],
            [*dict.fromkeys(phrase for known in searching for phrase in known.phrases)] if is_remote else [],
        )

    def is_listed(self, path: str) -> bool:
        return path in self._sources

    def follow_config(self, *, is_live: bool) -> bool:
        """True if the definitions have changed."""
        changes = [self._follow(Location(LOCAL, path), _stamp(path), is_live) for path in self._config]
        return any(changes)

    def follow_folder(self, system: FileSystem, folder: Folder, *, is_live: bool) -> bool:
        path = os.path.join(folder.path, FOLDER_FILE)
        if not self._options.folder_definitions or path in self._config:
            return False
        stamp = folder.stamp(FOLDER_FILE) if FOLDER_FILE in folder.files else None
        return self._follow(Location(system, path), stamp, is_live)

    def _defined_by(self, path: str) -> Sequence[Format]:
        return self._sources[path].formats if path in self._sources else ()

    def _follow(self, location: Location, stamp: Stamp | None, is_live: bool) -> bool:
        path, old = location.path, self._sources.get(location.path)
        if self._guessing is None or stamp == (old.stamp if old else None):
            return False
        if stamp is None:
            del self._sources[path]
            self._catalog.set_rulings(path, ())
            self._files.not_read(path, None, is_live=is_live)
            return True
        try:
            taken = [known.name for known in self._catalog.formats]
            text = read_text(location, _MAX_BYTES)
            formats, faults = self._guessing.defined_by(text, path, taken)
            rulings, errors = rulings_in(text, path, "" if path in self._config else os.path.dirname(path))
            faults += errors
        except (OSError, UnreadableError) as error:
            formats, rulings, faults = [], [], [getattr(error, "strerror", None) or str(error)]
        self._sources[path] = _Source(stamp, formats)
        self._catalog.set_rulings(path, rulings)
        self._files.definitions(path, faults, is_live=is_live)
        for known in formats:
            self._catalog.add_format(known)
        return [*formats] != [*(old.formats if old else ())]


def _stamp(path: str) -> Stamp | None:
    try:
        with LOCAL.open(path) as stream:
            return stream.stamp()
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError:
        return Stamp(0, 0, 0, 0)  # Reading it will say why.
