"""`benchtui tensor`: list tensors with their statistics."""

import math
import os
import re
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import replace
from itertools import starmap

from benchtui.catalog.transfers import large_transfer
from benchtui.errors import UsageError
from benchtui.fields import Field
from benchtui.model import Column, Problem, Role, Tier
from benchtui.query.matching import matching_rows
from benchtui.query.query import find_column
from benchtui.query.view import View, build_view
from benchtui.render import export
from benchtui.render.printing import as_markdown, as_text
from benchtui.tensors.listing import tensor_rows
from benchtui.tensors.listing.tensor_rows import FIGURES
from benchtui.tensors.storage.handles import TensorError
from benchtui.tensors.storage.lazy import save_npy
from benchtui.tensors.storage.windows import in_turn
from benchtui.text import plural
from tui.cli.commands.printing import progress_line, read, show, tell_problems, tell_transfer, terminal_width
from tui.cli.request import formats_from, roots_from, settings_from
from tui.output import tell

_FULL_NAME = Column("full_name", "Name", Role.IDENTITY, importance=Tier.ALWAYS)
_UNSAFE_IN_NAMES = re.compile(r"[^\w.#~+-]", re.ASCII)
_LONGEST_FILE_NAME = 200


def run(arguments: Namespace) -> int:
    settings = settings_from(arguments)
    snapshot, _ = read(roots_from(arguments), formats_from(arguments, checks=False))
    frame = tensor_rows.numbered(snapshot.tensors).with_texts(
        _FULL_NAME, *tensor_rows.named(snapshot.tensors), after="order"
    )
    settings.check([frame])
    query = settings.query(frame)
    # Terms on names and shapes come first, so that only the tensors asked for are read.
    columns = [[find_column(frame.columns, name) for name in term.fields] for term in query.terms]
    late = [any(column and column.name in (*FIGURES, "alert") for column in named) for named in columns]
    rows = matching_rows(frame, [term for term, waits in zip(query.terms, late, strict=True) if not waits])
    tensors = [entry.tensor for entry in tensor_rows.entries(frame, rows)]
    tell_transfer(large_transfer(snapshot.roots, tensors * (2 if arguments.save else 1)))
    with progress_line("reading") as progress:
        figures = [*starmap(tensor_rows.figures_of, in_turn(tensors, lambda tensor: tensor.size, progress))]
    view = build_view(tensor_rows.with_figures(frame, rows, figures), query, rows)
    unread = (Problem(t.path, found.error) for t, found in zip(tensors, figures, strict=True) if found.error)
    partial = (Problem(t.path, t.note) for t in tensors if t.incomplete)
    problems = [*{p.path: p for p in (*partial, *unread, *snapshot.problems)}.values()]
    if arguments.save:
        problems += _save(view, os.path.expanduser(arguments.save))
    tell_problems(problems)
    if not len(view.rows):
        tell(f"No tensors match, among {len(frame):,}." if len(frame) else "No tensors were found.")
    return show(_render(view, arguments.format, problems), arguments.format)


def _render(view: View, kind: str, problems: Sequence[Problem]) -> str:
    if kind == "json":
        return export.as_json({"tensors": _records(view)}, problems)
    if kind == "csv":
        return export.as_csv([view], name_tables=False)
    if not len(view.rows):
        return ""
    several_runs = len({*view.frame.values(Field.RUN, view.rows)}) > 1
    said_by_name = {"operator", "tensor", "step", "rank", "order", *([] if several_runs else ["name"])}
    columns = {
        name: c for name, c in view.frame.columns.items() if name not in said_by_name - {*view.query.group}
    }
    view = replace(view, frame=replace(view.frame, columns=columns))
    return as_markdown(view) if kind == "markdown" else as_text(view, room=terminal_width())


def _records(view: View) -> list[dict[str, object]]:
    frame, rows = view.frame, view.rows
    columns = {
        name: export.column_values(frame, Field.RUN if name == "run" else name, rows)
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


def _file_names(view: View) -> dict[int, str]:
    rows, names = tensor_rows.unique_names(view.frame)
    taken: set[str] = set()
    files = {}
    for row, name in zip(rows.tolist(), names, strict=True):
        stem = _UNSAFE_IN_NAMES.sub("_", name.replace(":", ".")).lstrip(".-")[-_LONGEST_FILE_NAME:]
        files[row] = f"{stem}~{row}.npy" if stem.lower() in taken else f"{stem}.npy"
        taken.add(stem.lower())
    return files


def _save(view: View, folder: str) -> list[Problem]:
    names = _file_names(view)
    rows = view.rows
    tensors = [entry.tensor for entry in tensor_rows.entries(view.frame, rows)]
    sources = {os.path.realpath(tensor.path) for tensor in tensors}
    problems, saved = [], 0
    try:
        os.makedirs(folder, exist_ok=True)
        with progress_line("saving") as progress:
            for row, (tensor, part) in zip(
                rows.tolist(), in_turn(tensors, lambda t: t.size, progress), strict=True
            ):
                path = os.path.join(folder, names[row])
                try:
                    if tensor.values is not None and os.path.realpath(path) not in sources:
                        save_npy(tensor.values(), path, part)
                        saved += 1
                except TensorError as error:
                    problems.append(Problem(tensor.path, f"not saved: {error}"))
    except OSError as error:
        raise UsageError(f"cannot save in {folder}: {error.strerror}") from error
    tell(f"Saved {saved:,} of {plural(len(tensors), 'tensor')} in {folder}")
    return problems
