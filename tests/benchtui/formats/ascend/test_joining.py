import json
import struct

import numpy as np
import pytest

from benchtui.demo.dumps import Stored, blocked, write_operator
from benchtui.formats.ascend.schema import message_class
from tests.benchtui.formats.ascend.containers import ARRAY, TIME
from tests.benchtui.tensors.listing import Watched, assert_same, assert_windows, damaged, listed


def write_slice(folder, name, thread, output, info, time=0):
    """An ordinary dump, given the attribute and the file name of an FFTS+ slice."""
    path = write_operator(folder, name, [], [output], timestamp=TIME + time - thread)
    data = path.read_bytes()
    end = 8 + int.from_bytes(data[:8], "little")
    header = message_class("DumpData").FromString(data[8:end])
    header.attr.add(name=b"_sgt_json_info", value=json.dumps(info).encode())
    path.write_bytes(struct.pack("<Q", header.ByteSize()) + header.SerializeToString() + data[end:])
    return path.rename(f"{path}.4.0.{thread}.0")


def write_manual(folder, pieces, cut, time=0):
    info = {"threadMode": 0, "slice_instance_num": len(pieces), "outputCutList": [cut]}
    return [write_slice(folder, f"op_lxslice{n}", n, piece, info, time) for n, piece in enumerate(pieces)]


def write_auto(folder, whole, axis, bounds):
    shape, ranges = whole.array.shape, []
    for bound in bounds:
        spans = [bound if other == axis else (0, length) for other, length in enumerate(shape)]
        ranges.append([[{"lower": lower, "higher": higher} for lower, higher in spans]])
    info = {"threadMode": True, "slice_instance_num": len(bounds), "output_tensor_slice": ranges}
    pieces = (whole._replace(array=whole.array.take(range(*bound), axis), shape=shape) for bound in bounds)
    return [write_slice(folder, "op", thread, piece, info) for thread, piece in enumerate(pieces)]


def test_twelve_manual_slices(tmp_path):
    array = np.arange(50, dtype=np.float32).reshape(2, 25)
    write_manual(tmp_path, np.array_split(array, 12, axis=1), [1, 12])
    listing = listed(tmp_path)
    assert listing.names == ["op:output:0"]
    assert_same(listing["op:output:0"], array)


def test_auto_slices_arrive_one_by_one(tmp_path):
    paths = write_auto(tmp_path / "staged", Stored(ARRAY), 1, [(0, 1), (1, 3), (3, 4)])
    (tmp_path / "run").mkdir()
    watched = Watched(tmp_path / "run")
    for index, warning in ((2, "slices 0, 1 of 3 are missing"), (0, "slice 1 of 3 is missing"), (1, "")):
        paths[index].rename(tmp_path / "run" / paths[index].name)
        ((operator, tensor),) = watched.look().pairs
        assert (operator.warning, tensor.shape) == (warning, ARRAY.shape)
        assert tensor.incomplete == (tensor.values is None) == bool(warning)
    assert_same(watched.look()["op:output:0"], ARRAY)


@pytest.mark.parametrize("mode", ["auto", "manual"])
def test_slices_in_a_device_layout(tmp_path, mode):
    rng = np.random.default_rng(0)
    array = rng.normal(size=(2, 40, 3, 2)).astype(np.float16)
    if mode == "auto":
        write_auto(tmp_path, blocked(array, "NC1HWC0", np.nan), 1, [(0, 2), (2, 3)])
    else:
        pieces = [blocked(piece, "NC1HWC0", np.nan) for piece in np.split(array, [20], axis=1)]
        write_manual(tmp_path, pieces, [1, 2, 1, 1, 1])
    assert_windows(listed(tmp_path).tensors["op:output:0"].values(), array, rng)


def test_a_sliced_operator_that_ran_twice(tmp_path):
    for time in (100, 200):
        write_manual(tmp_path, np.split(ARRAY + time, 3), [3, 1], time)
    corners = [
        tensor.values().read((slice(2, 3), slice(0, 1))).item() for _, tensor in listed(tmp_path).pairs
    ]
    assert corners == [108, 208]


def test_slices_that_do_not_fit(tmp_path):
    write_manual(tmp_path, [ARRAY, ARRAY.T], [2, 1])
    assert "do not fit" in listed(tmp_path).tensors["op:output:0"].note


def test_damaged_slices(tmp_path):
    rng = np.random.default_rng(4)
    paths = write_auto(tmp_path / "good", Stored(ARRAY), 0, [(0, 2), (2, 3)])
    good = [path.read_bytes() for path in paths]
    for number in range(200):
        (folder := tmp_path / f"bad{number}").mkdir()
        (folder / paths[0].name).write_bytes(damaged(good[0], rng))
        (folder / paths[1].name).write_bytes(good[1])
    listed(tmp_path).read_everything()


NEW_RECORD = struct.pack("<6I4Q", 0x5A5A5A5A, 0, 1, 3, 0, 80, 1, 7, 21, 0)
OLD_RECORD = (bytes(128) + struct.pack("<3Q", 1, 7, 21)).ljust(768, b"\0") + b"\1"


@pytest.mark.parametrize(
    ("record", "unit"), [(NEW_RECORD, "SDMA"), (OLD_RECORD, "L2 atomic add")], ids=[0, 1]
)
def test_an_overflow_record_finds_its_operator(tmp_path, record, unit):
    watched = Watched(tmp_path)
    for name, task, time in (("earlier", 21, -900), ("culprit", 21, 0), ("other", 22, 1)):
        write_operator(tmp_path, name, [], [ARRAY], task=task, stream=7, timestamp=TIME + time)
    watched.look()
    payload = np.frombuffer(record.ljust(2048, b"\0"), np.uint8)
    path = write_operator(
        tmp_path, "Node_OpDebug", [], [payload], kind="Opdebug", task=22, timestamp=TIME + 2
    )
    for listing in (watched.look(), listed(tmp_path)):
        assert [operator.warning for operator, _ in listing.pairs] == [
            "",
            f"overflow in {unit}",
            "",
            "overflow in culprit",
        ]
    path.unlink()
    assert [operator.warning for operator, _ in watched.look().pairs] == [""] * 3
