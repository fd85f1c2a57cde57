"""Rows written as JSON: one a line, in an array, or somewhere in a document."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from benchtui.formats.base import UnreadableError
from benchtui.formats.own.definition import Definition
from benchtui.formats.own.syntax import Syntax
from benchtui.formats.parsing.delimited import TextRow
from benchtui.formats.parsing.documents import Record, TruncatedJsonError, documents, value_at
from benchtui.formats.parsing.values import flatten, items, mapping
from benchtui.model import Better

ARRAY_START = re.compile(r'\s*+(?:(?:```|//|#).*+\s++)*+\[\s*+(?=\{\s*")')
_BETWEEN_ITEMS = re.compile(r"\s*,?\s*")


def record_in(line: str) -> Record | None:
    try:
        found = json.loads(line)
    except (ValueError, RecursionError):
        return None
    return found if isinstance(found, dict) else None


class JsonLines(Syntax):
    def rows(self, lines: Sequence[str], first_number: int) -> Iterator[TextRow]:
        for number, line in enumerate(lines, first_number):
            if (record := record_in(line)) is not None:
                yield TextRow(number, dict(flatten(record)), 0)
            elif line.strip() and not line.startswith("```"):
                self.sheet.bad_lines[number] = "not a JSON object"

    def last_rows(self, tail: str, number: int) -> Iterable[TextRow]:
        rows = [*self.rows([tail], number)]
        self.sheet.is_cut = self.sheet.bad_lines.pop(number, None) is not None
        return rows


class WholeJson(Syntax):
    """Not parsed by line: the whole text is passed as the tail."""

    def rows(self, lines: Sequence[str], first_number: int) -> Iterable[TextRow]:
        return ()


class JsonArray(WholeJson):
    def last_rows(self, tail: str, number: int) -> Iterator[TextRow]:
        start = ARRAY_START.match(tail)
        position, counted = start.end() if start else 0, 0
        while not tail.startswith("]", position):
            number, counted = number + tail.count("\n", counted, position), position
            try:
                item, position = value_at(tail, position)
            except TruncatedJsonError:
                self.sheet.is_cut = True
                return
            except ValueError as error:
                raise UnreadableError(f"not valid JSON: {error}") from error
            if isinstance(item, dict):
                yield TextRow(number, dict(flatten(item)), 0)
            else:
                self.sheet.bad_lines[number] = "not a JSON object"
            position = between.end() if (between := _BETWEEN_ITEMS.match(tail, position)) else position
        if tail[position + 1 :].strip().strip("`"):
            self.sheet.bad_lines[number + tail.count("\n", counted, position)] = "text follows the array"


class JsonDocuments(WholeJson):
    """Each object of the file is a row, or holds rows where a definition says."""

    def __init__(self, definition: Definition) -> None:
        super().__init__()
        self._definition = definition

    def last_rows(self, tail: str, number: int) -> Iterator[TextRow]:
        definition = self._definition
        for document, is_closed in documents(tail):
            self.sheet.is_cut = not is_closed
            shared = {name: path.find(document) for name, path in definition.fields.items()}
            stated = definition.higher_is_better.find(document) if definition.higher_is_better else None
            directions = {name.rpartition(".")[2]: text for name, text in flatten(stated)}
            for key, record in self._records(document):
                own = {n: v.get(key) if key and isinstance(v, dict) else v for n, v in shared.items()}
                cells = dict(flatten({definition.key: key, **own}))
                for heading, text in flatten(record):
                    cells.setdefault(name := definition.renamed(heading), text)
                    if said := directions.get(heading.partition(",")[0]):
                        self.directions[name] = Better.HIGHER if said == "True" else Better.LOWER
                if cells:
                    yield TextRow(number, cells, 0)

    def _records(self, document: Record) -> Iterable[tuple[str | None, Any]]:
        found = self._definition.records.find(document) if self._definition.records else document
        if self._definition.key:
            return [(key, record) for key, record in mapping(found).items() if isinstance(record, dict)]
        return [(None, record) for record in items(found) if isinstance(record, dict)]
