"""Writes synthetic Ascend operator dumps: a golden run, and a candidate that goes wrong."""

import random
import struct
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchtui.formats.ascend.enums import DATA_TYPES, LAYOUTS
from benchtui.formats.ascend.names import as_in_file_name
from benchtui.formats.ascend.schema import message_class
from benchtui.tensors.storage.number_types import Array

_TYPE_NUMBERS = {name: number for number, name in DATA_TYPES.items()}
_LAYOUT_NUMBERS = {name: number for number, name in LAYOUTS.items()}
_BLOCK = 16
_CHUNK_ELEMENTS = 1 << 22
_SECONDS_PER_OPERATOR = 0.8


class Stored(NamedTuple):
    """A tensor as the device holds it."""

    array: Array
    layout: str = "ND"
    original_shape: tuple[int, ...] | None = None
    dtype: str | None = None
    """For a type that NumPy lacks, such as `bfloat16`. The array then holds its raw bits."""
    shape: tuple[int, ...] | None = None
    """The shape in the header, if it differs from the array's."""


def blocked(array: Array, layout: str, padding: float = 0) -> Stored:
    """An NCHW array as NC1HWC0 or FRACTAL_Z, an NCDHW one as NDC1HWC0, or matrices as FRACTAL_NZ."""

    def split(values: Array, axis: int) -> Array:
        widths = [(0, -length % _BLOCK if other == axis else 0) for other, length in enumerate(values.shape)]
        padded = np.pad(values, widths, constant_values=padding)
        return padded.reshape(*values.shape[:axis], -1, _BLOCK, *values.shape[axis + 1 :])

    if layout == "NC1HWC0":
        device = split(array, 1).transpose(0, 1, 3, 4, 2)
    elif layout == "NDC1HWC0":
        device = split(array, 1).transpose(0, 3, 1, 4, 5, 2)
    elif layout == "FRACTAL_Z":
        device = split(split(array, 1), 0).transpose(2, 4, 5, 0, 1, 3)
        device = device.reshape(-1, *device.shape[3:])
    else:
        device = np.moveaxis(split(split(array, array.ndim - 1), array.ndim - 2), -2, -4)
    return Stored(device, layout, array.shape)


def write_operator(
    folder: Path,
    name: str,
    inputs: Sequence[Array | Stored] = (),
    outputs: Sequence[Array | Stored] = (),
    *,
    kind: str = "Op",
    task: int = 1,
    stream: int = 1,
    timestamp: int | None = None,
) -> Path:
    """Writes one file in the "big dump" container into `folder`, creating it if needed, and returns its path.

    `kind` is the operator's type. `timestamp`, in microseconds, orders operators and is now by default.
    Arrays are written in chunks, so a view from `np.broadcast_to` makes a large file with little memory.
    """
    timestamp = timestamp or time.time_ns() // 1000
    header = message_class("DumpData")(version=b"2.0", dump_time=timestamp, op_name=name.encode())
    payloads: list[Array] = []
    for described, tensors in ((header.input, inputs), (header.output, outputs)):
        for tensor in tensors:
            stored = tensor if isinstance(tensor, Stored) else Stored(np.asarray(tensor))
            payloads.append(stored.array)
            described.add(**_describe(stored), address=0x1000_0000 * len(payloads))

    path = folder / f"{kind}.{as_in_file_name(name)}.{task}.{stream}.{timestamp}"
    folder.mkdir(parents=True, exist_ok=True)
    encoded = header.SerializeToString()
    with path.open("wb") as file:
        file.write(struct.pack("<Q", len(encoded)) + encoded)
        for payload in payloads:
            flags: Any = ("external_loop", "buffered", "zerosize_ok")
            for chunk in np.nditer(payload, flags, order="C", buffersize=_CHUNK_ELEMENTS):
                file.write(np.ascontiguousarray(chunk).data)
    return path


def _describe(stored: Stored) -> dict[str, object]:
    shape = stored.array.shape if stored.shape is None else stored.shape
    original = shape if stored.original_shape is None else stored.original_shape
    return {
        "data_type": _TYPE_NUMBERS[stored.dtype or stored.array.dtype.name],
        "format": _LAYOUT_NUMBERS[stored.layout],
        "shape": message_class("Shape")(dim=shape).SerializeToString(),
        "original_shape": message_class("Shape")(dim=original).SerializeToString(),
        "size": stored.array.nbytes,
    }


class _Step(NamedTuple):
    kind: str
    name: str
    inputs: list[Stored]
    output: Stored


def play(folder: Path, rng: random.Random) -> Iterator[float]:
    """Writes `golden` at once, and then `candidate` an operator at a time."""
    seed = rng.getrandbits(32)
    for run, started in (("golden", time.time() - 3600), ("candidate", time.time())):
        date = time.strftime("%Y%m%d%H%M%S", time.localtime(started))
        place = folder / run / date / "0" / "synthetic_net" / "1" / "0"
        for task, (kind, name, inputs, output) in enumerate(_network(seed, faulty=run == "candidate"), 1):
            timestamp = int(started * 1e6) + task * 1000
            write_operator(place, name, inputs, [output], kind=kind, task=task, timestamp=timestamp)
            if run == "candidate":
                yield _SECONDS_PER_OPERATOR


def _network(seed: int, *, faulty: bool) -> list[_Step]:
    """The faulty one scales a few channels wrongly, which overflows the softmax further on."""
    weights, noise = np.random.default_rng(seed), np.random.default_rng(seed + 1)
    steps: list[_Step] = []

    def stored(array: Array, layout: str = "") -> Stored:
        layout = layout or ("NC1HWC0" if array.ndim == 4 else "ND")
        half = array.astype(np.float16)
        return Stored(half, layout) if layout in ("ND", "NCHW") else blocked(half, layout)

    def step(kind: str, name: str, inputs: list[Stored], exact: Array, layout: str = "") -> Array:
        if faulty and kind in ("Conv2D", "MatMul"):
            exact = exact * (1 + noise.normal(0, 4e-4, exact.shape))
        steps.append(_Step(kind, name, inputs, stored(exact, layout)))
        return exact.astype(np.float16).astype(np.float32)

    def convolve(name: str, x: Array, channels: int) -> Array:
        kernel = weights.normal(0, x.shape[1] ** -0.5, (channels, x.shape[1], 1, 1))
        mixed = np.einsum("nchw,oc->nohw", x, kernel[:, :, 0, 0])
        return step("Conv2D", name, [stored(x), stored(kernel, "FRACTAL_Z")], mixed)

    rows, columns = np.mgrid[0:24, 0:32] / 4
    image = np.array(
        [[np.sin(rows * (n + 1) / 2 + c) * np.cos(columns - n) for c in range(3)] for n in range(2)]
    )
    with np.errstate(over="ignore", invalid="ignore"):
        x = step("TransData", "input_layout", [stored(image, "NCHW")], image)
        x = convolve("stem/conv", x, 20)
        skip = x = step("Relu", "stem/relu", [stored(x)], np.maximum(x, 0))
        x = convolve("block/conv", x, 20)
        gain = np.full((1, 20, 1, 1), 0.5)
        # The mistake: the channels of the last, partly filled block get a wrong gain.
        applied = np.where(np.arange(20).reshape(gain.shape) >= _BLOCK, 400.0, gain) if faulty else gain
        x = step("Mul", "block/scale", [stored(x), stored(gain)], x * applied)
        x = step("Add", "block/add", [stored(x), stored(skip)], x + skip)
        x = step("Abs", "block/abs", [stored(x)], np.abs(x))
        x = step("ReduceMean", "head/pool", [stored(x)], x.mean(axis=(2, 3)))
        matrix = weights.normal(0, 0.5, (20, 40))
        operands = [stored(x, "FRACTAL_NZ"), stored(matrix, "FRACTAL_NZ")]
        x = step("MatMul", "head/fc", operands, x @ matrix, "FRACTAL_NZ")
        x = step("Exp", "head/exp", [stored(x)], np.exp(x))
        total = step("ReduceSum", "head/sum", [stored(x)], x.sum(axis=1, keepdims=True))
        step("RealDiv", "head/div", [stored(x), stored(total)], x / total)
    return steps
