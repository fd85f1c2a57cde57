"""Telling which files are tables or logs of the user's own, and how they are written."""

import re
from collections.abc import Callable, Iterable
from itertools import islice

from benchtui.formats.base import File, UnreadableError
from benchtui.formats.delimited import Row
from benchtui.formats.own import grids, headings, pairs, records
from benchtui.formats.own.definition import Definition
from benchtui.formats.own.patterns import Patterns
from benchtui.formats.own.quantities import rough_quantity
from benchtui.formats.own.reader import SETTLED_BYTES, OwnReader
from benchtui.formats.own.syntax import Syntax
from benchtui.text import decode, strip_escapes

GUESSED = Definition()

_TABLE_ENDINGS = (".csv", ".tsv")
_LINES_ENDINGS = (".jsonl", ".ndjson")
_SAMPLED_ROWS = 50
_DATED = re.compile(r"\[?\d{4}-\d\d-\d\d")
_OBJECT_START = re.compile(r'\s*\{\s*"')
# A project's documents quote figures that are not its results, and its build files are `key=value` too.
_NOT_UNASKED = re.compile(
    r"(?:readme|changelog|cmakecache|makefile|dockerfile)\b.*|.*\.(?:xml|lock|mk|bat|ps1)", re.IGNORECASE
)
# What `report`, `compare`, `qa`, `diff` and `history` print, and what the app and `report -o` save.
_EXPORT_HEADINGS = (
    {"run", "started", "status", "name"},
    {"metric", "base", "new", "verdict"},
    {"metric", "before", "after", "verdict"},
    {"tensor", "verdict"},
    {"checkpoint", "timestamp", "system_info"},
    {"build_status", "selected_sequence_of_tools"},
)
_EXPORT_START = re.compile(r"## (?:Runs|Checks|Results: \S+)\s*\n|### .+ against ")


def guessing_reader(file: File) -> OwnReader | None:
    if not file.named and _NOT_UNASKED.fullmatch(file.name):
        return None
    new_syntax = syntax_of(file, GUESSED)
    if new_syntax is None or not (file.named or _is_plainly_results(file, new_syntax)):
        return None
    return OwnReader(new_syntax, GUESSED, is_unasked=not file.named)


def defined_reader(file: File, definition: Definition) -> OwnReader:
    if definition.records:
        return OwnReader(lambda _: records.JsonDocuments(definition), definition)
    new_syntax = None if definition.patterns else syntax_of(file, definition)
    return OwnReader(new_syntax or (lambda _: Patterns(definition, file.path)), definition)


def syntax_of(file: File, definition: Definition) -> Callable[[File], Syntax] | None:
    name, head = file.name.lower(), strip_escapes(file.text_head)
    if _OBJECT_START.match(head):
        first_line, has_end, _ = start_of(file).lstrip().partition("\n")
        if not has_end and file.stamp.size > SETTLED_BYTES:
            return lambda _: records.JsonDocuments(definition)
        if records.record_in(first_line) is not None:
            return lambda _: records.JsonLines()
        if definition is not GUESSED and not name.endswith(_LINES_ENDINGS):
            return lambda _: records.JsonDocuments(definition)
    if name.endswith(_LINES_ENDINGS):
        return lambda _: records.JsonLines()
    if records.ARRAY_START.match(head):
        return lambda _: records.JsonArray()
    if name.endswith(_TABLE_ENDINGS):
        return _delimited
    if name.endswith(".json") or head.lstrip().startswith("<"):
        return None
    header = grids.even_header(head)
    if header and not _DATED.match(header[0]) and not pairs.has_pair(" ".join(header)):
        return _delimited
    if name.endswith(".md"):
        return (lambda _: grids.Markdown()) if grids.has_markdown_table(start_of(file)) else None
    if any(_pair_rows(file, definition)):
        return lambda _: pairs.Pairs(definition)
    return (lambda _: grids.Markdown()) if grids.has_markdown_table(head) else None


def start_of(file: File) -> str:
    if file.stamp.size <= len(file.head_bytes):
        return file.text_head
    return decode(file.location.read(0, SETTLED_BYTES))


def _delimited(file: File) -> Syntax:
    return grids.delimited_in(strip_escapes(start_of(file)))


def _pair_rows(file: File, definition: Definition) -> Iterable[Row]:
    syntax = pairs.Pairs(definition)
    return (row for line in pairs.lines_with_figures(file.unsearched) for row in syntax.rows([line], 1))


def _is_plainly_results(file: File, new_syntax: Callable[[File], Syntax]) -> bool:
    try:
        syntax = new_syntax(file)
        text = strip_escapes(start_of(file))
        if isinstance(syntax, pairs.Pairs):
            rows = _pair_rows(file, GUESSED)
        elif isinstance(syntax, records.WholeJson):
            rows = syntax.last_rows(text, 1)
        else:
            *lines, tail = re.split(r"\r\n?|\n", text)[: 4 * _SAMPLED_ROWS]
            rows = [*syntax.rows(lines, 1), *syntax.last_rows(tail, len(lines) + 1)]
        sample = [row.cells for row in islice(rows, _SAMPLED_ROWS)]
    except (UnreadableError, RecursionError):
        return False
    names = {name.lower() for name in syntax.sheet.headings}
    is_trace = any(cells.keys() >= {"ph", "ts"} for cells in sample)  # A profiler's, for Chrome's viewer.
    if is_trace or any(names >= ours for ours in _EXPORT_HEADINGS) or _EXPORT_START.match(text):
        return False
    return any(
        headings.is_plainly_metric(name, found.unit or syntax.units.get(name, ""))
        for cells in sample
        for name, cell in cells.items()
        if (found := rough_quantity(cell))
    )
