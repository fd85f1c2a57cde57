"""A report as JSON or CSV."""

import csv
import io
import json
import re
from collections.abc import Iterable, Sequence

from benchtui.render.report import Report
from benchtui.text import printable_lines

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_PLAIN_NUMBER = re.compile(r"-|[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?")


def render_json(report: Report, room: int | None = None) -> str:
    """Each record is on a line of its own, for grep and diff."""
    encode = json.JSONEncoder(allow_nan=False).encode
    members = []
    for key, value in {**report.document(), "problems": [each._asdict() for each in report.problems]}.items():
        items = [*map(encode, value)] if isinstance(value, list) else []
        text = "[\n  " + ",\n  ".join(items) + "\n ]" if items else encode(value)
        members.append(f" {encode(key)}: {text}")
    return "{\n" + ",\n".join(members) + "\n}\n"


def render_csv(report: Report, room: int | None = None) -> str:
    return "" if report.is_blank else csv_text(report.flat(), line_end="\n")


def csv_text(rows: Iterable[Sequence[object]], *, line_end: str) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator=line_end).writerows(map(_escaped, row) for row in rows)
    return text.getvalue()


def _escaped(value: object) -> object:
    """A spreadsheet would run text that starts like a formula, and a terminal would obey escapes."""
    if not isinstance(value, str):
        return value
    text = printable_lines(value)
    return f"'{text}" if _FORMULA.match(text) and not _PLAIN_NUMBER.fullmatch(text) else text
