"""JSON that a tool writes whole, or leaves unclosed when it is killed."""

import json
import re
from abc import abstractmethod
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from benchtui.formats.base import File, Reader, UnreadableError, Update
from benchtui.formats.runs import mark_unclosed, new_run
from benchtui.model import Run

MAX_BYTES = 128 * 1024 * 1024

Record = Mapping[str, Any]

_DOCUMENT_START = re.compile(r'^[ \t]*(\{)\s*"', re.MULTILINE)
_STRING_OR_BRACKET = re.compile(r'"(?:[^"\\]++|\\.)*+"?|[][{}]')
_CLOSERS = {"{": "}", "[": "]"}
# A record is an item of a list in the outermost object.
_RECORD_DEPTH = 2


class Document(NamedTuple):
    content: Record
    is_closed: bool


def holds_object(file: File, *keys: str) -> bool:
    """Whether a JSON object starts near the top, and the file has all these keys."""
    return bool(_DOCUMENT_START.search(file.head)) and all(file.mentions(f'"{key}"') for key in keys)


def documents(text: str) -> Iterator[Document]:
    """The objects that start a line. One that is cut short keeps its whole records."""
    position = 0
    while found := _DOCUMENT_START.search(text, position):
        try:
            content, position = json.JSONDecoder().raw_decode(text, found.start(1))
        except ValueError as error:
            try:
                yield Document(json.loads(_closed(text, found.start(1))), False)
            except ValueError:
                raise UnreadableError(f"not valid JSON: {error}") from error
            return
        yield Document(content, True)
    if not position:
        raise UnreadableError("holds no JSON object" if text.strip() else "empty")


def _closed(text: str, start: int) -> str:
    """The text up to its last whole record, with the closing brackets. Empty if none were missing."""
    owed: list[str] = []
    end, closers = start, ""
    for token in _STRING_OR_BRACKET.finditer(text, start):
        mark = text[token.start()]
        if mark == '"':
            continue
        if mark in _CLOSERS:
            owed.append(_CLOSERS[mark])
        elif mark != owed.pop() or not owed:
            return ""
        if len(owed) <= _RECORD_DEPTH:
            end, closers = token.end(), "".join(reversed(owed))
    return text[start:end] + closers


class DocumentReader(Reader):
    """Makes a run of each JSON object in a file."""

    def __init__(self, format_name: str) -> None:
        self._format_name = format_name

    @abstractmethod
    def fill(self, run: Run, document: Record) -> None:
        """Gives the run its results, checks, labels and context."""

    def read(self, file: File) -> Iterator[Update]:
        runs: dict[str, Run] = {}
        problem = None
        try:
            for sequence, document in enumerate(documents(file.read_text(MAX_BYTES))):
                run = new_run(self._format_name, file, sequence)
                self.fill(run, document.content)
                if not document.is_closed:
                    mark_unclosed(run)
                elif not run.results:
                    run.note, problem = "nothing was measured", "holds no results"
                runs[run.id] = run
        except UnreadableError as error:
            if not runs:
                raise
            problem = str(error)
        yield Update(runs, whole=True, problem=problem)
