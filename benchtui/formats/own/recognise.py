"""Detects which files are the user's own tables or logs, and their syntax."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import islice

from benchtui.fields import STARTED, STATUS
from benchtui.formats.base import File, NotResultsError, UnreadableError
from benchtui.formats.own import evidence, grids, pairs, records
from benchtui.formats.own.definition import Definition
from benchtui.formats.own.patterns import Patterns
from benchtui.formats.own.reader import OwnReader
from benchtui.formats.own.syntax import Syntax
from benchtui.formats.parsing import markdown
from benchtui.formats.parsing.delimited import TextRow
from benchtui.formats.parsing.long_lines import abridged
from benchtui.text import decode, strip_escapes
from benchtui.watch.portable.content import SEARCH_BYTES, START_BYTES, TextSearch

GUESSED = Definition()

_TABLE_ENDINGS = (".csv", ".tsv")
_LINES_ENDINGS = (".jsonl", ".ndjson")
_SAMPLED_ROWS = 50
_DATED = re.compile(r"\[?\d{4}-\d\d-\d\d")
_OBJECT_START = re.compile(r'\s*\{\s*"')
_DATA_SET = "looks like a data set; name it to have it read"
_NOTE_OR_CODE = "looks like notes or code; name it to have it read"
# What `report`, `compare`, `qa`, `diff` and `history` print, and what the app and `report -o` save.
_EXPORT_HEADINGS = (
    {"run", STARTED, STATUS, "name"},
    {"metric", "base", "new", "verdict"},
    {"metric", "before", "after", "verdict"},
    {"tensor", "verdict"},
    {"checkpoint", "timestamp", "system_info"},
    {"build_status", "selected_sequence_of_tools"},
)
_EXPORT_START = re.compile(r"## (?:Runs|Checks|Results: \S+)\s*\n|### .+ against ")


def guessing_reader(file: File) -> OwnReader | None:
    """Raises `NotResultsError` for a file whose numbers are probably not measurements."""
    new_syntax = syntax_of(file, GUESSED)
    if new_syntax is None or not (file.named or _holds_results(file, new_syntax)):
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
        first_line, has_end, _ = file.start.lstrip().partition("\n")
        if not has_end and file.stamp.size > START_BYTES and not name.endswith(_LINES_ENDINGS):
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
        return (lambda _: grids.Markdown()) if markdown.has_table(file.start) else None
    # The start alone decides where it can, so that a file which grows keeps its syntax.
    if markdown.has_table(head):
        pair_lines = TextSearch(file.start.encode()).lines_with_pairs()
        if not any(_rows_in(pair_lines, definition)):
            return lambda _: grids.Markdown()
    if any(_rows_in(file.lines_with_pairs(), definition)):
        return lambda _: pairs.KeyValues(definition)
    return None


def _delimited(file: File) -> Syntax:
    return grids.delimited_in(strip_escapes(file.start))


def _rows_in(lines: Iterable[str], definition: Definition) -> Iterator[TextRow]:
    syntax = pairs.KeyValues(definition)
    return (row for line in lines for row in syntax.rows([strip_escapes(line)], 1))


def _holds_results(file: File, new_syntax: Callable[[File], Syntax]) -> bool:
    try:
        syntax = new_syntax(file)
        is_log = isinstance(syntax, pairs.KeyValues)
        rows = _rows_in(file.lines_with_pairs(), GUESSED) if is_log else _first_rows(file, syntax)
        sample = [row.cells for row in rows]
    except (UnreadableError, RecursionError):
        return False
    names = {name.lower() for name in syntax.sheet.headings}
    is_trace = any(cells.keys() >= {"ph", "ts"} for cells in sample)  # A profiler's, for Chrome's viewer.
    if is_trace or any(names >= ours for ours in _EXPORT_HEADINGS) or _EXPORT_START.match(file.start):
        return False
    # A log holds much else, so one line of measurements is enough.
    tables = [[cells] for cells in sample] if is_log else [sample]
    is_long, has_metrics = not is_log and file.stamp.size >= START_BYTES, False
    for table in tables:
        if metrics := evidence.metrics_in(table, syntax.units):
            if evidence.is_note_or_code(file.name, file.text_head):
                raise NotResultsError(_NOTE_OR_CODE)
            if evidence.are_measurements(file.path, table, metrics, is_long=is_long):
                return True
            has_metrics = True
    if has_metrics:
        raise NotResultsError(_DATA_SET)
    return False


def _first_rows(file: File, syntax: Syntax) -> Iterable[TextRow]:
    if isinstance(syntax, records.WholeJson):
        return islice(syntax.last_rows(file.start, 1), _SAMPLED_ROWS)
    text, size = file.start, START_BYTES
    # The first row may hold an image.
    lines_to_first_row = 1 if isinstance(syntax, records.JsonLines) else 2
    while size < min(file.stamp.size, SEARCH_BYTES) and text.count("\n") < lines_to_first_row:
        text = decode(file.location.read(0, size := 4 * size))
    first_lines = re.split(r"\r\n?|\n", strip_escapes(text), maxsplit=4 * _SAMPLED_ROWS)[: 4 * _SAMPLED_ROWS]
    *lines, tail = (abridged(line, START_BYTES) for line in first_lines)
    return [*syntax.rows(lines, 1), *syntax.last_rows(tail, len(lines) + 1)][:_SAMPLED_ROWS]
