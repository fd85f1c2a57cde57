"""The tensors that a filter chooses: measuring them, and saving them as `.npy` files."""

import os
import re
from collections.abc import Callable
from itertools import starmap

from benchtui.frames.frame import Frame
from benchtui.model import Column, Problem, Role, Tier
from benchtui.query.matching import matching_rows
from benchtui.query.query import Term, find_column
from benchtui.query.settings import ViewSettings
from benchtui.query.view import View, build_view
from benchtui.tensors.listing import tensor_rows
from benchtui.tensors.listing.tensor_rows import FIGURES
from benchtui.tensors.storage.handles import TensorError
from benchtui.tensors.storage.lazy import save_npy
from benchtui.tensors.storage.windows import Progress, in_turn

_FULL_NAME = Column("full_name", "Name", Role.IDENTITY, importance=Tier.ALWAYS)
_UNSAFE_IN_NAMES = re.compile(r"[^\w.#~+-]", re.ASCII)
_LONGEST_FILE_NAME = 200


def _file_names(view: View) -> dict[int, str]:
    rows, names = tensor_rows.unique_names(view.frame)
    taken: set[str] = set()
    files = {}
    for row, name in zip(rows.tolist(), names, strict=True):
        stem = _UNSAFE_IN_NAMES.sub("_", name.replace(":", ".")).lstrip(".-")[-_LONGEST_FILE_NAME:]
        files[row] = f"{stem}~{row}.npy" if stem.lower() in taken else f"{stem}.npy"
        taken.add(stem.lower())
    return files


class ChosenTensors:
    """The filter's terms on names and shapes are applied first, so that only the tensors asked for are read."""

    def __init__(self, listed: Frame, settings: ViewSettings) -> None:
        frame = tensor_rows.numbered(listed).with_texts(_FULL_NAME, *tensor_rows.named(listed), after="order")
        settings.check([frame])
        self._frame, self._query = frame, settings.query(frame)

        def needs_values(term: Term) -> bool:
            columns = (find_column(frame.columns, name) for name in term.fields)
            return any(column and column.name in (*FIGURES, "alert") for column in columns)

        self._rows = matching_rows(frame, [term for term in self._query.terms if not needs_values(term)])
        self.tensors = [entry.tensor for entry in tensor_rows.entries(frame, self._rows)]

    def measure(self, progress: Progress) -> tuple[View, list[Problem]]:
        """The matching tensors with their statistics, and the problems in reading them."""
        tensors = self.tensors
        figures = [*starmap(tensor_rows.figures_of, in_turn(tensors, lambda tensor: tensor.size, progress))]
        view = build_view(tensor_rows.with_figures(self._frame, self._rows, figures), self._query, self._rows)
        unread = (
            Problem(t.path, found.error) for t, found in zip(tensors, figures, strict=True) if found.error
        )
        return view, [*(Problem(t.path, t.note) for t in tensors if t.incomplete), *unread]


def save_tensors(
    view: View, folder: str, is_source: Callable[[str], bool], progress: Progress
) -> tuple[int, list[Problem]]:
    """Returns how many were saved. It never overwrites an input. Raises `OSError`."""
    names, problems, saved = _file_names(view), [], 0
    tensors = [entry.tensor for entry in tensor_rows.entries(view.frame, view.rows)]
    with_progress = in_turn(tensors, lambda tensor: tensor.size, progress)
    for row, (tensor, part) in zip(view.rows.tolist(), with_progress, strict=True):
        path = os.path.join(folder, names[row])
        try:
            if tensor.values is not None and not is_source(path):
                save_npy(tensor.values(), path, part)
                saved += 1
        except TensorError as error:
            problems.append(Problem(tensor.path, f"not saved: {error}"))
    return saved, problems
