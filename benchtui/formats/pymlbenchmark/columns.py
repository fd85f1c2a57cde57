"""What each column of a result file is, and the table that they make."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from benchtui.formats.columns import count_column, metric_column, table_of, time_column
from benchtui.model import Better, Column, Kind, Label, Role, Table, Tier

RowCells = Mapping[str, Label]
"""A row, by the file's headings."""

NAME = "pymlbenchmark"
STATISTICS = ("min", "max", "mean", "median", "repeat")
USUAL_PARAMETERS = ("method", "N", "dim", "N_fit", "onnx_options")

_MEASURED = (*STATISTICS, "min3", "max3", "lower", "upper", "count", "number")
_VALIDATION = ("error", "error_c", "error_int", "error_in")
_SIZES = (
    count_column("skl_nb_base_estimators", "Estimators", Role.INFO, Tier.MINOR),
    count_column("skl_dt_nodes", "Tree nodes", Role.INFO, Tier.MINOR),
    count_column("skl_rf_nodes", "Forest nodes", Role.INFO, Tier.MINOR),
    count_column("onnx_nodes", "ONNX nodes", Role.INFO, Tier.LOW, "ort_nodes"),
    count_column("onnx_opset", "Opset", Role.INFO, Tier.HIDDEN),
    Column("ort_size", "ONNX size", Role.INFO, Kind.NUMBER, "B", "KiB", importance=Tier.LOW),
)
SIZES = {**{column.name: column.name for column in _SIZES}, "ort_nodes": "onnx_nodes"}
"""From a file's heading to the column's name."""
SPELLINGS = ("lib", "test", *USUAL_PARAMETERS, *_MEASURED, *_VALIDATION, *SIZES)

_BENCHMARK = Column("benchmark", "Benchmark", Role.IDENTITY, importance=Tier.LEADING, stands_in_for=())
_FIXED = (
    Column("lib", "Runtime", Role.IDENTITY, importance=Tier.ALWAYS),
    time_column("time", "Mean", Better.LOWER, Tier.PROTECTED),
    metric_column("speedup", "Speed-up", None, Tier.LEADING),
    time_column("median", "Median", None, Tier.NORMAL),
    metric_column("speedup_median", "By median", None, Tier.NORMAL),
    Column("speedup_over", "Over", Role.INFO),
    time_column("time_per_row", "Per row", None, Tier.MINOR),
    count_column("repeat", "Repeat", Role.INFO, Tier.LOW),
    count_column("number", "Calls", Role.INFO, Tier.HIDDEN),
    *_SIZES,
)
TAKEN = tuple(column.name for column in (_BENCHMARK, *_FIXED))
_IMPORTANCE = {"method": Tier.LEADING, "N": Tier.LEADING, "dim": Tier.MAJOR, "onnx_options": Tier.HIGH}


def may_be_parameter(heading: str) -> bool:
    return heading not in ("lib", *_MEASURED, *_VALIDATION, *SIZES)


def baseline_among(libs: Collection[str]) -> str | None:
    """`skl`, or else the one that pymlbenchmark's own plots would choose."""
    usual = (name for name in ("skl", "base", "baseline", "no") if name in libs)
    return next(usual, None) or min(libs, default=None)


def parameters_among(headings: Sequence[str], rows: Sequence[RowCells], compared: str) -> list[str]:
    """The parameter columns. The others come from a custom check or runtime, and must not split a group."""
    candidates = [name for name in headings if may_be_parameter(name) and name != compared]
    added = [
        name for name in candidates if name not in USUAL_PARAMETERS and _is_extra_column(name, headings, rows)
    ]
    parameters = [name for name in candidates if name not in added]

    def distinct(names: list[str]) -> int:
        return len({tuple(map(row.get, (compared, *names))) for row in rows})

    # A column that a script appends, such as a thread count, is a parameter if it tells rows apart.
    for name in added:
        if distinct(parameters) < distinct([*parameters, name]):
            parameters.append(name)
    # One that only some runtimes fill describes those runtimes, unless it too tells rows apart.
    for name in [name for name in parameters if name not in USUAL_PARAMETERS]:
        rest = [other for other in parameters if other != name]
        if _only_some_libs_have(name, rows, compared) and distinct(rest) == distinct(parameters):
            parameters = rest
    usual = [name for name in USUAL_PARAMETERS if name in parameters]
    return usual + sorted(set(parameters) - set(usual))


def _is_extra_column(name: str, headings: Sequence[str], rows: Sequence[RowCells]) -> bool:
    # In first-seen order the parameters come before `repeat`, and the statistics after it.
    place = headings.index
    if place("repeat") < place("min") < place("max") < place("median"):
        return place(name) > place("median")
    # In any order, a check's values are on just the rows that have no `error_c`.
    return "error_c" in headings and all(
        (row.get(name) is None) != (row.get("error_c") is None) for row in rows
    )


def _only_some_libs_have(name: str, rows: Sequence[RowCells], compared: str) -> bool:
    having = {row.get(compared) for row in rows if row.get(name) is not None}
    return bool(having) and any(row.get(compared) not in having for row in rows)


def table(parameters: Sequence[Column]) -> Table:
    ranked = [replace(column, importance=_IMPORTANCE.get(column.name, Tier.MAJOR)) for column in parameters]
    keys = (_BENCHMARK, *ranked)
    return table_of(NAME, (*keys, *_FIXED), tuple(column.name for column in keys), "lib")
