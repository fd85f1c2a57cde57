"""Delimited text, also after a trip through a spreadsheet: titles, other separators, decimal commas."""

import csv
import io
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice

from benchtui.formats.base import UnreadableError
from benchtui.formats.shapes import MAX_COLUMNS
from benchtui.text import plural

MAX_BYTES = 32 * 1024 * 1024
SEPARATORS = ",;\t|"

_HEADER_LINES = 50
_INDEX_HEADING = re.compile(r"|unnamed: ?\d+(\.\d+)?|index|level_0|#", re.IGNORECASE)
_MARKED_NUMBER = re.compile(r"[-+]?\d[\d.,'’ \xa0\u202f]*(?:[eE][-+]?\d+)?")
_NOT_PLAIN = re.compile(r"[^-+\d.eE]")
_SUMMARY_WORDS = ("total", "totals", "sum")
_GROUP_MARKS = re.compile(r"[^-+\deE]")
_NUMBER_WITH = {
    mark: re.compile(
        rf"([-+]?(?:\d+|[1-9]\d{{0,2}}(?:[{other}'’ \xa0\u202f]\d{{3}})+))(?:[{mark}](\d+))?([eE][-+]?\d+)?"
    )
    for mark, other in (".,", ",.")
}

HeaderTest = Callable[[Sequence[str]], bool]
"""Given a line's cells in lower case: whether it is the header."""


@dataclass(slots=True)
class Row:
    line: int
    cells: dict[str, str]
    """By heading. Numbers have a decimal point and no grouping."""
    section: int
    """Goes up at each repeated header."""


@dataclass(slots=True)
class Sheet:
    headings: list[str] = field(default_factory=list)
    rows: list[Row] = field(default_factory=list)
    bad_lines: dict[int, str] = field(default_factory=dict)
    """Why each row that is left out could not be read."""
    is_cut: bool = False
    """The text ends in the middle of a row."""

    @property
    def problem(self) -> str | None:
        return left_out(self.bad_lines)


def left_out(bad_lines: dict[int, str]) -> str | None:
    if not bad_lines:
        return None
    first = min(bad_lines)
    return f"{plural(len(bad_lines), 'row')} left out, the first at line {first}: {bad_lines[first]}"


def has_all(*names: str) -> HeaderTest:
    return lambda cells: {cell.replace(" ", "_") for cell in cells}.issuperset(names)


def find_header(text: str, is_header: HeaderTest, separators: str = SEPARATORS) -> tuple[int, str] | None:
    """How many lines come before the header, and its separator."""
    for skipped, line in enumerate(islice(io.StringIO(text, newline=None), _HEADER_LINES)):
        for separator in sorted(separators, key=line.count, reverse=True):
            cells = split(line, separator) if separator in line else []
            if cells and is_header([cell.lower() for cell in cells]):
                return skipped, separator
    return None


def split(line: str, separator: str) -> list[str]:
    try:
        return next(_rows(iter([line]), separator), (0, []))[1]
    except UnreadableError:
        return []


def read_sheet(text: str, is_header: HeaderTest, spellings: Sequence[str] = ()) -> Sheet:
    """Headings that are among `spellings`, in any letter case, are spelled as there."""
    found = find_header(text, is_header)
    if found is None:
        cause = f"no header in its first {_HEADER_LINES} lines, with commas, semicolons, tabs or bars"
        raise UnreadableError(cause if text.strip() else "empty")
    sheet = read_from(text, *found, is_header, spellings)
    # A spreadsheet's totals sit under the rows, and leave cells empty that those fill.
    last = [*sheet.rows[-1].cells.values()] if len(sheet.rows) > 1 else []
    if last and last[0].lower() in _SUMMARY_WORDS and len(last) < len(sheet.rows[-2].cells):
        sheet.rows.pop()
    return sheet


def read_from(
    text: str, skipped: int, separator: str, is_header: HeaderTest | None, spellings: Sequence[str] = ()
) -> Sheet:
    """With no test, only a copy of the first header starts a new section."""
    sheet, section, short_line = Sheet(), 0, None
    first: list[str] = []
    headings: list[str] = []
    # An empty line after the text comes back as an empty row, unless a quote is still open.
    lines = chain(islice(io.StringIO(text, newline=None), skipped, None), ["\n"])
    *rows, (last_line, unclosed) = _rows(lines, separator, skipped)
    if unclosed and "\n" in unclosed[-1]:
        sheet.bad_lines[last_line] = "a quote is never closed, so the rest of the file is one cell"
    sheet.is_cut = bool(unclosed) and not sheet.bad_lines
    for line, cells in rows:
        if not any(cells):
            continue
        short_line = line if len(cells) < len(headings) else None
        if not first or cells == first or (is_header and is_header([cell.lower() for cell in cells])):
            first, headings, section = first or cells, _headings(cells, spellings, line), section + 1
            sheet.headings = [*filter(None, dict.fromkeys(sheet.headings + headings))]
            short_line = None
        elif any(cells[len(headings) :]):
            sheet.bad_lines[line] = "more cells than headings, as when a decimal comma is not in quotes"
        elif named := {name: cell for name, cell in zip(headings, cells, strict=False) if name and cell}:
            sheet.rows.append(Row(line, named, section))
    if sheet.rows and sheet.rows[-1].line == short_line and not text.endswith(("\n", "\r")):
        sheet.is_cut = True
        sheet.rows.pop()
    _respell_numbers(sheet, separator)
    return sheet


def _rows(lines: Iterator[str], separator: str, skipped: int = 0) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line = skipped + 1
    try:
        for cells in reader:
            yield line, [cell.strip() for cell in cells]
            line = skipped + reader.line_num + 1
    except csv.Error as error:
        raise UnreadableError(f"line {line}: {error}; is a quote left open?") from error


def _headings(cells: list[str], spellings: Sequence[str], line: int) -> list[str]:
    """An index column gets an empty heading."""
    usual = {name.lower(): name for name in spellings}
    headings = [
        "" if _INDEX_HEADING.fullmatch(cell) else usual.get(cell.lower().replace(" ", "_"), cell)
        for cell in cells
    ]
    counts = Counter(filter(None, headings))
    if len(counts) > MAX_COLUMNS:
        raise UnreadableError(f"more than the limit of {MAX_COLUMNS} columns")
    if repeated := [name for name, count in counts.items() if count > 1]:
        raise UnreadableError(f"the header at line {line} has two columns named {repeated[0]!r}")
    return headings


def _respell_numbers(sheet: Sheet, separator: str) -> None:
    """`1,234` may be either of two numbers. The other numbers of its column tell which, or those of the file."""
    marked: defaultdict[str, dict[str, int]] = defaultdict(dict)
    for row in sheet.rows:
        for name, cell in row.cells.items():
            if not cell.isdigit() and _MARKED_NUMBER.fullmatch(cell):
                marked[name].setdefault(cell, row.line)
    if not any(_NOT_PLAIN.search(text) for texts in marked.values() for text in texts):
        return
    in_column = {name: _decimal_marks(texts) for name, texts in marked.items()}
    in_file = set().union(*in_column.values())
    # Where commas divide cells and points mark decimals, a quoted `0,1` is a list.
    allowed = {"."} if separator == "," and "." in in_file else {".", ","}
    for name, texts in marked.items():
        marks = (in_column[name] or in_file) & allowed or allowed
        plain = {}
        for text, line in texts.items():
            readings = {_plain(found) for mark in marks if (found := _NUMBER_WITH[mark].fullmatch(text))}
            if len(readings) > 1 and (in_file or "," in text):
                raise UnreadableError(
                    f"line {line}: the mark in {text} may be for decimals or for thousands; "
                    "save the file with decimal points and no grouping"
                )
            plain[text] = readings.pop() if len(readings) == 1 else text
        for row in sheet.rows:
            if row.cells.get(name) in plain:
                row.cells[name] = plain[row.cells[name]]


def _decimal_marks(texts: Iterable[str]) -> set[str]:
    """The marks that some number can only have used for decimals, or left for them."""
    fits = ([mark for mark, pattern in _NUMBER_WITH.items() if pattern.fullmatch(text)] for text in texts)
    return {marks[0] for marks in fits if len(marks) == 1}


def _plain(number: re.Match[str]) -> str:
    whole, decimals, exponent = number.groups("")
    return _GROUP_MARKS.sub("", whole) + (decimals and f".{decimals}") + exponent
