"""Files that belong together: the slices of an operator, and an overflow record with its operator."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from benchtui.formats.ascend import slices, stitching
from benchtui.formats.ascend.names import DumpName, is_known_id
from benchtui.formats.ascend.overflow import Overflow
from benchtui.formats.base import Part
from benchtui.model import Dump, Run
from benchtui.tensors.storage.handles import Operator
from benchtui.text import joined


class _PartData(NamedTuple):
    run: Run
    operator: Operator
    slice: slices.Slice | None = None
    overflow: Overflow | None = None


def operator_part(
    folder: str, run: Run, operator: Operator, name: DumpName, piece: slices.Slice | None
) -> Part:
    offers: tuple[str, ...] = ()
    if is_known_id(name.task):
        offers = (_task_key(folder, name.stream, name.task),)
        if name.thread is not None:
            # The manual and the writer disagree on which id comes first in the longest form of name.
            offers += (_task_key(folder, name.task, name.stream, "swapped"),)
    if piece:
        unit = f"{folder}\0{operator.name}\0{operator.rank}"
    else:
        unit = offers[0] if offers else f"{folder}\0{operator.name}"
    return Part(unit, _PartData(run, operator, piece), offers)


def overflow_part(folder: str, run: Run, record: Operator, path: str, overflow: Overflow) -> Part:
    stream, task = overflow.ids
    seeks = (
        _task_key(folder, stream, task),
        _task_key(folder, None, task),
        _task_key(folder, stream, task, "swapped"),
    )
    return Part(path, _PartData(run, record, overflow=overflow), seeks=seeks)


def _task_key(folder: str, stream: int | None, task: int | None, variant: str = "") -> str:
    return f"{folder}\0{stream if is_known_id(stream) else ''}\0{task}\0{variant}"


def assemble(parts: Sequence[Part]) -> list[Dump]:
    contents: list[_PartData] = [part.data for part in parts]
    operators = [replace(data.operator) for data in contents if not data.slice and not data.overflow]
    members = [stitching.Member(data.operator, data.slice) for data in contents if data.slice]
    operators += map(stitching.stitch, stitching.executions(members))
    records = [_link(data.operator, data.overflow, operators) for data in contents if data.overflow]
    run = min((data.run for data in contents), key=lambda run: run.started or 0)
    return [Dump(replace(run), sorted(operators + records, key=lambda operator: operator.order))]


def _link(record: Operator, overflow: Overflow, operators: Sequence[Operator]) -> Operator:
    """Marks the operator that the record points to, and returns the record with a warning that names it."""
    stream, task = overflow.ids
    culprit = min(operators, key=lambda operator: abs(operator.order - record.order), default=None)
    mark = f"overflow in {overflow.unit}"
    details = {mark: overflow.describe()}
    if culprit is None:
        warning = f"overflow in stream {stream}, task {task}, whose dump is not here"
    else:
        warning = f"overflow in {culprit.name}"
        if mark not in culprit.warning:
            culprit.warning = joined("; ", mark, culprit.warning)
            culprit.facts = partial(_with_facts, culprit.facts, details)
    return replace(record, warning=warning, facts=partial(_with_facts, record.facts, details))


def _with_facts(facts: Callable[[], Mapping[str, str]], more: Mapping[str, str]) -> Mapping[str, str]:
    return {**more, **facts()}
