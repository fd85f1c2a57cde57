"""Which files are llama-bench's, and their reader."""

from collections.abc import Callable, Iterator
from functools import partial

from benchtui.formats.base import File, Format, Reader, UnreadableError, Update
from benchtui.formats.llama_bench import markdown, records, results
from benchtui.formats.parsing import delimited
from benchtui.formats.parsing.documents import outline
from benchtui.model import Run
from benchtui.text import decode
from benchtui.watch.portable.content import SEARCH_BYTES

_FIRST_FIELDS = {"build_commit", "build_number", "cpu_info", "gpu_info"}
_LAST_HEADINGS = ("t/s |", "t/s\xa0", "t/s|")


class LlamaBench(Format):
    name = results.TABLE.name
    tables = (results.TABLE,)
    looks_for = "llama-bench's Markdown, JSON, JSON lines or CSV"
    run_labels = ("model",)
    phrases = _LAST_HEADINGS

    def claim(self, file: File) -> Reader | None:
        head = file.head.lower()
        if "avg_ts" in head or "avg ts" in head or "build_commit" in head:
            keys = outline(file)
            is_cut = keys >= _FIRST_FIELDS and "}" not in head
            if records.has_bench_fields(keys) or is_cut:
                return _OutputReader(records.from_json)
            if delimited.find_header(head, records.is_header):
                return _OutputReader(partial(records.from_csv, known=results.KNOWN_FIELDS))
        return _OutputReader(markdown.from_markdown) if _holds_table(file) else None

    def repeats(self, later: Run, run: Run, *, is_later_night: bool) -> bool:
        """A run that stopped names only the models that it reached."""
        models, later_models = (str(each.labels.get("model", "")).split(", ") for each in (run, later))
        return {*models} <= {"", *later_models}


def _holds_table(file: File) -> bool:
    if file.head:
        # A build's log may come before the table.
        return file.mentions(*_LAST_HEADINGS) and markdown.has_table(
            decode(file.location.read(0, min(file.stamp.size, SEARCH_BYTES)))
        )
    # No other format looks into a .md file, since most are documents. Those may quote a table too.
    if not file.name.lower().endswith(".md") or file.name.lower().startswith("readme"):
        return False
    head = decode(file.head_bytes)
    return markdown.has_table(head) and not markdown.is_document(head)


class _OutputReader(Reader):
    def __init__(self, parse: Callable[[str], records.Parsed]) -> None:
        self._parse = parse

    def read(self, file: File) -> Iterator[Update]:
        text = file.read_text(delimited.MAX_BYTES).replace("\r\n", "\n").replace("\r", "\n")
        commands, bad_lines = records.from_output(text, self._parse)
        problem = delimited.left_out(bad_lines)
        has_records = any(command.records or command.error for command in commands)
        if not has_records and (problem or all(command.is_closed for command in commands)):
            raise UnreadableError(problem or "holds no results")
        yield Update({run.id: run for run in results.runs_of(file, commands)}, whole=True, problem=problem)
