"""Synthetic runs of RPP's image suite, in the files that the real one writes. Every number is invented."""

import random
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from itertools import product
from pathlib import Path
from typing import NamedTuple

from benchtui.formats.rpp import commands, names
from benchtui.formats.rpp.cases import HOST, IMAGE, RANDOM, Generation, existing_cases
from benchtui.formats.rpp.names import DEPTHS, LAYOUTS, Variant

PLAY_SECONDS = 30.0

_GENERATION = Generation.OF_2025
_DRIVER = "Tensor_image_host"
_PICTURES = "/opt/rocm/share/rpp/test/HOST/../TEST_IMAGES/synthetic_images_mixed"
_CASES = {case.augmentation: case.number for case in existing_cases(IMAGE, HOST, _GENERATION)}
_PLAYED = ("brightness", "blend", "jitter", "flip", "crop", "magnitude")
_INTERPOLATED = ("resize", "rotate")
_RULE = "-" * 90

# The possible outcomes of a variant.
_PASSED, _FAILED, _CRASHED, _UNIMPLEMENTED, _NO_GOLDEN = "PASSED", "FAILED", "crashed", "absent", "no golden"


class _Job(NamedTuple):
    variant: Variant
    arguments: str

    @property
    def name(self) -> str:
        return names.performance_name(self.variant, IMAGE, HOST, _GENERATION)

    @property
    def qa_name(self) -> str:
        return names.qa_name(self.variant, IMAGE, _GENERATION)


class _Step(NamedTuple):
    console: str
    qa_file: str = ""


def play(folder: Path, rng: random.Random) -> Iterator[float]:
    """Writes two finished runs, then a QA run with a failure and a crash. Yields the seconds to wait."""
    now = datetime.now()
    jobs = [*_jobs(_PLAYED, ("u8", "f32"))]
    earlier = _result_folder(folder, "QA_RESULTS", now - timedelta(days=1))
    (earlier / "QA_results.txt").write_text("".join(s.qa_file for s in _qa_run(earlier, jobs, {}, rng)))
    _write_performance(_result_folder(folder, "OUTPUT_PERFORMANCE_LOGS", now - timedelta(hours=23)), rng)
    yield 0.0

    results = _result_folder(folder, "QA_RESULTS", now)
    outcomes = {"blend_f32_Tensor_PKD3_to_PLN3": _FAILED, "flip_u8_Tensor_PLN3_to_PKD3": _CRASHED}
    steps = [*_qa_run(results, jobs, outcomes, rng)]
    for step in steps:
        if step.qa_file:
            _append(results / "QA_results.txt", step.qa_file)
        _append(folder / "synthetic_image_qa.log", step.console + "\n")
        yield PLAY_SECONDS / len(steps)


def console_text(rng: random.Random) -> str:
    """The console of one whole QA run, with the outcomes in roughly the proportions of a real one."""
    jobs = [*_jobs([*_CASES], ("u8", "f32"))]
    shares = {_PASSED: 540, _FAILED: 10, _CRASHED: 6, _UNIMPLEMENTED: 230, _NO_GOLDEN: 210}
    outcomes = {job.qa_name: rng.choices([*shares], [*shares.values()])[0] for job in jobs}
    started = datetime(2025, 7, 1) + timedelta(seconds=rng.randrange(10_000_000))
    results = Path("/home/synthetic/rpp-test") / _folder_name("QA_RESULTS", started)
    return "".join(step.console + "\n" for step in _qa_run(results, jobs, outcomes, rng))


def _folder_name(prefix: str, started: datetime) -> str:
    return f"{prefix}_{HOST}_{started:%Y-%m-%d_%H-%M-%S}"


def _result_folder(parent: Path, prefix: str, started: datetime) -> Path:
    folder = parent / _folder_name(prefix, started)
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def _append(path: Path, text: str) -> None:
    with path.open("a") as stream:
        stream.write(text)


def _jobs(augmentations: Sequence[str], depths: Sequence[str]) -> Iterator[_Job]:
    for augmentation, layout, depth, toggle in product(augmentations, LAYOUTS, depths, (0, 1)):
        target = names.output_layout(augmentation, layout, toggled=bool(toggle))
        if toggle and target == "PLN1":
            continue
        variant = Variant(augmentation, depth, layout, target)
        start = f"{DEPTHS.index(depth)} {toggle} {_CASES[augmentation]}"
        if augmentation not in _INTERPOLATED:
            yield _Job(variant, f"{start} 0 1 0 {LAYOUTS.index(layout)} 0")
            continue
        for value in range(6):
            parameter = commands.parameter_text("interpolationType", value)
            yield _Job(variant._replace(parameter=parameter), f"{start} {value} 0")


def _echo(results: Path, job: _Job) -> str:
    return f"./{_DRIVER} {_PICTURES}_src1 {_PICTURES}_src2 {results} {job.arguments}"


def _running(job: _Job, runs: int) -> str:
    batch = "(each time with a batch size of 3 images)"
    return f"Running {job.name} {runs} times {batch} and computing mean statistics..."


def _unimplemented(job: _Job) -> str:
    return f"The functionality {job.name} doesn't yet exist in RPP"


def _qa_run(
    results: Path, jobs: Sequence[_Job], outcomes: Mapping[str, str], rng: random.Random
) -> Iterator[_Step]:
    verdicts = []
    for job in jobs:
        yield _Step(_echo(results, job))
        for step in _variant(job, outcomes.get(job.qa_name, _PASSED), rng):
            verdicts += step.qa_file.splitlines()
            yield step
        yield from map(_Step, ("", _RULE))
    yield from map(_Step, (_banner("Results of QA Test"), "", *verdicts, "", _banner("Summary of QA Test")))
    footer = _footer(verdicts)
    yield _Step(f"\n{footer}\n\n{'-' * 67}\n", f"\n\n{footer}")

    yield from map(_Step, (_banner("Log of function variants requested but not run"), ""))
    for job in jobs:
        if outcomes.get(job.qa_name) == _CRASHED:
            name = job._replace(variant=job.variant._replace(parameter=None)).name
            yield _Step(f"{name} - Returned non-zero exit status : -11  ( SIGSEGV ) ")
    if absent := sum(outcome == _UNIMPLEMENTED for outcome in outcomes.values()):
        yield _Step(
            f"{absent} functionality variants requested by test_suite_image_host were not executed "
            "since these sub-variants are not currently supported in RPP."
        )
    yield from map(_Step, ("", "-" * 95))


def _variant(job: _Job, outcome: str, rng: random.Random) -> Iterator[_Step]:
    if outcome == _CRASHED:
        return
    yield from map(_Step, ("", _running(job, 1)))
    if outcome == _UNIMPLEMENTED:
        yield _Step(_unimplemented(job))
        return
    wall = rng.uniform(0.4, 6)
    clock = f"CPU Backend Clock Time: {wall * 0.96:.3f} ms/batch"
    yield from map(_Step, ("", clock, f"CPU Backend Wall Time: {wall:.6g} ms/batch"))
    augmentation = job.variant.augmentation
    if augmentation in RANDOM:
        return
    if outcome == _NO_GOLDEN:
        yield _Step(f" unable to open file : REFERENCE_OUTPUT/{augmentation}/{augmentation}_Tensor.bin")
        return
    yield from map(_Step, ("", f"Results for {job.qa_name} :"))
    verdict = "PASSED!" if outcome == _PASSED else "FAILED! 1/3 outputs are matching with reference outputs"
    yield _Step(verdict, f"{job.qa_name}: {outcome}\n")


def _banner(title: str) -> str:
    return f"{'-' * 34} {title} - {_DRIVER} {'-' * 34}"


def _footer(verdicts: Sequence[str]) -> str:
    unchecked = len(RANDOM.intersection(_CASES))
    counts = "    - Total test cases including all subvariants"
    totals = "    - Total augmentations"
    return (
        "Final Results of Tests:\n"
        f"{counts} REQUESTED = {len(verdicts)}\n"
        f"{counts} PASSED = {sum(line.endswith(_PASSED) for line in verdicts)}\n\n"
        "General information on Tensor voxel test suite availability:\n"
        f"{totals} supported in Tensor test suite = {len(_CASES)}\n"
        f"{totals} with golden output QA test support = {len(_CASES) - unchecked}\n"
        f"{totals} without golden ouput QA test support (due to randomization involved) = {unchecked}"
    )


def _write_performance(results: Path, rng: random.Random) -> None:
    for job in _jobs(("brightness", "blend", "flip"), ("u8", "f32", "u8_f32")):
        average = rng.uniform(0.4, 0.7) * (1 if job.variant.depth == "u8" else 2.5)
        times = f"{average * rng.uniform(1.2, 3):.6f},{average * rng.uniform(0.7, 0.95):.6f},{average:.6f}"
        timing = f"max,min,avg wall times in ms/batch = {times}"
        outcome = _unimplemented(job) if job.variant.depth == "u8_f32" else timing
        log = results / f"{_DRIVER}_{str(job.variant.source).lower()}_raw_performance_log.txt"
        _append(log, f"{_echo(results, job)}\n{_running(job, 100)}\n{outcome}\n")
