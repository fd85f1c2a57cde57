"""Tensors and their statistics as a report."""

import math
from collections.abc import Sequence
from dataclasses import replace

from benchtui.fields import Field
from benchtui.model import Problem
from benchtui.query.view import View
from benchtui.render import records
from benchtui.render.report import Listing, Report
from benchtui.tensors.listing import tensor_rows
from benchtui.tensors.listing.tensor_rows import FIGURES


def _records(view: View) -> list[dict[str, object]]:
    frame, rows = view.frame, view.rows
    columns = {
        name: records.column_values(frame, Field.RUN if name == "run" else name, rows)
        for name in ("full_name", "run", "alert", "note", *FIGURES)
    }
    return [
        {
            "name": columns["full_name"][at],
            "path": tensor.path,
            "step": operator.step,
            "rank": operator.rank,
            "dtype": tensor.dtype,
            "shape": [*map(int, tensor.shape)],
            "layout": tensor.layout or None,
            "count": math.prod(map(int, tensor.shape)),
            **{name: columns[name][at] for name in (*FIGURES, "run", "alert", "note")},
            "operator_type": operator.type or None,
            "warning": operator.warning or None,
        }
        for at, (operator, tensor) in enumerate(tensor_rows.entries(frame, rows))
    ]


def tensors_report(view: View, problems: Sequence[Problem]) -> Report:
    total = len(view.frame)
    nothing = f"No tensors match, among {total:,}." if total else "No tensors were found."
    return Report(
        lambda: [Listing("", _without_parts_of_name(view))],
        lambda: {"tensors": _records(view)},
        lambda: records.flat_rows([view]),
        problems,
        notes=[] if len(view.rows) else [nothing],
    )


def _without_parts_of_name(view: View) -> View:
    several_runs = len({*view.frame.values(Field.RUN, view.rows)}) > 1
    said_by_name = {"operator", "tensor", "step", "rank", "order", *([] if several_runs else ["name"])}
    columns = {
        name: c for name, c in view.frame.columns.items() if name not in said_by_name - {*view.query.group}
    }
    return replace(view, frame=replace(view.frame, columns=columns))
