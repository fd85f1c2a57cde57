import os
import tracemalloc
import zipfile
from contextlib import contextmanager

import numpy as np
import pytest

from benchtui.demo.dumps import blocked
from benchtui.files import Location
from benchtui.formats.arrays.archives import list_members
from benchtui.formats.arrays.files import listed_now
from benchtui.tensors.storage import strided, zip_members
from benchtui.tensors.storage.handles import TensorError
from benchtui.tensors.storage.layouts import Blocked, find_blocking
from benchtui.tensors.storage.number_types import NUMBER_TYPES
from benchtui.tensors.storage.sources import read_bytes
from benchtui.tensors.storage.stitching import Stitched
from benchtui.tensors.storage.strided import Strided
from benchtui.watch.local import LOCAL
from tests.benchtui.tensors.listing import assert_windows, whole

HALF = NUMBER_TYPES["float16"]


class Memory:
    """Without data, it is an endless file of zeros."""

    path = ""

    def __init__(self, data=None):
        self.data = data
        self.reads = []

    @contextmanager
    def opened(self):
        yield self._read_into

    def _read_into(self, position, buffer):
        self.reads.append(len(buffer))
        if self.data is not None:
            buffer[:] = self.data[position : position + len(buffer)]


def values_of(array, shape=None):
    return Strided(Memory(array.tobytes()), 0, NUMBER_TYPES[array.dtype.name], shape or array.shape)


@pytest.fixture(params=[(64, 0), (64, 16), (512, 64), None])
def rng(request, monkeypatch):
    """Tiny limits send small arrays down the paths of large ones."""
    if request.param:
        monkeypatch.setattr(strided, "_BUFFER_BYTES", request.param[0])
        monkeypatch.setattr(strided, "_GAP_BYTES", request.param[1])
    return np.random.default_rng(1)


def test_windows_of_any_strides(rng):
    storage = rng.normal(size=2000).astype(np.float32)
    for _ in range(40):
        shape = tuple(rng.integers(1, 7, rng.integers(0, 5)).tolist())
        strides = tuple(rng.choice([0, 1, 2, 6, 7, 36, 90], len(shape)).tolist())
        array = np.lib.stride_tricks.as_strided(storage[3:], shape, [4 * stride for stride in strides])
        values = Strided(Memory(storage.tobytes()), 12, NUMBER_TYPES["float32"], shape, strides)
        assert_windows(values, array, rng, 5)


def test_windows_of_packed_elements(rng):
    bits = rng.integers(0, 2, (5, 7, 29), np.uint8)
    assert_windows(
        Strided(Memory(np.packbits(bits).tobytes()), 0, NUMBER_TYPES["uint1"], bits.shape), bits, rng
    )
    numbers = rng.integers(-8, 8, (6, 5, 21), np.int8)
    nibbles = numbers.reshape(-1).view(np.uint8) & 0xF
    packed = nibbles[::2] | nibbles[1::2] << 4
    assert_windows(Strided(Memory(packed.tobytes()), 0, NUMBER_TYPES["int4"], numbers.shape), numbers, rng)


@pytest.mark.parametrize(
    ("layout", "shape", "order"),
    [
        ("NC1HWC0", (2, 37, 3, 4), (0, 1, 2, 3)),
        ("NC1HWC0", (2, 37, 3, 4), (0, 2, 3, 1)),
        ("NDC1HWC0", (2, 19, 2, 3, 4), (0, 1, 2, 3, 4)),
        ("NDC1HWC0", (2, 19, 2, 3, 4), (0, 2, 3, 4, 1)),
        ("FRACTAL_Z", (35, 18, 3, 2), (0, 1, 2, 3)),
        ("FRACTAL_Z", (35, 18, 3, 2), (2, 3, 1, 0)),
        ("FRACTAL_NZ", (50, 37), (0, 1)),
        ("FRACTAL_NZ", (2, 3, 17, 48), (0, 1, 2, 3)),
    ],
)
def test_windows_of_device_layouts(layout, shape, order, rng):
    array = rng.normal(size=shape).astype(np.float16)
    device, original = blocked(array, layout, np.nan).array, array.transpose(order)
    blocking = find_blocking(layout, device.shape, original.shape)
    assert_windows(Blocked(values_of(device, blocking.device_shape), blocking), original, rng, 8)


def test_vectors_in_device_layouts(rng):
    vector = np.arange(21, dtype=np.float16)
    for layout, shape in (("FRACTAL_NZ", (1, 21)), ("NC1HWC0", (1, 21, 1, 1))):
        device = blocked(vector.reshape(shape), layout, np.nan).array
        assert_windows(Blocked(values_of(device), find_blocking(layout, device.shape, (21,))), vector, rng)


def test_a_hint_decides_between_orders_that_both_fit():
    device, original = (1, 1, 4, 4, 16), (1, 4, 4, 4)
    assert find_blocking("NC1HWC0", device, original).axes[1] == (1, 4)
    assert find_blocking("NC1HWC0", device, original, "NHWC").axes[3] == (1, 4)
    assert find_blocking("NC1HWC0", device, (1, 17, 4, 4)) is None


def test_windows_of_stitched_slices(rng):
    array = rng.normal(size=(4, 11, 3)).astype(np.float16)
    slices = [values_of(piece) for piece in np.split(array, [5, 5, 6], axis=1)]
    assert_windows(Stitched(slices, 1, array.shape), array, rng)


def test_a_row_major_chunk_is_one_read():
    source = Memory()
    Strided(source, 0, HALF, (8, 4096, 1024)).read_codes((slice(3, 4), slice(0, 4096), slice(0, 1024)))
    assert source.reads == [8 * 1024 * 1024]


@pytest.mark.parametrize("window", [(slice(5, 6), slice(0, 2**15)), (slice(0, 2**12), slice(7, 9))])
def test_a_thin_window_of_4_gib_takes_little_memory(window):
    shape, device = (2**16, 2**15), (2**11, 2**12, 16, 16)
    for values in (
        Strided(Memory(), 0, HALF, shape),
        Strided(Memory(), 0, HALF, shape, (1, 2**16)),
        Blocked(Strided(Memory(), 0, HALF, device), find_blocking("FRACTAL_NZ", device, shape)),
    ):
        tracemalloc.start()
        values.read(window)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 10 * 1024 * 1024


@pytest.mark.parametrize("change", ["cut", "rewritten", "replaced", "removed"])
def test_a_file_that_changed_since_it_was_listed(tmp_path, change):
    path = tmp_path / "data"
    path.write_bytes(bytes(100))
    os.utime(path, (1, 1))
    values = Strided(listed_now(Location(LOCAL, str(path))), 0, HALF, (10,))
    if change == "removed":
        path.unlink()
    elif change == "replaced":
        (tmp_path / "other").write_bytes(bytes(100))
        os.utime(tmp_path / "other", (1, 1))
        (tmp_path / "other").replace(path)
    else:
        path.write_bytes(bytes(50 if change == "cut" else 100))
    with pytest.raises(TensorError):
        whole(values)


def test_a_file_that_is_cut_in_the_middle_of_a_read(tmp_path):
    path = tmp_path / "data"
    path.write_bytes(bytes(100))
    with (
        pytest.raises(TensorError, match="cut short"),
        listed_now(Location(LOCAL, str(path))).opened() as read_into,
    ):
        os.truncate(path, 10)
        read_into(0, memoryview(bytearray(50)))


def test_a_deflated_member_is_inflated_once_when_read_in_order(tmp_path, monkeypatch):
    rng = np.random.default_rng(2)
    data = rng.integers(0, 16, 3_000_000, np.uint8).tobytes()
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("member", data)
    member = list_members(listed_now(Location(LOCAL, str(tmp_path / "a.zip"))))["member"]
    inflated, inflate = [], zip_members._Inflater._inflate

    def counted(self, wanted):
        piece = inflate(self, wanted)
        inflated.append(len(piece))
        return piece

    monkeypatch.setattr(zip_members._Inflater, "_inflate", counted)
    assert b"".join(read_bytes(member, at, 100_000) for at in range(0, len(data), 100_000)) == data
    assert sum(inflated) == len(data)
    for at in rng.integers(0, len(data) - 99, 15).tolist():
        inflated.clear()
        assert read_bytes(member, at, 99) == data[at : at + 99]
        assert sum(inflated) < 1_200_000
