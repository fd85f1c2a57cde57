"""`BENCH-ERROR-<class>-<n>.pkl`: what a failed validation leaves behind."""

import re
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from benchtui.formats import shapes
from benchtui.formats.base import File, UnreadableError
from benchtui.formats.pymlbenchmark import columns, messages, pickles
from benchtui.formats.pymlbenchmark.arrays import Arrays
from benchtui.formats.values import items, mapping, number
from benchtui.model import Label
from benchtui.tensors.handles import Operator, Tensor

MAX_BYTES = 256 * 1024 * 1024
NAME = re.compile(r"BENCH-ERROR-(?P<test>.+)-\d+\.pkl?")

_MESSAGE_CHARACTERS = 4000
_MOST_OUTPUTS = 64


@dataclass(slots=True)
class ErrorDump:
    path: str
    written: float
    test_class: str
    problem: str | None = None
    message: str = ""
    model_class: str | None = None
    parameters: dict[str, Label] = field(default_factory=dict)
    """Those that are plain values, and so can be compared with a CSV's."""
    timing: str | None = None
    tensors: tuple[Tensor, Tensor] | None = None
    operators: list[Operator] = field(default_factory=list)
    """For each method, what every runtime gave for the failing dataset."""


class _Output(NamedTuple):
    dataset: int
    lib: str
    method: str
    row: dict[str, Any]
    value: Any


def timing_mark(low: object, high: object) -> str | None:
    """A dump and the CSV of its own run hold the same timings, and those of another run do not."""
    shortest, longest = number(low), number(high)
    return None if shortest is None or longest is None else f"{shortest:.6g} {longest:.6g}"


def read_dump(file: File, test_class: str) -> ErrorDump:
    """A dump that cannot be read still proves a failure."""
    dump = ErrorDump(file.path, file.stamp.mtime, test_class)
    try:
        with open(file.path, "rb") as stream:
            if file.stamp.size > MAX_BYTES:
                raise UnreadableError(f"larger than the limit of {MAX_BYTES >> 20} MiB for an error dump")
            data = stream.read(file.stamp.size)
        if not data:
            raise UnreadableError("empty: pymlbenchmark could not pickle this failure")
        _fill(dump, mapping(pickles.parse(data)), Arrays(file.path, data, file.stamp.mtime))
    except UnreadableError as error:
        dump.problem = str(error)
    return dump


def _fill(dump: ErrorDump, content: Any, arrays: Arrays) -> None:
    if "msg" not in content:
        raise UnreadableError("a pickle with no message, so not an error dump")
    dump.message = content["msg"][:_MESSAGE_CHARACTERS] if isinstance(content["msg"], str) else ""
    data = mapping(content.get("data"))
    if isinstance(model := data.get("skl"), pickles.Instance):
        dump.model_class = model.name.rpartition(".")[2]
    outputs = [output for entry in items(data.get("results")) if (output := _output(entry))]
    if outputs:
        row = {key: arrays.scalar(value) for key, value in outputs[0].row.items() if isinstance(key, str)}
        dump.timing = timing_mark(row.get("min"), row.get("max"))
        dump.parameters = {
            key: shapes.plain(value)
            for key, value in row.items()
            if _is_plain(value) and columns.may_be_parameter(key) and key not in ("method", "test")
        }

    named = messages.discrepancy(dump.message) or _first_difference(outputs, arrays)
    baseline, lib = (named.baseline, named.lib) if named else ("baseline", "other")
    method = (named.method if named else None) or "output"
    by_method: dict[str, dict[str, Any]] = {}
    for output in [found for found in outputs if named and found.dataset == named.dataset][:_MOST_OUTPUTS]:
        by_method.setdefault(output.method, {})[output.lib] = output.value
    if "baseline" in data and "discrepencies" in data:
        by_method.setdefault(method, {}).update({baseline: data["baseline"], lib: data["discrepencies"]})
    for order, (name, values) in enumerate(by_method.items()):
        tensors = {runtime: arrays.tensor(value, runtime) for runtime, value in values.items()}
        dump.operators.append(Operator(name, dump.model_class or "", order, [*tensors.values()]))
        if name == method and baseline in tensors and lib in tensors:
            dump.tensors = tensors[baseline], tensors[lib]


def _is_plain(value: Any) -> bool:
    return value is None or isinstance(value, str | float) or (isinstance(value, int) and abs(value) < 2**63)


def _output(entry: Any) -> _Output | None:
    match entry:
        case [int(dataset), dict(row), value]:
            lib, method = row.get("lib", row.get("test")), row.get("method", "output")
            if isinstance(lib, str) and isinstance(method, str):
                return _Output(dataset, lib, method, row, value)
    return None


def _first_difference(outputs: list[_Output], arrays: Arrays) -> messages.Discrepancy | None:
    """For a custom check, whose message does not say what it compared."""
    baseline = columns.baseline_among({output.lib for output in outputs})
    golden = {(output.dataset, output.method): output.value for output in outputs if output.lib == baseline}
    for output in outputs[: _MOST_OUTPUTS * 16]:
        if baseline and arrays.differ(golden.get((output.dataset, output.method)), output.value):
            return messages.Discrepancy(baseline, output.lib, output.dataset, output.method)
    return None
