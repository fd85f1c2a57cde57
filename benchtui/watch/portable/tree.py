"""What is under one root, and what changed since it was last looked at. It runs on other machines too."""

import heapq
import os
import re
import stat
import time
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import NamedTuple, Protocol

from benchtui.files import Stamp
from benchtui.watch.portable.admission import Admission

DENIED = "Permission denied"
"""Of the reasons to ignore an entry, this one may hide results."""
SETTLE_SECONDS = 2.0
"""The coarsest mtime resolution: a younger file may change again and keep its stamp."""

_LISTED_AT_ONCE = 24


class Skip(NamedTuple):
    """Entries that hold no results, such as `bin` beside `.lemonadecache`."""

    pattern: str
    """A regular expression for their whole name."""
    reason: str
    """Why they are skipped. If empty, they are left out of Files too."""
    beside: tuple[str, ...] = ()
    """If given, the rule holds only in a folder that has one of these entries, or is called `inside`."""
    inside: str = ""
    is_consulted: bool = False
    """The reader of another file often opens it, so another machine sends it along."""


class Skips:
    def __init__(self, rules: Iterable[Skip]) -> None:
        self.rules = [*rules]
        patterns = [(re.compile(rule.pattern), rule) for rule in self.rules]
        self.any_rule = re.compile("|".join(rule.pattern for rule in self.rules) or "(?!)").fullmatch

        # The same few names come again in folder after folder.
        @lru_cache(1024)
        def matching(name: str) -> list[Skip]:
            return [rule for own, rule in patterns if own.fullmatch(name)] if self.any_rule(name) else []

        self.matching = matching

    def rule_for(self, folder: "Folder", name: str) -> Skip | None:
        """The first rule that skips this entry of the folder."""
        for rule in self.matching(name):
            is_here = not rule.beside or not folder.files.keys().isdisjoint(rule.beside)
            if is_here or any(n in folder.children for n in rule.beside) or folder.name == rule.inside:
                return rule
        return None

    def reason(self, folder: "Folder", name: str) -> str | None:
        rule = self.rule_for(folder, name)
        return rule.reason if rule else None


class Folder:
    __slots__ = ("children", "error", "files", "ignored", "made", "mtime", "path")

    def __init__(self, path: str, files: dict[str, Stamp | None] | None = None) -> None:
        self.path = path
        """A real path, so that a folder reached in two ways is one folder."""
        self.files = files or {}
        """A single read has nothing to compare stamps with, and leaves them None until `stamp` is asked."""
        self.children: dict[str, str] = {}
        """The real paths of the subfolders that are walked, by name."""
        self.ignored: dict[str, str] = {}
        """Why each other entry is not looked into."""
        self.error: str | None = None
        self.mtime = 0.0
        self.made: float | None = None
        """Its mtime when it was first listed. None before that, and once it is gone."""

    @property
    def name(self) -> str:
        return os.path.basename(self.path)

    def path_of(self, name: str) -> str:
        # Several times quicker than os.path.join, which counts with fifty thousand files.
        return f"{self.path.rstrip(os.sep)}{os.sep}{name}"

    def stamp(self, name: str) -> Stamp:
        found = self.files[name]
        if found is None:
            try:
                found = Stamp.of(os.stat(self.path_of(name)))
            except OSError:
                found = Stamp(0, 0, 0, 0)  # Opening it will say why.
            self.files[name] = found
        return found


class Listener(Protocol):
    def folder_changed(self, folder: Folder, names: list[str], /) -> None:
        """`names` were added, changed or removed; `folder` says what they are now."""


def _within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(os.path.join(folder, ""))


class Tree:
    """New folders wait in a queue, newest first, so the caller decides how much to walk at a time."""

    def __init__(
        self,
        top: str,
        listener: Listener,
        skips: Skips,
        admission: Admission,
        *,
        recursive: bool = True,
        once: bool = False,
    ) -> None:
        """What `admission` refuses is never among a folder's files, so nothing that is given them can open it."""
        self.top = top
        self.recursive = recursive
        self.folders: dict[str, Folder] = {top: Folder(top)}
        self.parents: dict[str, None] = {top: None}
        """The folders in which new folders are likely to appear."""
        self.before_listing: Callable[[str], object] = lambda path: None
        self._listener = listener
        self._skips = skips
        self._admission = admission
        self._once = once
        self._queue: list[tuple[float, str]] = [(0.0, top)]

    @property
    def waiting(self) -> int:
        return len(self._queue)

    def walk_on(self) -> list[str]:
        """Returns the folders walked. A long queue is listed in batches before reading, which is quicker."""
        count = min(len(self._queue) // 100 + 1, _LISTED_AT_ONCE)
        paths = [heapq.heappop(self._queue)[1] for _ in range(count)]
        for folder, names in [*filter(None, map(self._list, paths))]:
            if self.folders.get(folder.path) is folder:
                self._listener.folder_changed(folder, names)
        return paths

    def rescan(self, path: str) -> bool:
        """Lists one folder again. True if anything in it changed."""
        change = self._list(path)
        if change is not None:
            self._listener.folder_changed(*change)
        return change is not None

    def _list(self, path: str) -> tuple[Folder, list[str]] | None:
        """The folder and its changed names, or None if nothing changed."""
        folder = self.folders.get(path)
        if folder is None:
            return None
        error, is_first = None, False
        entries: list[os.DirEntry[str]] = []
        self.before_listing(path)
        try:
            # With the dot, a folder that is readable but not searchable fails here, not file by file.
            mtime = os.stat(folder.path_of(".")).st_mtime
            # An entry made within the same tick of the file system's clock would leave no trace.
            folder.mtime = mtime if abs(time.time() - mtime) > SETTLE_SECONDS else 0.0
            is_first = folder.made is None
            folder.made = mtime if is_first else folder.made
            with os.scandir(path) as listing:
                entries = list(listing)
        except (FileNotFoundError, NotADirectoryError):
            pass
        except OSError as failure:
            error = failure.strerror or str(failure)
        is_known = folder.files or folder.children or folder.ignored
        changed = self._note_again(folder, entries) if is_known else self._note_first(folder, entries)
        if not changed and error == folder.error and not is_first:
            return None
        folder.error = error
        return folder, changed

    def rescan_if_entries_changed(self, path: str) -> bool:
        folder = self.folders.get(path)
        try:
            if folder is None or os.stat(path).st_mtime == folder.mtime:
                return False
        except OSError:
            pass
        return self.rescan(path)

    def recheck(self, path: str, names: Iterable[str]) -> bool:
        """Looks at just these entries of a folder, as when events name them."""
        folder = self.folders.get(path)
        if folder is None:
            return False
        changed = []
        for name in names:
            if self._examine(folder, name, folder.path_of(name)):
                changed.append(name)
            elif name in folder.children:
                # It may be another folder under the same name, so it is listed next.
                heapq.heappush(self._queue, (-float("inf"), folder.children[name]))
        if changed:
            self._listener.folder_changed(folder, changed)
        return bool(changed)

    def change_admission(self, admission: Admission) -> None:
        self._admission = admission
        for path, folder in [*self.folders.items()]:
            refused = [
                name
                for name in (*folder.files, *folder.children)
                if admission.refusal(path, name, is_folder=name in folder.children)
            ]
            self.recheck(path, [*folder.ignored, *refused])

    def clear(self) -> None:
        self._drop(self.top)
        self._queue.clear()

    def _note_first(self, folder: Folder, entries: list["os.DirEntry[str]"]) -> list[str]:
        """Fast path for a first listing, where there is nothing to compare entries with."""
        others, refusal = [], self._admission.refusal
        for entry in entries:
            try:
                is_file = entry.is_file(follow_symlinks=False)
                if refusal(folder.path, entry.name, is_folder=not is_file):
                    others.append(entry)
                elif is_file:
                    folder.files[entry.name] = None if self._once else Stamp.of(os.lstat(entry.path))
                elif self.recursive and entry.is_dir(follow_symlinks=False) and self._is_plain(entry):
                    self._add(folder, entry.name, entry.path, os.lstat(entry.path).st_mtime)
                else:
                    others.append(entry)
            except OSError:
                others.append(entry)
        return [*folder.files, *folder.children, *self._examine_each(folder, others)]

    def _is_plain(self, entry: "os.DirEntry[str]") -> bool:
        return entry.path not in self.folders and not self._skips.any_rule(entry.name)

    def _note_again(self, folder: Folder, entries: list["os.DirEntry[str]"]) -> list[str]:
        gone = {*folder.files, *folder.children, *folder.ignored}.difference(entry.name for entry in entries)
        for name in gone:
            self._forget(folder, name)
        # Ten thousand builds are listed without a stat for each.
        others = [
            entry
            for entry in entries
            if folder.children.get(entry.name) != entry.path or not entry.is_dir(follow_symlinks=False)
        ]
        return [*gone, *self._examine_each(folder, others)]

    def _examine_each(self, folder: Folder, entries: list["os.DirEntry[str]"]) -> list[str]:
        # Whether a subfolder is entered depends on its siblings, so names that may be skipped go last.
        entries.sort(key=lambda entry: bool(self._skips.matching(entry.name)))
        return [entry.name for entry in entries if self._examine(folder, entry.name, entry.path)]

    def _examine(self, folder: Folder, name: str, path: str) -> bool:
        """Records what one entry is now. True if that changed."""
        try:
            status = os.lstat(path)
            is_link = stat.S_ISLNK(status.st_mode)
            if is_link:
                try:
                    status, path = os.stat(path), os.path.realpath(path)
                except OSError as failure:
                    reason = DENIED if isinstance(failure, PermissionError) else "broken link"
                    return self._ignore(folder, name, reason)
                if self.recursive and (_within(path, self.top) or _within(self.top, path)):
                    return self._ignore(folder, name, "link within the watched folder")
        except (FileNotFoundError, NotADirectoryError):
            return self._forget(folder, name)
        except OSError as failure:
            reason = DENIED if isinstance(failure, PermissionError) else str(failure.strerror)
            return self._ignore(folder, name, reason)
        is_folder = stat.S_ISDIR(status.st_mode)
        refusal = self._admission.refusal(folder.path, name, is_folder=is_folder)
        if is_link and not refusal:
            refusal = self._admission.refusal_of_link(name, path, is_folder=is_folder)
        if refusal:
            return self._ignore(folder, name, refusal)
        if stat.S_ISREG(status.st_mode):
            stamp = Stamp.of(status)
            if folder.files.get(name) == stamp:
                return False
            if name in folder.children or name in folder.ignored:
                self._forget(folder, name)
            folder.files[name] = stamp
            return True
        if not is_folder:
            return self._ignore(folder, name, "not a regular file")
        return self.recursive and self._enter(folder, name, path, status.st_mtime)

    def _enter(self, folder: Folder, name: str, path: str, mtime: float) -> bool:
        if folder.children.get(name) == path:
            return False
        reason = "reached by another path" if path in self.folders else self._skips.reason(folder, name)
        if reason is not None:
            return self._ignore(folder, name, reason)
        self._forget(folder, name)
        self._add(folder, name, path, mtime)
        return True

    def _add(self, folder: Folder, name: str, path: str, mtime: float) -> None:
        folder.children[name] = path
        self.parents[folder.path] = None
        self.folders[path] = Folder(path)
        heapq.heappush(self._queue, (-mtime, path))

    def _ignore(self, folder: Folder, name: str, reason: str) -> bool:
        if folder.ignored.get(name) == reason:
            return False
        self._forget(folder, name)
        folder.ignored[name] = reason
        return True

    def _forget(self, folder: Folder, name: str) -> bool:
        if name in folder.children:
            self._drop(folder.children.pop(name))
            return True
        return folder.files.pop(name, None) is not None or folder.ignored.pop(name, None) is not None

    def _drop(self, path: str) -> None:
        doomed = [path]
        while doomed:
            folder = self.folders.pop(doomed.pop(), None)
            if folder is not None:
                self.parents.pop(folder.path, None)
                doomed += folder.children.values()
                self._listener.folder_changed(Folder(folder.path), [*folder.files, *folder.ignored])
