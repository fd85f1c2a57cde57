"""Turns a boot into a run, with its results and its check."""

import os
import zlib
from collections.abc import Iterator
from functools import lru_cache, partial

from benchtui.formats.tflm import failures
from benchtui.formats.tflm.boot import Boot, Program
from benchtui.formats.tflm.build import Build
from benchtui.formats.tflm.columns import IN_TICKS, WITH_TIME
from benchtui.formats.tflm.detail import crcs, describe, memory_warnings
from benchtui.formats.tflm.inferences import Inference
from benchtui.formats.tflm.printouts import NEVER_ENDED, unsigned
from benchtui.formats.tflm.timing import Timing, timings
from benchtui.model import Check, Label, Metric, Result, Run, Status, Verdict

FORMAT_NAME = "tflm"
CHECK_NAME = "runs through"

_FIXED_MODELS = {Program.KEYWORD: "keyword", Program.PERSON_DETECTION: "person_detection"}


class RunMaker:
    """Makes the runs of one file."""

    def __init__(self, path: str, tick_rate: float | None) -> None:
        self._path = path
        self._file_name = os.path.basename(path)
        self._stem = os.path.splitext(self._file_name)[0]
        self._tick_rate = tick_rate
        self._table = WITH_TIME if tick_rate else IN_TICKS

    def make(self, boot: Boot, written: float, *, is_last: bool) -> Run:
        measured = timings(boot)
        status, verdict, message, line = _outcome(boot)
        memory_notes = memory_warnings(boot)
        outcome = [message] if status is not Status.FINISHED else []
        notes = [*outcome, *memory_notes, *(warning for timing in measured for warning in timing.warnings)]
        identity = self._identity(boot, boot.next_build or boot.build)
        name = self._file_name if boot.sequence == 1 else f"{self._file_name} #{boot.sequence}"
        if boot.continued or boot.earlier_inferences:
            name = f"{self._file_name} from inference {boot.earlier_inferences + 1:,}"
        run = Run(f"{self._path}#{boot.line}", FORMAT_NAME, name, self._path, None, status)
        run.labels = {"model": identity["model"], "target": identity["target"]}
        run.context = _context(boot)
        run.note = "; ".join([*dict.fromkeys(notes)][:3])
        run.may_continue = is_last and not boot.ended and not boot.aborted
        run.last_write, run.sequence = written, boot.sequence
        run.detail = partial(describe, boot, self._path, self._tick_rate, *outcome)
        run.results = [*self._results(boot, measured, outcome, memory_notes)]
        if not boot.continued:
            run.checks = [Check(CHECK_NAME, verdict, identity, message, self._path, line)]
        return run

    def _identity(self, boot: Boot, build: Build) -> dict[str, Label]:
        facts = build.facts
        kernels = facts.get("optimized_kernels", "none")
        optimisation = f"{'' if kernels == 'none' else kernels} {facts.get('kernel_opt', '')}".strip()
        return {
            "model": facts.get("model_name") or _FIXED_MODELS.get(boot.program, self._stem),
            "target": facts.get("target"),
            "arch": facts.get("target_arch"),
            "optimisation": optimisation or None,
        }

    def _results(
        self, boot: Boot, measured: list[Timing], outcome: list[str], memory_notes: list[str]
    ) -> Iterator[Result]:
        build = boot.build if boot.inferences else boot.next_build or boot.build
        facts = build.facts
        shared = self._identity(boot, build)
        shared |= {name: facts.get(name) for name in ("model_sha1", "core_opt", "build_type", "git_sha")}
        shared |= {"compiler": facts.get("cxx_version"), "capacity": boot.capacity}
        memory = _memory(boot)
        if boot.startup and (startup := sum(unsigned(ticks) for _, ticks in boot.startup)) and measured:
            memory["startup"] = Metric(startup)
        if not measured:
            note = "; ".join(outcome + memory_notes) or ("" if memory else "nothing was measured")
            yield Result(self._table, shared, memory, note, placeholder=not memory, key="1")
        is_named = "model_name" in facts or boot.is_fixed_benchmark
        is_numbered = not boot.is_fixed_benchmark and (len(measured) > 1 or boot.earlier_inferences > 0)
        for number, (inference, timing) in enumerate(zip(boot.inferences, measured, strict=True), 1):
            labels = {**shared, **_labels(inference, timing)}
            if is_numbered:
                labels["inference"] = boot.earlier_inferences + number
            if not is_named:
                labels["fingerprint"] = _fingerprint(_operators(inference), boot.inferences[0].input_crcs)
            notes = [*(outcome if number == len(measured) else ()), *timing.warnings, *memory_notes]
            metrics = {**self._durations(inference, timing), **memory}
            is_empty = not (metrics or inference.views or inference.case)
            yield Result(
                self._table, labels, metrics, "; ".join(notes), placeholder=is_empty, key=str(number)
            )

    def _durations(self, inference: Inference, timing: Timing) -> dict[str, Metric]:
        if timing.ticks is None:
            return {}
        metrics = {"ticks": Metric(timing.ticks, suspect=timing.suspect)}
        if self._tick_rate:
            metrics["time"] = Metric(timing.ticks / self._tick_rate, suspect=timing.suspect)
        if inference.iterations > 1:
            metrics["ticks_each"] = Metric(timing.ticks / inference.iterations, suspect=timing.suspect)
        if inference.printed_total not in (None, timing.ticks):
            metrics["printed_ticks"] = Metric(inference.printed_total or 0)
        if inference.decompression:
            metrics["decompression"] = Metric(sum(ticks for _, ticks in inference.decompression))
        return metrics


def _outcome(boot: Boot) -> tuple[Status, Verdict, str, int]:
    """Only what the text proves: most programs print nothing at their end."""
    if boot.errors:
        line, words = failures.cause(boot.errors, boot.capacity)
        return Status.FAILED, Verdict.FAILED, words, line
    listed = [inference for inference in boot.inferences if inference.tags]
    unfinished = None
    if boot.continued:
        return Status.FINISHED, Verdict.UNCHECKED, "", boot.line
    if boot.started_late and listed and not listed[0].adds_up:
        unfinished = "the capture began in the middle of this run"
    elif boot.ended:
        return Status.FINISHED, Verdict.PASSED, "", boot.line
    elif boot.program is Program.GENERIC:
        unfinished = "no memory tables and no error: the benchmark has not reached its end"
    elif boot.program is Program.PERSON_DETECTION:
        unfinished = "no NoPersonDataIterations(10) total: the benchmark has not reached its end"
    elif boot.program is Program.KEYWORD:
        last = boot.inferences[-1] if boot.inferences else None
        if last is not None and last.iterations > 1:
            return Status.FINISHED, Verdict.PASSED, "", boot.line
        if last is None or (last.tags and not last.adds_up):
            unfinished = "the benchmark has not finished its first inference"
    if unfinished:
        return Status.INCOMPLETE, Verdict.UNCHECKED, unfinished, boot.last_line
    return Status.FINISHED, Verdict.UNCHECKED, "no error, but nothing marks the end of this run", boot.line


def _context(boot: Boot) -> dict[str, Label]:
    context: dict[str, Label] = {**boot.build.facts}
    if boot.capacity is not None:
        context["configured_arena_bytes"] = boot.capacity
    if short := failures.shortfall(boot.errors):
        context |= {f"arena_{name}_bytes": size for name, size in short._asdict().items()}
    if operator := failures.missing_operator(boot.errors):
        context["missing_op"] = operator
    return context


def _memory(boot: Boot) -> dict[str, Metric]:
    used = boot.arena_used
    if used is None:
        return {}
    sizes = {"arena": used, "non_persistent": boot.arena.head, "persistent": boot.arena.tail}
    sizes["headroom"] = None if boot.capacity is None else boot.capacity - used
    return {name: Metric(size) for name, size in sizes.items() if size is not None}


def _labels(inference: Inference, timing: Timing) -> dict[str, Label]:
    labels: dict[str, Label] = {"events": len(inference.tags) - inference.reprinted or None}
    if inference.case is not None:
        labels |= {"case": inference.case, "iterations": inference.iterations}
    if inference.input_crcs or inference.output_crcs:
        labels |= {"input_crc": crcs(inference.input_crcs), "output_crc": crcs(inference.output_crcs)}
    if timing.ticks and inference.tags:
        sums = dict.fromkeys(inference.tags, 0)
        start = inference.reprinted
        for tag, ticks in zip(inference.tags[start:], inference.ticks[start:], strict=True):
            if ticks != NEVER_ENDED:
                sums[tag] += ticks
        labels["slowest"] = max(sums, key=sums.__getitem__)
    return labels


def _operators(inference: Inference) -> tuple[str, ...]:
    return tuple(inference.tags[inference.reprinted :] or (tag for tag, _ in inference.summary))


@lru_cache(maxsize=64)
def _fingerprint(operators: tuple[str, ...], input_crcs: tuple[int, ...]) -> str | None:
    """Tells models apart where the log names none."""
    return f"{zlib.crc32(ascii((operators, input_crcs)).encode()):08x}" if operators else None
