"""Makes runs and rows of llama-bench's records."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from benchtui.formats.base import File
from benchtui.formats.columns import count_column, free_names, metric_column, plain, time_column
from benchtui.formats.llama_bench.records import BenchCommand
from benchtui.formats.metrics import doubted, from_samples, samples_of
from benchtui.formats.parsing.dates import instant
from benchtui.formats.parsing.documents import Record
from benchtui.formats.parsing.values import count, flatten, label
from benchtui.formats.runs import mark_unclosed, new_run
from benchtui.model import (
    HARDWARE,
    Better,
    Column,
    Fields,
    Kind,
    Label,
    Metric,
    Result,
    Role,
    Run,
    Status,
    Table,
    Tier,
)
from benchtui.text import joined
from benchtui.units import number

TABLE = Table(
    "llama-bench",
    (
        Column("model", "Model", Role.IDENTITY, importance=Tier.ALWAYS),
        Column("test", "Test", Role.IDENTITY, importance=Tier.PROTECTED),
        Column("backends", "Backend", Role.PLACE, importance=Tier.USEFUL, aliases=("backend",)),
        count_column("n_prompt", "Prompt", Role.IDENTITY, Tier.HIDDEN, "prompt"),
        count_column("n_gen", "Out", Role.IDENTITY, Tier.HIDDEN, "output"),
        count_column("n_depth", "Depth", Role.IDENTITY, Tier.HIDDEN),
        count_column("n_threads", "Threads", Role.IDENTITY, Tier.HIGH),
        count_column("n_gpu_layers", "GPU layers", Role.IDENTITY, Tier.HIGH, "ngl"),
        count_column("n_batch", "Batch", Role.IDENTITY, Tier.HIGH),
        count_column("n_ubatch", "Microbatch", Role.IDENTITY, Tier.HIGH),
        count_column("flash_attn", "FA", Role.IDENTITY, Tier.HIGH),
        Column("type_k", "K", Role.IDENTITY, importance=Tier.HIGH),
        Column("type_v", "V", Role.IDENTITY, importance=Tier.HIGH),
        metric_column("tps", "Tokens/s", Better.HIGHER, Tier.PROTECTED, "tokens/s"),
        time_column("duration", "Duration", Better.LOWER, Tier.NORMAL),
        Column("build_commit", "Build", Role.VERSION, importance=Tier.USEFUL, per_run=True),
        Column("model_type", "Type", Role.INFO, importance=Tier.HIDDEN),
        Column("model_size", "Size", Role.INFO, Kind.NUMBER, "B", "GiB", importance=Tier.HIDDEN),
        count_column("model_n_params", "Parameters", Role.INFO, Tier.HIDDEN),
        Column("model_filename", "Model file", Role.INFO, importance=Tier.HIDDEN),
    ),
    merge_keys=("model", "test"),
    named_by="model",
)

_CONTEXT = ("build_commit", "build_number", "cpu_info", "gpu_info", "backends")
_OLD_BACKEND_FLAGS = ("cuda", "opencl", "vulkan", "kompute", "metal", "sycl", "rpc", "blas", "gpu_blas")
_FIGURES = tuple(f"{figure}_{unit}" for figure in ("avg", "stddev", "samples") for unit in ("ns", "ts"))
_NOT_SETTINGS = frozenset({*_CONTEXT, *_OLD_BACKEND_FLAGS, *_FIGURES, "test_time"})
_DECLARED = {column.name: column for column in TABLE.columns}
KNOWN_FIELDS = (*_DECLARED, *_NOT_SETTINGS)
# Other settings are blank at their default, so that rows still pair after a build adds one.
# Where there are several, the first is the current default.
_DEFAULTS: dict[str, tuple[Label, ...]] = {
    "cpu_mask": ("0x0",),
    "poll": (50,),
    "split_mode": ("layer",),
    "devices": ("auto",),
    "load_mode": ("auto", "mmap"),
    "lazy_mode": ("auto",),
    "repack": (1,),
    "use_mmap": (1,),
    "mul_mat_q": (1,),
    "f16_kv": (1,),
}
_OFF = ("auto", 0, "none")
# Their default became -1, which lets the build choose. That value must not stop two runs from pairing.
_AUTO_COLUMNS = {
    name: Column(
        f"{name}_auto", title, Role.INFO, importance=Tier.HIDDEN, stands_in_for=(name,), exported=False
    )
    for name, title in (("n_gpu_layers", "GPU layers by"), ("flash_attn", "FA by"))
}
_LIBRARY = re.compile(r"^(?:Accelerate|MKL|BLIS|NVPL|OpenBLAS|BLAS), ")
"""llama-bench lists its BLAS library among the CPUs."""
_GENERIC_FILE_NAME = re.compile(r"(?:ggml-)?model\b")


class _Row(NamedTuple):
    record: Record
    result: Result


def runs_of(file: File, commands: Sequence[BenchCommand]) -> list[Run]:
    records = [record for command in commands for record in command.records]
    models = _model_names({*map(_model_path, records)})
    keys = (key for record in records for key in record if key not in _NOT_SETTINGS and key not in _DECLARED)
    settings = free_names(keys, _DECLARED)
    runs: list[Run] = []
    for command in commands:
        defaults = {key: _default(key, command.records) for key in settings}
        rows = [_Row(record, _result(record, models, settings, defaults)) for record in command.records]
        for rows_of_run in _split_appended(rows):
            runs.append(_run(file, len(runs), rows_of_run))
        if not rows and (command.error or not command.is_closed):
            runs.append(new_run(TABLE.name, file, len(runs)))
            runs[-1].place_unknown = True
        if command.error:
            runs[-1].status, runs[-1].note, runs[-1].failed_in = Status.FAILED, command.error, file.path
        elif not command.is_closed:
            mark_unclosed(runs[-1])
            runs[-1].may_continue = command is commands[-1]
    return runs


def _model_path(record: Record) -> str:
    return str(record.get("model_filename") or "")


def _model_names(paths: set[str]) -> dict[str, str]:
    """Folders differ between machines, so they are kept only for generic or duplicate file names."""
    names = {}
    for path in paths:
        parts = re.split(r"[/\\]", path)
        names[path] = "/".join(parts[-2:]) if _GENERIC_FILE_NAME.match(parts[-1]) else parts[-1]
    uses = Counter(names.values())
    return {path: name if uses[name] == 1 else path for path, name in names.items()}


def _setting(value: object) -> Label:
    """CSV writes 0 and 1 where JSON writes false and true."""
    found = plain(value)
    return int(found == "True") if found in ("True", "False") else found


def _default(key: str, records: Sequence[Record]) -> Label:
    """Only one value is blank, so that two configurations of one command never look alike."""
    values = {_setting(record.get(key)) for record in records}
    return next((value for value in _DEFAULTS.get(key, _OFF) if value in values), None)


def _context(record: Record) -> dict[str, Label]:
    context: dict[str, Label] = {key: label(record.get(key)) for key in _CONTEXT}
    if not context["backends"] and any(flag in record for flag in _OLD_BACKEND_FLAGS):
        flags = [flag for flag in _OLD_BACKEND_FLAGS if flag != "gpu_blas" and _setting(record.get(flag))]
        context["backends"] = ",".join(flags).upper() or "CPU"
    return context


def _test_name(prompt: int, generated: int, depth: int) -> str:
    name = "+".join(f"{kind}{tokens}" for kind, tokens in (("pp", prompt), ("tg", generated)) if tokens)
    return f"{name} @ d{depth}" if depth else name


def _result(
    record: Record, models: Mapping[str, str], settings: Mapping[str, str], defaults: Mapping[str, Label]
) -> Result:
    labels: dict[str, Label] = {
        name: _setting(record.get(name)) if column.kind is Kind.NUMBER else label(record.get(name))
        for name, column in _DECLARED.items()
        if column.role is not Role.METRIC
    }
    prompt, generated, depth = (count(record.get(key)) or 0 for key in ("n_prompt", "n_gen", "n_depth"))
    labels |= {
        "model": record.get("model") or models[_model_path(record)],
        "n_depth": depth,
        "test": _test_name(prompt, generated, depth),
        "backends": _context(record)["backends"],
    }
    columns = []
    for key, name in settings.items():
        value = _setting(record.get(key))
        if value not in (None, defaults[key]):
            labels[name] = str(value)
            columns.append(Column(name, key, Role.IDENTITY, importance=Tier.HIGH))
    figures = {"tps": _metric(record, "ts", 1.0), "duration": _metric(record, "ns", 1e-9)}
    metrics = {name: doubted(metric) for name, metric in figures.items() if metric}
    return Result(TABLE, labels, metrics, columns=tuple(columns))


def _metric(record: Record, unit: str, scale: float) -> Metric | None:
    """Uses the tool's own mean and standard deviation, since its samples are rounded."""
    mean, sd = (number(record.get(f"{figure}_{unit}")) for figure in ("avg", "stddev"))
    if mean is None:
        return None
    samples = samples_of(record.get(f"samples_{unit}"), scale)
    # CSV gives no count, but only one repetition has a deviation of 0.
    metric = from_samples(samples) if samples else Metric(mean, n=1 if sd == 0 else None)
    return metric._replace(value=mean * scale, sd=None if sd is None or metric.n == 1 else sd * scale)


def _split_appended(rows: Sequence[_Row]) -> list[list[_Row]]:
    """JSON lines do not delimit appended runs. A new run starts where a test repeats or the build changes."""
    runs: list[list[_Row]] = []
    seen: set[object] = set()
    build = None
    for row in rows:
        identity, context = tuple(row.result.labels.items()), _context(row.record)
        if identity in seen or context != build:
            runs.append([])
            seen, build = set(), context
        seen.add(identity)
        runs[-1].append(row)
    return runs


def _mark_automatic(run: Run) -> None:
    for name, column in _AUTO_COLUMNS.items():
        if all(result.labels[name] == -1 for result in run.results):
            run.versions = {**run.versions, name: "auto"}
            for result in run.results:
                result.labels = {**result.labels, column.name: "the build"}
                result.columns += (column,)


def _run(file: File, sequence: int, rows: Sequence[_Row]) -> Run:
    run = new_run(TABLE.name, file, sequence)
    run.results = [row.result for row in rows]
    records = [row.record for row in rows]
    time = str(records[0].get("test_time"))
    run.started = instant(f"{time}Z") or instant(time)
    run.labels = {"model": ", ".join(dict.fromkeys(str(result.labels["model"]) for result in run.results))}
    run.context = _context(records[0])
    cpu = _LIBRARY.sub("", str(run.context["cpu_info"] or ""))
    run.place = {HARDWARE: joined(", ", run.context["gpu_info"], cpu)}
    run.versions = {"build_number": run.context["build_number"]}
    _mark_automatic(run)
    settings = {
        key: [*dict.fromkeys(str(record[key]) for record in records if key in record)]
        for key in records[0]
        if key not in _NOT_SETTINGS
    }
    run.detail = [Fields("Settings", flatten(settings)), Fields("System", flatten(run.context))].copy
    return run
