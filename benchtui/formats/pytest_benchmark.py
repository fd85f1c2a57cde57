"""pytest-benchmark's JSON, exported or saved. It holds no verdicts: those are in the JUnit file."""

import re

from benchtui.formats.base import File, Format, Reader
from benchtui.formats.columns import count_column, metric_column, own_labels, time_column
from benchtui.formats.metrics import doubted, from_statistics, samples_of
from benchtui.formats.parsing.dates import instant
from benchtui.formats.parsing.documents import DocumentReader, Record, holds_object, outline
from benchtui.formats.parsing.values import count, flatten, items, label, mapping
from benchtui.model import HARDWARE, Better, Column, Fields, Label, Metric, Result, Role, Run, Table, Tier
from benchtui.units import number

TABLE = Table(
    "pytest-benchmark",
    (
        Column("test", "Test", Role.IDENTITY, importance=Tier.ALWAYS),
        Column("fullname", "Full name", Role.IDENTITY, importance=Tier.HIDDEN),
        Column("group", "Group", Role.INFO, importance=Tier.LOW),
        time_column("time", "Time", Better.LOWER, Tier.PROTECTED, "mean"),
        time_column("median", "Median", None, Tier.HIGH),
        metric_column("ops", "Ops/s", None, Tier.NORMAL, "1/s"),
        count_column("rounds", "Rounds", Role.INFO, Tier.NORMAL),
        count_column("iterations", "Iter", Role.INFO, Tier.HIDDEN),
    ),
    merge_keys=("test", "fullname"),
    named_by="test",
)

_UNSERIALIZABLE = re.compile(r"UNSERIALIZABLE\[(?:<class '(.*)'>|(.*))\]")
_MACHINE = ("node", "system", "release", "machine", "python_implementation", "python_version")
_VERSIONS = ("commit", "python_implementation", "python_version", "release", "pytest-benchmark")


class PytestBenchmark(Format):
    name = "pytest-benchmark"
    tables = (TABLE,)
    looks_for = "pytest-benchmark's JSON, also under .benchmarks"
    run_labels = ("project",)
    claimed_names = (".benchmarks",)
    phrases = ('"machine_info"',)

    def claim(self, file: File) -> Reader | None:
        if not holds_object(file, "machine_info"):
            return None
        keys = outline(file)
        # The first key identifies a file truncated before its benchmarks, the second one with sorted keys.
        is_session = "machine_info.python_compiler" in keys or "benchmarks.fullname" in keys
        return _SessionReader(self.name) if is_session or {"machine_info", "benchmarks"} <= keys else None


class _SessionReader(DocumentReader):
    def fill(self, run: Run, document: Record) -> None:
        entries = [*filter(None, map(mapping, items(document.get("benchmarks"))))]
        # The name already holds the parameters, so they are only shown.
        extras, columns = own_labels([*map(_extras, entries)], TABLE.columns, Role.INFO, Tier.MINOR)
        run.results = [_result(entry, extra, columns) for entry, extra in zip(entries, extras, strict=True)]
        machine, commit = mapping(document.get("machine_info")), mapping(document.get("commit_info"))
        cpu = mapping(machine.get("cpu"))
        run.started = _utc(document.get("datetime"))
        run.labels = {"project": label(commit.get("project"))}
        run.context = {
            **{"host" if name == "node" else name: label(machine.get(name)) for name in _MACHINE},
            "cpu": label(cpu.get("brand_raw") or cpu.get("brand")),
            "commit": label(commit.get("id")),
            **{name: label(commit.get(name)) for name in ("branch", "dirty")},
            "pytest-benchmark": label(document.get("version")),
        }
        run.place = {HARDWARE: run.context["cpu"]}
        run.versions = {name: run.context[name] for name in _VERSIONS}
        sections = [Fields("Commit", flatten(commit)), Fields("System", flatten(machine))]
        run.detail = sections.copy


def _utc(value: object) -> float | None:
    """Old versions write UTC with no offset."""
    return instant(f"{value}+00:00") or instant(value)


def _extras(entry: Record) -> dict[str, str]:
    pairs = flatten({**mapping(entry.get("extra_info")), **mapping(entry.get("params"))})
    return {name: _UNSERIALIZABLE.sub(r"\1\2", text) for name, text in pairs}


def _result(entry: Record, extras: dict[str, Label], columns: tuple[Column, ...]) -> Result:
    stats = mapping(entry.get("stats"))
    rounds = count(stats.get("rounds"))
    labels = {
        **extras,
        "test": label(entry.get("name") or entry.get("fullname")),
        **{name: label(entry.get(name)) for name in ("fullname", "group")},
        "rounds": rounds,
        "iterations": count(stats.get("iterations")),
    }
    time = from_statistics(stats)
    if time is None:
        return Result(TABLE, labels, {}, "no statistics", columns)
    samples = samples_of(stats.get("data")) or None
    time = time._replace(sd=None if rounds == 1 else time.sd, n=rounds, samples=samples)
    metrics = {"time": doubted(time)}
    for name in ("median", "ops"):
        if (value := number(stats.get(name))) is not None:
            metrics[name] = doubted(Metric(value))
    return Result(TABLE, labels, metrics, columns=columns)
