"""Synthetic output of TFLite Micro's generic benchmark. The models, builds and numbers are made up."""

import random
import textwrap
import zlib
from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

_RULE = "-" * 20
_PLAY_SECONDS = 24.0
_RESET_SECONDS = 1.5


class Model(NamedTuple):
    name: str
    layers: tuple[tuple[str, int], ...]
    """Each operator, with its ticks under the reference kernels."""
    head: int
    tail: int


WAKE_WORD = Model(
    "synthetic_wake_word",
    (("RESHAPE", 90), ("DEPTHWISE_CONV_2D", 910_000), ("FULLY_CONNECTED", 96_000), ("SOFTMAX", 1_900)),
    6_016,
    2_480,
)
VISION = Model(
    "synthetic_vision",
    (
        *(
            layer
            for block in range(14)
            for layer in (
                ("DEPTHWISE_CONV_2D", 640_000 // (1 + block // 2)),
                ("CONV_2D", 520_000 + 45_000 * (block % 4)),
            )
        ),
        ("AVERAGE_POOL_2D", 9_400),
        ("RESHAPE", 110),
        ("SOFTMAX", 780),
    ),
    49_152,
    27_360,
)


def capture_text(
    rng: random.Random, model: Model = VISION, *, arena: int = 131_072, kernels: str = "cmsis_nn"
) -> str:
    """One whole run. With an arena too small for the model, it ends in a failure of AllocateTensors."""
    lines = ["", f"Configured arena size = {arena}", "", *_build_info_lines(model, arena, kernels)]
    if arena < model.head + model.tail:
        free = arena - model.tail
        sizes = f"Requested: {model.head}, available {free}, missing: {model.head - free}"
        lines += [
            f"Failed to resize buffer. {sizes}",
            "tflite::MicroInterpreter::AllocateTensors failed",
        ]
    else:
        lines += [*_timing(rng, model, 1 if kernels == "none" else 4.2), *_tables(model)]
    # TFLM ends each print call in CR LF, and the lines within a call in LF.
    return "".join(f"{line}\n" if not line or line.endswith(":") else f"{line}\r\n" for line in lines)


def play(folder: Path, rng: random.Random) -> Iterator[float]:
    """Writes a serial capture, and yields the seconds to wait before each further write."""
    later = [
        capture_text(rng, VISION, arena=65_536),
        capture_text(rng, VISION),
        capture_text(rng, WAKE_WORD, arena=16_384, kernels="none"),
        capture_text(rng, WAKE_WORD, arena=16_384),
    ]
    pause = _PLAY_SECONDS / sum(text.count("\n") for text in later)
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / "synthetic_board_uart.log"
    path.write_bytes(b"".join(_timestamped_lines(capture_text(rng, VISION, kernels="none"))))
    for text in later:
        yield _RESET_SECONDS
        for line in _timestamped_lines(text):
            with path.open("ab") as stream:
                stream.write(line)
            yield pause


def _timestamped_lines(text: str) -> Iterator[bytes]:
    for line in f"\x1b[32mboot: synthetic board, rev B\x1b[0m\r\n{text}".splitlines(keepends=True):
        yield f"[{datetime.now().isoformat(' ', 'milliseconds')}] {line}".encode()


def _build_info_lines(model: Model, arena: int, kernels: str) -> Iterator[str]:
    common = (
        "-Wall -Wextra -Werror -ffunction-sections -fdata-sections -mcpu=cortex-m55 -mthumb -mfloat-abi=hard "
        "-fomit-frame-pointer -DTF_LITE_STATIC_MEMORY -DTF_LITE_MCU_DEBUG_LOG -DSYNTHETIC_BOARD"
    )
    built_in = (
        f"-DGENERIC_BENCHMARK_USING_BUILTIN_MODEL -DGENERIC_BENCHMARK_MODEL_NAME={model.name} "
        f"-DGENERIC_BENCHMARK_TENSOR_ARENA_SIZE={arena}"
    )
    yield from (_RULE, "Compiled on:", "", "Mon Jan 12 09:30:00 UTC 2026", _RULE)
    yield from (f"Git SHA: {_digest('synthetic')}", "", "Git status:", "", "On branch synthetic", _RULE)
    for language, driver, flags in (
        ("C", "gcc", f"-std=c17 {common}"),
        ("C++", "g++", f"-std=c++17 -fno-rtti -fno-exceptions {common} {built_in}"),
    ):
        yield from (f"{language} compiler: arm-none-eabi-{driver}", "Version:", "")
        yield from (f"arm-none-eabi-{driver} (synthetic toolchain) 14.2.1", "", "Flags:", "")
        yield from (f"{line} " for line in textwrap.wrap(flags, 88, break_on_hyphens=False))
        yield ""
    yield from ("Optimization: kernel= -O2  core= -Os  third-party-kernel= -O2", _RULE)
    yield from ("Target information:", "", "TARGET=demo_board", "TARGET_ARCH=cortex-m55")
    yield from (f"OPTIMIZATION={kernels}", "BUILD_TYPE=default", _RULE)
    yield from ("Model SHA1:", "", _digest(model.name), "")
    yield from ("Model analysis:", "", "Model analysis not available", _RULE)


def _timing(rng: random.Random, model: Model, speed_up: float) -> Iterator[str]:
    steps = {
        "GetModel": 12,
        "CreateOpResolver": 840,
        "RecordingMicroAllocator::Create": 95,
        "MicroInterpreter instantiation": 60,
        "MicroInterpreter::AllocateTensors": 9_000 * len(model.layers),
    }
    yield from _summary(
        [(f"tflite::{step}", round(ticks * rng.gauss(1, 0.02))) for step, ticks in steps.items()]
    )
    yield from (f"Input CRC32: 0x{zlib.crc32(model.name.encode()):X}", "")
    events = [(tag, round(ticks / speed_up * rng.gauss(1, 0.02))) for tag, ticks in model.layers]
    yield from (f"{tag} took {ticks} ticks ({ticks // 25_000} ms)." for tag, ticks in events)
    yield ""
    yield from _summary(events)
    yield from (f"Output CRC32: 0x{zlib.adler32(model.name.encode()):X}", "")


def _summary(events: list[tuple[str, int]]) -> Iterator[str]:
    sums: Counter[str] = Counter()
    for tag, ticks in events:
        sums[tag] += ticks
    yield '"Unique Tag","Total ticks across all events with that tag."'
    yield from (f"{tag}, {ticks}" for tag, ticks in sums.items())
    yield from (f'"total number of ticks", {sums.total()}', "")


def _tables(model: Model) -> Iterator[str]:
    total, layers = model.head + model.tail, len(model.layers)
    yield from ("[[ Table ]]: Arena", "        Arena   Bytes   % Arena")
    for name, size in (("Total", total), ("NonPersistent", model.head), ("Persistent", model.tail)):
        yield f"{name:>13} | {size:5} | {100 * size / total:8.2f}"
    yield from (
        "",
        "[[ Table ]]: Allocations",
        f"{'Allocation':>28}   Id    Used   Requested   Count   % Memory",
    )
    allocations = (
        ("Eval tensor data", 36 * layers, 3 * layers),
        ("Persistent tensor data", 64, 2),
        ("Persistent quantization data", 40, 4),
        ("Persistent buffer data", model.tail * 3 // 4, 3 * layers),
        ("Tensor variable buffer data", 0, 0),
        ("Node and registration array", 32 * layers, layers),
        ("Operation data", 0, 0),
    )
    for index, (name, size, count) in enumerate(allocations):
        yield f"{name:>28} | {index:2} | {size:5} | {size:9} | {count:5} | {100 * size / total:9.2f}"
    yield ""


def _digest(text: str) -> str:
    return f"{zlib.crc32(text.encode()):08x}" * 5
