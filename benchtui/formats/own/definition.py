"""What a user's TOML says about a format."""

import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any

from benchtui.formats.base import UnreadableError
from benchtui.formats.own import OWN
from benchtui.formats.own.guess import Rule
from benchtui.model import Table

LINE_SECONDS = 0.5
"""How long a pattern may take over one line."""
_CHUNK_SECONDS = 2.0
"""And over the half megabyte of lines that is read at a time."""


class Pattern:
    def __init__(self, compiled: Any, where: str) -> None:
        self._compiled, self._where = compiled, where
        self.groups: list[str] = sorted(compiled.groupindex, key=compiled.groupindex.get)
        self._is_stopped = False

    def matches(self, *spellings: Sequence[str]) -> dict[int, dict[str, str]]:
        """The groups, by the position of each line that matches in one of its spellings.

        A group that is repeated gives all that it matched.
        """
        found = {}
        search, started, due = self._compiled.search, time.thread_time(), time.monotonic() + _CHUNK_SECONDS
        try:
            for lines in () if self._is_stopped else spellings:
                for at, line in enumerate(lines):
                    if at in found or (lines is not spellings[0] and line == spellings[0][at]):
                        continue
                    # Letting other threads run at every line would cost far more than the search.
                    if match := search(line, timeout=LINE_SECONDS, concurrent=False):
                        captures = match.capturesdict().items()
                        found[at] = {name: " ".join(texts).strip() for name, texts in captures if any(texts)}
                    if time.monotonic() > due and time.thread_time() - started > _CHUNK_SECONDS:
                        raise TimeoutError
        except TimeoutError:
            self._is_stopped = True  # For good, or a thousand logs would each take as long.
        if self._is_stopped:
            raise UnreadableError(f"{self._where}: stopped, since it is too slow: {self._compiled.pattern}")
        return found


class JsonPath:
    def __init__(self, compiled: Any, where: str) -> None:
        self._compiled, self._where = compiled, where

    def find(self, document: object) -> Any:
        try:
            return self._compiled.search(document)
        except (ValueError, TypeError) as error:
            raise UnreadableError(f"{self._where}: {error}") from error


@dataclass(frozen=True, eq=False)
class Definition:
    """Its fields are the keys of docs/own-logs.md. With none but the name, everything is guessed."""

    name: str = OWN
    table: str = OWN
    home: Table | None = None
    """Stands for the table that all its files share. Without it, only files of one shape share a table."""
    path: tuple[Pattern, ...] = ()
    patterns: Mapping[str, tuple[Pattern, ...]] = field(default_factory=dict)
    records: JsonPath | None = None
    key: str = ""
    fields: Mapping[str, JsonPath] = field(default_factory=dict)
    higher_is_better: JsonPath | None = None
    rename: Mapping[str, str] = field(default_factory=dict)
    deviation: str = ""
    columns: Mapping[str, Rule] = field(default_factory=dict)

    def rule(self, heading: str) -> Rule | None:
        if heading in self.columns:
            return self.columns[heading]
        return next((rule for name, rule in self.columns.items() if fnmatchcase(heading, name)), None)

    def values_in(self, path: str) -> dict[str, str]:
        found = (groups for pattern in self.path for groups in pattern.matches([path]).values())
        return {name: text for groups in found for name, text in groups.items()}

    def renamed(self, heading: str) -> str:
        for old, new in self.rename.items():
            heading = heading.replace(old, new)
        return heading

    def deviations(self, headings: Collection[str]) -> dict[str, str]:
        """For each heading that has one, the heading of its deviation."""
        marked = (heading for heading in headings if self.deviation and self.deviation in heading)
        pairs = ((heading.replace(self.deviation, "", 1), heading) for heading in marked)
        return {value: deviation for value, deviation in pairs if value in headings}
