"""A CSV or JSON lines file of the user's own."""

import io
import json
import math
import statistics
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

from benchtui.formats import delimited, own_columns
from benchtui.formats.base import File, Format, Reader, UnreadableError, Update
from benchtui.formats.columns import plain
from benchtui.formats.documents import Record
from benchtui.formats.metrics import NOT_FINITE
from benchtui.formats.runs import mark_unclosed, new_run
from benchtui.formats.values import flatten, instant, number
from benchtui.model import Kind, Label, Metric, Result, Role, Table

MAX_ROWS = 200_000

_TABLE_ENDINGS = (".csv", ".tsv")
_LINES_ENDINGS = (".jsonl", ".ndjson")
_SAMPLED_LINES = 50


class OwnTable(Format):
    name = "own"
    brings_tables = True
    looks_for = "a CSV or JSON lines file of your own, if it is named on the command line"

    def claim(self, file: File) -> Reader | None:
        if not file.named or not file.head:
            return None
        by_name = file.name.lower().endswith(_TABLE_ENDINGS + _LINES_ENDINGS)
        return _OwnReader() if by_name or _is_json_lines(file.head) or _is_even_table(file.head) else None


class _OwnReader(Reader):
    def read(self, file: File) -> Iterator[Update]:
        text = file.read_text(delimited.MAX_BYTES)
        if text.count("\n") > MAX_ROWS + _SAMPLED_LINES:
            raise UnreadableError(f"more than the limit of {MAX_ROWS:,} lines")
        is_lines = file.name.lower().endswith(_LINES_ENDINGS) or _is_json_lines(text)
        sheet = _from_lines(text) if is_lines else _from_table(text)
        if sheet.problem and not sheet.rows:
            raise UnreadableError(sheet.problem)
        cells = [row.cells for row in sheet.rows]
        table = own_columns.guess_table(OwnTable.name, sheet.headings, cells)
        run = new_run(OwnTable.name, file)
        run.results = [_result(table, row) for row in cells]
        # A total stays, since the user may have measured it: that of a program's stages, say.
        if delimited.ends_in_totals(cells):
            total = run.results[-1]
            total.note = "; ".join(filter(None, ("the sum of the rows above", total.note)))
        run.note = "" if cells else "no rows yet"
        if sheet.is_cut:
            mark_unclosed(run)
        yield Update({run.id: run}, whole=True, problem=sheet.problem)


def _record(line: str) -> Record | None:
    try:
        found = json.loads(line)
    except ValueError:
        return None
    return found if isinstance(found, dict) else None


def _is_json_lines(text: str) -> bool:
    return _record(text.lstrip().partition("\n")[0]) is not None


def _from_lines(text: str) -> delimited.Sheet:
    sheet = delimited.Sheet()
    for line_number, line in enumerate(io.StringIO(text, newline=None), 1):
        if (record := _record(line)) is not None:
            sheet.rows.append(delimited.Row(line_number, dict(flatten(record)), 0))
        elif line.strip() and not line.endswith("\n"):
            sheet.is_cut = True
        elif line.strip():
            sheet.bad_lines[line_number] = "not a JSON object"
    sheet.headings = [*dict.fromkeys(key for row in sheet.rows for key in row.cells)]
    return sheet


def _split_first_lines(text: str, separators: str) -> tuple[str, list[list[str]]]:
    """Splits by the separator that divides the most of them, and most finely."""
    lines = [*islice(io.StringIO(text, newline=None), _SAMPLED_LINES)]
    lines = ["" if line.startswith(("# ", "sep=")) else line for line in lines]
    splits = {separator: [delimited.split(line, separator) for line in lines] for separator in separators}

    def fit(separator: str) -> tuple[int, int]:
        widths = [len(cells) for cells in splits[separator] if len(cells) > 1]
        return len(widths), widths[0] if widths else 0

    separator = max(separators, key=fit)
    return separator, splits[separator]


def _is_even_table(head: str) -> bool:
    """For a file whose name does not say that it is a table, and that may be a log or a document."""
    if head.lstrip().startswith(("{", "[", "<")):
        return False
    whole_lines, _, _ = head.rpartition("\n")
    _, rows = _split_first_lines(whole_lines, ",;\t")
    widths = [len(cells) for cells in rows if any(cells)]
    return len(widths) > 1 and min(widths) == max(widths) > 1


def _from_table(text: str) -> delimited.Sheet:
    separator, rows = _split_first_lines(text, delimited.SEPARATORS)
    header = _header_index(rows)
    if all(number(cell) is not None for cell in rows[header] if cell):
        raise UnreadableError(f"line {header + 1} holds numbers, where a header should name the columns")
    return delimited.read_from(text, header, separator, None)


def _header_index(rows: Sequence[list[str]]) -> int:
    """The header is the first line that is as wide as most are and has no numbers. A title is narrower."""
    widths = {index: _filled_width(cells) for index, cells in enumerate(rows) if any(cells)}
    if not widths:
        raise UnreadableError("empty")
    divided = [index for index, width in widths.items() if width > 1]
    candidates = divided or [*widths]
    usual_width = max(statistics.multimode(widths[index] for index in candidates))
    header = candidates[0]
    for index in candidates:
        if any(number(cell) is not None for cell in rows[index]):
            break
        header = index
        if widths[index] >= usual_width:
            break
    return header


def _filled_width(cells: list[str]) -> int:
    return max(position for position, cell in enumerate(cells, 1) if cell)


def _result(table: Table, cells: Mapping[str, str]) -> Result:
    labels: dict[str, Label] = {}
    metrics, notes = {}, []
    for column in table.columns:
        text = cells.get(column.title, "")
        if not text or (column.kind is not Kind.TEXT and text.lower() in own_columns.BLANKS):
            continue
        if column.kind is Kind.TIME:
            labels[column.name] = instant(text)
        elif column.kind is Kind.TEXT:
            labels[column.name] = text.capitalize() if text.lower() in ("true", "false") else text
        elif column.role is not Role.METRIC:
            labels[column.name] = plain(text)
        elif (value := number(text)) is None:
            notes.append(f"{column.title} is {text!r}")
        else:
            metrics[column.name] = Metric(value, suspect=None if math.isfinite(value) else NOT_FINITE)
    return Result(table, labels, metrics, "; ".join(notes))
