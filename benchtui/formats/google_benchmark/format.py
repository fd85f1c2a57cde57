"""Google Benchmark's JSON or CSV: a row for each benchmark, made of its repetitions or else of its aggregates."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from benchtui.formats.base import File, Format, Reader, UnreadableError
from benchtui.formats.columns import count_column, free_names, metric_column, own_labels, time_column
from benchtui.formats.google_benchmark import csv_reports
from benchtui.formats.metrics import doubted, from_samples, from_statistics
from benchtui.formats.parsing import delimited
from benchtui.formats.parsing.dates import instant
from benchtui.formats.parsing.documents import Document, DocumentReader, Record, holds_object, outline
from benchtui.formats.parsing.values import count, flatten, items, label, mapping
from benchtui.formats.runs import note_failures
from benchtui.model import (
    HARDWARE,
    Better,
    Check,
    Column,
    Fields,
    Label,
    Metric,
    Result,
    Role,
    Run,
    Table,
    Tier,
    Verdict,
)
from benchtui.units import SECONDS, conversion, number

TABLE = Table(
    "google-benchmark",
    (
        Column("benchmark", "Benchmark", Role.IDENTITY, importance=Tier.ALWAYS, aliases=("run_name",)),
        Column("family", "Family", Role.INFO, importance=Tier.HIDDEN),
        time_column("real_time", "Time", Better.LOWER, Tier.PROTECTED, "time"),
        time_column("cpu_time", "CPU", Better.LOWER, Tier.MAJOR),
        metric_column("bytes_per_second", "Bytes/s", Better.HIGHER, Tier.NORMAL, "B/s"),
        metric_column("items_per_second", "Items/s", Better.HIGHER, Tier.NORMAL, "1/s"),
        count_column("repetitions", "Reps", Role.INFO, Tier.NORMAL),
        count_column("iterations", "Iter", Role.INFO, Tier.HIDDEN),
        Column("label", "Label", Role.INFO, importance=Tier.LOW),
    ),
    merge_keys=("benchmark",),
    named_by="benchmark",
)

_TIMES = ("real_time", "cpu_time")
_MEASURED = (*_TIMES, "bytes_per_second", "items_per_second")
_BOOKKEEPING = frozenset(
    {"family_index", "per_family_instance_index", "repetitions", "repetition_index", "threads", "iterations"}
)
_AGGREGATE_SUFFIX = re.compile(r"(.*)_(mean|median|stddev|cv|BigO|RMS)")
_ARGUMENT = re.compile(r"(?:(?P<name>\w+):)?(?P<value>-?\d{1,15})")
_VOLATILE = ("date", "load_avg", "caches", "json_schema_version")
# Context keys that are versions: the library's own, and those usual with `--benchmark_context`.
_VERSION = re.compile(r"version|build_type|commit|compiler|driver|(?<![a-z])(?:git|sha|rev)", re.IGNORECASE)
_LEADING_V = re.compile(r"^v(?=\d)")


class GoogleBenchmark(Format):
    name = "google-benchmark"
    tables = (TABLE,)
    looks_for = "Google Benchmark's JSON or CSV"
    run_labels = ("program",)
    matrix = ("family", "arguments")
    phrases = ('"context"', '"num_cpus"', '"cpu_time"')

    def claim(self, file: File) -> Reader | None:
        if holds_object(file, "context") and file.mentions('"num_cpus"', '"cpu_time"'):
            keys = outline(file)
            # The first key identifies a file truncated before its benchmarks, the second one with sorted keys.
            has_known_key = "context.mhz_per_cpu" in keys or "benchmarks.cpu_time" in keys
            if has_known_key or {"context", "benchmarks"} <= keys:
                return _ReportReader(self.name)
        is_csv = "occurred" in file.head.lower() and delimited.find_header(file.head, csv_reports.is_header)
        return _CsvReader(self.name) if is_csv else None


class _Benchmark:
    def __init__(self) -> None:
        self.repetitions: list[Record] = []
        self.aggregates: dict[str, Record] = {}

    @property
    def entries(self) -> list[Record]:
        return [*self.repetitions, *self.aggregates.values()]

    def outcome(self) -> tuple[Verdict, str]:
        """Failed and skipped entries have times of 0, which are no measurements. A counter may have any name."""
        if failed := [entry for entry in self.entries if entry.get("error_occurred") is True]:
            return Verdict.FAILED, label(failed[0].get("error_message")) or "an error occurred"
        if skipped := [entry for entry in self.entries if entry.get("skipped") is True]:
            return Verdict.SKIPPED, label(skipped[0].get("skip_message")) or "no reason given"
        if unknown := [entry for entry in self.entries if _seconds_per_unit(entry) is None]:
            return Verdict.UNCHECKED, f"unknown time unit {unknown[0]['time_unit']!r}"
        return Verdict.PASSED, ""

    def counters(self) -> list[str]:
        return [
            key
            for entry in self.entries
            for key, value in entry.items()
            if type(value) in (int, float) and key not in _BOOKKEEPING and key not in _MEASURED
        ]

    def metric(self, key: str) -> Metric | None:
        samples = [value for entry in self.repetitions if (value := _value(entry, key)) is not None]
        if samples:
            return from_samples(samples)
        statistics = {name: _value(entry, key) for name, entry in self.aggregates.items()}
        metric = from_statistics(statistics)
        return metric._replace(n=self.count) if metric else None

    @property
    def count(self) -> int | None:
        """An aggregate's `iterations` is the number of repetitions."""
        return len(self.repetitions) or count(self.aggregates.get("mean", {}).get("iterations"))


class _ReportReader(DocumentReader):
    def fill(self, run: Run, document: Record) -> None:
        benchmarks, complexity = _group_entries([*map(mapping, items(document.get("benchmarks")))])
        arguments, columns = own_labels([*map(_arguments, benchmarks)], TABLE.columns, Role.INFO, Tier.HIDDEN)
        taken = [column.name for column in (*TABLE.columns, *columns)]
        counters = free_names((key for found in benchmarks.values() for key in found.counters()), taken)
        columns += tuple(metric_column(name, key, None, Tier.MINOR) for key, name in counters.items())
        names = {**{key: key for key in _MEASURED}, **counters}
        results, checks = [], []
        for (name, benchmark), labels in zip(benchmarks.items(), arguments, strict=True):
            family, _, rest = name.partition("/")
            verdict, message = benchmark.outcome()
            checks.append(
                Check(name, verdict, {"family": family, "arguments": label(rest)}, message, run.path)
            )
            labels |= {"benchmark": name, "family": family}
            if verdict is Verdict.PASSED:
                results.append(_result(benchmark, labels, names, columns))
            else:
                results.append(Result(TABLE, labels, {}, f"{verdict}: {message}", columns))
        run.results, run.checks = results, checks
        note_failures(run, "benchmark")
        _describe(run, mapping(document.get("context")), complexity)


class _CsvReader(_ReportReader):
    def documents_in(self, text: str) -> Iterator[Document]:
        reports, problem = csv_reports.read_reports(text)
        yield from reports
        if problem:
            raise UnreadableError(problem)


def _describe(run: Run, context: Record, complexity: list[tuple[str, str]]) -> None:
    run.started = instant(context.get("date"))
    *_, program = re.split(r"[/\\]", str(context.get("executable") or ""))
    run.labels = {"program": label(program)}
    stable = flatten({key: value for key, value in context.items() if key not in _VOLATILE})
    run.context = {"host" if key == "host_name" else key: text for key, text in stable}
    # The file names no CPU model, and its host name and clock rate change from run to run.
    cpus = label(context.get("num_cpus"))
    run.place = {HARDWARE: f"{cpus} CPUs" if cpus else None}
    run.versions = {name: _LEADING_V.sub("", text) for name, text in stable if _VERSION.search(name)}
    system = flatten({**context, "caches": dict(enumerate(items(context.get("caches"))))})
    sections = [Fields("Complexity", complexity), Fields("System", system)]
    run.detail = [section for section in sections if section.pairs].copy


def _group_entries(entries: Sequence[Record]) -> tuple[dict[str, _Benchmark], list[tuple[str, str]]]:
    benchmarks: defaultdict[str, _Benchmark] = defaultdict(_Benchmark)
    complexity = []
    for entry in filter(None, entries):
        name, aggregate = str(entry.get("run_name") or entry.get("name")), label(entry.get("aggregate_name"))
        # Old versions mark an aggregate by its name alone.
        is_unmarked = "run_name" not in entry and entry.get("run_type") != "iteration"
        if is_unmarked and (suffixed := _AGGREGATE_SUFFIX.fullmatch(name)):
            name, aggregate = suffixed.groups()
        if isinstance(entry.get("big_o"), str):
            complexity.append((name, f"O({entry['big_o']})"))
        elif "rms" in entry and "real_time" not in entry:
            complexity.append((f"{name} RMS", f"{number(entry['rms']) or 0:.1%}"))
        elif aggregate is None:
            benchmarks[name].repetitions.append(entry)
        elif entry.get("aggregate_unit") != "percentage" and aggregate != "cv":
            benchmarks[name].aggregates[aggregate] = entry
    return benchmarks, complexity


def _arguments(name: str) -> dict[str, str]:
    """The numbers in a name, to plot against: `arg`, `arg2`, and `arg_n` for `n:64`."""
    found = [*filter(None, map(_ARGUMENT.fullmatch, name.split("/")[1:]))]
    bare = [match["value"] for match in found if not match["name"]]
    return {
        **{f"arg{place}" if place > 1 else "arg": value for place, value in enumerate(bare, 1)},
        **{f"arg_{match['name']}": match["value"] for match in found if match["name"]},
    }


def _value(entry: Record, key: str) -> float | None:
    value = number(entry.get(key))
    return value * (_seconds_per_unit(entry) or 1) if value and key in _TIMES else value


def _result(
    benchmark: _Benchmark, labels: dict[str, Label], names: Mapping[str, str], columns: tuple[Column, ...]
) -> Result:
    metrics = {}
    for key in dict.fromkeys((*_MEASURED, *benchmark.counters())):
        if metric := benchmark.metric(key):
            metrics[names[key]] = doubted(metric) if key in _MEASURED else metric
    first = benchmark.entries[0]
    iterations = count(first.get("iterations")) if benchmark.repetitions else None
    labels |= {"repetitions": benchmark.count, "iterations": iterations, "label": label(first.get("label"))}
    return Result(TABLE, labels, metrics, "" if metrics else "no mean", columns)


def _seconds_per_unit(entry: Record) -> float | None:
    return conversion(str(entry.get("time_unit", "ns")), SECONDS)
