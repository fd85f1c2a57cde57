"""`BENCH-ERROR-<class>-<n>.pkl`: what a failed validation leaves behind."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from benchtui.formats.arrays import pickles
from benchtui.formats.arrays.files import listed_file
from benchtui.formats.base import File, UnreadableError
from benchtui.formats.columns import plain
from benchtui.formats.parsing.values import items, mapping
from benchtui.formats.pymlbenchmark import columns, messages
from benchtui.formats.pymlbenchmark.arrays import PickledArrays
from benchtui.model import Label
from benchtui.tensors.storage.handles import Operator, Tensor
from benchtui.units import number

MAX_BYTES = 256 * 1024 * 1024

_MAX_OPCODES = 5_000_000
_MESSAGE_CHARACTERS = 4000
_MAX_OUTPUTS = 64
_MAX_OUTPUTS_SEARCHED = 1024
_UNNAMED = messages.Discrepancy("baseline", "other", dataset=None, method=None)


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


def timing_fingerprint(low: object, high: object) -> str | None:
    """Matches a dump to its CSV: only files of the same run hold the same timings."""
    shortest, longest = number(low), number(high)
    return None if shortest is None or longest is None else f"{shortest:.6g} {longest:.6g}"


def read_dump(file: File, test_class: str) -> ErrorDump:
    """A dump that cannot be read still proves a failure."""
    dump = ErrorDump(file.path, file.stamp.mtime, test_class)
    try:
        if file.stamp.size > MAX_BYTES:
            raise UnreadableError(f"larger than the limit of {MAX_BYTES >> 20} MiB for an error dump")
        if not (data := file.location.read(0, file.stamp.size)):
            raise UnreadableError("empty: pymlbenchmark could not pickle this failure")
        _fill(dump, mapping(pickles.interpret(data, _MAX_OPCODES)), PickledArrays(listed_file(file), data))
    except UnreadableError as error:
        dump.problem = str(error)
    return dump


def _fill(dump: ErrorDump, content: Mapping[Any, Any], arrays: PickledArrays) -> None:
    if "msg" not in content:
        raise UnreadableError("a pickle with no message, so not an error dump")
    dump.message = content["msg"][:_MESSAGE_CHARACTERS] if isinstance(content["msg"], str) else ""
    data = mapping(content.get("data"))
    if isinstance(model := data.get("skl"), pickles.PickledCall | pickles.Global):
        dump.model_class = model.name.split(".")[-1]
    outputs = [output for entry in items(data.get("results")) if (output := _output(entry))]
    if outputs:
        row = {key: arrays.scalar(value) for key, value in outputs[0].row.items() if isinstance(key, str)}
        dump.timing = timing_fingerprint(row.get("min"), row.get("max"))
        dump.parameters = _parameters(row)
    _add_tensors(dump, data, outputs, arrays)


def _parameters(row: Mapping[str, Any]) -> dict[str, Label]:
    return {
        key: plain(value)
        for key, value in row.items()
        if pickles.is_plain(value) and columns.may_be_parameter(key) and key not in ("method", "test")
    }


def _add_tensors(
    dump: ErrorDump, data: Mapping[Any, Any], outputs: list[_Output], arrays: PickledArrays
) -> None:
    failed = messages.discrepancy(dump.message) or _first_difference(outputs, arrays) or _UNNAMED
    failed_method = failed.method or "output"
    of_failed_dataset = [output for output in outputs if output.dataset == failed.dataset]
    by_method: dict[str, dict[str, Any]] = {}
    for output in of_failed_dataset[:_MAX_OUTPUTS]:
        by_method.setdefault(output.method, {})[output.lib] = output.value
    # The misspelling is pymlbenchmark's. It holds the runtime's output, not a difference.
    if "baseline" in data and "discrepencies" in data:
        compared = {failed.baseline: data["baseline"], failed.lib: data["discrepencies"]}
        by_method.setdefault(failed_method, {}).update(compared)
    for order, (method, values) in enumerate(by_method.items()):
        tensors = {lib: arrays.tensor(value, lib) for lib, value in values.items()}
        dump.operators.append(Operator(method, dump.model_class or "", order, [*tensors.values()]))
        if method == failed_method and failed.baseline in tensors and failed.lib in tensors:
            dump.tensors = tensors[failed.baseline], tensors[failed.lib]


def _output(entry: Any) -> _Output | None:
    match entry:
        case [int(dataset), dict(row), value]:
            lib, method = row.get("lib", row.get("test")), row.get("method", "output")
            if isinstance(lib, str) and isinstance(method, str):
                return _Output(dataset, lib, method, row, value)
    return None


def _first_difference(outputs: list[_Output], arrays: PickledArrays) -> messages.Discrepancy | None:
    """For a custom check, whose message does not say what it compared."""
    baseline = columns.baseline_among({output.lib for output in outputs})
    golden = {(output.dataset, output.method): output.value for output in outputs if output.lib == baseline}
    for output in outputs[:_MAX_OUTPUTS_SEARCHED]:
        if baseline and arrays.differ(golden.get((output.dataset, output.method)), output.value):
            return messages.Discrepancy(baseline, output.lib, output.dataset, output.method)
    return None
