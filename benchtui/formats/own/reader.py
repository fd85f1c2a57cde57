"""Reading a file of the user's own, from where the last read stopped."""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import partial

from benchtui.files import Location, Stamp
from benchtui.formats.base import File, Reader, UnreadableError, Update
from benchtui.formats.own import row_limit
from benchtui.formats.own.cells import Collector
from benchtui.formats.own.definition import Definition
from benchtui.formats.own.records import JsonArray, WholeJson
from benchtui.formats.own.syntax import Syntax
from benchtui.formats.own.table import OwnTable
from benchtui.formats.parsing.documents import MAX_BYTES as MAX_DOCUMENT_BYTES
from benchtui.formats.parsing.lines import LineParser, LineReader
from benchtui.formats.runs import mark_unclosed, new_run
from benchtui.model import Log, Run
from benchtui.text import strip_escapes
from benchtui.watch.portable.content import START_BYTES

MAX_BYTES = 512 * 1024 * 1024
SETTLED_BYTES = START_BYTES
"""A file's syntax is told from this much. A smaller one is judged anew, and read whole, when it changes."""

_LONE_RETURN = re.compile(r"\r(?!\n|$)")


class Parser:
    def __init__(self, syntax: Syntax, definition: Definition, path: str) -> None:
        self._syntax, self._definition = syntax, definition
        self._collector = Collector(definition.values_in(path))
        self._next_line = 1
        self._tail = ""
        self._failure: UnreadableError | None = None

    def feed(self, lines: list[str], first_number: int) -> None:
        try:
            if self._failure is None:
                self._collector.add(self._syntax.rows(lines, first_number))
        except UnreadableError as error:
            self._failure = error  # These lines do not come again, so no later read may pass for whole.
        if self._failure is not None:
            raise self._failure.with_traceback(None)
        self._next_line = first_number + len(lines)

    def take_changes(self, tail: str, file: File) -> Mapping[str, Run]:
        """Nothing: the table is made once, when all that there is has been read."""
        self._tail = tail
        return {}

    def problem(self) -> str | None:
        return None

    def table(self) -> tuple[OwnTable, Syntax]:
        """As it is if the file ends here."""
        if self._failure is not None:
            raise self._failure.with_traceback(None)
        syntax, collector = self._syntax, self._collector
        if isinstance(syntax, WholeJson):
            collector.add(syntax.last_rows(self._tail, 1))
            last_rows = []
        else:
            syntax = syntax.fork()
            # Some spreadsheets end their lines in CR alone, so that the whole file is one tail.
            *lines, tail = _LONE_RETURN.split(self._tail) if self._next_line == 1 else [self._tail]
            last_rows = [*syntax.rows(lines, 1), *syntax.last_rows(tail, self._next_line + len(lines))]
        strips = collector.strips(syntax.sheet.headings, last_rows, syntax.separator)
        return OwnTable(strips, syntax, self._definition), syntax

    def update(self, file: File) -> Update:
        table, syntax = self.table()
        if syntax.sheet.problem and not table.size:
            raise UnreadableError(syntax.sheet.problem)
        run = new_run(self._definition.table, file)
        run.detail = partial(_sections, file.path)
        table.fill(run)
        syntax.conclude(run)
        run.note = run.note or ("" if table.size or run.checks else "no rows yet")
        if syntax.sheet.is_cut:
            mark_unclosed(run)
        return Update({run.id: run}, whole=True, problem=syntax.sheet.problem)


def _sections(path: str) -> list[Log]:
    return [Log("File", path)]


class _Lines(LineReader):
    def __init__(self, new_parser: Callable[[File], Parser]) -> None:
        super().__init__()
        self._new_parser = new_parser
        self.parser: Parser

    def new_parser(self, file: File) -> LineParser:
        self.parser = self._new_parser(file)
        return self.parser

    def prepare(self, text: str) -> str:
        return strip_escapes(text)


class OwnReader(Reader):
    def __init__(
        self, new_syntax: Callable[[File], Syntax], definition: Definition, *, is_unasked: bool = False
    ) -> None:
        self.is_unasked = is_unasked
        self._new_syntax, self._definition = new_syntax, definition
        self._lines = _Lines(lambda file: Parser(new_syntax(file), definition, file.path))
        self._size = 0
        self._refusal: tuple[Stamp, UnreadableError] | None = None
        self.parser: Parser

    def still_owns(self, file: File) -> bool:
        if self._refusal is not None:
            refused = self._refusal[0]
            return file.stamp.inode == refused.inode and file.stamp.size > refused.size
        return self._size >= SETTLED_BYTES and self._lines.still_owns(file)

    @property
    def has_unverified_bytes(self) -> bool:
        return self._lines.has_unverified_bytes

    def verify_some(self, location: Location) -> bool:
        return self._lines.verify_some(location)

    def read(self, file: File) -> Iterator[Update]:
        if file.stamp.size > MAX_BYTES:
            raise UnreadableError(f"larger than the limit of {MAX_BYTES >> 20} MiB for this kind of file")
        last = Update()
        if self._size < SETTLED_BYTES and isinstance(syntax := self._new_syntax(file), WholeJson):
            text = file.read_text(MAX_DOCUMENT_BYTES)
            if isinstance(syntax, JsonArray):
                row_limit.check_array(text)
            self.parser = Parser(syntax, self._definition, file.path)
            self.parser.take_changes(text, file)
        else:
            self._refuse_if_too_long(file)
            self._size = file.stamp.size
            for last in self._lines.read(file):  # noqa: B007
                yield Update()
            self.parser = self._lines.parser
        update = self.parser.update(file)
        update.problem, update.remark = last.problem or update.problem, last.remark
        yield update

    def _refuse_if_too_long(self, file: File) -> None:
        """A file that only grows is not counted again."""
        if self._refusal is None and self._size < SETTLED_BYTES:
            try:
                row_limit.check_lines(file, self._new_syntax(file))
            except UnreadableError as error:
                self._refusal = file.stamp, error
        if self._refusal is not None:
            self._refusal = file.stamp, self._refusal[1]
            raise self._refusal[1].with_traceback(None)
