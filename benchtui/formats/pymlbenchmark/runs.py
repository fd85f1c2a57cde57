"""Joins a result file with the dumps of its failures. An unmatched dump is a failed run of its own."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from benchtui.formats.base import Part
from benchtui.formats.pymlbenchmark import columns, messages
from benchtui.formats.pymlbenchmark.dumps import ErrorDump
from benchtui.formats.pymlbenchmark.results import Measurements
from benchtui.formats.pymlbenchmark.validations import Validation
from benchtui.formats.runs import mark_unclosed
from benchtui.model import Check, Dump, Fields, Label, Prose, Run, Section, Status, Verdict
from benchtui.text import plural

_NOT_PICKLED = "not pickled"


@dataclass(slots=True)
class ResultFile:
    run: Run
    """Filled in, except for what depends on dumps."""
    measurements: Measurements

    @property
    def failures(self) -> list[Validation]:
        return [found for found in self.measurements.validations if found.verdict is Verdict.FAILED]


def result_part(result: ResultFile) -> Part:
    folder = os.path.dirname(result.run.path)
    fingerprints = {
        fingerprint
        for found in result.failures
        for fingerprint in (*found.timings, messages.flattened(found.message))
    }
    offers = _keys(folder, fingerprints)
    if any("pickle" in failure.message for failure in result.failures):
        offers.append(_key_in(folder, _NOT_PICKLED))
    return Part(result.run.path, result, (*offers, folder) if fingerprints else ())


def dump_part(dump: ErrorDump) -> Part:
    """Its join keys are in order of reliability."""
    folder = os.path.dirname(dump.path)
    seeks = _keys(folder, filter(None, (dump.timing, messages.flattened(dump.message))))
    if dump.problem:
        seeks.append(_key_in(folder, _NOT_PICKLED))
    return Part(dump.path, dump, seeks=(*seeks, folder))


def _keys(folder: str, fingerprints: Iterable[str]) -> list[str]:
    """Each fingerprint within the folder and then anywhere, since dumps may be written to another folder."""
    return [key for fingerprint in fingerprints for key in (_key_in(folder, fingerprint), fingerprint)]


def _key_in(folder: str, fingerprint: str) -> str:
    return f"{folder}\n{fingerprint}"


def assemble(parts: Sequence[Part]) -> list[Run | Dump]:
    unlinked = [part.data for part in parts if isinstance(part.data, ErrorDump)]
    unlinked.sort(key=lambda dump: -dump.written)
    results = [part.data for part in parts if isinstance(part.data, ResultFile)]
    runs = [_run(result, _take_linked(result.failures, unlinked)) for result in results]
    return [*runs, *map(_lone_dump, unlinked)]


def _take_linked(failures: Sequence[Validation], unlinked: list[ErrorDump]) -> dict[int, ErrorDump]:
    """Removes each failure's dump from `unlinked`, and returns them by the failure's line."""
    linked: dict[int, ErrorDump] = {}
    for belongs in (_is_same_run, _is_same_failure, _is_unreadable):
        for failure in failures:
            if failure.line in linked:
                continue
            if dump := next((dump for dump in unlinked if belongs(failure, dump)), None):
                linked[failure.line] = dump
                unlinked.remove(dump)
    return linked


def _is_same_run(failure: Validation, dump: ErrorDump) -> bool:
    return dump.timing in failure.timings and _has_parameters(failure, dump)


def _is_same_failure(failure: Validation, dump: ErrorDump) -> bool:
    # A custom check may raise with more words than it dumps.
    message = messages.flattened(dump.message)
    return bool(message) and message in messages.flattened(failure.message) and _has_parameters(failure, dump)


def _is_unreadable(failure: Validation, dump: ErrorDump) -> bool:
    return dump.problem is not None


def _has_parameters(failure: Validation, dump: ErrorDump) -> bool:
    return all(dump.parameters.get(name, value) == value for name, value in failure.parameters.items())


def _run(result: ResultFile, linked: Mapping[int, ErrorDump]) -> Run:
    run, failures = replace(result.run, results=result.measurements.results), result.failures
    run.checks = [_check(run, found, linked.get(found.line)) for found in result.measurements.validations]
    if failures:
        run.note = f"{len(failures)} of {plural(len(run.checks), 'validation')} failed"
    elif all(check.verdict is Verdict.UNCHECKED for check in run.checks):
        run.note = "outputs were not validated"
    if result.measurements.is_cut:
        mark_unclosed(run)
    sections = [_failure_section(found, linked.get(found.line)) for found in failures]
    run.detail = [*sections, *result.run.detail()].copy
    return run


def _check(run: Run, validation: Validation, dump: ErrorDump | None) -> Check:
    return Check(
        _name(validation.parameters),
        validation.verdict,
        labels={**run.labels, **validation.labels},
        message=messages.explained(validation.message),
        path=run.path,
        line=validation.line,
        tensors=dump.tensors if dump else None,
        rule=columns.NAME,
    )


def _name(parameters: Mapping[str, Label]) -> str:
    return " ".join(f"{name}={value}" for name, value in parameters.items()) or "validation"


def _failure_section(failure: Validation, dump: ErrorDump | None) -> Section:
    where = "No error dump was found." if dump is None else f"Error dump: {dump.path}"
    if dump and dump.problem:
        where += f" ({dump.problem})"
    return Prose(_name(failure.parameters), f"{messages.explained(failure.message)}\n{where}", alarming=True)


def _lone_dump(dump: ErrorDump) -> Run | Dump:
    message = messages.explained(dump.message) or "validation failed"
    if dump.problem:
        message += f" (the dump cannot be read: {dump.problem})"
    labels = {"benchmark": dump.test_class}
    # The catalog keeps a dump's run as it first saw it, so a file that is written again is another run.
    run_id = f"{dump.path}#{dump.written}" if dump.operators else dump.path
    run = Run(run_id, columns.NAME, os.path.basename(dump.path), dump.path, None, Status.FAILED, labels)
    run.note, run.last_write = message, dump.written
    name = _name(dump.parameters)
    run.checks = [
        Check(name, Verdict.FAILED, labels, message, dump.path, tensors=dump.tensors, rule=columns.NAME)
    ]
    facts = {"model": dump.model_class, **dump.parameters}
    sections: list[Section] = [
        Prose("Error", dump.message or message, alarming=True),
        Fields("Parameters", [(key, str(value)) for key, value in facts.items() if value is not None]),
    ]
    run.detail = sections.copy
    return Dump(run, dump.operators) if dump.operators else run
