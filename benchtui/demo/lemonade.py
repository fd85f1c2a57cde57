"""Synthetic lemonade builds, written as lemonade 7 writes them. Every figure is invented."""

import random
import time
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime, timedelta, timezone
from pathlib import Path
from typing import Any, NamedTuple

import ryaml

_PACIFIC = timezone(timedelta(hours=-8))
_REGRESSION, _DAYS_WITH_NEW_DRIVER = 0.82, 3
_OLD_DRIVER, _NEW_DRIVER = "32.0.203.257", "32.0.203.258"
_TRACEBACK = """\
Traceback (most recent call last):
  File "synthetic/bench.py", line 88, in run_prompt
    tokens = generator.generate(prompt)
RuntimeError: the prompt is longer than the model's context (synthetic)
"""


class Setup(NamedTuple):
    checkpoint: str
    device: str
    dtype: str
    tokens_per_second: float
    prompts: tuple[int, ...] = (256, 512, 1024)


SETUPS = (
    Setup("synthetic/Llama-3.2-1B", "hybrid", "int4", 52.0),
    Setup("synthetic/Phi-3.5-mini", "npu", "int4", 23.0),
    Setup("synthetic/Qwen2.5-1.5B", "igpu", "int4", 41.0),
    Setup("synthetic/Qwen2.5-1.5B", "cpu", "fp32", 8.5),
)


class DemoBuild:
    def __init__(self, cache: Path, setup: Setup, started: float, driver: str = _NEW_DRIVER) -> None:
        moment = datetime.fromtimestamp(started, UTC)
        name = f"{setup.checkpoint.replace('/', '_')}_{moment:%Yy_%mm_%dd_%Hh_%Mm_%Ss}"
        self.folder = cache / "builds" / name
        self.folder.mkdir(parents=True, exist_ok=True)
        (cache / ".lemonadecache").touch()
        (self.folder / ".lemonadebuild").touch()
        self._setup = setup
        self.stats: dict[str, Any] = {
            "build_name": name,
            "build_status": "incomplete",
            "timestamp": moment.astimezone(_PACIFIC),
            "system_info": _system(driver),
        }

    def write(self, changes: Mapping[str, Any]) -> None:
        """In place and with sorted keys, as lemonade does."""
        self.stats |= changes
        (self.folder / "lemonade_stats.yaml").write_text(ryaml.dumps(dict(sorted(self.stats.items()))))

    def log(self, tool: str, text: str) -> None:
        with (self.folder / f"log_{tool}.txt").open("a") as log:
            log.write(text)

    def steps(
        self, rng: random.Random, *, scores: bool = False, fails: bool = False
    ) -> Iterator[dict[str, Any]]:
        """What to write, in order. An empty step is time spent measuring."""
        setup = self._setup
        tools = ["oga-load", "oga-bench", *(["accuracy-mmlu"] if scores else [])]
        first: dict[str, Any] = {"selected_sequence_of_tools": tools, "tool_memory:__init__": "0.412 GB"}
        for tool in tools:
            first |= {
                f"tool_status:{tool}": "not_started",
                f"tool_duration:{tool}": "-",
                f"tool_memory:{tool}": "-",
            }
        yield first | {"checkpoint": setup.checkpoint, "device": setup.device, "dtype": setup.dtype}
        for tool in tools:
            self.log(tool, f"Running {tool} (synthetic)\n")
            yield {f"tool_status:{tool}": "incomplete"}
            yield {}
            ended = {f"tool_duration:{tool}": rng.uniform(3.5, 4), f"tool_memory:{tool}": "2.871 GB"}
            if fails and tool == "oga-bench":
                self.log(tool, _TRACEBACK)
                yield ended | {
                    f"tool_status:{tool}": "error",
                    "error_log": _TRACEBACK,
                    "build_status": "error",
                }
                return
            yield _tool_results(tool, setup, rng) | ended | {f"tool_status:{tool}": "successful"}
            (self.folder / "state.yaml").write_text(
                f"build_name: {self.folder.name}\nlemonade_version: 7.0.0\n"
            )
        yield {"build_status": "successful"}

    def write_whole(self, rng: random.Random, *, scores: bool = False, fails: bool = False) -> Path:
        for changes in self.steps(rng, scores=scores, fails=fails):
            self.stats |= changes
        self.write({})
        return self.folder


def write_history(cache: Path, rng: random.Random, now: float) -> None:
    hour = 3600
    scored, regressed, failing, _ = SETUPS
    for position, setup in enumerate(SETUPS):
        days_of_history = 10 if setup in (scored, regressed) else 1
        for days_ago in range(1, days_of_history + 1):
            # A new driver slows one model down. That change is real; all else is noise.
            driver = _NEW_DRIVER if days_ago <= _DAYS_WITH_NEW_DRIVER else _OLD_DRIVER
            speed = setup.tokens_per_second
            if setup is regressed and driver == _NEW_DRIVER:
                speed *= _REGRESSION
            started = now - (24 * days_ago + position) * hour
            build = DemoBuild(cache, setup._replace(tokens_per_second=speed), started, driver)
            build.write_whole(rng, scores=days_ago == 1 and setup is scored)
    DemoBuild(cache, failing, now - 2 * hour).write_whole(rng, fails=True)


def play(cache: Path, rng: random.Random) -> Iterator[float]:
    write_history(cache, rng, time.time())
    first, _regressed, *others = SETUPS
    while True:
        build = DemoBuild(cache, rng.choice((first, *others)), time.time())
        for changes in build.steps(rng, scores=rng.random() < 0.3, fails=rng.random() < 0.1):
            build.write(changes)
            yield 0.1 if changes else 3.6
        yield 4


def _system(driver: str) -> dict[str, Any]:
    # A real list has about a hundred packages, which make up most of a stats file.
    packages = [f"synthetic-pkg{number}==1.{number}.0" for number in range(100)]
    return {
        "Driver Versions": {"NPU driver": driver},
        "OS Version": "Synthetic OS 1.0",
        "Physical Memory": "32.0 GB",
        "Processor": "Synthetic 12-core processor",
        "Python Packages": [*packages, "lemonade-sdk==7.0.0", "onnxruntime-genai==0.6.0"],
    }


def _tool_results(tool: str, setup: Setup, rng: random.Random) -> dict[str, Any]:
    if tool == "oga-bench":
        return _timings(setup, rng)
    return _scores(rng) if tool == "accuracy-mmlu" else {}


def _timings(setup: Setup, rng: random.Random) -> dict[str, Any]:
    rates = [
        setup.tokens_per_second * (1 - length / 12_000) * rng.gauss(1, 0.008) for length in setup.prompts
    ]
    waits = [length / (16 * setup.tokens_per_second) * rng.gauss(1, 0.008) for length in setup.prompts]
    return {
        "iterations": 5,
        "warmup_iterations": 1,
        "output_tokens": 64,
        "prompt_tokens": [*setup.prompts],
        "response_tokens": [64] * 6 * len(setup.prompts),
        "seconds_to_first_token": waits,
        "std_dev_seconds_to_first_token": [wait * rng.uniform(0.015, 0.03) for wait in waits],
        "token_generation_tokens_per_second": rates,
        "std_dev_tokens_per_second": [rate * rng.uniform(0.01, 0.02) for rate in rates],
        "prefill_tokens_per_second": [
            length / wait for length, wait in zip(setup.prompts, waits, strict=True)
        ],
        "max_memory_used_gbyte": [2.9 + length / 1500 for length in setup.prompts],
    }


def _scores(rng: random.Random) -> dict[str, Any]:
    scores = {
        f"mmlu_{subject}_accuracy": rng.uniform(35, 65) for subject in ("astronomy", "management", "virology")
    }
    scores["average_mmlu_accuracy"] = sum(scores.values()) / len(scores)
    return {**scores, **{f"{name}_units": "%" for name in scores}}
