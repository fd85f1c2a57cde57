"""A CSV or JSON lines file of the user's own. Only its headings and values tell what its columns are."""

import io
import json
import math
import re
import statistics
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice, takewhile

from benchtui.formats import delimited, shapes
from benchtui.formats.base import File, Format, Reader, UnreadableError, Update
from benchtui.formats.documents import Record, mark_unclosed, new_run
from benchtui.formats.values import flatten, instant, number
from benchtui.model import Better, Column, Kind, Label, Metric, Result, Role, Table

MAX_ROWS = 200_000

_TABLE_ENDINGS = (".csv", ".tsv")
_LINES_ENDINGS = (".jsonl", ".ndjson")
_SAMPLED_LINES = 50
_BLANKS = frozenset({"", "-", "na", "n/a", "#n/a", "nan", "null", "none"})
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_ISO_TIME = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d.*)?")


def _words(words: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{words.replace(' ', '|').replace('_', ' ')})\b")


_MOMENT = _words("timestamp date datetime")
_ENVIRONMENT = _words("host hostname machine commit sha revision branch version driver os compiler")
_REMARK = _words("note notes comment comments message status run id repeat repetition trial")
_SPREAD = _words("sd std stdev stddev variance")
_SETTING = _words("timeout limit learning lr temperature")
_HIGHER = _words(
    "throughput tps fps qps ops [gt]?flops bandwidth speed speedup accuracy acc score "
    "per_s(?:ec|econd)? (?:tok|tokens|it|items|samples|[kmg]b)_s(?:ec)?"
)
_LOWER = _words(
    "time latency duration elapsed seconds secs? ms us ns s ttft cycles ticks loss errors? perplexity memory mem rss"
)
_MEASURED = _words("value result mean avg median min max total")


class OwnTable(Format):
    name = "own"
    tables = ()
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
        names = shapes.free_names(sheet.headings)
        cells = [row.cells for row in sheet.rows]
        table = _table([_column(name, title, cells) for title, name in names.items()])
        run = new_run(OwnTable.name, file)
        run.results = [_result(table, row) for row in cells]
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


def _split_start(text: str, separators: str) -> tuple[str, list[list[str]]]:
    """The first lines, split by the separator that divides the most of them, and most finely."""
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
    rows = [cells for cells in _split_start(head.rpartition("\n")[0], ",;\t")[1] if any(cells)]
    return len(rows) > 1 and len(rows[0]) > 1 and all(len(cells) == len(rows[0]) for cells in rows)


def _from_table(text: str) -> delimited.Sheet:
    """The header is the first line that is as wide as most are and has no numbers. A title is narrower."""
    separator, rows = _split_start(text, delimited.SEPARATORS)
    widths = {
        place: max(at for at, cell in enumerate(cells, 1) if cell)
        for place, cells in enumerate(rows)
        if any(cells)
    }
    if not widths:
        raise UnreadableError("empty")
    usual = max(statistics.multimode([width for width in widths.values() if width > 1] or [1]))
    wide = [place for place, width in widths.items() if width >= min(usual, 2)]
    worded = [*takewhile(lambda place: all(number(cell) is None for cell in rows[place]), wide)]
    skipped = next((place for place in worded if widths[place] >= usual), worded[-1] if worded else wide[0])
    if all(number(cell) is not None for cell in rows[skipped] if cell):
        raise UnreadableError(f"line {skipped + 1} holds numbers, where a header should name the columns")
    return delimited.read_from(text, skipped, separator, None)


def _column(name: str, title: str, rows: Sequence[Mapping[str, str]]) -> Column:
    words = " ".join(_WORD.findall(title)).lower()
    texts = {text for row in rows if (text := row.get(title, "")).lower() not in _BLANKS}
    numbers = [found for found in map(number, texts) if found is not None]
    if texts and all(_ISO_TIME.fullmatch(text) and instant(text) for text in texts):
        return Column(name, title, Role.INFO, Kind.TIME, importance=45)
    if _MOMENT.search(words) or (len(words.split()) <= 2 and _REMARK.fullmatch(words.rpartition(" ")[2])):
        return Column(name, title, Role.INFO, importance=45)
    better = Better.HIGHER if _HIGHER.search(words) else Better.LOWER if _LOWER.search(words) else None
    if better is None and _ENVIRONMENT.search(words):
        return Column(name, title, Role.ENVIRONMENT, importance=60)
    is_named_figure = bool(better or _MEASURED.fullmatch(words) or _SPREAD.search(words))
    is_figure = is_named_figure or any(not found.is_integer() for found in numbers)
    # A few words among the figures, such as `timeout`, do not make the column text.
    if is_figure and 2 * len(numbers) >= len(texts) and not _SETTING.search(words):
        better = None if _SPREAD.search(words) else better
        return shapes.metric_column(name, title, better, 90 if better else 70)
    if all(not isinstance(shapes.plain(text), str) for text in texts):
        return shapes.count_column(name, title, Role.IDENTITY, 82)
    return Column(name, title, Role.IDENTITY, importance=85)


def _table(columns: list[Column]) -> Table:
    """The first column of text names the rows, and merges them."""
    key = next((c for c in columns if c.role is Role.IDENTITY and c.kind is Kind.TEXT), None)
    ranked = tuple(replace(column, importance=100) if column is key else column for column in columns)
    return shapes.table_of(OwnTable.name, ranked, (key.name,) if key else ())


def _result(table: Table, cells: Mapping[str, str]) -> Result:
    labels: dict[str, Label] = {}
    metrics, notes = {}, []
    for column in table.columns:
        text = cells.get(column.title, "")
        if not text or (column.kind is not Kind.TEXT and text.lower() in _BLANKS):
            continue
        if column.kind is Kind.TIME:
            labels[column.name] = instant(text)
        elif text.lower() in ("true", "false") and column.kind is Kind.TEXT:
            labels[column.name] = text.capitalize()
        elif column.role is not Role.METRIC:
            labels[column.name] = text if column.kind is Kind.TEXT else shapes.plain(text)
        elif (value := number(text)) is None:
            notes.append(f"{column.title} is {text!r}")
        else:
            metrics[column.name] = Metric(
                value, suspect=None if math.isfinite(value) else "not a finite number"
            )
    return Result(table, labels, metrics, "; ".join(notes))
